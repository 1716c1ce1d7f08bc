//! `plan`, `topics`, `doctor` and admission say of users what the operator does.

use topickeeper_tests::pki::file;

use super::*;
use crate::inspect::admission::Webhook;

fn command(teams: &Teams, args: &[&str]) -> Cli {
    let watch = format!(
        "{},{},{}",
        teams.rig.home.name, teams.pay.name, teams.search.name
    );
    teams
        .rig
        .cli(args)
        .env("TOPICKEEPER_WATCH", watch)
        .env("TOPICKEEPER_USERS", "true")
}

fn manifest(object: &Object) -> Value {
    let stored = object.get();
    let metadata =
        ["name", "namespace", "labels"].map(|key| (key, stored["metadata"][key].clone()));
    let metadata = Value::from_iter(metadata);
    json!({"apiVersion": stored["apiVersion"], "kind": stored["kind"], "metadata": metadata, "spec": stored["spec"]})
}

#[test]
fn plan_shows_what_a_grant_gives_and_takes_and_topics_shows_who_has_it() {
    let teams = Teams::start();
    let Teams { pay, search, .. } = &teams;
    let orders = teams.topic(pay, "orders");
    let (writer, app) = ready(pay, "app", scram(&own_rules(pay)));
    let grant = pay.grant(
        "orders",
        json!({"topics": [orders], "namespaces": [search.name]}),
    );
    let (reader, _) = ready(search, "app", scram(&[rule("topic", &orders, &["Read"])]));
    teams.change(&unique("mirror"), allow_write(&orders));
    command(&teams, &["plan", "--exit-code"])
        .run()
        .ok()
        .stdout_has("1 KafkaTopic, and 3 users and grants: no changes in Kafka");
    let slip = |resource: Value| {
        let mut user = manifest(&writer);
        user["spec"] = scram(&[json!({"resource": resource, "operations": ["Read"]})]);
        command(&teams, &["plan", "-f"])
            .args([file("slip.yaml", user.to_string())])
            .run()
    };
    slip(json!({"type": "topic", "name": pay.prefixed(""), "patterntype": "prefix"}))
        .exits(1)
        .stderr_has("did you mean patternType?");
    slip(json!({"type": "topic", "name": pay.prefixed("")}))
        .ok()
        .stdout_has("add patternType: prefix");

    let shown = command(&teams, &["topics", &orders]).run().ok();
    let (p, s) = (&pay.name, &search.name);
    let shown = shown.stdout_has(&format!(
        "{p}.app may Read and Write, as the KafkaUser {p}/app\n"
    ));
    let shown = shown.stdout_has(&format!(
        "{s}.app may Read, as the KafkaUser {s}/app, by the grant {p}/orders"
    ));
    shown.stdout_has("may Write, by an ACL that is not ours");

    let topic = pay.topic_manifest("orders", json!({"partitions": 1}));
    let mut new = manifest(&writer);
    new["metadata"]["name"] = json!("new");
    let files = [topic, manifest(&writer), new]
        .map(|object| object.to_string())
        .join("\n---\n");
    let pruning = command(&teams, &["plan", "--exit-code", "--prune", "-n", p, "-f"]);
    let planned = pruning.args([file("pay.yaml", files)]).run().exits(1);
    let planned = planned.stdout_has(&format!("{s}/app: remove: allow Read on topic {orders}"));
    let planned = planned.stdout_has(&format!("{p}/new: add: allow Write on topic {p}.*"));
    let planned = planned.stdout_has(&format!("{p}/new: set the password"));
    assert!(
        !planned.stdout.contains(app.entry("password"))
            && !planned.stdout.contains(&format!("{p}/app"))
    );

    grant.delete();
    let planned = planned.stdout_has(&format!("refused  KafkaUser {s}/app: "));
    planned.stdout_has(&reader.wait_refused("PolicyViolation"));
}

#[test]
fn admission_refuses_what_the_operator_would_and_lets_a_standing_refusal_be() {
    let teams = Teams::start();
    let Teams {
        rig, pay, search, ..
    } = &teams;
    let orders = teams.topic(pay, "orders");
    let watch = format!("{},{}", pay.name, search.name);
    let _webhook = Webhook::start(rig, search, &["--users", "--watch", &watch]);
    let (user, _) = ready(search, "app", scram(&own_rules(search)));
    let reading = scram(&[rule("topic", &orders, &["Read"])]);
    let refusal = user.try_patch(json!({"spec": reading})).refusal();

    let grant = pay.grant(
        "orders",
        json!({"topics": [orders], "namespaces": [search.name]}),
    );
    user.patch_spec(reading).wait_ready();
    let mut passed_on = manifest(&grant);
    passed_on["metadata"]["namespace"] = json!(search.name);
    assert!(
        rig.kube
            .try_apply(&passed_on)
            .refusal()
            .contains("only its owner")
    );

    grant.delete();
    assert!(
        refusal.ends_with(&user.wait_refused("PolicyViolation")),
        "{refusal}"
    );
    user.patch_spec(json!({"quotas": {"producerByteRate": 5}}));
    user.delete().wait_gone();
}

#[test]
fn doctor_finds_a_user_operator_that_would_wipe_our_users_and_an_open_super_user() {
    let rig = Rig::starting(
        || Kube::start(Crds::Ours),
        || Secured::shared().kafka.clone(),
    );
    crate::install::users::stand_in_crd(&rig, "Kafka");
    let teams = Teams::on(rig, |_, operator| operator);
    let boss = format!("CN={}", teams.pay.prefixed("boss"));
    let kafka = teams.rig.home.apply(json!({
        "apiVersion": "kafka.strimzi.io/v1", "kind": "Kafka", "metadata": {"name": teams.rig.cluster},
        "spec": {
            "kafka": {
                "authorization": {"superUsers": [boss, "CN=x.y,O=z"]},
                "config": {"allow.everyone.if.no.acl.found": true},
            },
            "entityOperator": {"userOperator": {}},
        },
    }));
    let ignore = |pattern: &str| {
        let env = json!([{"name": "STRIMZI_IGNORED_USERS_PATTERN", "value": pattern}]);
        kafka.patch_spec(
            json!({"entityOperator": {"template": {"userOperatorContainer": {"env": env}}}}),
        );
    };
    let doctor = |flags: &[&str]| command(&teams, &["doctor"]).args(flags).run();
    let one_label = teams
        .pay
        .with_labels(json!({"strimzi.io/cluster": teams.rig.cluster}));
    one_label.user("ignored", scram(&[]));
    let first = doctor(&[])
        .exits(1)
        .stdout_has("KafkaUser ignored")
        .stdout_has("each topic that has no ACL")
        .stdout_has("wipes every tenant's users");
    let first = first.stdout_has(&format!("the super user {boss}\n"));
    let advised = first
        .stdout
        .split("value: '")
        .nth(1)
        .unwrap()
        .split('\'')
        .next()
        .unwrap();

    ignore(&format!(r"{}\..*", teams.pay.name));
    doctor(&[])
        .exits(1)
        .stdout_has(&format!("such as CN={}", teams.pay.prefixed("my-app")));
    ignore(advised);
    kafka.patch_spec(json!({"kafka": {"config": null}}));
    let last = doctor(&["--super-users", &boss]).stdout;
    assert!(
        ["User Operator", "super user", "no ACL"]
            .iter()
            .all(|text| !last.contains(text)),
        "{last}"
    );
}
