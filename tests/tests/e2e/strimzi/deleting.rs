//! Deleting a resource, with finalizers and without.

use topickeeper_tests::{Rig, json, unique, wait_until};

use super::support::hosted::Hosted;
use super::support::*;

fn install(rig: &Rig, finalizers: bool) -> Install {
    Install::on(rig, |operator| {
        operator.env("STRIMZI_USE_FINALIZERS", finalizers.to_string())
    })
}

#[test]
fn only_a_managed_resource_takes_its_topic_with_it() {
    for finalizers in [true, false] {
        let install = install(&Rig::new(), finalizers);
        let [managed, unmanaged, paused, _stays] = [(); 4].map(|()| install.ready(json!({})));
        assert_eq!(managed.finalizers().is_empty(), !finalizers);
        let kept = [&unmanaged, &paused].map(|topic| install.kafka.seed(&topic.name));
        unmanaged.annotate(MANAGED, "false").delete().wait_gone();
        // Strimzi deletes the topic of a paused resource.
        paused.annotate(PAUSED, "true").delete().wait_gone();
        managed.delete().wait_gone();
        install.kafka.wait_gone(&managed.name);
        install.resync();
        kept.iter().for_each(|topic| topic.assert_intact());
    }
}

#[test]
fn where_kafka_forbids_deletion_the_finalizer_holds_the_resource() {
    let with = install(&Hosted::rig(), true);
    let held = with.ready(json!({}));
    wait_exception(held.delete(), "TopicDeletionDisabledException");
    assert_eq!(held.finalizers(), [FINALIZER]);
    held.annotate(MANAGED, "false").wait_gone();

    let without = install(&Hosted::rig(), false);
    let topic = without.ready(json!({}));
    topic.delete().wait_gone();
    without.operator.wait_log("TopicDeletionDisabledException");
    assert!(without.kafka.exists(&held.name) && without.kafka.exists(&topic.name));
}

#[test]
fn switching_finalizers_off_strips_them_and_spares_other_clusters_topics() {
    let rig = Rig::new();
    let topic = install(&rig, true).ready(json!({}));
    let install = install(&rig, false);
    wait_until("the finalizer to go", || topic.finalizers().is_empty());

    // Strimzi deletes this cluster's topic when another cluster's resource of that name goes.
    let name = unique("topic");
    let id = rig.kafka.create(&name, 1, &[]).id;
    let foreign = rig
        .home
        .with_labels(json!({"strimzi.io/cluster": "another"}))
        .topic(&name, json!({}));
    foreign
        .patch_status(json!({"topicName": name, "topicId": id}))
        .delete()
        .wait_gone();
    install.resync();
    assert!(rig.kafka.exists(&name));
}

#[test]
fn a_topic_that_is_gone_or_was_replaced_lets_the_resource_go() {
    let mut install = Install::start();
    let [gone, replaced] = [(); 2].map(|()| install.ready(json!({})));
    install.operator.kill();
    for topic in [&gone, &replaced] {
        install.kafka.delete(&topic.delete().name);
    }
    install.kafka.create(&replaced.name, 1, &[]);
    let newcomer = install.kafka.seed(&replaced.name);
    install.operator.restart();
    gone.wait_gone();
    replaced.wait_gone();
    newcomer.assert_intact();
}
