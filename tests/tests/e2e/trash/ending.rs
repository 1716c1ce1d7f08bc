//! A deletion that was wanted ends, unless clients still use the topic.

use super::*;

#[test]
fn a_wanted_deletion_ends() {
    let rig = Rig::new();
    let [plain, brief, never] = ["plain", "brief", "never"].map(|name| rig.tenant(name));
    let operator = rig.operator().watch(&[&plain, &brief, &never]).start();
    in_force(brief.policy("brief", json!({"deletionDelay": "3s"})));
    in_force(never.policy("never", json!({"deletionDelay": "0s"})));
    let (waiting, waiting_data) = holding_data(&rig, &plain, "waiting", json!({}));
    discard(&rig, &waiting, &waiting_data);

    let (confirmed, _) = holding_data(&rig, &plain, "confirmed", json!({}));
    confirmed.annotate(CONFIRM, "delete");
    let (undelayed, _) = holding_data(&rig, &never, "undelayed", json!({}));
    let empty = plain.topic("empty", json!({}));
    for topic in [confirmed, undelayed, empty] {
        let name = kafka_name(&topic);
        topic.delete().wait_gone();
        rig.kafka.wait_gone(&name);
    }
    let stored = || {
        let writes = operator.writes().into_iter();
        writes
            .filter(|write| write.verb == "create" && write.resource == "deletedkafkatopics")
            .count()
    };
    assert_eq!(stored(), 1, "those three never entered the trash");

    let (due, due_data) = holding_data(&rig, &brief, "due", json!({}));
    due.delete().wait_gone();
    rig.kafka.wait_gone(&due_data.topic);
    wait_eq("the entries that were stored", 2, stored);
    wait_eq("the entries that are left", 1, || entries(&rig).len());
    waiting_data.assert_intact();
}

#[test]
fn who_wants_fewer_partitions_or_an_empty_topic_is_told_how_and_gets_it() {
    let rig = Rig::new();
    let team = rig.tenant("team");
    let _operator = rig.operator().watch(&[&team]).start();
    let (topic, data) = holding_data(&rig, &team, "orders", json!({"partitions": 3}));
    let fewer = json!({"partitions": 1});
    discard(&rig, &topic, &data);

    let refusal = team
        .topic("orders", fewer.clone())
        .wait_refused("NotSupported");
    let advice = "topickeeper/confirm: delete, delete it, and apply it again";
    assert!(refusal.contains(advice), "{refusal}");
    let event = topic.wait_event("TopicRestored");
    assert!(event.contains(advice), "{event}");
    data.assert_intact();

    topic.annotate(CONFIRM, "delete").delete().wait_gone();
    let id = team.topic("orders", fewer).wait_ready()["status"]["topicId"].take();
    assert_ne!(id, data.id);
    rig.kafka.wait_topic(&data.topic, "be the new one", |live| {
        live.id == id && live.partitions == 1
    });
    assert!(rig.kafka.records(&data.topic).is_empty());
}

#[test]
fn a_topic_that_is_read_or_written_outlasts_its_due_time_loudly() {
    let rig = Rig::new();
    let (writers, readers) = (rig.tenant("writers"), rig.tenant("readers"));
    let operator = rig.operator().watch(&[&writers, &readers]).start();
    in_force(readers.policy("brief", json!({"deletionDelay": "1s"})));
    let wait_held = |entry: &Object, how: &str| {
        let entry = entry.wait_for("be held", |entry| {
            condition(entry, "Held")["reason"] == "InUse"
                && condition(entry, "InUse")["reason"] == how
        });
        let namespace = entry["spec"]["manifest"]["metadata"]["namespace"]
            .as_str()
            .unwrap();
        for gauge in [
            "topickeeper_trash_topics_in_use",
            "topickeeper_trash_topics_held",
        ] {
            wait_eq(gauge, 1.0, || {
                operator.metrics().sum(gauge, &[("namespace", namespace)])
            });
        }
        condition(&entry, "InUse")["message"].to_string()
    };

    let (read, read_data) = holding_data(&rig, &readers, "read", json!({}));
    let member = rig.kafka.consume(&read_data.topic);
    let read_entry = discard(&rig, &read, &read_data);
    assert!(wait_held(&read_entry, "Read").contains(&member.group));
    assert!(
        read_entry
            .wait_event("TopicInUse")
            .contains(&read_data.topic)
    );
    read_data.assert_intact();
    rig.cli(["doctor", "-w", &readers.name])
        .run()
        .stdout_has(&format!(
            "clients still use its topic {:?}",
            read_data.topic
        ))
        .stdout_has(&format!(
            "fix: topickeeper trash restore {}",
            read_entry.name
        ));

    let (written, written_data) = holding_data(&rig, &writers, "written", json!({}));
    let written_entry = discard(&rig, &written, &written_data);
    rig.kafka.produce(&written_data.topic, "after the deletion");
    wait_held(make_due(&written_entry), "Written");
    written_data.assert_intact();

    // A mirror's records carry the times of their source.
    let mirrored = writers.topic("mirrored", json!({"config": {"retention.ms": -1}}));
    let (name, long_ago) = (kafka_name(&mirrored), Duration::from_secs(100 * 3600));
    rig.kafka.produce_dated(&name, long_ago);
    let id = rig.kafka.topic(&name).id;
    mirrored.delete().wait_gone();
    let mirrored_entry = entry_with_id(&rig, &id);
    mirrored_entry.wait_condition("InUse", "False");
    rig.kafka.produce_dated(&name, long_ago);
    make_due(&mirrored_entry).wait_condition("Held", "True");
    assert_eq!(rig.kafka.topic(&name).id, id);
    assert_eq!(rig.kafka.records(&name).len(), 2);

    drop(member);
    rig.kafka.wait_gone(&read_data.topic);
    read_entry.wait_gone();
    assert_taken_back(&rig, &writers.topic("written", json!({})), &written_data);
}

#[test]
fn orphaning_a_resource_or_removing_its_entry_keeps_the_topic() {
    let rig = Rig::new();
    rig.kube.start_controllers();
    let team = rig.tenant("team");
    let operator = resyncing(rig.operator().watch(&[&team])).start();
    let (orphan, orphan_data) = holding_data(&rig, &team, "orphan", json!({}));
    let line = format!(
        "kubectl delete kafkatopic orphan -n {} --cascade=orphan",
        team.name
    );
    shell(&rig, &line).run().ok();
    orphan.wait_gone();
    assert!(orphan.wait_event("TopicKept").contains("--cascade=orphan"));

    let (topic, data) = holding_data(&rig, &team, "unlisted", json!({}));
    discard(&rig, &topic, &data).delete().wait_gone();
    settle(&operator);
    assert_eq!(entries(&rig), [Value::Null; 0]);
    orphan_data.assert_intact();
    data.assert_intact();
}
