//! Many resources, and outsized ones. Nothing here is timed.

use std::collections::BTreeSet;

use topickeeper_tests::{ApiTrouble, Crds, DEADLINE, Rig, cli, json, wait_eq, wait_until};

use crate::common::{MANAGED, in_force, kafka_name, platform_policy};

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
fn a_backlog_shares_its_lists_of_policies() {
    let rig = Rig::new();
    let teams = ["a", "b", "c"].map(|label| rig.tenant(label));
    let topics: Vec<_> = (0..60)
        .map(|n| teams[n % 3].topic(&format!("t{n}"), json!({})))
        .collect();
    let operator = rig.operator().watch_all().start();
    topics.iter().for_each(|topic| drop(topic.wait_ready()));
    let mut lists = operator.requests();
    lists.retain(|request| request.verb == "list" && request.resource == "kafkatopicpolicies");
    assert!(lists.len() < topics.len(), "{lists:?}");
}

#[test]
fn the_benchmark_gives_every_figure() {
    let bench = cli(["--topics=4,20"]).program(env!("CARGO_BIN_EXE_bench"));
    let table = bench.limit(10 * DEADLINE).run().ok().stdout;
    for row in [
        "| Delete 4 topics |",
        "| Create 20 topics |",
        "| Change 20 topics |",
        "| Peak memory, working on 20 topics |",
        "| One tenant's topic while another has 10 waiting",
    ] {
        assert!(table.contains(row), "no {row:?} in:\n{table}");
    }
}

#[test]
fn the_benchmark_of_users_gives_a_row_for_each_size() {
    let bench = cli(["--users=6"]).program(env!("CARGO_BIN_EXE_bench"));
    let table = bench.limit(10 * DEADLINE).run().ok().stdout;
    assert!(table.contains("\n| 6 |"), "{table}");
}

#[test]
fn edits_that_a_stalled_watch_has_not_shown_save_their_topics_in_a_mass_deletion() {
    let rig = Rig::new();
    let (team, gate, proxy) = (rig.tenant("team"), rig.kafka.gate(), rig.kube.proxy(0));
    let operator = rig.operator().watch(&[&team]).through(&gate);
    let operator = operator.api_proxy(&proxy.url()).start();
    in_force(platform_policy(
        &rig,
        "at-once",
        &[&team],
        json!({"deletionDelay": "0s"}),
    ));
    let topics: Vec<_> = (0..40)
        .map(|n| team.topic(&format!("t{n}"), json!({})))
        .collect();
    let names: Vec<_> = topics.iter().map(kafka_name).collect();
    let saved = [3, 17, 39];
    let data = saved.map(|n| rig.kafka.seed(&names[n]));

    // The deletions pile up, and all start again at once when Kafka is back.
    gate.close();
    topics.iter().for_each(|topic| _ = topic.delete());
    wait_eq("the deletions that wait for Kafka", 40.0, || {
        operator
            .metrics()
            .sum("topickeeper_topics", &[("reason", "KafkaError")])
    });
    proxy.make(ApiTrouble::HoldWatches);
    wait_until("the watches to be held", || proxy.counts().held >= 4);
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
}
