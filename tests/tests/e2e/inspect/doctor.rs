//! Each of `doctor`'s findings is caused, and where its command can run here, mended by it.

use topickeeper_tests::*;

use super::{bare, command, deployment, list, shell};

/// The errors and warnings of one check.
pub(super) fn findings(doctor: &Cli, check: &str) -> Vec<Value> {
    let diagnosis = doctor.clone().args(["-o", "json"]).run().json();
    let found = list(&diagnosis["findings"])
        .iter()
        .filter(|finding| finding["check"] == check && finding["level"] != "skipped");
    found.cloned().collect()
}

/// Waits for a finding with these words, since the authorizer lags, and gives its command.
#[track_caller]
pub(super) fn finds(doctor: &Cli, check: &str, words: &str) -> String {
    wait_for(&format!("doctor to say {words:?}"), || {
        let found = findings(doctor, check);
        let matching = found
            .iter()
            .find(|finding| finding["message"].as_str().unwrap().contains(words));
        Ok(matching.ok_or_else(|| format!("{found:?}"))?["fix"]
            .as_str()
            .unwrap()
            .to_owned())
    })
}

#[track_caller]
pub(super) fn finds_and_mends(rig: &Rig, doctor: &Cli, check: &str, words: &str) {
    shell(rig, &finds(doctor, check, words)).run().ok();
    wait_eq(check, false, || {
        findings(doctor, check)
            .iter()
            .any(|finding| finding["message"].as_str().unwrap().contains(words))
    });
}

pub(super) fn install(rig: &Rig, team: &Namespace, flags: &[&str]) -> Cli {
    let (home, servers) = (&rig.home.name, rig.kafka.bootstrap());
    let install = [
        "install",
        "-n",
        home,
        "--no-crds",
        "-w",
        &team.name,
        "--cluster",
        &rig.cluster,
        "--bootstrap-servers",
        &servers,
    ];
    bare(rig, &install).args(flags).run().ok();
    bare(rig, &["doctor", "-n", &team.name])
}

#[test]
fn an_installation_is_found_sound_then_broken_in_each_way_and_mended() {
    let rig = Rig::new();
    let team = rig.tenant("team");
    let doctor = install(&rig, &team, &[]);
    team.topic("orders", json!({}));
    wait_eq("the exit code", 0, || doctor.run().code);
    doctor
        .clone()
        .args(["--strict"])
        .run()
        .exits(1)
        .stdout_has("0 errors, 1 warning, 0 checks skipped.");
    assert!(
        finds(
            &doctor,
            "auto-creation",
            "auto.create.topics.enable is true"
        )
        .starts_with("kubectl patch kafka")
    );
    assert!(rig.kafka.names(&team.prefixed("")).is_empty());

    rig.kube
        .account(&rig.home.name, "strimzi-topic-operator")
        .revoke(&team.name);
    doctor.run().exits(1).stdout_has("fix: topickeeper install");
    finds_and_mends(&rig, &doctor, "rbac", "may not");

    let unlabelled = team.with_labels(json!({"strimzi.io/cluster": rig.cluster}));
    unlabelled.topic("lost", json!({}));
    unlabelled.policy("lost", json!({"topicNamePrefix": "elsewhere."}));
    finds_and_mends(&rig, &doctor, "labels", "KafkaTopic lost");
    finds_and_mends(&rig, &doctor, "labels", "KafkaTopicPolicy lost");
    team.with_labels(json!({})).topic("forgotten", json!({}));
    finds(
        &doctor,
        "labels",
        &format!("strimzi.io/cluster={} is missing", rig.cluster),
    );
    rig.kube
        .object("kafka.strimzi.io/v1", "KafkaTopic", &team.name, "forgotten")
        .delete()
        .wait_gone();
    let labels =
        json!({"strimzi.io/cluster": "misspelt", "strimzi.io/cluster-namespace": rig.home.name});
    team.with_labels(labels).topic("typo", json!({}));
    finds_and_mends(
        &rig,
        &doctor,
        "labels",
        "KafkaTopic typo, because strimzi.io/cluster is",
    );
    assert_eq!(
        finds(&doctor, "policies", "can only narrow"),
        format!("kubectl edit kafkatopicpolicy lost -n {}", team.name)
    );
    rig.home.policy("platform", json!({"namespaces": [team.name], "modules": [{"name": "m", "source": "configmap:absent/m.wasm"}]}));
    finds(&doctor, "policies", "absent does not exist");

    let env = json!([{"name": "STRIMZI_NAMESPACE", "value": team.name}, {"name": "STRIMZI_RESOURCE_LABELS", "value": format!("strimzi.io/cluster={}", rig.cluster)}]);
    rig.kube.apply(&deployment(&rig, "strimzi", json!({"image": "strimzi/operator", "args": ["/opt/strimzi/bin/topic_operator_run.sh"], "env": env})));
    finds_and_mends(&rig, &doctor, "other-operators", "Strimzi's Topic Operator");

    rig.kube
        .object("apps/v1", "Deployment", &rig.home.name, "topickeeper")
        .patch_spec(json!({"replicas": 2}));
    finds_and_mends(&rig, &doctor, "installation", "no --leader-elect");

    let dropped = rig.tenant("dropped");
    let mut stuck = dropped.topic_manifest("stuck", json!({}));
    stuck["metadata"]["finalizers"] = json!(["strimzi.io/topic-operator"]);
    let stuck = rig.kube.apply(&stuck);
    stuck.delete();
    finds_and_mends(
        &rig,
        &bare(&rig, &["doctor", "-n", &dropped.name]),
        "finalizers",
        "stuck in deletion",
    );
    stuck.wait_gone();
}

#[test]
fn tenants_who_can_write_trusted_policies_are_named() {
    let rig = Rig::new();
    let team = rig.tenant("team");
    let doctor = install(&rig, &team, &["--trust-namespace-policies"]);
    assert_eq!(findings(&doctor, "trust"), [] as [Value; 0]);
    let deployer = rig.kube.account(&team.name, "deployer");
    let writes = json!([{"apiGroups": ["kafka.strimzi.io"], "resources": ["kafkatopicpolicies"], "verbs": ["patch"]}]);
    deployer.grant(&team.name, writes.clone());
    finds_and_mends(
        &rig,
        &doctor,
        "trust",
        &format!("{}/deployer can write policies", team.name),
    );
    deployer.grant(&rig.home.name, writes);
    assert!(
        finds(&doctor, "trust", "can write platform policies")
            .starts_with("kubectl edit rolebinding")
    );
}

#[test]
fn missing_rights_are_mended_for_an_operator_that_install_did_not_make() {
    let rig = Rig::new();
    let team = rig.tenant("team");
    let doctor = command(
        &rig,
        &[&team],
        &[
            "doctor",
            "-n",
            &team.name,
            "--service-account",
            "mine",
            "--without-kafka",
        ],
    );
    finds_and_mends(&rig, &doctor, "rbac", &format!("in {}, ", team.name));
}

#[test]
fn missing_and_old_crds_are_found() {
    let rig = Rig::with_crds(Crds::None);
    let doctor = bare(&rig, &["doctor", "-w", "*", "--without-kafka"]);
    finds(&doctor, "crds", "KafkaTopicPolicy CRD is missing");
    finds_and_mends(&rig, &doctor, "crds", "served at neither");

    let field = "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/deletionDelay";
    rig.kube
        .crd("kafkatopicpolicies.kafka.strimzi.io")
        .patch(json!([{"op": "remove", "path": field}]));
    finds(&doctor, "crds", "lacks spec.deletionDelay");

    let topics = rig.kube.crd("kafkatopics.kafka.strimzi.io");
    let mut old = topics.get()["spec"]["versions"][0].take();
    old["name"] = json!("v1beta2");
    topics.patch(json!([{"op": "replace", "path": "/spec/versions/0/storage", "value": false}, {"op": "add", "path": "/spec/versions/-", "value": old}]));
    assert!(finds(&doctor, "crds", "stored as v1beta2").ends_with("topickeeper crd-upgrade"));
}

#[test]
fn denied_operations_a_wrong_cluster_and_an_outage_are_found() {
    let jaas = r#"org.apache.kafka.common.security.plain.PlainLoginModule required user_operator="secret";"#;
    let kafka = Kafka::builder()
        .listener("SASL", "SASL_PLAINTEXT")
        .property("sasl.enabled.mechanisms", "PLAIN")
        .property("listener.name.sasl.plain.sasl.jaas.config", jaas)
        .property(
            "authorizer.class.name",
            "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        )
        .property("super.users", "User:ANONYMOUS")
        .property("auto.create.topics.enable", "false");
    let rig = Rig::starting(Kube::shared, || kafka.start());
    let team = rig.tenant("team");
    rig.kafka.create(&team.prefixed("orders"), 1, &[]);
    let plain = command(&rig, &[&team], &["doctor", "-n", &team.name]);
    let login = "--security-protocol=SASL_PLAINTEXT --sasl --sasl-mechanism=plain --sasl-username=operator --sasl-password=secret";
    let doctor = plain
        .clone()
        .args(login.split(' '))
        .args(["--bootstrap-servers", &rig.kafka.listener("SASL")]);

    // Kafka's own tool runs the command as an administrator, less one operation.
    let fix = finds(&doctor, "acls", "deny Describe, Create on").replace(" --operation Delete", "");
    let (_, grant) = fix.split_once("admin.properties ").unwrap();
    let mut acls = rig.kafka.java("org.apache.kafka.tools.AclCommand");
    acls.args(["--bootstrap-server", &rig.kafka.bootstrap()])
        .args(grant.split(' '));
    let acls = Process::spawn(&mut acls, &scratch_dir("acls").join("log"));
    assert!(acls.wait_exit().success(), "{}", acls.log());
    finds(&doctor, "acls", "deny Delete on");
    let denied = "deny Describe, Alter, DescribeConfigs, AlterConfigs on the cluster";
    assert!(finds(&doctor, "acls", denied).ends_with("--operation AlterConfigs --cluster"));
    let unmoved = doctor.clone().args(["--move-replicas=false"]);
    assert_eq!(findings(&unmoved, "acls").len(), 1);
    plain
        .run()
        .ok()
        .stdout_has("ok       acls")
        .stdout_has("ok       auto-creation");
    assert_eq!(rig.kafka.names(&team.name).len(), 1);

    finds(
        &plain.clone().args(["--cluster-id", "other"]),
        "kafka",
        rig.kafka.cluster_id(),
    );
    let nobody = Port::free();
    let unreachable = plain
        .args(["--bootstrap-servers", &nobody.address()])
        .run()
        .exits(1);
    unreachable
        .stdout_has("cannot be reached from here")
        .stdout_has("skipped  acls")
        .stdout_has("ok       policies");
}
