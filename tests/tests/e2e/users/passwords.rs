//! A password changes when somebody asks, and at no other time.

use super::*;
use crate::common::resyncing;

#[test]
fn each_way_of_asking_rotates_a_password_once() {
    let teams = Teams::with(resyncing);
    let (pay, orders) = (&teams.pay, teams.topic(&teams.pay, "orders"));
    let (user, mut app) = ready(pay, "app", scram(&own_rules(pay)));
    let secret = pay.secret("app");
    let ways: [&dyn Fn(); 3] = [
        &|| _ = user.annotate("topickeeper/rotate", "2027-01"),
        &|| _ = secret.annotate("strimzi.io/force-renew", "true"),
        &|| _ = secret.delete(),
    ];
    let mut passwords = vec![app.entry("password").to_owned()];
    for ask in ways {
        ask();
        app.wait_cannot_produce(&orders, NO_LOGIN);
        teams.settle();
        app = Application::of(&secret);
        teams.settle();
        app.wait_produces(&orders, "new");
        passwords.push(app.entry("password").to_owned());
    }
    user.annotate("topickeeper/rotate", Value::Null);
    teams.settle();
    assert!(app == Application::of(&secret));

    let told = format!("{} {} {:?}", teams.operator.log(), user.get(), pay.events());
    assert!(passwords.iter().all(|password| !told.contains(password)));
}

#[test]
fn a_password_from_a_secret_is_followed_and_kept_when_that_goes() {
    let teams = Teams::start();
    let (pay, orders) = (&teams.pay, teams.topic(&teams.pay, "orders"));
    let mut spec = scram(&own_rules(pay));
    spec["authentication"]["password"] =
        json!({"valueFrom": {"secretKeyRef": {"name": "vault", "key": "kafka"}}});
    let user = pay.user("app", spec);
    assert!(
        user.wait_refused("InvalidConfig")
            .contains("\"vault\" does not exist")
    );

    let mut last = None::<Application>;
    for (saved, password) in [("\u{feff}first\r\n", "first"), (r#"a"b\ü c"#, r#"a"b\ü c"#)] {
        pay.put_secret("vault", &[("kafka", saved)]);
        user.wait_ready();
        last.inspect(|app| app.wait_cannot_produce(&orders, NO_LOGIN));
        let app = Application::of(&pay.secret("app"));
        assert_eq!(app.entry("password"), password);
        app.wait_produces(&orders, password);
        last = Some(app);
    }
    let app = last.unwrap();
    assert!(
        app.entry("sasl.jaas.config")
            .ends_with(r#"password="a\"b\\ü c";"#)
    );

    pay.secret("vault").delete();
    user.wait_refused("InvalidConfig");
    assert_eq!(app.produce(&orders, "still"), Ok(()));
}

#[test]
fn no_lost_reply_failed_watch_or_kill_changes_a_password() {
    let rig = secured_rig();
    let (proxy, gate) = (rig.kube.proxy(7), rig.kafka.gate());
    let mut teams = Teams::on(rig, |_, operator| {
        resyncing(operator).api_proxy(&proxy.url()).through(&gate)
    });
    let (pay, orders) = (teams.pay.clone(), teams.topic(&teams.pay, "orders"));
    let names = ["a", "b", "c", "d", "e", "f"];
    proxy.make(ApiTrouble::LoseReplies);
    let users = names.map(|name| pay.user(name, scram(&own_rules(&pay))));
    let first = names.map(|name| {
        wait_until("a Secret", || pay.secret(name).exists());
        Application::of(&pay.secret(name))
    });
    teams.operator.respawn();
    for trouble in [ApiTrouble::Refuse(403), ApiTrouble::Refuse(500)] {
        let before = proxy.counts().refused;
        proxy.make(trouble);
        proxy.hang_up();
        wait_until("refusals", || proxy.counts().refused > before + 5);
    }
    proxy.calm();
    teams.operator.restart();
    for ((name, user), first) in names.iter().zip(users).zip(first) {
        user.wait_ready();
        assert!(Application::of(&pay.secret(name)).entry("password") == first.entry("password"));
        first.wait_produces(&orders, name);
    }
}

#[test]
fn a_secret_that_is_somebody_elses_is_neither_overwritten_nor_deleted() {
    let teams = Teams::start();
    let pay = &teams.pay;
    let theirs = pay.put_secret("app", &[("token", "precious")]);
    let before = theirs.get();
    let user = pay.user("app", scram(&[]));
    assert!(user.wait_refused("ResourceConflict").contains("left alone"));
    user.delete().wait_gone();
    assert_eq!(theirs.get(), before);
}

#[test]
fn the_secret_follows_its_template_and_keeps_what_others_add() {
    let teams = Teams::start();
    let (pay, secret) = (&teams.pay, teams.pay.secret("app"));
    let mut spec = scram(&[]);
    spec["template"] = json!({"secret": {"metadata": {"labels": {"tier": "web"}}}});
    let (user, app) = ready(pay, "app", spec);
    user.label("app.kubernetes.io/part-of", "shop")
        .label("team", "pay");
    secret.annotate("mirror.example/to", "elsewhere");
    secret.wait_for("get the label", |s| {
        s["metadata"]["labels"]["team"] == "pay"
    });
    user.patch_spec(json!({"template": null}));
    let after = secret.wait_for("lose a label", |s| {
        s["metadata"]["labels"]["tier"].is_null()
    });
    assert_eq!(
        after["metadata"]["annotations"]["mirror.example/to"],
        "elsewhere"
    );
    assert!(after["metadata"]["labels"]["app.kubernetes.io/part-of"].is_null());
    assert_eq!(
        after["metadata"]["ownerReferences"][0]["uid"],
        user.get()["metadata"]["uid"]
    );
    assert!(app == Application::of(&secret));
}

#[test]
fn kafka_follows_a_secret_that_is_put_back_and_keeps_no_other_password() {
    let mut teams = Teams::start();
    let (pay, orders) = (teams.pay.clone(), teams.topic(&teams.pay, "orders"));
    let (_, first) = ready(&pay, "app", scram(&own_rules(&pay)));
    let (secret, name) = (pay.secret("app"), pay.prefixed("app"));
    let saved = secret.get()["data"].clone();
    secret.annotate("strimzi.io/force-renew", "true");
    first.wait_cannot_produce(&orders, NO_LOGIN);
    teams.operator.stop();
    secret.patch(json!({"data": saved}));
    teams.operator.restart();
    first.wait_produces(&orders, "restored");

    teams.operator.stop();
    let stored = |teams: &Teams| teams.rig.kafka.principal(&name).password;
    let ours = stored(&teams);
    teams.set_password(&name, "SCRAM-SHA-256");
    wait_until("the second password", || stored(&teams) != ours);
    teams.operator.restart();
    wait_eq("the passwords", ours, || stored(&teams));
}

#[test]
fn a_copy_of_another_users_secret_is_left_alone() {
    let teams = Teams::start();
    let (pay, search) = (&teams.pay, &teams.search);
    ready(pay, "app", scram(&[]));
    let mut copy = pay.secret("app").get();
    let theirs = copy["metadata"].take();
    copy["metadata"] =
        json!({"name": "app", "labels": theirs["labels"], "annotations": theirs["annotations"]});
    search.apply(copy);
    search
        .user("app", scram(&[]))
        .wait_refused("ResourceConflict");
}
