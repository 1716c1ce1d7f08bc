//! The admin client by itself, against a real broker.

use std::collections::BTreeMap;

use topickeeper_core::kafka::{KafkaError, KafkaErrorKind, NewTopic};
use topickeeper_kafka::Admin;
use topickeeper_tests::{Kafka, block_on, unique, wait_eq};

fn topic(name: &str, partitions: u32, config: &[(&str, &str)]) -> NewTopic {
    let config = config
        .iter()
        .map(|&(key, value)| (key.to_owned(), value.to_owned()))
        .collect();
    NewTopic {
        name: name.to_owned(),
        partitions: Some(partitions),
        replicas: None,
        config,
    }
}

/// The short name of each answer's Java exception, or `ok`.
fn classes<T>(answers: Vec<Result<T, KafkaError>>) -> Vec<String> {
    let class = |error: KafkaError| {
        error
            .message
            .split("Exception")
            .next()
            .unwrap()
            .rsplit('.')
            .next()
            .unwrap()
            .to_owned()
    };
    answers
        .into_iter()
        .map(|answer| answer.map_or_else(class, |_| "ok".into()))
        .collect()
}

#[test]
fn each_bad_topic_of_a_batch_fails_alone() {
    let (kafka, prefix) = (Kafka::shared(), unique("batch"));
    let admin = kafka.admin();
    let name = |end: &str| format!("{prefix}{end}");
    let (topics, expected): (Vec<_>, Vec<_>) = [
        (topic(&name(".a"), 1, &[("flush.ms", "5")]), "ok"),
        (topic(&name("_a"), 1, &[]), "InvalidTopic"),
        (topic(&name(".a"), 1, &[]), "TopicExists"),
        (topic(&name("\0"), 1, &[]), "InvalidTopic"),
        (topic(&name(".b"), 10_000, &[]), "PolicyViolation"),
        (topic(&name(".c"), u32::MAX, &[]), "InvalidPartitions"),
        (
            topic(&name(".d"), 1, &[("cleanup.policy", &",".repeat(16_000))]),
            "InvalidConfiguration",
        ),
        (
            topic(&name(".e"), 1, &[("flush.ms", &"9".repeat(1 << 20))]),
            "InvalidConfiguration",
        ),
        (
            topic(
                &name(".f"),
                2,
                &[("flush.ms", "5"), ("segment.ms", "70000")],
            ),
            "ok",
        ),
    ]
    .into_iter()
    .unzip();
    assert_eq!(classes(block_on(admin.create(&topics))), expected);
    let (a, f, absent) = (name(".a"), name(".f"), name(".absent"));
    let created = kafka.topic(&f);

    let change = |name: &String, value: &str| {
        (
            name.clone(),
            BTreeMap::from([("flush.ms".to_owned(), Some(value.to_owned()))]),
        )
    };
    let altered = block_on(admin.alter(&[
        change(&a, "x"),
        change(&f, "6"),
        change(&absent, "6"),
        change(&f, "7"),
    ]));
    assert_eq!(
        classes(altered),
        [
            "InvalidConfiguration",
            "ok",
            "UnknownTopicOrPartition",
            "ok"
        ]
    );
    assert_eq!(
        kafka
            .wait_config(&f, "flush.ms", Some("7"))
            .get("segment.ms"),
        Some("70000")
    );

    let grown =
        block_on(admin.add_partitions(&[(a.clone(), 20_000), (f.clone(), 3), (f.clone(), 3)]));
    assert_eq!(
        classes(grown),
        ["InvalidPartitions", "ok", "InvalidPartitions"]
    );
    assert_eq!(kafka.topic(&a).partitions, 1);
    kafka.wait_topic(&f, "grow", |live| live.partitions == 3);

    let described =
        block_on(admin.describe(&[f.clone(), absent.clone(), String::new(), f.clone()]));
    let seen = described
        .into_iter()
        .map(|answer| answer.unwrap().map(|live| (live.id, live.partitions.len())));
    let found = Some((created.id, 3));
    assert_eq!(Vec::from_iter(seen), [found.clone(), None, None, found]);

    let deleted = block_on(admin.delete(&[a.clone(), absent, a]));
    assert_eq!(
        classes(deleted),
        ["ok", "UnknownTopicOrPartition", "UnknownTopicOrPartition"]
    );
    // This broker creates topics on demand, and looking made none.
    wait_eq("the topics", [(f, 3, 1)], || {
        let ours = block_on(admin.list())
            .unwrap()
            .into_iter()
            .filter(|listed| listed.name.starts_with(&prefix));
        Vec::from_iter(ours.map(|listed| (listed.name, listed.partitions, listed.replicas)))
    });
}

#[test]
fn the_brokers_defaults_are_what_a_new_topic_inherits() {
    let (kafka, name) = (Kafka::shared(), unique("defaults"));
    kafka.create(&name, 1, &[]);
    let admin = kafka.admin();
    let live = block_on(admin.describe(&[name]))
        .remove(0)
        .unwrap()
        .unwrap();
    let settings = block_on(admin.broker_settings()).unwrap();
    assert!(settings.auto_create_topics);
    assert_eq!(
        (settings.defaults.partitions, settings.defaults.replicas),
        (Some(1), Some(1))
    );
    assert_eq!(settings.defaults.config.len(), 28);
    for (key, value) in &settings.defaults.config {
        assert_eq!(
            (&live.config[key].value, live.config[key].overridden),
            (value, false),
            "{key}"
        );
    }
    assert_eq!(block_on(admin.cluster_id()).unwrap(), kafka.cluster_id());
}

#[test]
fn calls_fail_alike_while_kafka_is_down_and_work_when_it_is_back() {
    let gate = Kafka::shared().gate();
    let admin = Admin::new(&[("bootstrap.servers".to_owned(), gate.bootstrap())].into()).unwrap();
    block_on(admin.cluster_id()).unwrap();
    gate.close();
    let names: Vec<_> = (0..2000).map(|number| format!("absent-{number}")).collect();
    let (described, listed, id) =
        block_on(async { tokio::join!(admin.describe(&names), admin.list(), admin.cluster_id()) });
    let error = id.unwrap_err();
    assert_eq!(error.kind, KafkaErrorKind::Unavailable);
    assert_eq!(
        (described, listed),
        (vec![Err(error.clone()); 2000], Err(error))
    );
    gate.open();
    assert_eq!(block_on(admin.describe(&names)), vec![Ok(None); 2000]);
}
