//! The admin client by itself, against a real broker. `./dev leak-check` runs these under valgrind,
//! so between them they take every call through success, error, time-out and cancellation.

use std::collections::BTreeMap;

use futures::FutureExt;
use futures::future::{LocalBoxFuture, join_all};
use topickeeper_core::kafka::{KafkaError, KafkaErrorKind};
use topickeeper_kafka::Admin;
use topickeeper_tests::{Gate, Kafka, block_on, new_topic, unique, wait_eq, wait_until};

/// The protocol's keys.
const METADATA: i16 = 3;
const CREATE_TOPICS: i16 = 19;
const DELETE_TOPICS: i16 = 20;
const DESCRIBE_CONFIGS: i16 = 32;
const CREATE_PARTITIONS: i16 = 37;
const ALTER_CONFIGS: i16 = 44;

/// Takes the name of a topic that exists.
type Call = for<'a> fn(&'a Admin, &'a [String]) -> LocalBoxFuture<'a, Option<KafkaError>>;

/// Every call, with each request that it makes.
const CALLS: [(i16, Call); 11] = [
    (METADATA, |admin, names| first(admin.describe(names))),
    (DESCRIBE_CONFIGS, |admin, names| {
        first(admin.describe(names))
    }),
    (METADATA, |admin, _| whole(admin.list())),
    (METADATA, |admin, _| whole(admin.cluster_id())),
    (DESCRIBE_CONFIGS, |admin, _| whole(admin.broker_settings())),
    (METADATA, |admin, names| {
        whole(admin.denied_operations(&names[0], None))
    }),
    (CREATE_TOPICS, |admin, names| {
        whole(admin.denied_operations(&names[0], None))
    }),
    (CREATE_TOPICS, |admin, names| {
        first(async {
            admin
                .create(&[new_topic(&names[0], 1, &[("flush.ms", "5")])])
                .await
        })
    }),
    (ALTER_CONFIGS, |admin, names| {
        let unset = BTreeMap::from([("flush.ms".to_owned(), None)]);
        first(async { admin.alter(&[(names[0].clone(), unset)]).await })
    }),
    (CREATE_PARTITIONS, |admin, names| {
        first(async { admin.add_partitions(&[(names[0].clone(), 2)]).await })
    }),
    (DELETE_TOPICS, |admin, names| first(admin.delete(names))),
];

fn first<'a, T>(
    call: impl Future<Output = Vec<Result<T, KafkaError>>> + 'a,
) -> LocalBoxFuture<'a, Option<KafkaError>> {
    call.map(|mut answers| answers.remove(0).err())
        .boxed_local()
}

fn whole<'a, T: 'a>(
    call: impl Future<Output = Result<T, KafkaError>> + 'a,
) -> LocalBoxFuture<'a, Option<KafkaError>> {
    call.map(Result::err).boxed_local()
}

/// A client of its own, behind a gate, that has had its first answer.
fn connected(client_id: &str) -> (Gate, Admin) {
    let gate = Kafka::shared().gate();
    let admin = gate.admin(client_id);
    block_on(admin.cluster_id()).unwrap();
    (gate, admin)
}

/// For each of the calls, a topic, and a client that will not get the answer to that request.
fn unanswered() -> Vec<(Gate, Admin, [String; 1])> {
    let prepare = |_| {
        let (name, (gate, admin)) = (unique("unanswered"), connected("unanswered"));
        Kafka::shared().create(&name, 1, &[]);
        (gate, admin, [name])
    };
    let clients = CALLS.map(prepare);
    for ((key, _), (gate, ..)) in CALLS.iter().zip(&clients) {
        gate.hold_answers_to(*key);
    }
    clients.into()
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
        (new_topic(&name(".a"), 1, &[("flush.ms", "5")]), "ok"),
        (new_topic(&name("_a"), 1, &[]), "InvalidTopic"),
        (new_topic(&name(".a"), 1, &[]), "TopicExists"),
        (new_topic(&name("\0"), 1, &[]), "InvalidTopic"),
        (new_topic(&name(".b"), 10_000, &[]), "PolicyViolation"),
        (new_topic(&name(".c"), u32::MAX, &[]), "InvalidPartitions"),
        (
            new_topic(&name(".d"), 1, &[("cleanup.policy", &",".repeat(16_000))]),
            "InvalidConfiguration",
        ),
        (
            new_topic(&name(".e"), 1, &[("flush.ms", &"9".repeat(1 << 20))]),
            "InvalidConfiguration",
        ),
        (
            new_topic(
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
    assert_eq!(
        seen.into_iter().collect::<Vec<_>>(),
        [found.clone(), None, None, found]
    );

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
        ours.map(|listed| (listed.name, listed.partitions, listed.replicas))
            .collect::<Vec<_>>()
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
    let (gate, admin) = connected("outage");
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

#[test]
fn every_call_times_out_and_a_late_answer_does_no_harm() {
    let clients = unanswered();
    let calls = CALLS.iter().zip(&clients);
    let errors = block_on(join_all(
        calls.map(|((_, call), (_, admin, names))| call(admin, names)),
    ));
    let kinds: Vec<_> = errors.into_iter().map(|error| Some(error?.kind)).collect();
    assert_eq!(kinds, [Some(KafkaErrorKind::Unavailable); CALLS.len()]);
    for (gate, admin, _) in &clients {
        gate.open();
        wait_until("an answer", || block_on(admin.cluster_id()).is_ok());
    }
}

#[test]
fn every_call_can_be_dropped_with_its_client_while_the_request_is_on_the_wire() {
    let mut gates = Vec::new();
    for (number, ((key, call), (gate, admin, names))) in CALLS.iter().zip(unanswered()).enumerate()
    {
        let earlier = gate.requests().len();
        let mut call = call(&admin, &names);
        wait_until("the request", || {
            assert_eq!(block_on(async { (&mut call).now_or_never() }), None);
            gate.requests()[earlier..].contains(key)
        });
        drop(call);
        drop(admin);
        // The abandoned request ends with its answer, or with an error.
        if number % 2 == 1 {
            gate.close();
        }
        gate.open();
        gates.push(gate);
    }
    wait_eq("the open connections", 0, || {
        gates.iter().map(|gate| gate.counts().open).sum::<usize>()
    });
}

#[test]
fn a_write_whose_answer_is_lost_is_not_sent_again() {
    let (kafka, name) = (Kafka::shared(), unique("lost"));
    kafka.create(&name, 1, &[]);
    let (gate, admin) = connected("lost");
    gate.lose_answers();
    let error = block_on(admin.delete(std::slice::from_ref(&name))).remove(0);
    assert_eq!(error.unwrap_err().kind, KafkaErrorKind::Unavailable);
    kafka.wait_gone(&name);
    block_on(admin.cluster_id()).unwrap();
    assert_eq!(gate.writes(), 1);
}

#[test]
fn asking_for_rights_creates_nothing_and_a_name_that_cannot_be_sent_is_an_error() {
    let (kafka, existing, unused) = (Kafka::shared(), unique("rights"), unique("unused"));
    kafka.create(&existing, 1, &[]);
    let denied = |unused: &str| block_on(kafka.admin().denied_operations(unused, Some(&existing)));
    assert_eq!(denied(&unused), Ok(Vec::new()));
    assert!(!kafka.exists(&unused));
    for name in ["", "nul\0"] {
        assert_eq!(denied(name).unwrap_err().kind, KafkaErrorKind::Invalid);
    }
}

/// Kafka would read it when the throttling ends, and apply it to whichever topic has the name then.
#[test]
fn no_write_is_left_waiting_on_a_throttled_connection() {
    let (kafka, client_id, name) = (Kafka::shared(), unique("throttled"), unique("victim"));
    kafka.set_mutation_quota(&client_id, Some(1));
    // Once a later change shows, the quota is in force too.
    kafka.create(&name, 1, &[]);
    let (gate, admin) = connected(&client_id);
    let (large, names) = ([new_topic(&unique("large"), 60, &[])], [name]);
    let writes = &CALLS[CALLS.len() - 4..];
    let (created, late) = block_on(async {
        let late = join_all(writes.iter().map(|(_, call)| call(&admin, &names)));
        tokio::join!(biased; admin.create(&large), late)
    });
    assert_eq!((created, gate.counts().throttled), (vec![Ok(())], 1));
    let kinds: Vec<_> = late.into_iter().map(|error| Some(error?.kind)).collect();
    assert_eq!(kinds, [Some(KafkaErrorKind::Unavailable); 4]);
    assert_eq!(gate.writes(), 1);
    kafka.delete(&large[0].name);
}
