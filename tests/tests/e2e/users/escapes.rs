//! Every known way out of a prefix is shut.

use rdkafka::admin::{AdminClient, AdminOptions, NewTopic, TopicReplication};
use topickeeper_core::kafka::principal::{Password, QuotaKey};

use super::*;
use crate::common::{in_force, platform_policy, resyncing};

#[test]
fn no_rule_reaches_outside_the_territory_or_beyond_its_operations() {
    let teams = Teams::start();
    let Teams {
        rig, pay, search, ..
    } = &teams;
    let (own, theirs) = (teams.topic(pay, "orders"), teams.topic(search, "queries"));
    let (longer, folded) = (
        format!("{}x.orders", pay.name),
        format!("{}_other", pay.name),
    );
    for name in [&longer, &folded] {
        rig.kafka.create(name, 1, &[]);
    }
    let star = json!({"resource": {"type": "topic", "name": "*"}, "operations": ["Write"]});
    let mut deny = rule("topic", &theirs, &["All"]);
    deny["type"] = json!("deny");
    let on_cluster =
        |operation| json!({"resource": {"type": "cluster"}, "operations": [operation]});
    let mut escapes = vec![
        star,
        deny,
        rule("topic", &format!("{}*", pay.name), &["Write"]),
        rule("topic", &format!("{}_*", pay.name), &["Write"]),
        rule("topic", "__consumer_offsets", &["Read"]),
        rule("group", &search.prefixed("g"), &["Read"]),
        rule("transactionalId", &search.prefixed("*"), &["Write"]),
    ];
    let on_topics = ["Create", "Delete", "Alter", "AlterConfigs", "All"];
    escapes.extend(on_topics.map(|operation| rule("topic", &pay.prefixed("*"), &[operation])));
    let powers = [
        "Alter",
        "AlterConfigs",
        "Create",
        "Delete",
        "ClusterAction",
        "Describe",
        "All",
    ];
    escapes.extend(powers.map(on_cluster));
    let allowed = [own_rules(pay), vec![on_cluster("IdempotentWrite")]].concat();
    ready(pay, "honest", scram(&allowed));
    let user = pay.user("app", scram(&[allowed, escapes.clone()].concat()));
    let refusal = user.wait_refused("PolicyViolation");
    assert_eq!(
        refusal.matches("the rule for").count(),
        escapes.len(),
        "{refusal}"
    );

    let app = Application::of(&pay.secret("app"));
    app.wait_produces(&own, "yes");
    let [honest, tried] = ["honest", "app"].map(|name| rig.kafka.principal(&pay.prefixed(name)));
    assert_eq!((honest.acls, honest.quotas), (tried.acls, tried.quotas));
    for topic in [&theirs, &longer, &folded] {
        assert_eq!(app.produce(topic, "no"), Err(NO_TOPIC.into()), "{topic}");
    }
    assert_eq!(
        app.consume(&search.prefixed("g"), &own),
        Err("GroupAuthorizationFailed".into())
    );
    let (admin, options) = (
        app.config().create::<AdminClient<_>>().unwrap(),
        AdminOptions::new(),
    );
    let name = pay.prefixed("behind-the-policy");
    let new = NewTopic::new(&name, 1, TopicReplication::Fixed(1));
    for answer in [
        block_on(admin.create_topics([&new], &options)),
        block_on(admin.delete_topics(&[&own], &options)),
    ] {
        assert_eq!(
            format!("{:?}", answer.unwrap().remove(0).unwrap_err().1),
            NO_TOPIC
        );
    }
}

#[test]
fn a_prefix_loses_what_is_later_nested_reserved_or_held_by_home_in_it() {
    let teams = Teams::start();
    let Teams {
        rig, pay, search, ..
    } = &teams;
    let names = ["eu.orders", "audit.log", "legacy", "orders"].map(|name| pay.prefixed(name));
    let (_, app) = ready(pay, "app", scram(&own_rules(pay)));
    for name in &names {
        rig.kafka.create(name, 1, &[]);
        app.wait_produces(name, "before");
    }
    let [nested, reserved, held, own] = &names;

    platform_policy(
        rig,
        "eu",
        &[search],
        json!({"topicNamePrefix": pay.prefixed("eu.")}),
    );
    app.wait_cannot_produce(nested, NO_TOPIC);
    let group = pay.prefixed("eu.readers");
    assert_eq!(
        app.consume(&group, own),
        Err("GroupAuthorizationFailed".into())
    );
    platform_policy(
        rig,
        "audit",
        &[pay],
        json!({"reservedPrefixes": [pay.prefixed("audit.")]}),
    );
    app.wait_cannot_produce(reserved, NO_TOPIC);
    let legacy = rig.home.topic("legacy", json!({"topicName": held}));
    app.wait_cannot_produce(held, NO_TOPIC);
    assert_eq!(app.produce(own, "still"), Ok(()));

    legacy.annotate("strimzi.io/managed", "false");
    app.wait_produces(held, "handed over");
}

#[test]
fn a_quota_is_never_above_the_policys() {
    let teams = Teams::start();
    let Teams { rig, pay, .. } = &teams;
    let limits = json!({"users": {"max": 2, "quotas": {"producerByteRate": 5000}}});
    let policy = in_force(platform_policy(rig, "limits", &[pay], limits));
    let wait_quotas = |name: &str, expected: &[(QuotaKey, f64)]| {
        let quotas = || Vec::from_iter(rig.kafka.principal(&pay.prefixed(name)).quotas);
        wait_eq("its quotas", expected, quotas);
    };
    let (modest, _) = ready(pay, "modest", scram(&[]));
    wait_quotas("modest", &[(QuotaKey::ProducerByteRate, 5000.0)]);
    let greedy = pay.user(
        "greedy",
        json!({"quotas": {"producerByteRate": 9000, "requestPercentage": 20}}),
    );
    assert!(greedy.wait_refused("PolicyViolation").contains("5000"));
    wait_quotas(
        "greedy",
        &[
            (QuotaKey::ProducerByteRate, 5000.0),
            (QuotaKey::RequestPercentage, 20.0),
        ],
    );

    let third = pay.user("third", scram(&[]));
    third.wait_refused("QuotaExceeded");
    teams.wait_withdrawn(&pay.prefixed("third"));
    greedy.delete();
    third.wait_ready();
    policy.patch_spec(json!({"users": null}));
    wait_quotas("modest", &[]);
    modest.wait_ready();
}

#[test]
fn an_existing_principal_is_not_taken_over_by_any_type_of_user() {
    let rig = secured_rig();
    let (pay, search) = (rig.tenant("pay"), rig.tenant("search"));
    let operator = resyncing(Secured::shared().operator(&rig).watch(&[&rig.home, &pay]));
    let boss = format!("User:CN=root,O=x; User:CN={}", pay.prefixed("boss"));
    let operator = operator.args(["--super-users", &boss]).start();
    let teams = Teams {
        rig,
        pay,
        search,
        operator,
    };
    let Teams { rig, pay, .. } = &teams;
    let logins =
        json!({"users": {"authentication": ["scram-sha-512", "tls", "tls-external", "none"]}});
    in_force(platform_policy(rig, "any", &[pay], logins));
    let by_certificate = format!("CN={}", pay.prefixed("external"));
    for name in [
        &pay.prefixed("mirror"),
        &pay.prefixed("anonymous"),
        &by_certificate,
    ] {
        teams.change(name, allow_write("everybodys"));
    }
    teams.change(
        &pay.prefixed("admin"),
        AccessChange::SetPassword {
            password: Password("theirs".into()),
            iterations: 4096,
        },
    );
    let strimzis = rig.home.user(&pay.prefixed("strimzis"), scram(&[]));
    teams.settle();

    for (name, spec) in [
        ("mirror", scram(&own_rules(pay))),
        ("anonymous", json!({})),
        ("external", user("tls-external", &[])),
        ("admin", scram(&[])),
        ("strimzis", scram(&[])),
        ("boss", user("tls", &[])),
    ] {
        let has = || {
            ["", "CN="].map(|form| {
                rig.kafka
                    .principal(&format!("{form}{}", pay.prefixed(name)))
            })
        };
        let (before, user) = (has(), pay.user(name, spec));
        assert!(
            user.wait_refused("ResourceConflict")
                .contains("somebody else's"),
            "{name}"
        );
        assert!(!pay.secret(name).exists());
        user.delete().wait_gone();
        assert_eq!(has(), before, "{name}");
    }
    assert!(strimzis.status().is_null() && strimzis.finalizers().is_empty());
}

#[test]
fn a_name_gives_nothing_of_another_namespace_and_no_secret_is_copied_out() {
    let teams = Teams::start();
    let Teams { pay, search, .. } = &teams;
    let orders = teams.topic(pay, "orders");
    let (user, former) = ready(pay, "app", user("tls", &own_rules(pay)));
    former.wait_produces(&orders, "yes");
    user.delete().wait_gone();
    former.wait_cannot_produce(&orders, NO_TOPIC);
    let queries = teams.topic(search, "queries");
    ready(search, "app", super::user("tls", &own_rules(search)))
        .1
        .wait_produces(&queries, "yes");
    assert_eq!(former.produce(&queries, "no"), Err(NO_TOPIC.into()));

    let (dotted, _) = ready(search, &pay.prefixed("app"), scram(&[]));
    assert_eq!(
        dotted.status()["username"],
        search.prefixed(&pay.prefixed("app"))
    );
    for name in ["*", "CN=x", "a,O=io.strimzi", "a\"b"] {
        let metadata = json!({"name": name, "namespace": pay.name});
        let user = json!({"apiVersion": "kafka.strimzi.io/v1", "kind": "KafkaUser", "metadata": metadata, "spec": {}});
        let path = format!(
            "/apis/kafka.strimzi.io/v1/namespaces/{}/kafkausers",
            pay.name
        );
        assert!(
            teams
                .rig
                .kube
                .request("POST", &path, Some(&user))
                .refusal()
                .contains("metadata.name")
        );
    }

    let data = json!({"tls.crt": "", "tls.key": "c2VjcmV0"});
    search.apply(json!({"apiVersion": "v1", "kind": "Secret", "type": "kubernetes.io/tls", "metadata": {"name": "ingress"}, "data": data}));
    for (name, key) in [
        ("ingress", "tls.key"),
        ("app", "user.password"),
        ("../../x/secrets/y", "k"),
    ] {
        let mut spec = scram(&[]);
        spec["authentication"]["password"] =
            json!({"valueFrom": {"secretKeyRef": {"name": name, "key": key}}});
        search.user("copier", spec).wait_refused("InvalidConfig");
        assert!(!search.secret("copier").exists(), "{name}");
    }
}

#[test]
fn a_namespace_that_is_not_admitted_has_no_user_and_grants_nothing() {
    let rig = secured_rig();
    let (pay, search) = (rig.tenant("prod"), rig.tenant("search"));
    let operator = Secured::shared().operator(&rig).watch_all().start();
    let teams = Teams {
        rig,
        pay,
        search,
        operator,
    };
    let Teams {
        rig,
        pay: prod,
        search,
        ..
    } = &teams;
    in_force(platform_policy(rig, "search", &[search], json!({})));
    let user = prod.user("app", scram(&own_rules(prod)));
    let grant = prod.grant(
        "all",
        json!({"topics": [prod.prefixed("*")], "namespaces": [search.name]}),
    );
    let reader = search.user(
        "app",
        scram(&[rule("topic", &prod.prefixed("*"), &["Read"])]),
    );
    for refused in [&user, &grant] {
        assert!(refused.wait_refused("PolicyViolation").contains("admitted"));
    }
    reader.wait_refused("PolicyViolation");
    assert!(!prod.secret("app").exists());

    let admission = platform_policy(rig, "prod", &[prod], json!({}));
    for object in [&user, &grant, &reader] {
        object.wait_ready();
    }
    admission.delete();
    for namespace in [prod, search] {
        wait_until("its rights to go", || {
            teams.rights(&namespace.prefixed("app")).is_empty()
        });
    }
}
