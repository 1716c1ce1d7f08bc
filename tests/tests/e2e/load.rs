//! Many resources, and outsized ones. Nothing here is timed.

use std::collections::BTreeSet;

use topickeeper_tests::{
    ApiRequest, ApiTrouble, Crds, DEADLINE, Rig, cli, json, scratch_dir, wait_eq, wait_until,
};

use crate::common::{MANAGED, kafka_name};

#[test]
fn a_resource_nested_past_our_parser_hides_no_other_from_a_watch_or_a_list() {
    // Every client that lists all namespaces would meet it, so it gets a server to itself.
    let rig = Rig::with_crds(Crds::Ours);
    let (odd, plain) = (rig.tenant("odd"), rig.tenant("plain"));
    let mut operator = rig.operator().watch_all().start();
    let deep = (0..300).fold(json!(1), |inner, _| json!([inner]));
    odd.topic("deep", json!({"config": {"retention.ms": deep}}));
    operator.wait_log("is an object; give a string");
    plain.topic("watched", json!({})).wait_ready();

    operator.restart();
    plain.topic("listed", json!({})).wait_ready();
    assert!(!rig.kafka.exists(&odd.prefixed("deep")));
    let inventory = rig.cli(["topics", "--watch", "*"]).run();
    inventory.stdout_has(&plain.prefixed("listed"));
}

#[test]
fn a_backlog_across_namespaces_shares_its_lists_of_policies() {
    let rig = Rig::new();
    let teams = Vec::from_iter((0..60).map(|_| rig.tenant("team")));
    let topics = Vec::from_iter(teams.iter().map(|team| team.topic("orders", json!({}))));
    let operator = rig.operator().watch_all().start();
    topics.iter().for_each(|topic| drop(topic.wait_ready()));
    let mut lists = operator.requests();
    lists.retain(|request| request.verb == "list" && request.resource == "kafkatopicpolicies");
    assert!(lists.len() < teams.len(), "{lists:?}");
}

#[test]
fn the_benchmark_gives_every_figure() {
    let chart = scratch_dir("bench").join("chart.svg");
    let bench = cli(["--topics=20", "--rounds=1", "--chart"]).args([&chart]);
    let bench = bench.program(env!("CARGO_BIN_EXE_bench"));
    let table = bench.limit(10 * DEADLINE).run().ok().stdout;
    for row in [
        "| Delete 2 topics |",
        "| Create 20 topics |",
        "| Create 20 topics under a quota",
        "| Change 2, careful |",
        "| Restart, 20 Ready topics | 0 writes, 0 gets,",
        "| Wait for a resync, 20 Ready topics | 0 writes, 0 gets,",
        "| Three tries without Kafka, 20 Ready topics | 0 writes, 0 gets,",
        "| One topic on an idle operator",
        "| One tenant's topic while another has 10 waiting",
        "| Delete 10 topics: SIGTERM to exit",
        "| 2 namespaces under `*`, against one, at rest | 2 watches,",
        "| ConversionReview, 20 topics |",
    ] {
        assert!(table.contains(row), "no {row:?} in:\n{table}");
    }
    assert!(
        std::fs::read_to_string(chart)
            .unwrap()
            .contains("Change 20 topics")
    );
}

#[test]
fn edits_that_a_stalled_watch_has_not_shown_save_their_topics_in_a_mass_deletion() {
    let rig = Rig::new();
    let (team, gate, proxy) = (rig.tenant("team"), rig.kafka.gate(), rig.kube.proxy(0));
    let operator = rig.operator().watch(&[&team]).through(&gate);
    let operator = operator.api_proxy(&proxy.url()).start();
    let topics = Vec::from_iter((0..40).map(|n| team.topic(&format!("t{n}"), json!({}))));
    let names = Vec::from_iter(topics.iter().map(kafka_name));
    let saved = [3, 17, 39];
    let data = saved.map(|n| rig.kafka.seed(&names[n]));

    // The deletions pile up, and all start again at once when Kafka is back.
    gate.close();
    topics.iter().for_each(|topic| _ = topic.delete());
    wait_eq("the deletions that wait for Kafka", 40.0, || {
        (operator.metrics()).sum("topickeeper_topics", &[("reason", "KafkaError")])
    });
    proxy.make(ApiTrouble::HoldWatches);
    wait_until("the watches to be held", || proxy.counts().held >= 3);
    saved
        .iter()
        .for_each(|&n| _ = topics[n].annotate(MANAGED, "false"));
    gate.open();

    topics.iter().for_each(|topic| topic.wait_gone());
    data.iter().for_each(|data| data.assert_intact());
    let kept = BTreeSet::from(saved.map(|n| names[n].clone()));
    wait_eq("the topics that are left", kept, || {
        rig.kafka.names(&team.prefixed(""))
    });
    let asks_for_the_version = |request: &ApiRequest| request.uri.contains("fieldSelector");
    assert!(operator.requests().iter().any(asks_for_the_version));
}
