//! What a topic costs the servers. Counts guard the operator's speed, since they do not drift.

use std::collections::BTreeMap;

use topickeeper_tests::{Gate, Operator, Rig, json, unique, wait_eq, wait_until};

use crate::common::{resyncing, settle};

/// By name, such as `patch kafkatopics/status` or `CreateTopics`.
type Counts = BTreeMap<String, usize>;

fn counts(entries: &[(&str, usize)]) -> Counts {
    entries
        .iter()
        .map(|&(name, count)| (name.to_owned(), count))
        .collect()
}

fn kafka_request(key: i16) -> String {
    let name = match key {
        2 => "ListOffsets",
        3 => "Metadata",
        19 => "CreateTopics",
        20 => "DeleteTopics",
        32 => "DescribeConfigs",
        44 => "IncrementalAlterConfigs",
        _ => return format!("Kafka's request {key}"),
    };
    name.to_owned()
}

/// The requests that `work` causes, once the operator is at rest.
fn cost(operator: &Operator, gate: &Gate, work: impl FnOnce()) -> Counts {
    const API_VERSIONS: i16 = 18;
    let (api_before, kafka_before) = (operator.requests().len(), gate.requests().len());
    work();
    wait_until("the operator to rest", || {
        let metrics = operator.metrics();
        let gauges = ["topickeeper_queue_depth", "topickeeper_passes_in_flight"];
        gauges
            .iter()
            .all(|name| metrics.get(name, &[]) == Some(0.0))
    });
    let api = operator.requests().split_off(api_before).into_iter();
    let api = api
        .filter(|request| request.verb != "watch" && !request.resource.starts_with("kafkatenants"))
        .map(|request| match request.resource.as_str() {
            "" => "discovery".to_owned(),
            resource => format!("{} {resource}", request.verb),
        });
    // That one opens a connection.
    let kafka = gate.requests().split_off(kafka_before).into_iter();
    let kafka = kafka.filter(|&key| key != API_VERSIONS).map(kafka_request);
    let mut counts = Counts::new();
    for name in api.chain(kafka) {
        *counts.entry(name).or_default() += 1;
    }
    counts
}

#[test]
fn a_topic_is_created_changed_and_deleted_with_a_fixed_number_of_requests() {
    let rig = Rig::new();
    let (team, gate) = (rig.tenant("team"), rig.kafka.gate());
    let operator = rig.operator().watch(&[&team]).through(&gate).start();
    let retention = |ms: u64| json!({"config": {"retention.ms": ms}});
    // Policies are listed in the tenant's namespace and in the operator's.
    let expected = [
        counts(&[
            ("list kafkatopicpolicies", 2),
            ("patch kafkatopics", 1),
            ("patch kafkatopics/status", 1),
            ("Metadata", 3),
            ("CreateTopics", 1),
        ]),
        counts(&[
            ("list kafkatopicpolicies", 2),
            ("patch kafkatopics/status", 1),
            ("Metadata", 2),
            ("DescribeConfigs", 1),
            ("IncrementalAlterConfigs", 1),
        ]),
        counts(&[
            ("discovery", 1),
            ("list kafkatopicpolicies", 2),
            ("get kafkatopics", 1),
            ("patch kafkatopics", 1),
            ("create events", 1),
            ("Metadata", 2),
            ("ListOffsets", 1),
            ("DeleteTopics", 1),
        ]),
    ];

    // The first topic also pays for the broker's settings, and a broker that is slow to show a
    // topic is asked again. Every ten seconds the tenants' use is surveyed. So it takes new topics
    // until one meets none of these.
    wait_eq(
        "the cost of creating, changing and deleting",
        expected,
        || {
            let name = unique("topic");
            let topic = rig.kube.object_for(&team.topic_manifest(&name, json!({})));
            let apply = |ms| _ = team.topic(&name, retention(ms)).wait_ready();
            [
                cost(&operator, &gate, || apply(86_400_000)),
                cost(&operator, &gate, || apply(172_800_000)),
                cost(&operator, &gate, || {
                    topic.delete().wait_gone();
                    topic.wait_event("TopicDeleted");
                }),
            ]
        },
    );
}

#[test]
fn many_topics_take_few_kafka_requests_two_writes_each_and_none_on_a_resync_or_restart() {
    let rig = Rig::new();
    let teams = [rig.tenant("a"), rig.tenant("b")];
    let names: Vec<_> = (0..30).map(|n| format!("t{n}")).collect();
    let topics = teams
        .iter()
        .flat_map(|team| names.iter().map(|name| team.topic(name, json!({}))));
    let topics: Vec<_> = topics.collect();
    let gate = rig.kafka.gate();
    let mut operator =
        resyncing(rig.operator().watch(&[&teams[0], &teams[1]]).through(&gate)).start();
    for topic in &topics {
        topic.wait_ready();
    }
    settle(&operator);
    let kafka_writes = gate.writes();
    assert!(
        kafka_writes <= topics.len() / 2,
        "{kafka_writes} requests created the topics"
    );
    assert_eq!(operator.writes().len(), 2 * topics.len());

    operator.restart();
    settle(&operator);
    assert_eq!(
        (gate.writes(), operator.writes().len()),
        (kafka_writes, 2 * topics.len())
    );
    let about_one = operator
        .requests()
        .into_iter()
        .find(|r| r.verb == "get" && r.resource == "kafkatopics");
    assert_eq!(about_one, None);
}
