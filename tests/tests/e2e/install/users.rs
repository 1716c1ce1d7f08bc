//! Installing with `--users`, and without them again.

use super::*;

const USERS: &str = "kafkausers.kafka.strimzi.io";

#[test]
fn rights_on_secrets_come_with_the_flag_and_go_with_it_while_access_stays() {
    let secured = Secured::shared();
    let rig = Rig::starting(Kube::shared, || secured.kafka.clone());
    let (team, other) = (rig.tenant("team"), rig.tenant("other"));
    let watch = format!("{},{}", rig.home.name, team.name);
    let installed = install(&rig, &["-w", &watch, "--users"]).ok();
    let pattern = format!(r"'(CN=)?({})\.[a-z0-9.-]+'", team.name);
    assert!(installed.stderr.contains(&pattern), "{}", installed.stderr);
    let operator = as_deployed(&rig, &deployment(&rig).get());
    let may_read = |namespace: &Namespace| operator.account.can("get", "secrets", &namespace.name);
    assert_eq!(
        [&team, &other, &rig.home].map(may_read),
        [true, false, false]
    );
    assert!(!operator.account.can("patch", USERS, &rig.home.name));

    let user = team.user("app", json!({"authentication": {"type": "scram-sha-512"}}));
    user.wait_ready();
    operator.stop();
    install(&rig, &["--users=false"]).ok();
    assert!(user.finalizers().is_empty() && team.secret("app").exists());
    wait_until("the right to go", || !may_read(&team));
    assert!(
        rig.kafka
            .principal(&team.prefixed("app"))
            .password
            .is_some()
    );

    user.patch(json!({"metadata": {"finalizers": ["topickeeper/user"]}}))
        .delete();
    rig.cli(["release", "--users", "-n", &team.name]).run().ok();
    user.wait_gone();
}

#[test]
fn a_kafka_resource_gives_listeners_and_super_users_and_strimzis_crd_is_never_replaced() {
    let rig = Rig::with_crds(Crds::None);
    let (_, users) = (stand_in_crd(&rig, "Kafka"), stand_in_crd(&rig, "KafkaUser"));
    let strimzis = users.get()["spec"].take();
    let listener = |port: u16, tls: bool, login: Value| json!({"name": format!("p{port}"), "port": port, "type": "internal", "tls": tls, "authentication": {"type": login}});
    let scram = || json!("scram-sha-512");
    let listeners = [
        listener(1, false, json!(null)),
        listener(2, false, scram()),
        listener(3, true, scram()),
        listener(4, true, json!("tls")),
    ];
    let ignored = json!([{"name": "STRIMZI_IGNORED_USERS_PATTERN", "value": "mirror"}]);
    rig.home.apply(json!({
        "apiVersion": "kafka.strimzi.io/v1", "kind": "Kafka", "metadata": {"name": "main"},
        "spec": {
            "kafka": {"listeners": listeners, "authorization": {"type": "simple", "superUsers": ["ANONYMOUS", "CN=a.b,O=c"]}},
            "entityOperator": {"userOperator": {}, "template": {"userOperatorContainer": {"env": ignored}}},
        },
    }));
    let editing = rig
        .kube
        .object(RBAC, "ClusterRole", "", "topickeeper-edit-users");
    let from = format!("{}/main", rig.home.name);
    let install = |more: &[&str]| {
        let command = rig.cli(["install", "--from-kafka", &from]).args(more);
        let command = command.without_env("STRIMZI_KAFKA_BOOTSTRAP_SERVERS");
        command.without_env("STRIMZI_RESOURCE_LABELS").run().ok()
    };
    install(&[]);
    assert!(!editing.exists());

    let said = install(&["--users"]).stderr;
    assert!(
        said.contains(r"'mirror|(CN=)?[a-z0-9-]+\.[a-z0-9.-]+'"),
        "{said}"
    );
    assert!(editing.exists() && rig.kube.crd("kafkatopicgrants.kafka.strimzi.io").exists());
    assert_eq!(users.get()["spec"], strimzis);
    let (found, host) = (
        deployment(&rig).get(),
        format!("main-kafka-bootstrap.{}.svc", rig.home.name),
    );
    for (name, value) in [
        ("TOPICKEEPER_SCRAM_LISTENER", format!("SASL_SSL://{host}:3")),
        ("TOPICKEEPER_TLS_LISTENER", format!("SSL://{host}:4")),
        ("TOPICKEEPER_SUPER_USERS", "ANONYMOUS;CN=a.b,O=c".into()),
    ] {
        assert_eq!(variable(&found, name), Some(&*value));
    }
}

/// In place of one of Strimzi's, with no schema.
pub fn stand_in_crd(rig: &Rig, kind: &str) -> Object {
    let plural = format!("{}s", kind.to_lowercase());
    let schema = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
    let crd = rig.kube.apply(&json!({
            "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
            "metadata": {"name": format!("{plural}.kafka.strimzi.io")},
            "spec": {
                "group": "kafka.strimzi.io", "scope": "Namespaced",
                "names": {"kind": kind, "plural": plural},
                "versions": [{"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": schema}}],
            },
        }));
    crd.wait_condition("Established", "True");
    crd
}
