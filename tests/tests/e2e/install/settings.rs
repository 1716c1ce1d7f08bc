//! What `install` puts into the Deployment.

use super::*;

#[test]
fn a_dry_run_changes_nothing_and_needs_no_cluster() {
    let rig = Rig::new();
    let printed = documents(
        &install(&rig, &["--dry-run", "-w", &rig.home.name])
            .ok()
            .stdout,
    );
    assert_eq!(
        of_kind(&printed, "Deployment")["metadata"]["namespace"],
        rig.home.name
    );
    assert!(!deployment(&rig).exists());
    assert!(rig.kube.list(RBAC, "Role", &rig.home.name).is_empty());

    let offline = documents(&cli(["install", "--dry-run"]).run().ok().stdout);
    let deployment = of_kind(&offline, "Deployment");
    assert_eq!(deployment["metadata"]["namespace"], "topickeeper");
    assert_eq!(
        pod(deployment)["containers"][0]["image"],
        topickeeper_install::IMAGE
    );
    assert_eq!(
        variable(deployment, "TOPICKEEPER_CLUSTER"),
        Some("my-cluster")
    );
}

#[test]
fn bad_settings_are_refused_before_anything_is_written() {
    let cases: [(&[&str], &str); 6] = [
        (&["-w", "a,*"], "alone"),
        (&["-w", "a,,b"], "empty item"),
        (&["-n", "Not_A_Name"], "lower-case"),
        (&["--replicas", "2"], "--leader-elect"),
        (&["--mount", "/etc/passwd"], "secret/NAME=/PATH"),
        (&["--sasl-password", "hunter2"], "--env-from-secret"),
    ];
    for (args, advice) in cases {
        let run = cli(["install", "--dry-run"])
            .args(args)
            .run()
            .exits(2)
            .stderr_has(advice);
        assert!(run.stdout.is_empty() && !run.stderr.contains("hunter2"));
    }
}

#[test]
fn an_upgrade_keeps_what_it_is_not_told_and_revokes_what_is_no_longer_needed() {
    let rig = Rig::new();
    let first = [
        "-w",
        &rig.home.name,
        "--tls-ca-secret",
        "ca",
        "--leader-elect",
        "--image",
        "registry.example/t:1",
    ];
    install(&rig, &first).ok();
    let account = account_of(&rig, &deployment(&rig).get());
    let reads = |secret| account.can_by_name("get", "secrets", &rig.home.name, secret);
    wait_until("the right to the Secret", || reads("ca"));
    assert!(!reads("another"));

    cli(["install", "--no-crds", "--client-id", "new"])
        .env("KUBECONFIG", rig.kube.kubeconfig(&rig.home.name))
        .run()
        .ok();
    let upgraded = deployment(&rig).get();
    assert_eq!(variable(&upgraded, "TOPICKEEPER_CLIENT_ID"), Some("new"));
    assert_eq!(
        variable(&upgraded, "TOPICKEEPER_WATCH"),
        Some(rig.home.name.as_str())
    );
    assert_eq!(
        variable(&upgraded, "TOPICKEEPER_BOOTSTRAP_SERVERS"),
        Some(rig.kafka.bootstrap().as_str())
    );
    assert_eq!(
        pod(&upgraded)["containers"][0]["image"],
        "registry.example/t:1"
    );
    assert_eq!(upgraded["spec"]["replicas"], 2);

    install(&rig, &["-w", &rig.home.name, "--reset"]).ok();
    let reset = deployment(&rig).get();
    assert_eq!(
        (
            variable(&reset, "TOPICKEEPER_CLIENT_ID"),
            &reset["spec"]["replicas"]
        ),
        (None, &json!(1))
    );
    wait_until("the right to the Secret to go", || !reads("ca"));
}

#[test]
fn an_upgrade_keeps_the_accounts_role_and_token() {
    let rig = Rig::new();
    let (watch, role) = (["-w", &rig.home.name], "arn:aws:iam::1:role/topics");
    let login = ["--irsa-role", role, "--mount", "token/kafka=/var/run/kafka"];
    install(&rig, &[&watch[..], &login].concat()).ok();
    install(&rig, &watch).ok();
    let account = |name| {
        rig.kube
            .object("v1", "ServiceAccount", &rig.home.name, name)
    };
    let annotations = &account("strimzi-topic-operator").get()["metadata"]["annotations"];
    assert_eq!(annotations["eks.amazonaws.com/role-arn"], role);
    let source = pod(&deployment(&rig).get())["volumes"][1]["projected"]["sources"][0].clone();
    assert_eq!(source["serviceAccountToken"]["audience"], "kafka");

    rig.kube.account(&rig.home.name, "theirs");
    install(
        &rig,
        &[&watch[..], &login, &["--service-account", "theirs"]].concat(),
    )
    .exits(2)
    .stderr_has("somebody else's");
}

#[test]
fn an_upgrade_cannot_pair_another_cluster_with_the_old_address() {
    let rig = Rig::new();
    let run = |args: &[&str]| {
        let command = cli(["install", "--no-crds", "-w", &rig.home.name]).args(args);
        command
            .env("KUBECONFIG", rig.kube.kubeconfig(&rig.home.name))
            .run()
    };
    run(&["--cluster", "one"]).ok();
    for change in ["--cluster", "--cluster-namespace"] {
        run(&[change, "two"])
            .exits(2)
            .stderr_has("give --bootstrap-servers");
    }
    run(&["--selector", "team=a"]).ok();
    assert_eq!(
        variable(&deployment(&rig).get(), "TOPICKEEPER_CLUSTER"),
        Some("one")
    );
    run(&["--cluster", "two", "--bootstrap-servers", "two:9092"]).ok();
}

#[test]
fn a_deployment_that_somebody_else_made_is_left_alone() {
    let rig = Rig::new();
    let printed = documents(&install(&rig, &["--dry-run"]).ok().stdout);
    let theirs = rig.kube.apply(of_kind(&printed, "Deployment"));
    theirs.label("app.kubernetes.io/managed-by", "Helm");
    install(&rig, &[]).exits(1).stderr_has("was not made by");
    rig.cli(["uninstall"])
        .run()
        .exits(1)
        .stderr_has("was not made by");
    assert_eq!(theirs.get()["metadata"]["generation"], 1);
}

#[test]
fn a_kafka_resource_gives_the_address_tls_and_both_labels() {
    let rig = Rig::new();
    // Only what `install` reads matters here, so this CRD takes any fields.
    rig.kube.apply_yaml(
        "
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: kafkas.kafka.strimzi.io}
spec:
  group: kafka.strimzi.io
  scope: Namespaced
  names: {kind: Kafka, plural: kafkas}
  versions:
    - name: v1
      served: true
      storage: true
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}",
    );
    let kafka = rig.tenant("kafka");
    let resource = kafka.apply(json!({
        "apiVersion": "kafka.strimzi.io/v1", "kind": "Kafka", "metadata": {"name": "prod"},
        "spec": {
            "kafka": {"listeners": [
                {"name": "tls", "port": 9093, "type": "internal", "tls": true, "authentication": {"type": "tls"}},
            ]},
            "entityOperator": {"topicOperator": {}},
        },
        "status": {"listeners": [{"name": "tls", "bootstrapServers": "prod.example:9093"}]},
    }));
    let from = |name: &str, args: &[&str]| {
        let command = cli([
            "install",
            "--no-crds",
            "--from-kafka",
            &format!("{}/{name}", kafka.name),
        ])
        .args(args);
        command
            .env("KUBECONFIG", rig.kube.kubeconfig(&rig.home.name))
            .run()
    };
    from("absent", &[])
        .exits(1)
        .stderr_has("there is no Kafka resource");
    from("prod", &[]).exits(1).stderr_has("--tls-secret");
    from("prod", &["--tls-secret", "me"])
        .ok()
        .stderr_has("would fight");

    let deployment = deployment(&rig).get();
    let expected = [
        ("TOPICKEEPER_BOOTSTRAP_SERVERS", "prod.example:9093"),
        ("TOPICKEEPER_SECURITY_PROTOCOL", "SSL"),
        ("TOPICKEEPER_TLS_CA_SECRET", "prod-cluster-ca-cert"),
        ("TOPICKEEPER_CLUSTER", "prod"),
        ("TOPICKEEPER_CLUSTER_NAMESPACE", &kafka.name),
    ];
    for (name, value) in expected {
        assert_eq!(variable(&deployment, name), Some(value));
    }
    let account = account_of(&rig, &deployment);
    let reads = |secret| account.can_by_name("get", "secrets", &kafka.name, secret);
    wait_eq("its rights to Secrets", [true, true, false], || {
        ["prod-cluster-ca-cert", "me", "prod-cluster-ca"].map(reads)
    });

    resource.patch_spec(json!({"entityOperator": null}));
    assert!(!from("prod", &[]).ok().stderr.contains("would fight"));
}
