//! Many users travel in batches, and hold up no topic.

use super::*;

#[test]
fn a_backlog_of_users_takes_few_requests_and_a_topic_overtakes_it() {
    const USERS: usize = 200;
    let rig = secured_rig();
    let (team, gate) = (rig.tenant("team"), rig.kafka.gate());
    let rules: Vec<_> = (0..5)
        .map(|n| rule("topic", &team.prefixed(&format!("t{n}")), &["Read"]))
        .collect();
    let users: Vec<_> = (0..USERS)
        .map(|n| team.user(&format!("u{n}"), scram(&rules)))
        .collect();
    let operator = Secured::shared()
        .operator(&rig)
        .watch(&[&team])
        .through(&gate)
        .start();
    let topic = team.topic("orders", json!({}));
    let version = |object: Value| {
        object["metadata"]["resourceVersion"]
            .as_str()
            .unwrap()
            .parse::<u64>()
            .unwrap()
    };
    let topic_was_ready = version(topic.wait_ready());
    let last_was_ready = users.iter().map(|user| version(user.wait_ready())).max();
    assert!(Some(topic_was_ready) < last_was_ready);
    let sent = |key| gate.requests().iter().filter(|sent| **sent == key).count();
    // Listing ACLs, making them, and setting passwords.
    for key in [29, 30, 51] {
        assert!(
            (1..USERS / 3).contains(&sent(key)),
            "{} requests of {key}",
            sent(key)
        );
    }
    let writes = operator.writes().into_iter();
    let for_users =
        writes.filter(|w| w.resource.starts_with("kafkausers") || w.resource == "secrets");
    // A finalizer, the Secret before and after Kafka has its password, and a status.
    assert_eq!(for_users.count(), 4 * USERS);
}
