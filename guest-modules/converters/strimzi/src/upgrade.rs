//! The rules that lead to `v1`. Rows run in order, and a refusal does not stop the rest.

use topickeeper_convert_sdk::{Draft, Purpose, json};

use crate::rule::Action::{
    self, Call, Default, Delete, DeleteAndWarn, IfType, Propose, Prune, Rename,
};
use crate::rule::{Object, Rule};
use crate::suggest::{authorization, mounts, oauth, resources};
use crate::{
    bridge, connect, kafka, mirror_maker, placeholders, removed, required, size_limit, user,
};

const NO_OAUTH: &str = "v1 has no `type: oauth`";
const LISTENER_OAUTH: Action = IfType("oauth", &Propose("oauth", NO_OAUTH, oauth::listener));
const CLIENT_OAUTH: Action = IfType("oauth", &Propose("oauth", NO_OAUTH, oauth::client));
const KEYCLOAK: Action = IfType(
    "keycloak",
    &Propose(
        "keycloak",
        "v1 has no `type: keycloak`",
        authorization::keycloak,
    ),
);
const OPA: Action = IfType(
    "opa",
    &Propose("opa", "v1 has no `type: opa`", authorization::opa),
);
const CUSTOM_SECRETS: Action = IfType("custom", &Call(kafka::custom_secrets));
const RESOURCES: Action = Propose(
    "kafka-resources",
    "v1 has no spec.kafka.resources",
    resources::to_node_pools,
);
const EXTERNAL: Action = Propose(
    "external-configuration",
    "v1 has no externalConfiguration",
    mounts::external_configuration,
);
const CLIENT_LEFTOVERS: Action = Prune(&["oauth"], removed::CLIENT_OAUTH);
const JAEGER: Action = IfType(
    "jaeger",
    &DeleteAndWarn(
        "jaeger",
        "v1 has no Jaeger tracing; for traces, use `type: opentelemetry`",
    ),
);
const TRACING_TYPE: Action = Call(placeholders::refuse_type);
const HEARTBEAT: Action = DeleteAndWarn(
    "heartbeat-connector",
    "no more heartbeats will be sent; to keep them, run MirrorHeartbeatConnector as a KafkaConnector",
);
const ZOOKEEPER: Action = Delete("Strimzi 1.0 runs Kafka without ZooKeeper");
const SIDECAR: Action = Delete("the TLS sidecar only led to ZooKeeper, which is gone");
const IN_POOLS: Action = Delete("in v1, each KafkaNodePool says this for its own nodes");
const POD_SETS: Action = Delete("the pods belong to a StrimziPodSet, so this had no effect");
const UNUSED: Action = Delete("the operator no longer reads it, and v1 has no such field");

#[rustfmt::skip]
const KAFKA: &[Rule] = &[
    ("spec.kafka.listeners[].authentication",                           LISTENER_OAUTH),
    ("spec.kafka.listeners[].authentication",                           CUSTOM_SECRETS),
    ("spec.kafka.listeners[].authentication",                           Prune(&["oauth", "custom"], removed::LISTENER_OAUTH)),
    ("spec.kafka.authorization",                                        KEYCLOAK),
    ("spec.kafka.authorization",                                        OPA),
    ("spec.kafka.authorization",                                        Prune(&["keycloak", "opa"], removed::AUTHORIZATION)),
    ("spec.kafka.resources",                                            RESOURCES),
    ("spec.kafka.resources",                                            IN_POOLS),
    ("spec",                                                            Call(kafka::check_node_pools)),
    ("spec.zookeeper",                                                  ZOOKEEPER),
    ("spec.jmxTrans",                                                   Delete("Strimzi no longer runs JmxTrans")),
    ("spec.kafka.replicas",                                             IN_POOLS),
    ("spec.kafka.storage",                                              IN_POOLS),
    ("spec.kafka.template.statefulset",                                 POD_SETS),
    ("spec.entityOperator.tlsSidecar",                                  SIDECAR),
    ("spec.entityOperator.template.tlsSidecarContainer",                SIDECAR),
    ("spec.entityOperator.topicOperator.reconciliationIntervalSeconds", Call(kafka::interval_to_ms)),
    ("spec.entityOperator.topicOperator.zookeeperSessionTimeoutSeconds", ZOOKEEPER),
    ("spec.entityOperator.topicOperator.topicMetadataMaxAttempts",      UNUSED),
    ("spec.entityOperator.userOperator.reconciliationIntervalSeconds",  Call(kafka::interval_to_ms)),
    ("spec.entityOperator.userOperator.zookeeperSessionTimeoutSeconds", ZOOKEEPER),
    ("spec.cruiseControl.tlsSidecar",                                   SIDECAR),
    ("spec.cruiseControl.template.tlsSidecarContainer",                 SIDECAR),
    ("spec.cruiseControl.brokerCapacity.disk",                          UNUSED),
    ("spec.cruiseControl.brokerCapacity.cpuUtilization",                UNUSED),
    ("spec.kafkaExporter.template.service",                             Delete("the exporter has no Service")),
    ("status.registeredNodeIds",                                        Delete("v1 does not report it")),
    ("status.kafkaMetadataState",                                       Delete("v1 does not report it")),
    ("status.listeners[].type",                                         Delete("v1 does not report it")),
];

#[rustfmt::skip]
const NODE_POOL: &[Rule] = &[
    ("spec.storage.overrides",           OVERRIDES),
    ("spec.storage.volumes[].overrides", OVERRIDES),
    ("spec",                             Call(resources::from_kafka)),
];
const OVERRIDES: Action = DeleteAndWarn(
    "storage-overrides",
    "Strimzi has ignored it since 0.46, and new volumes get the pool's `class`",
);

const USER: &[Rule] = &[("spec.authorization.acls[]", Call(user::operations))];

const CONNECTOR: &[Rule] = &[("spec.pause", Call(connect::pause_to_state))];

#[rustfmt::skip]
const CONNECT: &[Rule] = &[
    ("spec.authentication",                       CLIENT_OAUTH),
    ("spec.authentication",                       CLIENT_LEFTOVERS),
    ("spec.externalConfiguration",                EXTERNAL),
    ("spec.externalConfiguration",                Delete("v1 takes variables and volumes from the pod template")),
    ("spec",                                      Default("replicas", 3)),
    ("spec.build.output.additionalKanikoOptions", Call(connect::kaniko_options)),
    ("spec.template.deployment",                  POD_SETS),
    ("spec.tracing.type",                         TRACING_TYPE),
    ("spec.tracing",                              JAEGER),
    ("spec",                                      Call(connect::worker_fields)),
];

#[rustfmt::skip]
const BRIDGE: &[Rule] = &[
    ("spec.authentication", CLIENT_OAUTH),
    ("spec.authentication", CLIENT_LEFTOVERS),
    ("spec",                Default("replicas", 1)),
    ("spec.tracing.type",   TRACING_TYPE),
    ("spec.tracing",        JAEGER),
    ("spec.enableMetrics",  Call(bridge::metrics)),
];

#[rustfmt::skip]
const MIRROR_MAKER: &[Rule] = &[
    ("spec.externalConfiguration",               EXTERNAL),
    ("spec.externalConfiguration",               Delete("v1 takes variables and volumes from the pod template")),
    ("spec.clusters[].authentication",           CLIENT_OAUTH),
    ("spec.clusters[].authentication",           CLIENT_LEFTOVERS),
    ("spec.target.authentication",               CLIENT_OAUTH),
    ("spec.target.authentication",               CLIENT_LEFTOVERS),
    ("spec.mirrors[].source.authentication",     CLIENT_OAUTH),
    ("spec.mirrors[].source.authentication",     CLIENT_LEFTOVERS),
    ("spec",                                     Default("replicas", 3)),
    ("spec.template.deployment",                 POD_SETS),
    ("spec.tracing.type",                        TRACING_TYPE),
    ("spec.tracing",                             JAEGER),
    ("spec.mirrors[].heartbeatConnector",        HEARTBEAT),
    ("spec.mirrors[].sourceConnector.pause",     Call(connect::pause_to_state)),
    ("spec.mirrors[].checkpointConnector.pause", Call(connect::pause_to_state)),
    ("spec.mirrors[].topicsBlacklistPattern",    Rename("topicsExcludePattern")),
    ("spec.mirrors[].groupsBlacklistPattern",    Rename("groupsExcludePattern")),
    ("spec",                                     Call(mirror_maker::inline_clusters)),
];

pub fn run(draft: &mut Draft) {
    // With each table, the fields of which a whole object has at least one.
    let (rules, essentials): (_, &[&str]) = match draft.kind() {
        "Kafka" => (KAFKA, &[]),
        "KafkaNodePool" => (NODE_POOL, &[]),
        "KafkaUser" => (USER, &[]),
        "KafkaConnector" => (CONNECTOR, &[]),
        "KafkaConnect" => (CONNECT, &["spec.bootstrapServers"]),
        "KafkaBridge" => (BRIDGE, &["spec.bootstrapServers"]),
        "KafkaMirrorMaker2" => (
            MIRROR_MAKER,
            &[
                "spec.connectCluster",
                "spec.clusters",
                "spec.target",
                "spec.mirrors",
            ],
        ),
        _ => (&[][..], &[]),
    };
    let says_v1 = draft.version() == "v1";
    let whole = match draft.purpose() {
        Purpose::Manifest => is_whole(draft, essentials),
        Purpose::Serve => !says_v1 && is_whole(draft, essentials),
        Purpose::Patch => false,
    };
    if !says_v1 {
        placeholders::refuse_in_the_way(draft, rules);
    }
    let partial = !whole || (says_v1 && !required::has_old_layout(draft));
    Object { draft, partial }.follow(rules);
    if whole && says_v1 {
        required::refuse_missing(draft);
    }
    size_limit::join(draft);
}

fn is_whole(draft: &mut Draft, essentials: &[&str]) -> bool {
    if !draft.has("spec") {
        let empty_will_do = [
            "KafkaTopic",
            "KafkaUser",
            "KafkaConnector",
            "KafkaRebalance",
        ]
        .contains(&draft.kind());
        if empty_will_do {
            draft.propose(
                "no-spec",
                &"spec".into(),
                "v1 requires a spec",
                |proposal| proposal.draft.set("spec", json!({})),
            );
        } else {
            draft.refuse(
                "no-spec",
                "spec",
                "v1 requires a spec; if this is a patch, pass --patch",
            );
        }
        return false;
    }
    if !draft.peek("spec").is_object() && !draft.is_unknown("spec") {
        draft.refuse("wrong-type", "spec", "spec must be a mapping");
        return false;
    }
    if essentials.is_empty() || essentials.iter().any(|&field| draft.has(field)) {
        return true;
    }
    // An empty patch would do nothing, so an empty spec is not taken for one.
    if draft.purpose() == Purpose::Manifest && *draft.peek("spec") == json!({}) {
        return true;
    }
    let message = format!(
        "with no {}, this is taken for a patch and gets no defaults",
        essentials.join(" or ")
    );
    draft.note("patch", "spec", message);
    false
}
