//! No slip of the hand loses a record.

use crate::scene::scene;

#[test]
fn a_change_that_discards_records_must_be_written() {
    scene(
        "policy home/b {namespaces: [b], defaults: {retention.ms: 5, cleanup.policy: compact}}
         policy home/c {namespaces: [c], allowShorterRetention: true}
         kafka a.dropped {retention.ms: '-1', segment.ms: '9'}
         kafka a.written {retention.ms: '9'}
         kafka a.longer {retention.ms: '5', retention.bytes: '5'}
         kafka a.lag {cleanup.policy: compact, min.compaction.lag.ms: '9', min.insync.replicas: '2'}
         kafka a.equal {}
         kafka b.defaults {}
         kafka c.allowed {retention.ms: '-1'}
         kafka in-home {retention.ms: '-1', leader.replication.throttled.replicas: '0:1'}
         topic a/dropped {} => segment.ms=unset ?retention
         topic a/written {config: {retention.ms: 1}} => retention.ms=1
         topic a/longer {} => retention.bytes=unset retention.ms=unset
         topic a/lag {config: {cleanup.policy: compact}} => ?retention ?retention
         topic a/equal {config: {retention.ms: 1000}} => retention.ms=1000
         topic b/defaults {} => ?retention ?retention
         topic c/allowed {} => retention.ms=unset
         topic home/in-home {} => ?retention",
    );
}

#[test]
fn a_drastic_change_waits_for_its_own_confirmation_and_holds_up_no_other() {
    scene(
        "policy home/c {namespaces: [c], allowShorterRetention: true}
         kafka a.slip {}
         kafka a.meant {}
         kafka a.stale {}
         kafka a.compacted {}
         empty a.unused {}
         kafka c.allowed {}
         topic a/slip {pin: a.slip, config: {retention.ms: 99, k: 1}} => k=1 !confirm
         topic a/meant {pin: a.meant, confirm: retention.ms=99, config: {retention.ms: 99}} => retention.ms=99
         topic a/stale {pin: a.stale, confirm: retention.ms=99, config: {retention.ms: 9}} => !confirm
         topic a/compacted {pin: a.compacted, config: {cleanup.policy: compact}} => !confirm
         topic a/unused {pin: a.unused, config: {retention.ms: 1}} => retention.ms=1
         topic c/allowed {pin: c.allowed, config: {retention.ms: 1}} => retention.ms=1",
    );
}

#[test]
fn adopting_is_all_or_nothing_and_needs_admission() {
    scene(
        "policy b/own {maxPartitions: 1}
         kafka a.fewer {k: 1}
         kafka a.replicas {k: 1}
         kafka a.drastic {k: 1}
         kafka b.hinted {k: 1}
         kafka prod.ledger {}
         empty prod.unused {}
         topic a/fewer {partitions: 1} => !fewer-partitions
         topic a/replicas {replicas: 4} => !replicas
         topic a/drastic {config: {retention.ms: 1}} => !confirm
         topic b/x {hint: b.hinted} => !scripted
         topic prod/ledger {} => !not-admitted
         topic prod/unused {} => !not-admitted
         topic prod/new {} => create prod.new x1",
    );
}

#[test]
fn a_pin_moves_by_itself_only_to_an_empty_topic() {
    scene(
        "kafka a.other {k: 1}
         kafka a.confirmed {k: 1}
         empty a.empty {k: 1}
         kafka a.deleted {}
         kafka a.zeros {}
         topic a/other {pin: a.other, id: old, confirm: topicId=older} => !confirm
         topic a/confirmed {pin: a.confirmed, id: old, confirm: topicId=a.confirmed} => k=unset
         topic a/empty {pin: a.empty, id: old} => k=unset ?replaced
         topic a/gone {pin: a.gone} => create a.gone x1 ?replaced
         topic a/deleted {pin: a.deleted, id: old, deleted: 1} => kept OtherTopicId
         topic a/zeros {pin: a.zeros, id: AAAAAAAAAAAAAAAAAAAAAA, deleted: 1} => kept NoTopicId",
    );
}

#[test]
fn whoever_waits_for_a_topic_saves_it_and_is_told_every_refusal() {
    let owner = "empty a.x {}\n topic a/x {pin: a.x, deleted: 1} =>";
    for (rest, verdict) in [
        (
            "policy a/own {maxPartitions: 1}\n topic a/y {topicName: a.x} => !conflict !scripted",
            "kept Heir",
        ),
        (
            "policy home/a {namespaces: [a], topicNamePrefix: new.}\n topic a/y {topicName: a.x} => !conflict !territory",
            "kept Heir",
        ),
        (
            "topic a/y {topicName: a.x, partitions: 1} => !conflict !fewer-partitions",
            "kept Heir",
        ),
        (
            "topic a/y {topicName: a.x, partitions: many} => !spec",
            "kept Heir",
        ),
        ("topic a/a.x {unlabelled: 1} => ignored", "kept Heir"),
        (
            "topic a/y {topicName: a.x, managed: 'false'} => unmanaged",
            "kept Heir",
        ),
        ("topic home/y {topicName: a.x} => !conflict", "kept Heir"),
        (
            "policy a/own {modules: [{name: m, source: 'builtin:m', settings: {trap: 1}}]}\n topic a/y {} => !module-failed",
            "trash 72h",
        ),
        ("topic b/y {topicName: a.x} => !territory", "delete a.x"),
        (
            "topic b/y {topicName: a.x, unlabelled: 1} => ignored",
            "delete a.x",
        ),
        ("topic a/y {} => create a.y x1", "delete a.x"),
    ] {
        scene(&format!("{owner} {verdict}\n {rest}"));
    }
}

#[test]
fn a_plan_shows_what_an_heir_does_once_the_owner_has_gone() {
    scene(
        "kafka a.x {}
         kafka prod.x {}
         topic a/followed {topicName: a.x, partitions: 3, config: {retention.ms: 500}} => retention.ms=500 grow x3
         topic a/x {pin: a.x, deleted: 1} => kept Heir
         topic prod/x {pin: prod.x, deleted: 1} => kept Heir
         topic prod/y {topicName: prod.x, config: {k: 1}} => restore prod.x k=1",
    );
}

#[test]
fn protection_fails_safe() {
    let deleted = |name: &str| {
        format!(
            "empty {name} {{}}\n topic {} {{pin: {name}, deleted: 1",
            match name {
                "x" => "home/x",
                _ => "a/x",
            }
        )
    };
    for (name, rest) in [
        ("a.x", ", managed: 'False '} => kept Unmanaged"),
        ("a.x", ", managed: 'no'} => kept MaybeUnmanaged"),
        ("a.x", ", managed: 'TRUE'} => delete a.x"),
        (
            "x",
            "} => kept Retain\n policy home/all {namespaces: ['*'], deletion: Retain}",
        ),
        (
            "x",
            "} => delete x\n policy home/all {namespaces: ['*'], deletion: Retain}\n policy home/h {namespaces: [home], deletion: Delete}",
        ),
        (
            "x",
            "} => delete x\n policy home/all {namespaces: ['team-*'], deletion: Retain}",
        ),
        (
            "a.x",
            "} => kept Retain\n policy a/own {deletion: Retain, unlabelled: 1}",
        ),
    ] {
        scene(&format!("{}{rest}", deleted(name)));
    }
}
