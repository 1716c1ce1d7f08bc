//! `run --dry-run`, which can shadow the operator in charge.

use topickeeper_tests::{Rig, json, unique};

use super::support::cruise_control::CruiseControl;
use super::support::*;
use super::takeover::left_by_strimzi;

#[test]
fn a_dry_run_logs_each_change_once_and_makes_none() {
    let rig = Rig::new();
    let inherit = || left_by_strimzi(&rig, "v1", json!({}), json!([{"type": "Ready"}]));
    let [settled, edited, deleted] = [(); 3].map(|()| inherit());
    edited.patch_spec(json!({"partitions": 3, "replicas": 2, "config": {"flush.ms": 9}}));
    deleted.delete();
    let new = rig.home.topic(&unique("new"), json!({}));
    let before = rig.home.topics();

    let stand_in = CruiseControl::start();
    let install = Install::on(&rig, |operator| {
        stand_in.connect(operator).args(["--dry-run"])
    });
    install.resync();
    install.resync();
    let log = install.operator.log();
    for (topic, change) in [
        (&new, "create"),
        (&edited, "flush.ms"),
        (&edited, "partitions"),
        (&edited, "replicas"),
        (&deleted, "delete"),
    ] {
        let about = |line: &&str| {
            line.contains("would") && line.contains(&topic.name) && line.contains(change)
        };
        assert_eq!(
            log.lines().filter(about).count(),
            1,
            "{change} of {}",
            topic.name
        );
    }
    assert!(!log.contains(&settled.name));
    assert_eq!(
        (install.gate.writes(), install.operator.writes()),
        (0, Vec::new())
    );
    assert_eq!(rig.home.topics(), before);
    assert!(stand_in.tasks().is_empty());
}
