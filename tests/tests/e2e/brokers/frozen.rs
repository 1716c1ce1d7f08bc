//! A broker that keeps its connections open and answers nothing.

use std::time::Instant;

use topickeeper_tests::{block_on, json, unique, wait_eq};

use super::{three_brokers, wait_agreed, witness};

/// Each answer names one of three brokers to ask next, so some of these meet the frozen one.
const EDITS: usize = 12;

#[test]
fn a_frozen_broker_fails_no_request() {
    let (_turn, rig) = &three_brokers();
    let operator = rig.operator().start();
    let topic = rig.home.topic(&unique("topic"), json!({}));
    let id = topic.wait_ready()["status"]["topicId"].take();
    wait_agreed(&rig.kafka, &topic.name, id.as_str());
    let edit = |ms: usize| {
        topic
            .patch_spec(json!({"config": {"flush.ms": ms}}))
            .wait_ready()
    };
    // These connect the operator to every broker.
    for ms in 1..=EDITS {
        edit(ms);
    }

    rig.kafka.freeze(1);
    let started = Instant::now();
    for ms in 1001..=1000 + EDITS {
        edit(ms);
    }
    println!("{EDITS} edits took {:?}", started.elapsed());
    let (_gate, admin) = witness(&rig.kafka, 0);
    wait_eq("flush.ms", (1000 + EDITS).to_string(), || {
        let live = block_on(admin.describe(std::slice::from_ref(&topic.name))).remove(0);
        live.unwrap().unwrap().config["flush.ms"].value.clone()
    });
    let log = operator.log();
    assert!(!log.contains("did not answer in time"), "{log}");
}
