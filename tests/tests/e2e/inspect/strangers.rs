//! A tenant's Deployment that looks like the operator gets none of the user's credentials.

use std::io::ErrorKind;
use std::net::TcpListener;

use topickeeper_tests::*;

use super::{bare, deployment};

/// It claims to be the rig's operator, and runs in the tenant's namespace. Gives its name.
fn look_alike(rig: &Rig, tenant: &Namespace, flags: &[&str]) -> String {
    let claims = [
        "run",
        "--cluster",
        &rig.cluster,
        "--watch",
        &tenant.name,
        "--operator-namespace",
        &rig.home.name,
    ];
    let container =
        json!({"image": "localhost/topickeeper:1", "args": ([&claims, flags].concat())});
    let mut manifest = deployment(rig, "look-alike", container);
    manifest["metadata"]["namespace"] = json!(tenant.name);
    rig.kube.apply(&manifest);
    format!("{}/look-alike", tenant.name)
}

fn as_user(rig: &Rig, command: &str) -> Cli {
    bare(rig, &[command, "--cluster", &rig.cluster])
}

#[test]
fn a_login_goes_only_to_the_brokers_of_a_deployment_that_the_user_has_named() {
    let rig = Rig::new();
    let tenant = rig.tenant("a");
    let broker = TcpListener::bind("127.0.0.1:0").unwrap();
    broker.set_nonblocking(true).unwrap();
    let address = broker.local_addr().unwrap().to_string();
    let login = [
        "--sasl",
        "--sasl-mechanism=plain",
        "--sasl-username=admin",
        "--security-protocol=SASL_PLAINTEXT",
    ];
    let name = look_alike(
        &rig,
        &tenant,
        &[&login[..], &["--bootstrap-servers", &address]].concat(),
    );
    let properties = scratch_dir("login").join("kafka.properties");
    std::fs::write(
        &properties,
        "sasl.mechanism=PLAIN\nsasl.username=admin\nsasl.password=hunter2\n",
    )
    .unwrap();
    let password = ("TOPICKEEPER_SASL_PASSWORD", "hunter2");

    for (command, (variable, value), flags) in [
        ("plan", password, &[][..]),
        ("topics", password, &["--operator", "look-alike"]),
        (
            "doctor",
            password,
            &["--operator-namespace", &rig.home.name],
        ),
        (
            "plan",
            ("TOPICKEEPER_KAFKA_CONFIG", properties.to_str().unwrap()),
            &[],
        ),
    ] {
        let run = as_user(&rig, command)
            .args(flags)
            .env(variable, value)
            .run();
        let knock = broker.accept().map(drop).map_err(|error| error.kind());
        assert_eq!(
            knock,
            Err(ErrorKind::WouldBlock),
            "{command} with {variable} went to the tenant's broker"
        );
        run.stderr_has(&format!("give --operator {name}"));
    }

    // Nor does it choose how the login travels to the user's own brokers, which here take none.
    let own =
        as_user(&rig, "plan").args(["-o", "json", "--bootstrap-servers", &rig.kafka.bootstrap()]);
    assert_eq!(
        own.env(password.0, password.1).run().ok().json()["gaps"],
        json!([])
    );

    look_alike(
        &rig,
        &tenant,
        &["--bootstrap-servers", &rig.kafka.bootstrap()],
    );
    let named = as_user(&rig, "plan").args(["-o", "json", "--operator", &name]);
    assert_eq!(
        named.env(password.0, password.1).run().ok().json()["gaps"],
        json!([])
    );
}

#[test]
fn a_deployment_that_was_not_named_gets_no_token_from_this_machine() {
    let rig = Rig::new();
    let (tenant, gate) = (rig.tenant("a"), rig.kafka.gate());
    let issuer = TcpListener::bind("127.0.0.1:0").unwrap();
    issuer.set_nonblocking(true).unwrap();
    let own_file = pki::file("token", "the-users-own");
    let java = json!({
        "sasl.mechanism": "OAUTHBEARER",
        "sasl.login.callback.handler.class": "io.strimzi.kafka.oauth.client.JaasClientOauthLoginCallbackHandler",
        "sasl.jaas.config": format!("M required oauth.access.token.location={own_file:?};"),
    });
    let java = format!("--sasl-json={java}");
    let endpoint = format!(
        "--oauth-token-endpoint=http://{}",
        issuer.local_addr().unwrap()
    );
    let client = ["--oauth-client-id=a", "--oauth-client-secret=b"];
    let brokers = format!("--bootstrap-servers={}", gate.bootstrap());
    let plan = as_user(&rig, "plan")
        .env("AWS_ACCESS_KEY_ID", "id")
        .env("AWS_SECRET_ACCESS_KEY", "secret");
    let mut name = String::new();
    for (login, note) in [
        (
            &["--sasl", &java][..],
            "--oauth-token-file is a path in its pod",
        ),
        (
            &[
                "--sasl-mechanism=oauthbearer",
                &endpoint,
                client[0],
                client[1],
            ],
            "would ask an issuer",
        ),
        (
            &["--sasl-mechanism=aws-msk-iam", "--aws-region=eu-west-1"],
            "would sign with your AWS credentials",
        ),
    ] {
        let way = [&brokers, "--security-protocol=SASL_PLAINTEXT"];
        name = look_alike(&rig, &tenant, &[&way[..], login].concat());
        plan.run().stderr_has(note);
        assert_eq!(gate.counts().connections, 0, "{login:?}");
        assert!(issuer.accept().is_err(), "{login:?}");
    }
    plan.args(["--operator", &name]).run().ok();
    assert!(!gate.tokens().is_empty());
}

#[test]
fn a_secret_is_read_for_a_deployment_only_if_that_could_read_it_too() {
    let rig = Rig::new();
    let tenant = rig.tenant("a");
    rig.home.apply(json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "admin"}, "stringData": {"admins-key": "x"}}));
    let flags = [
        "--bootstrap-servers",
        &rig.kafka.bootstrap(),
        "--cluster-namespace",
        &rig.home.name,
        "--tls-secret=admin",
        "--module-pull-secrets=pull",
        "--plain-http-registries=localhost:1",
    ];
    let name = look_alike(&rig, &tenant, &flags);
    // The Secret holds no certificate, so a command that reads it says which entries it has.
    let reads_it = |flags: &[&str]| {
        as_user(&rig, "plan")
            .args(flags)
            .run()
            .stderr
            .contains("admins-key")
    };

    assert!(!reads_it(&[]));
    as_user(&rig, "plan")
        .run()
        .stderr_has(&format!("the Secret {}/admin is not read", rig.home.name))
        .stderr_has(&format!("the Secret {}/pull is not read", rig.home.name))
        .stderr_has("--plain-http-registries would send credentials in the clear");
    assert!(reads_it(&["--operator", &name]));

    let rbac = "rbac.authorization.k8s.io";
    let rule = json!({"apiGroups": [""], "resources": ["secrets"], "resourceNames": ["admin"], "verbs": ["get"]});
    rig.home.apply(json!({"apiVersion": format!("{rbac}/v1"), "kind": "Role", "metadata": {"name": "admin"}, "rules": [rule]}));
    rig.home.apply(json!({
        "apiVersion": format!("{rbac}/v1"), "kind": "RoleBinding", "metadata": {"name": "admin"},
        "roleRef": {"apiGroup": rbac, "kind": "Role", "name": "admin"},
        "subjects": [{"kind": "ServiceAccount", "namespace": tenant.name, "name": "look-alike"}],
    }));
    wait_until("the Secret is read for an account that may read it", || {
        reads_it(&[])
    });
}
