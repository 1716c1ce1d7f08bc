//! A tenant that asks for too much is refused, and its neighbour is served.

use topickeeper_tests::{Crds, Rig, Value, json, process_status};

use crate::common::{in_force, platform_policy};

#[test]
fn resources_of_more_than_a_megabyte_are_refused_and_not_kept_in_memory() {
    // Every client that lists all namespaces would meet them, so they get a server to themselves.
    let rig = Rig::with_crds(Crds::Ours);
    let (team, other) = (rig.tenant("team"), rig.tenant("other"));
    let spec = json!({"config": {"cleanup.policy": vec![1; 600_000]}});
    let collection = format!(
        "/apis/kafka.strimzi.io/v1/namespaces/{}/kafkatopics",
        team.name
    );
    let names: Vec<_> = (0..3).map(|n| format!("huge-{n}")).collect();
    for name in &names {
        let manifest = team.topic_manifest(name, spec.clone());
        rig.kube.request("POST", &collection, Some(&manifest)).ok();
    }

    let operator = rig.operator().watch(&[&team, &other]).start();
    other.topic("orders", json!({})).wait_ready();
    for name in &names {
        let topic = rig
            .kube
            .object("kafka.strimzi.io/v1", "KafkaTopic", &team.name, name);
        topic.wait_event_where("a refusal", |event| event["type"] == "Warning");
        topic.wait_condition("Ready", "False");
    }
    // Parsed whole, each takes 90 MB. More of them would keep a busy API server past its time-outs.
    let peak_megabytes = process_status(operator.pid(), "VmHWM") / 1024;
    assert!(peak_megabytes < 250, "{peak_megabytes} MB");
    assert_eq!(rig.kafka.names(&team.prefixed("")), [].into());
}

#[test]
fn with_no_limit_set_a_tenants_topic_may_have_a_thousand_partitions() {
    let rig = Rig::new();
    let team = rig.tenant("team");
    let operator = rig.operator().watch(&[&team]).start();
    let wide = team.topic("wide", json!({"partitions": 1001}));
    assert!(
        wide.wait_refused("PolicyViolation")
            .contains("max-partitions")
    );
    assert_eq!(rig.kafka.names(&team.prefixed("")), [].into());
    wide.delete().wait_gone();
    operator.stop();

    // These are only planned, since the broker that the tests share would stall on them.
    let watch = format!("{},{}", team.name, rig.home.name);
    let is_created = |manifest: Value| {
        let plan = rig.cli(["plan", "--watch", &watch, "-f", "-", "-o", "json"]);
        let plan = plan.stdin(manifest.to_string()).run().ok().json();
        plan["topics"][0]["changes"][0]["action"] == "create"
    };
    let spec = |partitions: u32| json!({"partitions": partitions});
    assert!(is_created(team.topic_manifest("wide", spec(1000))));
    assert!(!is_created(team.topic_manifest("wide", spec(1001))));
    assert!(is_created(
        rig.home.topic_manifest(&rig.home.name, spec(1001))
    ));
    platform_policy(&rig, "wider", &[&team], json!({"maxPartitions": 2000}));
    assert!(is_created(team.topic_manifest("wide", spec(1001))));
}

#[test]
fn a_namespaces_policies_share_their_fuel() {
    let rig = Rig::new();
    let (greedy, modest) = (rig.tenant("greedy"), rig.tenant("modest"));
    let _operator = rig.operator().watch(&[&greedy, &modest]).start();
    let slow = |count: usize| {
        let settings = json!({"labels": {"owner": {"pattern": "(?:a?){500}"}}});
        let module = |n| json!({"name": format!("m{n}"), "source": "builtin:required-labels", "settings": settings});
        json!({"modules": (0..count).map(module).collect::<Vec<_>>()})
    };
    in_force(modest.policy("slow", slow(1)));
    for n in 0..4 {
        in_force(greedy.policy(&format!("slow-{n}"), slow(16)));
    }

    let [refused, served] = [&greedy, &modest].map(|team| {
        let mut manifest = team.topic_manifest("orders", json!({}));
        manifest["metadata"]["labels"]["owner"] = json!("a".repeat(63));
        team.apply(manifest)
    });
    served.wait_ready();
    let message = refused.wait_refused("PolicyError");
    assert!(message.contains("fuel"), "{message}");
    assert_eq!(rig.kafka.names(&greedy.prefixed("")), [].into());
}
