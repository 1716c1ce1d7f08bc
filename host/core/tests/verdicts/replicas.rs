//! Changing the replica count, on three brokers.

use crate::scene::scene;

#[test]
fn more_replicas_need_brokers_and_room_in_the_quota() {
    scene(
        "kafka a.raised {}
         kafka a.adopted {}
         kafka a.uneven {}
         replicas a.uneven [2, 1]
         kafka a.too-many {}
         kafka c.full {retention.bytes: '10'}
         policy c/own {quota: {bytes: 50}}
         topic a/raised {pin: a.raised, replicas: 3} => replicas x3
         topic a/adopted {replicas: 2} => replicas x2
         topic a/uneven {pin: a.uneven, replicas: 2} => replicas x2
         topic a/too-many {pin: a.too-many, replicas: 4, config: {flush.ms: 1}} => flush.ms=1 !replicas
         topic c/full {pin: c.full, replicas: 3, config: {retention.bytes: 10}} => !quota-bytes",
    );
}

#[test]
fn fewer_replicas_need_confirming_an_owner_and_room_above_min_insync_replicas() {
    let min = "min.insync.replicas";
    let topics = [
        "asked",
        "other",
        "confirmed",
        "under",
        "both",
        "dropped",
        "adopted",
    ];
    let topics = topics.map(|n| format!("kafka a.{n} {{{min}: '2'}}\n replicas a.{n} [3, 3]\n"));
    scene(&format!(
        "{}
         kafka a.uneven {{}}
         replicas a.uneven [3, 1]
         topic a/asked {{pin: a.asked, replicas: 2, config: {{{min}: 2}}}} => !confirm
         topic a/other {{pin: a.other, replicas: 2, confirm: replicas=1, config: {{{min}: 2}}}} => !confirm
         topic a/confirmed {{pin: a.confirmed, replicas: 2, confirm: replicas=2, config: {{{min}: 2}}}} => replicas x2
         topic a/under {{pin: a.under, replicas: 1, confirm: replicas=1, config: {{{min}: 2}}}} => !under-min-insync
         topic a/both {{pin: a.both, replicas: 1, confirm: replicas=1, config: {{{min}: 1}}}} => {min}=1 replicas x1
         topic a/dropped {{pin: a.dropped, replicas: 1, confirm: replicas=1}} => ?retention !under-min-insync
         topic a/adopted {{replicas: 2, confirm: replicas=2, config: {{{min}: 2}}}} => !adopting-lowers
         topic a/uneven {{pin: a.uneven, replicas: 2}} => !confirm",
        topics.concat()
    ));
}

#[test]
fn cruise_control_lowers_by_the_same_rules() {
    let min = "min.insync.replicas";
    let topics = ["cruising", "under", "adopted"];
    let topics = topics.map(|n| format!("kafka a.{n} {{{min}: '2'}}\n replicas a.{n} [3, 3]\n"));
    scene(&format!(
        "{}
         topic a/cruising {{pin: a.cruising, replicas: 2, confirm: replicas=2, config: {{{min}: 2}}}} => replicas x2
         topic a/under {{pin: a.under, replicas: 1, confirm: replicas=1, config: {{{min}: 2}}}} => !under-min-insync
         topic a/adopted {{replicas: 2, confirm: replicas=2, config: {{{min}: 2}}}} => !adopting-lowers",
        topics.concat()
    ));
}

#[test]
fn a_written_throttle_does_not_push_ours_out() {
    scene(
        "kafka a.moving {leader.replication.throttled.replicas: '0:1,00:1'}
         topic a/moving {pin: a.moving, config: {leader.replication.throttled.replicas: '0:1'}} => ?throttle",
    );
}
