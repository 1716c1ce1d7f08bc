//! What withdraws a user's access, what does not, and what is put right.

use topickeeper_core::kafka::principal::QuotaKey;

use super::*;
use crate::common::{in_force, platform_policy, resyncing};

/// The protocol's keys for creating and deleting ACLs, and for changing quotas and passwords.
const WRITES: [i16; 4] = [30, 31, 49, 51];

#[test]
fn deleting_a_user_withdraws_everything_even_while_the_operator_is_down() {
    let mut teams = Teams::start();
    let (pay, orders) = (teams.pay.clone(), teams.topic(&teams.pay, "orders"));
    let mut spec = scram(&own_rules(&pay));
    spec["quotas"] = json!({"consumerByteRate": 100_000});
    let (user, app) = ready(&pay, "app", spec);
    app.wait_produces(&orders, "yes");
    teams.operator.kill();
    assert!(user.delete().exists());
    teams.operator.restart();
    user.wait_gone();
    teams.wait_withdrawn(&pay.prefixed("app"));
    app.wait_cannot_produce(&orders, NO_LOGIN);
    assert!(!pay.secret("app").exists());
}

#[test]
fn drift_is_corrected_and_a_restart_or_resync_writes_nothing() {
    let rig = secured_rig();
    let gate = rig.kafka.gate();
    let mut teams = Teams::on(rig, |_, operator| resyncing(operator).through(&gate));
    let (pay, orders) = (teams.pay.clone(), teams.topic(&teams.pay, "orders"));
    teams
        .rig
        .home
        .topic("held", json!({"topicName": pay.prefixed("held")}))
        .wait_ready();
    ready(&pay, "signer", user("tls", &own_rules(&pay)));
    let (_, app) = ready(&pay, "app", scram(&own_rules(&pay)));
    pay.grant(
        "orders",
        json!({"topics": [orders], "namespaces": [teams.search.name]}),
    )
    .wait_ready();
    app.wait_produces(&orders, "yes");
    let (name, kafka) = (pay.prefixed("app"), teams.rig.kafka.clone());
    let right = kafka.principal(&name);

    teams.operator.stop();
    teams.change(&name, AccessChange::RemoveEvery(Permission::Allow));
    teams.change(&name, allow_write("somebody-elses"));
    teams.change(
        &name,
        AccessChange::SetQuotas([(QuotaKey::ProducerByteRate, Some(9.0))].into()),
    );
    teams.set_password(&name, "SCRAM-SHA-512");
    teams.operator.restart();
    wait_eq("the principal", right, || kafka.principal(&name));
    app.wait_produces(&orders, "again");

    teams.settle();
    let writes = |teams: &Teams| {
        let to_api = teams
            .operator
            .writes()
            .into_iter()
            .filter(|w| w.resource != "events");
        (
            to_api.count(),
            gate.requests()
                .iter()
                .filter(|key| WRITES.contains(key))
                .count(),
        )
    };
    let before = writes(&teams);
    assert!(before.1 > 0);
    teams.operator.restart();
    teams.settle();
    let reads = || {
        let requests = teams.operator.requests().into_iter();
        requests
            .filter(|r| (&*r.verb, &*r.resource, &r.namespace) == ("get", "secrets", &pay.name))
            .count()
    };
    let reads_at_rest = reads();
    teams.settle();
    assert_eq!((writes(&teams), reads()), (before, reads_at_rest));
}

#[test]
fn absence_a_403_and_deleted_crds_withdraw_nothing() {
    let rig = Rig::starting(
        || Kube::start(Crds::Ours),
        || Secured::shared().kafka.clone(),
    );
    let mut teams = Teams::on(rig, |_, operator| resyncing(operator));
    let (pay, search) = (teams.pay.clone(), teams.search.clone());
    let orders = teams.topic(&pay, "orders");
    let share = || {
        pay.grant(
            "orders",
            json!({"topics": [orders], "namespaces": [search.name], "operations": ["Write"]}),
        )
    };
    let spec = scram(&[rule("topic", &orders, &["Write"])]);
    share();
    let (user, app) = ready(&search, "app", spec.clone());
    let (gone, _) = ready(&search, "gone", spec.clone());
    app.wait_produces(&orders, "yes");
    let has = |teams: &Teams| {
        ["app", "gone"].map(|name| teams.rig.kafka.principal(&search.prefixed(name)))
    };
    let before = has(&teams);

    teams.operator.stop();
    gone.patch(json!({"metadata": {"finalizers": null}}))
        .delete()
        .wait_gone();
    teams.operator.account.revoke(&pay.name);
    teams.operator.restart();
    assert!(
        user.wait_refused("PolicyViolation")
            .contains("cannot list all grants")
    );
    wait_eq("orphans", 1.0, || {
        teams
            .operator
            .metrics()
            .sum("topickeeper_orphaned_users", &[])
    });
    teams.settle();
    assert_eq!(has(&teams), before);

    teams.operator = resyncing(
        Secured::shared()
            .operator(&teams.rig)
            .watch(&[&pay, &search]),
    )
    .start();
    user.wait_ready();
    for plural in ["kafkatopicgrants", "kafkausers"] {
        teams
            .rig
            .kube
            .crd(&format!("{plural}.kafka.strimzi.io"))
            .delete()
            .wait_gone();
        teams.settle();
        assert_eq!(has(&teams), before, "{plural}");
    }
    assert!(search.secret("app").get()["metadata"]["ownerReferences"].is_null());

    teams.operator.stop();
    teams.rig.kube.apply_path(&repository().join("crds"));
    for plural in ["kafkatopicgrants", "kafkausers"] {
        let path = format!("/apis/kafka.strimzi.io/v1/{plural}");
        wait_until(plural, || {
            teams.rig.kube.request("GET", &path, None).is_ok()
        });
    }
    share();
    teams.operator.restart();
    let (_, restored) = ready(&search, "app", spec);
    assert!(restored == app && has(&teams) == before);
}

#[test]
fn policies_that_disagree_withdraw_nothing() {
    let teams = Teams::with(resyncing);
    let (rig, pay, search) = (&teams.rig, &teams.pay, &teams.search);
    let given = pay.prefixed("z.");
    let users = json!({"topicAdmin": true, "authentication": ["scram-sha-512"]});
    let policy = json!({"topicNamePrefix": given, "users": users});
    in_force(platform_policy(rig, "second", &[pay], policy));
    let all = format!("{given}*");
    pay.grant("all", json!({"topics": [all], "namespaces": [search.name]}));
    let (owner, _) = ready(
        pay,
        "app",
        scram(&[rule("topic", &all, &["Read", "Create"])]),
    );
    ready(search, "app", scram(&[rule("topic", &all, &["Read"])]));
    let rights = || [pay, search].map(|team| teams.rights(&team.prefixed("app")));
    wait_until("the rights", || rights().iter().all(|r| !r.is_empty()));
    let before = rights();

    let rivals = [
        json!({"users": {"topicAdmin": false, "authentication": ["tls"]}}),
        json!({"topicNamePrefix": pay.prefixed("a.")}),
    ];
    for rival in rivals {
        let rival = platform_policy(rig, "first", &[pay], rival);
        owner.wait_refused("PolicyError");
        teams.settle();
        assert_eq!(rights(), before);
        rival.delete().wait_gone();
        owner.wait_ready();
    }
}

#[test]
fn topics_do_not_wait_for_a_missing_user_crd() {
    let crds =
        ["kafkatopics", "kafkatopicpolicies"].map(|p| repository().join(format!("crds/{p}.yaml")));
    let rig = Rig::starting(
        || Kube::start(Crds::Files(crds.into())),
        || Secured::shared().kafka.clone(),
    );
    let teams = Teams::on(rig, |_, operator| operator);
    teams.topic(&teams.pay, "orders");
    teams.operator.wait_log("waiting for the CRD kafkausers");
}
