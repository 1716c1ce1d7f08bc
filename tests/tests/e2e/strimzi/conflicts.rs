//! Two resources that name one topic.

use topickeeper_tests::{Rig, json, unique};

use super::support::*;

#[test]
fn a_later_resource_loses_and_inherits_the_topic_as_the_winner_left_it() {
    let mut install = Install::start();
    let winner = install.ready(json!({"partitions": 1}));
    let seeded = install.kafka.seed(&winner.name);
    // Its name sorts first, so only the holder's right decides a tie in age.
    let loser = install.home.topic(
        "a-loser",
        json!({"topicName": winner.name, "partitions": 1, "config": {"flush.ms": 9}}),
    );
    let message = loser.wait_refused("ResourceConflict");
    assert_has(&message, "Managed by");
    assert!(
        message.contains(&install.home.name) && message.contains(&winner.name),
        "{message}"
    );

    install.operator.restart();
    install.assert_settled();
    assert_eq!(conditions(&winner.get()), ["Ready=True"]);
    assert!(loser.finalizers().is_empty() && install.kafka.topic(&winner.name).config.is_empty());

    winner.patch_spec(json!({"partitions": 3})).wait_ready();
    winner.annotate(MANAGED, "false").delete().wait_gone();
    assert_has(&loser.wait_refused("NotSupported"), "Decreasing partitions");
    seeded.assert_intact();
}

#[test]
fn of_rivals_created_at_once_exactly_one_wins_and_none_deletes_the_data() {
    let rig = Rig::new();
    let name = unique("topic");
    let [first, second, third, fourth] =
        ["a", "b", "c", "d"].map(|rival| rig.home.topic(rival, json!({"topicName": name})));
    let install = Install::on(&rig, |operator| operator);
    first.wait_ready();
    for loser in [&second, &third, &fourth] {
        loser.wait_refused("ResourceConflict");
    }
    let seeded = install.kafka.seed(&name);

    fourth.delete().wait_gone();
    first.annotate(MANAGED, "false").delete().wait_gone();
    second.wait_ready();
    // Strimzi deletes the topic here, and the rival makes it anew, empty.
    second.delete().wait_gone();
    assert_eq!(third.wait_ready()["status"]["topicId"], seeded.id);
    seeded.assert_intact();
}
