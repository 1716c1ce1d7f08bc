//! The instruments that other tests rely on can show a failure.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};

use topickeeper_tests::*;

#[test]
fn a_recreated_topic_is_not_intact() {
    let kafka = Kafka::shared();
    let name = unique("seeded");
    let created = kafka.create(&name, 2, &[("retention.ms", "3600000")]);
    assert_eq!((created.partitions, created.replicas), (2, 1));
    assert_eq!(
        created.config,
        BTreeMap::from([("retention.ms".to_owned(), "3600000".to_owned())])
    );
    let seeded = kafka.seed(&name);
    kafka.alter(&name, "retention.ms", None);
    kafka.wait_config(&name, "retention.ms", None);
    seeded.assert_intact();

    kafka.delete(&name);
    assert_eq!(kafka.describe(&name), None);
    kafka.create(&name, 2, &[]);
    assert!(kafka.records(&name).is_empty());
    assert!(catch_unwind(AssertUnwindSafe(|| seeded.assert_intact())).is_err());
}

#[test]
fn a_client_cannot_get_round_the_gate() {
    use rdkafka::admin::{AdminClient, AdminOptions, NewTopic, TopicReplication};

    let kafka = Kafka::shared();
    let gate = kafka.gate();
    let client: AdminClient<_> = rdkafka::ClientConfig::new()
        .set("bootstrap.servers", gate.bootstrap())
        .create()
        .unwrap();
    let create = |timeout| {
        let name = unique("gated");
        let options = AdminOptions::new().request_timeout(Some(timeout));
        block_on(client.create_topics(
            &[NewTopic::new(&name, 1, TopicReplication::Fixed(1))],
            &options,
        ))
        .is_ok()
    };
    assert!(create(DEADLINE));
    assert_eq!(gate.writes(), 1);
    gate.close();
    assert!(!create(std::time::Duration::from_millis(300)));
    gate.open();
    assert!(create(DEADLINE));
    assert_eq!(gate.writes(), 2);
}

#[test]
fn an_account_has_only_its_rights_and_its_requests_are_counted() {
    let rig = Rig::new();
    let account = rig.kube.account(&rig.home.name, "reader");
    account.grant(
        &rig.home.name,
        json!([{"apiGroups": [""], "resources": ["configmaps"], "verbs": ["list"]}]),
    );
    assert!(account.list("v1", "ConfigMap", &rig.home.name).is_empty());
    assert_eq!(
        account
            .try_apply(&rig.home.topic_manifest("orders", json!({})))
            .code,
        403
    );

    let seen = || {
        account
            .requests()
            .iter()
            .map(|r| format!("{} {} {}", r.verb, r.resource, r.code))
            .collect::<Vec<_>>()
    };
    wait_eq(
        "the audit log",
        ["list configmaps 200", "patch kafkatopics 403"],
        seen,
    );
}
