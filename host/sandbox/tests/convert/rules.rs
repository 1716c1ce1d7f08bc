//! The built-in rules, on data. A case is a kind, a spec, the spec that results and the findings.

use serde_json::json;
use topickeeper_convert::{Goal, Purpose};

use crate::{CONVERTERS, assert_explained, convert, findings, resource, yaml};

const WORKER: &str =
    "groupId: g, configStorageTopic: c, statusStorageTopic: s, offsetStorageTopic: o";
const MIRROR_DEFAULTS: &str = "groupId: mirrormaker2-cluster, configStorageTopic: mirrormaker2-cluster-configs, \
    statusStorageTopic: mirrormaker2-cluster-status, offsetStorageTopic: mirrormaker2-cluster-offsets";

fn expand(spec: &str) -> String {
    let connect = format!("bootstrapServers: b, replicas: 1, {WORKER}");
    format!("{{{spec}}}")
        .replace("CONNECT", &connect)
        .replace("WORKER", WORKER)
        .replace("DEFAULTS", MIRROR_DEFAULTS)
}

#[track_caller]
fn check(purpose: Purpose, cases: &[(&str, &str, &str, &[&str])]) {
    for &(kind, before, after, expected) in cases {
        let converted = CONVERTERS
            .convert(
                &resource("v1beta2", kind, &expand(before)),
                &Goal::default(),
                purpose,
                None,
            )
            .unwrap();
        assert_eq!(
            converted.value,
            resource("v1", kind, &expand(after)),
            "{kind} {before}"
        );
        assert_eq!(findings(&converted), expected, "{kind} {before}");
        assert_explained(&converted);
        assert_eq!(
            convert(&converted.value, &Goal::default()).edits,
            [],
            "{kind} {before}"
        );
    }
}

#[test]
#[rustfmt::skip]
fn old_fields_move_or_go() {
    check(Purpose::Manifest, &[
        ("KafkaTopic", "partitions: 1", "partitions: 1", &[]),
        ("KafkaRebalance", "", "", &[]),
        ("Kafka", "zookeeper: {}, jmxTrans: {}, kafka: {resources: null, template: {statefulset: {}}}",
            "kafka: {template: {}}", &["warn zookeeper"]),
        ("Kafka", "entityOperator: {tlsSidecar: {}, topicOperator: {reconciliationIntervalSeconds: 60, topicMetadataMaxAttempts: 1}, \
            userOperator: {reconciliationIntervalSeconds: 1, reconciliationIntervalMs: 5}}",
            "entityOperator: {topicOperator: {reconciliationIntervalMs: 60000}, userOperator: {reconciliationIntervalMs: 5}}", &["note superseded"]),
        ("Kafka", "kafka: {listeners: [{authentication: {type: tls, clientId: x}}], authorization: {type: simple, url: u}}",
            "kafka: {listeners: [{authentication: {type: tls}}], authorization: {type: simple}}", &["note unused-field", "note unused-field"]),
        ("KafkaNodePool", "storage: {type: jbod, volumes: [{id: 0, overrides: [{broker: 1}]}]}",
            "storage: {type: jbod, volumes: [{id: 0}]}", &["warn storage-overrides"]),
        ("KafkaUser", "authorization: {acls: [{operation: Read}, {operation: Read, operations: []}, {operation: Read, operations: [Write]}]}",
            "authorization: {acls: [{operations: [Read]}, {operations: [Read]}, {operations: [Write]}]}", &["warn operation-dropped"]),
        ("KafkaConnector", "pause: true", "state: paused", &[]),
        ("KafkaConnector", "pause: true, state: stopped", "state: stopped", &[]),
        ("KafkaConnector", "pause: false", "", &[]),
        ("KafkaConnect", "bootstrapServers: b, replicas: null, groupId: new, config: {group.id: old, offset.storage.topic: 7, keep: 1}",
            "bootstrapServers: b, replicas: 3, groupId: new, offsetStorageTopic: '7', config: {keep: 1}, \
            configStorageTopic: connect-cluster-configs, statusStorageTopic: connect-cluster-status", &["note superseded"]),
        ("KafkaConnect", "CONNECT, config: {group.id: g}, tracing: {type: jaeger}, build: {output: {additionalKanikoOptions: [a]}}",
            "CONNECT, build: {output: {additionalBuildOptions: [a]}}", &["warn kaniko-options", "warn jaeger"]),
        ("KafkaConnect", "CONNECT, tracing: {type: opentelemetry}", "CONNECT, tracing: {type: opentelemetry}", &[]),
        ("KafkaBridge", "bootstrapServers: b, enableMetrics: false, template: {deployment: {}}", "bootstrapServers: b, replicas: 1, template: {deployment: {}}", &[]),
        ("KafkaBridge", "bootstrapServers: b, replicas: 0, enableMetrics: true, metricsConfig: {type: x}", "bootstrapServers: b, replicas: 0, metricsConfig: {type: x}", &[]),
        ("KafkaMirrorMaker2", "connectCluster: t, clusters: [{alias: s, config: {group.id: x}}, {alias: t}, {alias: idle}], \
            mirrors: [{sourceCluster: s, targetCluster: t, heartbeatConnector: {}, topicsBlacklistPattern: a, sourceConnector: {pause: true}}]",
            "replicas: 3, target: {alias: t, DEFAULTS}, \
            mirrors: [{source: {alias: s, config: {group.id: x}}, topicsExcludePattern: a, sourceConnector: {state: paused}}]",
            &["warn heartbeat-connector", "warn unused-cluster"]),
        ("KafkaMirrorMaker2", "replicas: 1, connectCluster: gone, target: {alias: t, WORKER, config: {group.id: x}}",
            "replicas: 1, target: {alias: t, WORKER, config: {group.id: x}}, mirrors: []", &["note no-mirrors"]),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_patch_gets_no_defaults_and_still_overrides_its_base() {
    check(Purpose::Patch, &[
        ("KafkaConnect", "bootstrapServers: b, config: {group.id: g}", "bootstrapServers: b, groupId: g", &[]),
        ("KafkaConnector", "pause: false", "state: running", &[]),
        ("KafkaBridge", "enableMetrics: false", "metricsConfig: null", &[]),
        ("KafkaMirrorMaker2", "version: 4.1.0", "version: 4.1.0", &[]),
    ]);
    check(Purpose::Manifest, &[("KafkaConnect", "version: 4.1.0", "version: 4.1.0", &["note patch"])]);
}

#[test]
#[rustfmt::skip]
fn everything_that_needs_a_person_is_refused_in_one_run() {
    for (kind, spec, rules) in [
        ("Kafka", "kafka: {resources: {}, authorization: {type: opa}, listeners: [{authentication: {type: oauth}}, {authentication: {type: custom, secrets: []}}]}",
            &["oauth", "custom-secrets", "opa", "kafka-resources"][..]),
        ("Kafka", "entityOperator: {topicOperator: {reconciliationIntervalSeconds: 9223372036854775807}}", &["wrong-type"]),
        ("KafkaConnect", "CONNECT, authentication: {type: oauth}, externalConfiguration: {}, build: {output: {additionalKanikoOptions: [], additionalBuildOptions: []}}",
            &["oauth", "external-configuration", "kaniko-options"]),
        ("KafkaUser", "authorization: {acls: [{host: h}]}", &["no-operations"]),
        ("Kafka", "kafka: {replicas: 3, storage: {}}", &["no-node-pools"]),
        ("KafkaConnect", "bootstrapServers: b, config: '${settings}'", &["placeholder"]),
        ("KafkaConnect", "bootstrapServers: b, config: [a]", &["placeholder"]),
        ("KafkaConnect", "bootstrapServers: b, config: {'${key}': a}", &["placeholder"]),
        ("KafkaConnect", "CONNECT, authentication: $(auth), tracing: {type: $TRACER}", &["placeholder", "placeholder"]),
        ("KafkaConnect", "CONNECT, authentication: {type: '${auth}', clientId: c}", &["removed-type"]),
        ("KafkaMirrorMaker2", "connectCluster: t, clusters: [{alias: t, config: <%= c %>}], mirrors: []", &["placeholder"]),
        ("KafkaUser", "authorization: {acls: '${rules}'}", &["placeholder"]),
        ("Kafka", "kafka: {listeners: ['${listener}']}", &["placeholder"]),
        ("KafkaMirrorMaker2", "connectCluster: t, clusters: [{alias: t}, {alias: idle, authentication: {type: oauth}}], mirrors: [{sourceCluster: s, targetCluster: idle}]",
            &["oauth", "mirror-target", "no-cluster"]),
        ("KafkaMirrorMaker2", "mirrors: [{}]", &["no-cluster", "no-cluster"]),
    ] {
        let expected: Vec<_> = rules.iter().map(|rule| format!("refuse {rule}")).collect();
        assert_eq!(findings(&convert(&resource("v1beta2", kind, &expand(spec)), &Goal::default())), expected, "{spec}");
    }
    for kind in CONVERTERS.kinds().filter(|kind| kind.group.ends_with("strimzi.io")) {
        let object = json!({"apiVersion": kind.api_version("v1beta2"), "kind": kind.kind});
        assert_eq!(findings(&convert(&object, &Goal::default())), ["refuse no-spec"]);
    }
}

#[test]
#[rustfmt::skip]
fn a_resource_that_only_says_v1_is_completed_or_refused() {
    let at_v1 = |kind, spec| resource("v1", kind, &expand(spec));
    for (kind, before, after) in [
        ("KafkaMirrorMaker2", "connectCluster: t, clusters: [{alias: t}], mirrors: []", "replicas: 3, target: {alias: t, DEFAULTS}, mirrors: []"),
        ("KafkaConnect", "bootstrapServers: b, replicas: 1, config: {group.id: g}",
            "bootstrapServers: b, replicas: 1, groupId: g, configStorageTopic: connect-cluster-configs, \
            statusStorageTopic: connect-cluster-status, offsetStorageTopic: connect-cluster-offsets"),
        ("KafkaConnect", "CONNECT, config: '${settings}'", "CONNECT, config: '${settings}'"),
    ] {
        let converted = convert(&at_v1(kind, before), &Goal::default());
        assert_eq!((findings(&converted), converted.value), (vec![], at_v1(kind, after)), "{before}");
    }
    for (kind, spec, missing, is_mechanical) in [
        ("KafkaBridge", "bootstrapServers: b", "replicas in spec", true),
        ("KafkaConnect", "bootstrapServers: b, replicas: 1", "groupId, configStorageTopic", true),
        ("KafkaConnect", "bootstrapServers: b, replicas: 1, config: '${settings}'", "groupId", false),
        ("KafkaMirrorMaker2", "replicas: 1, target: {alias: t, groupId: g}, mirrors: []", "offsetStorageTopic in spec.target", true),
    ] {
        let converted = convert(&at_v1(kind, spec), &Goal::default());
        assert_eq!(findings(&converted), ["refuse missing-fields"], "{spec}");
        let found = &converted.findings[0];
        assert!(found.message.contains(missing), "{found:?}");
        assert_eq!(found.suggestion.as_ref().unwrap().mechanical, is_mechanical, "{spec}");
    }
}

#[test]
fn the_bridges_config_map_lands_in_its_namespace() {
    let mut bridge = resource(
        "v1beta2",
        "KafkaBridge",
        "{bootstrapServers: b, enableMetrics: true}",
    );
    bridge["metadata"]["namespace"] = json!("edge");
    let converted = convert(&bridge, &Goal::default());
    let reference = &converted.value["spec"]["metricsConfig"]["valueFrom"]["configMapKeyRef"];
    let map = &converted.new_objects[0];
    assert_eq!(
        map["metadata"],
        json!({"name": reference["name"], "namespace": "edge"})
    );
    let rules = yaml(
        map["data"][reference["key"].as_str().unwrap()]
            .as_str()
            .unwrap(),
    );
    assert_eq!(rules["rules"].as_array().unwrap().len(), 13);
}

#[test]
#[rustfmt::skip]
fn a_downgrade_moves_fields_only_for_the_old_layout() {
    let old_layout = Goal { options: [("layout".into(), "0.48".into())].into(), ..Goal::to("v1beta2") };
    let config = "config: {group.id: g, config.storage.topic: c, status.storage.topic: s, offset.storage.topic: o}";
    for (kind, new, old) in [
        ("KafkaConnect", "CONNECT, build: {output: {additionalBuildOptions: [a]}}",
            format!("bootstrapServers: b, replicas: 1, {config}, build: {{output: {{additionalKanikoOptions: [a]}}}}")),
        ("KafkaNodePool", "template: {pod: {volumes: [{emptyDir: {sizeLimit: 1.5Gi}}]}}",
            "template: {pod: {volumes: [{emptyDir: {sizeLimit: {amount: '1.5', format: Gi}}}]}}".into()),
        ("KafkaMirrorMaker2", "replicas: 1, target: {alias: t, WORKER}, mirrors: [{source: {alias: s}}, {source: {alias: s}}]",
            format!("replicas: 1, connectCluster: t, clusters: [{{alias: t, {config}}}, {{alias: s}}], \
                mirrors: [{{sourceCluster: s, targetCluster: t}}, {{sourceCluster: s, targetCluster: t}}]")),
    ] {
        let object = resource("v1", kind, &expand(new));
        assert_eq!(convert(&object, &Goal::to("v1beta2")).value, resource("v1beta2", kind, &expand(new)));
        let downgraded = convert(&object, &old_layout).value;
        assert_eq!(downgraded, resource("v1beta2", kind, &expand(&old)));
        assert_eq!(convert(&downgraded, &Goal::default()).value, object);
    }
    for (kind, spec, goal, rule) in [
        ("KafkaUser", "authentication: {validityDays: 1}", &Goal::to("v1beta2"), "refuse too-new"),
        ("Kafka", "kafka: {listeners: [{type: tlsroute}]}", &Goal::to("v1beta2"), "refuse too-new"),
        ("KafkaConnector", "version: '1'", &old_layout, "refuse too-new"),
        ("KafkaMirrorMaker2", "mirrors: [{source: {alias: s, tls: {}}}, {source: {alias: s}}]", &old_layout, "refuse alias-conflict"),
    ] {
        assert_eq!(findings(&convert(&resource("v1", kind, &expand(spec)), goal)), [rule]);
    }
}
