//! The guide for a cluster that has topics already. It has a Kafka of its own, so that `*` and the
//! counts mean what the page says.

use std::collections::BTreeMap;

use topickeeper_tests::*;

use super::operating::{start_pod, strimzi_cluster};
use super::reader::Reader;
use crate::common::{FINALIZER, kafka_name};

const PAGE: &str = "existing-kafka.md";

/// The team that ends up with the topics, what their names start with, and the rest of each.
#[rustfmt::skip]
const TOPICS: [(&str, &str, &str); 9] = [
    ("payments", "payments.", "orders.v1 orders.v2 cards.v1 payouts.v1 ledger fx_rates disputes.v1"),
    ("payments", "Billing_", "Invoices Reminders Taxes"),
    ("refunds", "payments.refunds.", "requested.v1 approved.v1 rejected.v1 legacy"),
    ("refunds", "Billing_", "Refunds"),
    ("search", "", "clickstream"),
    ("search", "search-", "queries clicks index-en index-de index-fr synonyms ranking"),
    ("search", "dbserver1.inventory.", "orders customers products addresses stock prices brands reviews images geom"),
    ("shipping", "shipping.", "labels.v1 parcels.v1 routes.v1 returns.v1 customs depots.v2 rates.v1 slots"),
    ("shipping", "tracking-", "scans gps eta alerts proof vans drivers hubs lockers"),
];
const OF_STRIMZI: [&str; 7] = [
    "clickstream",
    "search-queries",
    "payments.orders.v1",
    "payments.ledger",
    "payments.refunds.legacy",
    "shipping.labels.v1",
    "tracking-gps",
];
const OF_TOOLS: [&str; 3] = ["connect-offsets", "heartbeats", "schema-changes.inventory"];

pub fn fifty_topics_go_to_three_teams_untouched_and_one_team_splits(reader: &mut Reader) {
    let rig = strimzi_cluster(reader, || Kafka::builder().start());
    let named = TOPICS.iter().flat_map(|(team, start, ends)| {
        ends.split(' ')
            .map(move |end| (format!("{start}{end}"), team.to_string()))
    });
    let owners: BTreeMap<_, _> = named.collect();
    assert_eq!(owners.len(), 50);
    let names: Vec<_> = owners.keys().map(String::as_str).chain(OF_TOOLS).collect();
    let configs: [&[_]; 3] = [
        &[],
        &[("retention.ms", "-1")],
        &[("cleanup.policy", "compact")],
    ];
    let partitions = |name| if name == "clickstream" { 6 } else { 1 };
    let new = names.iter().zip(configs.iter().cycle());
    let new: Vec<_> = new
        .map(|(name, config)| new_topic(name, partitions(*name), config))
        .collect();
    assert!(
        block_on(rig.kafka.admin().create(&new))
            .iter()
            .all(Result::is_ok)
    );
    let data: Vec<_> = names.iter().map(|name| rig.kafka.seed(name)).collect();
    let kafka = || {
        names
            .iter()
            .map(|name| rig.kafka.topic(name))
            .collect::<Vec<_>>()
    };
    let before = kafka();

    reader.step(PAGE);
    let home = rig
        .home
        .with_labels(json!({"strimzi.io/cluster": rig.cluster}));
    let old = OF_STRIMZI.map(|name| {
        let live = rig.kafka.topic(name);
        let mut manifest = home.topic_manifest(name, json!({"partitions": live.partitions, "config": live.config}));
        manifest["metadata"]["finalizers"] = json!([FINALIZER]);
        let topic = home.apply(manifest);
        let ready = json!([{"type": "Ready", "status": "True"}]);
        topic.patch_status(json!({"topicName": name, "topicId": live.id, "observedGeneration": 1, "conditions": ready}));
        topic
    });
    let _pod = start_pod(&rig);
    reader.follow(PAGE);

    let resources = rig.kube.list("kafka.strimzi.io/v1", "KafkaTopic", "");
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let found = resources.iter().map(|topic| {
        assert_eq!(condition(topic, "Ready")["status"], "True", "{topic:#}");
        (
            text(&topic["status"]["topicName"]),
            text(&topic["metadata"]["namespace"]),
        )
    });
    assert_eq!(
        (resources.len(), found.collect::<BTreeMap<_, _>>()),
        (50, owners.clone())
    );
    assert!(!old.iter().any(Object::exists));
    assert_eq!(
        rig.kube
            .list("kafka.strimzi.io/v1", "DeletedKafkaTopic", ""),
        [] as [Value; 0]
    );
    assert_eq!(kafka(), before);
    assert_eq!(
        rig.kafka
            .names("")
            .iter()
            .filter(|name| !name.starts_with("__"))
            .count(),
        names.len()
    );
    data.iter().for_each(Seeded::assert_intact);

    let [search, payments, refunds] =
        ["search", "payments", "refunds"].map(|name| rig.namespace(name));
    assert_eq!(
        kafka_name(&search.topic("suggestions.v1", json!({}))),
        "search.suggestions.v1"
    );
    assert_eq!(
        kafka_name(&refunds.topic("audit.v1", json!({}))),
        "refunds.audit.v1"
    );
    for (team, name, rule) in [
        (search, "suggestions", "name-pattern"),
        (payments, "refunds.more.v1", "territory"),
    ] {
        let refusal = team.topic(name, json!({})).wait_refused("PolicyViolation");
        assert!(refusal.contains(rule), "{refusal}");
    }
}
