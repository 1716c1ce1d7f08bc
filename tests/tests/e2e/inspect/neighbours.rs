//! `doctor` on what lies beside an operator's namespaces: another operator's, and unwatched ones.

use topickeeper_tests::*;

use super::bare;
use super::doctor::{findings, finds, finds_and_mends, install};
use crate::common::{FINALIZER, platform_policy};

#[test]
fn territories_that_overlap_another_operators_are_found_and_nested_ones_that_it_knows_are_not() {
    let rig = Rig::new();
    let other = Rig::named(&rig.kube, &rig.kafka, &unique("cluster"), &unique("other"));
    let (ours, theirs, nested) = (
        rig.tenant("ours"),
        other.tenant("theirs"),
        rig.tenant("nested"),
    );
    let doctor = install(&rig, &ours, &[]);
    let _ = install(&other, &theirs, &[]);
    let overlaps = || findings(&doctor, "other-operators");
    assert_eq!(overlaps(), [] as [Value; 0]);

    let inside = ours.prefixed("inner.");
    for (spec, start) in [
        (
            json!({"topicNamePrefix": ours.prefixed("")}),
            ours.prefixed(""),
        ),
        (
            json!({"ownedTopics": [ours.prefixed("one")]}),
            ours.prefixed("one"),
        ),
        (json!({"topicNamePrefix": inside}), inside.clone()),
    ] {
        platform_policy(&other, "theirs", &[&theirs], spec);
        let words = format!(
            "{start:?} is for {} here and for {} there",
            ours.name, theirs.name
        );
        assert!(finds(&doctor, "other-operators", &words).ends_with(&other.home.name));
    }
    doctor.run().exits(1);
    for spec in [
        json!({"topicNamePrefix": inside}),
        json!({"reservedPrefixes": [inside]}),
    ] {
        platform_policy(&rig, "apart", &[&nested], spec);
        assert_eq!(overlaps(), [] as [Value; 0]);
    }

    let pin = json!({"topicName": "shared", "topicId": "sUcmRHaYQ0e1n5tZ8cBq1w"});
    for namespace in [&ours, &theirs] {
        namespace
            .topic("shared", json!({}))
            .patch_status(pin.clone());
    }
    finds_and_mends(
        &rig,
        &doctor,
        "other-operators",
        "deleting either deletes it",
    );
}

#[test]
fn a_new_team_that_the_watch_list_lacks_is_found_and_added() {
    let rig = Rig::new();
    let (team, newcomer) = (rig.tenant("team"), rig.tenant("newcomer"));
    let _ = install(&rig, &team, &[]);
    newcomer.topic("orders", json!({}));
    let doctor = bare(
        &rig,
        &[
            "doctor",
            "--operator",
            &format!("{}/topickeeper", rig.home.name),
        ],
    );
    let words = format!("{} is not watched", newcomer.name);
    assert!(finds(&doctor, "installation", &words).contains(&team.name));
    finds_and_mends(&rig, &doctor, "installation", &words);
}

#[test]
fn an_unwatched_home_gets_a_warning_from_install_and_is_watched_and_not_released_by_doctors_advice()
{
    let rig = Rig::new();
    let (team, home) = (rig.tenant("team"), rig.tenant("home"));
    let mut manifest = home.topic_manifest("orders", json!({}));
    manifest["metadata"]["finalizers"] = json!([FINALIZER]);
    let topic = home.apply(manifest);
    let _ = install(&rig, &team, &["--home-namespace", &home.name]);
    let upgrade = || {
        bare(&rig, &["install", "-n", &rig.home.name, "--no-crds"])
            .run()
            .ok()
    };
    let warning = format!("home, {:?}, is not watched", home.name);
    upgrade().stderr_has(&warning);

    let doctor = bare(&rig, &["doctor", "-n", &home.name]);
    assert_eq!(findings(&doctor, "finalizers"), [] as [Value; 0]);
    finds_and_mends(&rig, &doctor, "installation", "is not watched");
    assert!(!upgrade().stderr.contains(&warning));
    assert_eq!(topic.finalizers(), [FINALIZER]);
}
