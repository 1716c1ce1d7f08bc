//! The Secrets and the marks that earlier releases left still mean the same.

use super::*;
use crate::common::{in_force, platform_policy};

fn mark(name: &Value) -> Acl {
    Acl {
        permission: Permission::Deny,
        resource: ResourceType::TransactionalId,
        pattern: Pattern::literal(name.as_str().unwrap()),
        operation: Operation::Describe,
        host: "*".into(),
    }
}

#[test]
fn a_stored_user_keeps_its_password_and_its_principal() {
    let mut teams = Teams::start();
    let (pay, orders) = (teams.pay.clone(), teams.topic(&teams.pay, "orders"));
    let logins = json!({"users": {"authentication": ["scram-sha-512", "tls-external"]}});
    in_force(platform_policy(&teams.rig, "logins", &[&pay], logins));
    teams.operator.stop();

    let sample = include_str!("stored/user.yaml").replace("TEAM", &pay.name);
    let [secret, marks] = &documents(&sample.replace("HOME", &teams.rig.home.name))[..] else {
        panic!("two documents")
    };
    for (principal, names) in marks.as_object().unwrap() {
        let marks = names.as_array().unwrap().iter().map(mark).collect();
        teams.change(principal, AccessChange::AddAcls(marks));
        teams.change(principal, allow_write(&orders));
        // With this and without the mark, the principal would be somebody else's.
        teams.change(principal, allow_write(&teams.search.prefixed("index")));
    }
    let kept = pay.apply(secret.clone());
    let user = pay.user("app", scram(&own_rules(&pay)));
    user.annotate("topickeeper/rotate", "2026-12");
    teams.operator.restart();

    user.wait_ready();
    let app = Application::of(&kept);
    for (key, value) in secret["stringData"].as_object().unwrap() {
        // That one depends on the Secret's uid.
        if key != "topickeeper.applied" {
            assert_eq!(app.entry(key), value, "{key}");
        }
    }
    app.wait_produces(&orders, "yes");
    assert!(kept.get()["metadata"]["labels"]["tier"].is_null());
    // It has no resource. Were it taken for a user of `tls`, it would lose its own topic too.
    let outside = format!("CN={}", pay.prefixed("outside"));
    wait_eq("the orphan's rights", 1, || teams.rights(&outside).len());
    assert!(teams.rights(&outside).iter().all(|r| r.contains(&orders)));
}
