//! The Helm chart.

use super::*;

const CHART: &str = "deploy/helm/topickeeper";

/// `version` is the tool `helm` or `helm3`.
pub fn helm_program(version: &str) -> Cli {
    cli::<&str>([]).program(tool(version).join("bin/helm"))
}

/// `args` start with the command and the release.
pub fn helm(rig: &Rig, args: &[&str]) -> Run {
    helm_of("helm", rig, args)
}

pub fn helm_of(version: &str, rig: &Rig, args: &[&str]) -> Run {
    let chart = (!["uninstall", "rollback"].contains(&args[0])).then_some(CHART);
    helm_program(version)
        .args(args)
        .args(chart)
        .env("KUBECONFIG", rig.kube.kubeconfig(&rig.home.name))
        .run()
}

fn template(values: Value) -> Run {
    helm_program("helm")
        .args(["template", "topickeeper", CHART, "-n", "ops", "-f", "-"])
        .stdin(values.to_string())
        .run()
}

pub fn rendered(values: Value) -> Vec<Value> {
    documents(&template(values).ok().stdout)
}

#[test]
fn the_chart_makes_the_same_rights_and_pod_as_install() {
    let tls = json!({"caSecret": "ca", "clientSecret": "me"});
    let cases = [
        (json!({}), "--cluster my-cluster"),
        (
            json!({"watchedNamespaces": ["ops"]}),
            "--cluster my-cluster -w ops",
        ),
        (
            json!({"watchedNamespaces": ["123"], "cluster": "true"}),
            "--cluster true -w 123",
        ),
        (
            json!({"watchedNamespaces": ["b", "c"], "replicas": 2, "clusterNamespace": "kafka", "kafka": {"tls": tls}, "modulePullSecrets": ["pull"]}),
            "--cluster my-cluster -w b,c --leader-elect --cluster-namespace kafka --tls-ca-secret ca --tls-secret me \
             --tls-secret-key user.key --tls-secret-cert user.crt --module-pull-secrets pull",
        ),
        (
            json!({"kafka": {"sasl": {"mechanism": "oauthbearer", "oauth": {"serviceAccountAudience": "a/b"}}}}),
            "--cluster my-cluster --sasl-mechanism oauthbearer --mount token/a/b=/var/run/kafka \
             --oauth-token-file /var/run/kafka/token",
        ),
        (
            json!({"kafka": {"sasl": {"mechanism": "oauthbearer", "username": "me", "oauth":
                {"serviceAccountAudience": "a", "tokenEndpoint": "https://issuer.example", "scope": "s"}}}}),
            "--cluster my-cluster --sasl-mechanism oauthbearer --mount token/a=/var/run/kafka --oauth-scope s \
             --oauth-assertion-file /var/run/kafka/token --oauth-client-id me --oauth-token-endpoint https://issuer.example",
        ),
        (
            json!({"kafka": {"sasl": {"mechanism": "aws-msk-iam", "aws": {"region": "eu-west-1", "assumeRole": "arn"}}}}),
            "--cluster my-cluster --sasl-mechanism aws-msk-iam --aws-region eu-west-1 --aws-assume-role arn",
        ),
        (
            json!({"users": {"enabled": true, "tlsListener": "SSL://k:1", "superUsers": ["a", "b"]}}),
            "--cluster my-cluster --users --tls-listener SSL://k:1 --super-users a;b",
        ),
        (
            json!({"watchedNamespaces": ["ops", "b"], "users": {"enabled": true, "clientsCa": ["ca"], "scramListener": "SASL_PLAINTEXT://k:1"}}),
            "--cluster my-cluster -w ops,b --users --clients-ca ca --scram-listener SASL_PLAINTEXT://k:1",
        ),
    ];
    let comparable = |objects: &[Value]| {
        let mut spec = of_kind(objects, "Deployment")["spec"].clone();
        let container = spec["template"]["spec"]["containers"][0]
            .as_object_mut()
            .unwrap();
        container.shift_remove("imagePullPolicy");
        container["env"]
            .as_array_mut()
            .unwrap()
            .sort_by_key(|variable| text(&variable["name"]).to_owned());
        (rights(objects), spec)
    };
    for (values, flags) in cases {
        let installed = cli(["install", "--dry-run", "-n", "ops"])
            .args(flags.split_whitespace())
            .run()
            .ok();
        assert_eq!(
            comparable(&rendered(values)),
            comparable(&documents(&installed.stdout)),
            "{flags}"
        );
    }
}

#[test]
fn a_password_or_a_clients_secret_comes_from_the_secret_that_is_named() {
    for (mechanism, name) in [
        ("scram-sha-512", "TOPICKEEPER_SASL_PASSWORD"),
        ("oauthbearer", "TOPICKEEPER_OAUTH_CLIENT_SECRET"),
    ] {
        let oauth = json!({"tokenEndpoint": "https://issuer.example"});
        let sasl = json!({"mechanism": mechanism, "username": "me", "passwordSecret": "login", "oauth": oauth});
        let objects = rendered(json!({"kafka": {"sasl": sasl}}));
        let deployment = of_kind(&objects, "Deployment");
        assert_eq!(
            pod(deployment)["containers"][0]["env"][0],
            json!({"name": name, "valueFrom": {"secretKeyRef": {"name": "login", "key": "password"}}})
        );
        assert_eq!(
            variable(deployment, "TOPICKEEPER_SASL_MECHANISM"),
            Some(mechanism)
        );
    }
}

#[test]
fn values_that_cannot_be_meant_are_refused() {
    let cases = [
        (
            json!({"watchedNamespace": "a", "watchedNamespaces": ["b"]}),
            "are both set",
        ),
        (json!({"watchedNamespaces": ["a", "*"]}), "alone"),
        (
            json!({"watchedNamespaces": ["Not_A_Name"]}),
            "watchedNamespaces",
        ),
        (json!({"watchNamespaces": ["a"]}), "watchNamespaces"),
        (
            json!({"kafka": {"sasl": {"mechanism": "plain", "username": "me"}}}),
            "passwordSecret",
        ),
        (
            json!({"kafka": {"sasl": {"mechanism": "oauthbearer"}}}),
            "a tokenEndpoint or a serviceAccountAudience",
        ),
    ];
    for (values, problem) in cases {
        template(values).exits(1).stderr_has(problem);
    }
    helm_program("helm")
        .args(["lint", "--strict", CHART])
        .run()
        .ok();
}

#[test]
fn the_deprecated_value_keeps_names_as_under_strimzi_and_the_list_prefixes_them() {
    let rig = Rig::new();
    let apps = rig.tenant("apps");
    let common = format!(
        "crds.install=false,cluster={},kafka.bootstrapServers={}",
        rig.cluster,
        rig.kafka.bootstrap()
    );
    let steps = [
        (
            "install",
            format!("watchedNamespace={}", apps.name),
            String::new(),
        ),
        (
            "upgrade",
            format!("watchedNamespaces={{{}}}", apps.name),
            apps.prefixed(""),
        ),
    ];
    for (step, watched, prefix) in steps {
        helm(
            &rig,
            &[step, "topickeeper", "--set", &common, "--set", &watched],
        )
        .ok();
        let operator = as_deployed(&rig, &deployment(&rig).get());
        reconciles(&rig, &apps, &prefix);
        assert_least_privilege(&operator.account, &apps);
    }
}

#[test]
fn its_pods_pass_restricted_pod_security() {
    let rig = Rig::new();
    rig.home
        .object()
        .label("pod-security.kubernetes.io/enforce", "restricted");
    rig.kube.account(&rig.home.name, "strimzi-topic-operator");
    let objects = rendered(json!({"webhook": {"enabled": true}}));
    let deployments: Vec<_> = objects
        .iter()
        .filter(|object| object["kind"] == "Deployment")
        .collect();
    assert_eq!(deployments.len(), 2);
    let create = |spec: &Value| {
        let path = format!(
            "/api/v1/namespaces/{}/pods?dryRun=All&fieldValidation=Strict",
            rig.home.name
        );
        rig.kube.request(
            "POST",
            &path,
            Some(&json!({"metadata": {"name": "pod"}, "spec": spec})),
        )
    };
    for deployment in deployments {
        create(pod(deployment)).ok();
        let mut lax = pod(deployment).clone();
        lax["securityContext"] = json!({});
        wait_until("a lax pod to be refused", || create(&lax).code == 403);
    }
}

#[test]
fn with_cert_manager_the_webhook_uses_the_certificate_that_it_asks_for() {
    let objects = rendered(json!({"webhook": {"enabled": true, "certManager": {"enabled": true}}}));
    let certificate = of_kind(&objects, "Certificate");
    assert!(objects.iter().all(|object| object["data"].is_null()));
    assert_eq!(
        certificate["spec"]["issuerRef"]["name"],
        of_kind(&objects, "Issuer")["metadata"]["name"]
    );
    assert_eq!(
        certificate["spec"]["dnsNames"][0],
        format!(
            "{}.ops.svc",
            text(&of_kind(&objects, "Service")["metadata"]["name"])
        )
    );
    let injected = &of_kind(&objects, "ValidatingWebhookConfiguration")["metadata"]["annotations"]
        ["cert-manager.io/inject-ca-from"];
    assert_eq!(
        *injected,
        format!("ops/{}", text(&certificate["metadata"]["name"]))
    );
    let mounts_it = |object: &Value| {
        pod(object)["volumes"][1]["secret"]["secretName"] == certificate["spec"]["secretName"]
    };
    assert!(objects.iter().any(mounts_it));
}
