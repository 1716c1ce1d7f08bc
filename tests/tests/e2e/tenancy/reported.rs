//! The KafkaTenant that the operator keeps in each tenant's namespace.

use topickeeper_tests::*;

use crate::common::{
    CONFIRM, holding_data, in_force, platform_policy, resyncing, settle, with_one_label,
};

const V1: &str = "kafka.strimzi.io/v1";

pub fn kafka_tenant(rig: &Rig, namespace: &Namespace) -> Object {
    rig.kube
        .object(V1, "KafkaTenant", &namespace.name, &rig.cluster)
}

/// Waits until the KafkaTenant has this value at this JSON pointer into its status.
#[track_caller]
pub fn wait_reported(tenant: &Object, pointer: &str, value: impl Into<Value>) -> Value {
    let value = value.into();
    wait_until("the KafkaTenant", || tenant.exists());
    let holds = |tenant: &Value| tenant["status"].pointer(pointer) == Some(&value);
    tenant.wait_for(&format!("have {value} at {pointer}"), holds)["status"].take()
}

#[test]
fn it_tells_a_tenant_its_rules_use_and_trash_and_nothing_of_anybody_elses() {
    let rig = Rig::new();
    let (team, other) = (rig.tenant("team"), rig.tenant("other"));
    let legacy = unique("clickstream");
    let exceptions = json!([{
        "topics": [team.prefixed("wide"), other.prefixed("wide")],
        "rules": ["max-partitions"], "reason": "old",
    }]);
    let labels = json!({"name": "labels", "source": "builtin:required-labels", "mode": "Audit", "settings": {"labels": {"owner": {}}}});
    let shared = platform_policy(
        &rig,
        "shared",
        &[&team, &other],
        json!({
            "maxPartitions": 8, "allowedConfigs": ["retention.ms", "segment.ms"],
            "defaults": {"retention.bytes": 1 << 20}, "defaultPartitions": 2, "modules": [labels],
            "quota": {"topics": 10, "bytes": "1Gi"}, "exceptions": exceptions,
            "reservedPrefixes": [team.prefixed("sys."), other.prefixed("sys.")],
        }),
    );
    platform_policy(&rig, "gift", &[&team], json!({"ownedTopics": [legacy]}));
    team.policy(
        "own",
        json!({"maxPartitions": 4, "allowedConfigs": ["segment.ms"]}),
    );
    rig.kafka
        .create(&legacy, 1, &[("retention.bytes", "1048576")]);
    let _operator = resyncing(rig.operator().watch(&[&team, &other])).start();
    other.topic("orders", json!({})).wait_ready();
    let (orders, data) = holding_data(&rig, &team, "orders", json!({}));

    let tenant = kafka_tenant(&rig, &team);
    wait_reported(&tenant, "/usage/bytes", "3Mi");
    let status = tenant.wait_for("count the record", |tenant| {
        tenant["status"]["usage"]["sizeBytes"].as_u64() > Some(0)
    })["status"]
        .take();
    for (pointer, expected) in [
        ("/topicNamePrefix", json!(team.prefixed(""))),
        ("/ownedTopics", json!([legacy])),
        ("/reservedPrefixes", json!([team.prefixed("sys.")])),
        (
            "/limits",
            json!({"maxPartitions": 4, "allowedConfigs": ["segment.ms"]}),
        ),
        (
            "/defaults",
            json!({"partitions": 2, "config": {"retention.bytes": "1048576"}}),
        ),
        ("/modules/0/source", json!("builtin:required-labels")),
        ("/quota", json!({"topics": 10, "bytes": "1Gi"})),
        ("/usage/topics", json!(2)),
        ("/usage/partitions", json!(3)),
        ("/deletionDelay", json!("3d")),
        ("/conditions/0/status", json!("True")),
    ] {
        assert_eq!(status.pointer(pointer), Some(&expected), "{pointer}");
    }
    assert!(!status.to_string().contains(&other.name), "{status:#}");

    orders.delete().wait_gone();
    let status = wait_reported(&tenant, "/trash/0/topicName", &*data.topic);
    assert_eq!(status["trash"][0]["resource"], "orders");
    shared.patch_spec(json!({"quota": {"topics": 20}}));
    wait_reported(&tenant, "/quota/topics", 20);
    shared.patch_spec(json!({"modules": [{"name": "lost", "source": "configmap:none/x.wasm"}]}));
    wait_reported(&tenant, "/conditions/0/reason", "PolicyError");
}

#[test]
fn it_comes_and_goes_with_the_resources_and_costs_no_write_while_nothing_changes() {
    let rig = Rig::new();
    let (team, idle) = (rig.tenant("team"), rig.tenant("idle"));
    let builder = resyncing(rig.operator().watch(&[&rig.home, &team, &idle]));
    rig.home.topic(&unique("at-home"), json!({}));
    let topics: Vec<_> = (0..20)
        .map(|n| team.topic(&format!("t{n}"), json!({})))
        .collect();
    let shadow = builder.clone().args(["--dry-run"]).start();
    settle(&shadow);
    assert_eq!(shadow.tenant_writes(), []);
    drop(shadow);

    let mut operator = builder.start();
    let tenant = kafka_tenant(&rig, &team);
    wait_reported(&tenant, "/usage/topics", 20);
    rig.kafka.produce(&team.prefixed("t0"), &"x".repeat(50_000));
    let size = || {
        operator.metrics().sum(
            "topickeeper_tenant_size_bytes",
            &[("prefix", &team.prefixed(""))],
        )
    };
    wait_until("the record to be counted", || size() > 100_000.0);
    let first = size();
    wait_reported(&tenant, "/usage/sizeBytes", first as u64);
    let before = tenant.get();

    // Neither a little growth nor a restart is worth a write.
    rig.kafka.produce(&team.prefixed("t0"), "small");
    wait_until("the second record to be counted", || size() > first);
    operator.restart();
    wait_eq("the topics to be counted", 20.0, || {
        let prefix = team.prefixed("");
        operator
            .metrics()
            .sum("topickeeper_tenant_topics", &[("prefix", &prefix)])
    });
    // A round that writes for another namespace has also looked at this one.
    let overlooked = with_one_label(&rig, &idle).topic("overlooked", json!({}));
    let second = "/operator/labels/strimzi.io~1cluster-namespace";
    wait_reported(&kafka_tenant(&rig, &idle), second, &*rig.home.name);
    assert_eq!(tenant.get(), before);
    assert!(!kafka_tenant(&rig, &rig.home).exists());

    tenant.patch_status(json!({"topicNamePrefix": "forged."}));
    wait_reported(&tenant, "/topicNamePrefix", team.prefixed(""));
    tenant.delete();
    wait_reported(&tenant, "/usage/topics", 20);
    overlooked.delete();
    kafka_tenant(&rig, &idle).wait_gone();
    for topic in &topics {
        topic.annotate(CONFIRM, "delete").delete();
    }
    tenant.wait_gone();
}

#[test]
fn two_clusters_of_one_name_each_keep_their_own() {
    let first = Rig::new();
    let second = Rig::named(&first.kube, &first.kafka, &first.cluster, &unique("kafka"));
    let team = first.tenant("team");
    let _operators = [(&first, "one"), (&second, "two")].map(|(rig, name)| {
        let team = rig.namespace(&team.name);
        team.topic(name, json!({}));
        rig.operator().watch(&[&team]).start()
    });
    let mut expected = [&first, &second].map(|rig| json!(rig.home.name).to_string());
    expected.sort();
    wait_eq("a KafkaTenant of each", expected.to_vec(), || {
        let tenants = first.kube.list(V1, "KafkaTenant", &team.name).into_iter();
        let mut homes: Vec<_> = tenants
            .map(|tenant| tenant["status"]["operator"]["clusterNamespace"].to_string())
            .collect();
        homes.sort();
        homes
    });
}

#[test]
fn a_policy_counts_what_its_audited_rules_would_refuse() {
    let rig = Rig::new();
    let team = rig.tenant("team");
    let mut operator = rig.operator().watch(&[&team]).start();
    let excused = json!([{"topics": [team.prefixed("excused")], "rules": ["max-partitions"], "reason": "old"}]);
    let spec =
        json!({"mode": "Audit", "maxPartitions": 2, "allowedConfigs": [], "exceptions": excused});
    let policy = in_force(platform_policy(&rig, "trial", &[&team], spec));
    let wait_audit =
        |expected: Value| wait_eq("the audit", expected, || policy.status()["audit"].take());
    wait_audit(json!({"topics": 0}));

    let both = team.topic(
        "both",
        json!({"partitions": 3, "config": {"segment.ms": 600_000}}),
    );
    for (name, partitions) in [("wide", 3), ("excused", 3), ("fine", 1)] {
        team.topic(name, json!({"partitions": partitions}))
            .wait_ready();
    }
    let rules =
        json!([{"rule": "max-partitions", "topics": 2}, {"rule": "allowed-configs", "topics": 1}]);
    wait_audit(json!({"topics": 2, "rules": rules}));
    let name = format!("{}/trial", rig.home.name);
    let labels = [("policy", &*name), ("rule", "max-partitions")];
    assert_eq!(
        operator
            .metrics()
            .get("topickeeper_audit_findings", &labels),
        Some(2.0)
    );

    let policy_writes = |operator: &Operator| {
        let writes = operator.writes().into_iter();
        writes.filter(|write| write.name == "trial").count()
    };
    let before = policy_writes(&operator);
    operator.restart();
    both.delete().wait_gone();
    wait_audit(json!({"topics": 1, "rules": [{"rule": "max-partitions", "topics": 1}]}));
    wait_eq("one write since the restart", before + 1, || {
        policy_writes(&operator)
    });
    policy.patch_spec(json!({"mode": "Enforce"}));
    wait_audit(Value::Null);
}
