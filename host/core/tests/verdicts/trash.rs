//! What goes to the trash, for how long, and who takes it back.

use crate::scene::scene;

#[test]
fn a_topic_with_records_waits_three_days_unless_somebody_said_otherwise() {
    for (kafka, spec, policies, verdict) in [
        ("kafka", "", "", "trash 72h"),
        ("empty", "", "", "delete a.x"),
        (
            "empty",
            "",
            "policy a/own {deletionDelay: 1h}",
            "delete a.x",
        ),
        ("kafka", "confirm: delete", "", "delete a.x"),
        ("kafka", "confirm: 'deleted; delete=1'", "", "trash 72h"),
        (
            "kafka",
            "confirm: delete",
            "policy a/own {deletionDelay: 1h}",
            "trash 1h",
        ),
        (
            "kafka",
            "confirm: delete",
            "policy a/own {deletion: Retain}",
            "kept Retain",
        ),
        (
            "kafka",
            "",
            "policy a/own {deletionDelay: 0s}",
            "delete a.x",
        ),
        (
            "kafka",
            "",
            "policy a/own {deletionDelay: 0s, unlabelled: 1}",
            "trash 72h",
        ),
        (
            "kafka",
            "",
            "policy a/own {deletionDelay: 7d, unlabelled: 1}",
            "trash 168h",
        ),
        (
            "kafka",
            "",
            "policy home/all {namespaces: ['*'], deletionDelay: 2h}\n policy a/own {deletionDelay: 1h}\n invalid a/own shorter",
            "trash 2h",
        ),
        (
            "kafka",
            "",
            "policy a/own {deletionDelay: 0s, topicNamePrefix: b.}\n invalid a/own topicNamePrefix",
            "trash 72h",
        ),
        (
            "kafka",
            "confirm: delete",
            "policy home/all {namespaces: [a], deletionDelay: 0s, topicNamePrefix: 'a b'}\n invalid home/all topicNamePrefix",
            "trash 72h",
        ),
        (
            "kafka",
            "",
            "policy a/own {deletionDelay: 7d, topicNamePrefix: b.}\n invalid a/own topicNamePrefix",
            "trash 168h",
        ),
    ] {
        scene(&format!(
            "{kafka} a.x {{}}\n topic a/x {{pin: a.x, deleted: 1, {spec}}} => {verdict}\n {policies}"
        ));
    }
    for (delay, verdict) in [("0s", "trash 72h"), ("7d", "trash 168h")] {
        scene(&format!(
            "policy home/all {{namespaces: ['*'], deletionDelay: {delay}}}
             kafka x {{}}
             topic home/x {{pin: x, deleted: 1}} => {verdict}"
        ));
    }
}

#[test]
fn its_own_namespace_takes_a_topic_back_whatever_the_policies_now_say() {
    scene(
        "policy home/a {namespaces: [a], topicNamePrefix: new., maxPartitions: 1}
         kafka old.x {}
         kafka old.y {}
         kafka old.z {}
         kafka prod.x {}
         trash a/x old.x
         trash a/y old.y
         trash a/z old.z
         trash a/gone old.gone
         trash prod/x prod.x
         topic a/x {partitions: 2} => restore old.x ?scripted
         topic a/renamed {topicName: old.y} => restore old.y ?scripted
         topic a/z {topicName: new.other} => create new.other x1
         topic a/gone {} => create new.gone x1
         topic prod/x {} => restore prod.x",
    );
}

#[test]
fn another_tenant_does_not_and_whoever_may_adopt_it_does() {
    scene(
        "policy home/shared {namespaces: [team-1, team-2], topicNamePrefix: s.}
         kafka a.x {}
         kafka b.from-a {}
         kafka b.from-home {}
         kafka s.x {}
         trash a/x a.x
         trash a/y b.from-a
         trash home/x b.from-home
         trash team-1/x s.x
         topic b/x {topicName: a.x} => !territory
         topic b/from-a {} => !conflict
         topic b/from-home {} => keep b.from-home
         topic team-2/x {} => keep s.x",
    );
}
