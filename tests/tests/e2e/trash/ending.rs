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
        let name = crate::common::kafka_name(&topic);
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
