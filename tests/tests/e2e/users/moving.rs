//! `move` cuts no application off unasked.

use super::*;
use crate::inspect::command;

#[test]
fn a_move_names_the_users_that_would_lose_a_topic_and_a_grant_keeps_them_going() {
    let teams = Teams::start();
    let Teams {
        rig, pay, search, ..
    } = &teams;
    let (orders, unused) = (teams.topic(pay, "orders"), teams.topic(pay, "unused"));
    let (user, app) = ready(pay, "writer", scram(&[rule("topic", &orders, &["Write"])]));
    app.wait_produces(&orders, "before");
    let to_search = |topic: &str| {
        let args = ["move", topic, "--to", &search.name, "--apply", "--yes"];
        command(rig, &[&rig.home, pay, search], &args).env("TOPICKEEPER_USERS", "true")
    };
    to_search(&unused).run().ok();
    let cause = format!("KafkaUsers would lose it: {}/writer", pay.name);
    to_search(&orders).run().exits(1).stderr_has(&cause);
    assert_eq!(search.topics().len(), 1);

    let spec = json!({"topics": [orders], "namespaces": [pay.name], "operations": ["Write"]});
    let grant = search.grant("orders", spec);
    to_search(&orders).args(["--ignore-users"]).run().ok();
    grant.wait_ready();
    user.wait_ready();
    app.wait_produces(&orders, "after");
}
