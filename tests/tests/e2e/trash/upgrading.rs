//! Where there is no trash yet, and what an earlier release has left.

use jiff::SignedDuration;

use super::*;

fn deleted_at(topic: &Value) -> jiff::Timestamp {
    time(&topic["metadata"]["deletionTimestamp"])
}

/// Lets a due time that is counted from now differ from one that is counted from the deletion.
fn wait_for_a_later_second(topic: &Value) {
    wait_until("the clock to move on", || {
        jiff::Timestamp::now()
            .duration_since(deleted_at(topic))
            .as_secs()
            >= 2
    });
}

#[test]
fn with_only_strimzis_role_it_waits_just_while_the_topic_is_in_use() {
    let rig = Rig::new();
    let _operator = rig.operator().as_strimzi(&rig.home).start();
    let long_idle = || {
        let topic = rig.home.topic(&unique("idle"), json!({}));
        rig.kafka
            .produce_dated(&kafka_name(&topic), Duration::from_secs(3600));
        topic
    };
    let wait_pending = |topic: &Object| {
        let pending = topic.delete().wait_condition("DeletionPending", "True");
        assert_eq!(condition(&pending, "DeletionPending")["reason"], "InUse");
    };

    let idle = long_idle();
    idle.delete().wait_gone();
    rig.kafka.wait_gone(&idle.name);

    let read = long_idle();
    let member = rig.kafka.consume(&read.name);
    wait_pending(&read);
    assert_eq!(rig.kafka.records(&read.name), ["old"]);
    drop(member);

    let (written, data) = holding_data(&rig, &rig.home, &unique("written"), json!({}));
    wait_pending(&written);
    rig.cli(["release", &written.name])
        .run()
        .ok()
        .stdout_has("stays");
    written.wait_gone();
    assert_taken_back(&rig, &rig.home.topic(&written.name, json!({})), &data);
    wait_pending(&written);
    written.annotate(CONFIRM, "delete").wait_gone();
    rig.kafka.wait_gone(&data.topic);

    read.wait_gone();
    rig.kafka.wait_gone(&read.name);
    assert_eq!(entries(&rig), [Value::Null; 0]);
}

#[test]
fn without_its_crd_the_finalizer_waits_and_the_trash_takes_over_when_that_comes() {
    let crds = repository().join("crds");
    let older = ["kafkatopics.yaml", "kafkatopicpolicies.yaml"].map(|file| crds.join(file));
    let rig = Rig::with_crds(Crds::Files(older.into()));
    let team = rig.tenant("team");
    let mut operator = rig.operator().watch(&[&team]).start();
    let run = |args: &[&str]| command(&rig, &[&team], args).run();
    assert_eq!(
        operator.metrics().get("topickeeper_trash_available", &[]),
        Some(0.0)
    );
    run(&["doctor"])
        .exits(1)
        .stdout_has("the DeletedKafkaTopic CRD is missing");
    run(&["trash"]).exits(1).stderr_has("install --crds-only");

    let (topic, data) = holding_data(&rig, &team, "orders", json!({}));
    topic.delete().wait_condition("DeletionPending", "True");
    run(&["release", "-n", &team.name]).ok().stdout_has("stays");
    topic.wait_gone();
    assert_eq!(
        team.topic("orders", json!({})).wait_ready()["status"]["topicId"],
        data.id
    );

    let pending = topic.delete().wait_condition("DeletionPending", "True");
    let due = deleted_at(&pending) + SignedDuration::from_hours(72);
    let message = condition(&pending, "DeletionPending")["message"].to_string();
    assert!(message.contains(&due.to_string()), "{message}");
    run(&["plan"])
        .ok()
        .stdout_has(&format!("! DELETES THE TOPIC at {due}"));

    wait_for_a_later_second(&pending);
    let crd = rig
        .kube
        .apply_path(&crds.join("deletedkafkatopics.yaml"))
        .remove(0);
    // It would find the CRD by itself, within a minute.
    operator.restart();
    topic.wait_gone();
    assert_eq!(time(&entry_of(&rig, &data).get()["spec"]["due"]), due);

    crd.delete().wait_gone();
    wait_eq("the trash", Some(0.0), || {
        operator.metrics().get("topickeeper_trash_available", &[])
    });
    assert_eq!(
        team.topic("orders", json!({})).wait_ready()["status"]["topicId"],
        data.id
    );
    data.assert_intact();
}

#[test]
fn a_delay_that_the_release_without_a_trash_began_keeps_its_due_time() {
    let rig = Rig::new();
    let team = rig.tenant("team");
    let mut operator = rig.operator().watch(&[&team]).start();
    let (topic, data) = holding_data(&rig, &team, "orders", json!({}));
    operator.kill();
    // That release's status, less the pin. Never edit the file.
    let frozen = serde_json::from_str(include_str!("released.json")).unwrap();
    let left = topic.delete().patch_status(frozen).get();
    wait_for_a_later_second(&left);

    operator.restart();
    topic.wait_gone();
    let entry = entry_of(&rig, &data);
    let due = deleted_at(&left) + SignedDuration::from_hours(1);
    assert_eq!(time(&entry.get()["spec"]["due"]), due);

    // Its manual says to release, and to apply again.
    rig.cli(["release", "-n", &team.name])
        .run()
        .ok()
        .stdout_has("stays");
    assert!(entry.get()["spec"]["due"].is_null());
    assert_taken_back(&rig, &team.topic("orders", json!({})), &data);
}
