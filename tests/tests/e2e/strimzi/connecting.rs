//! Every way of reaching Kafka, each against a real listener.

use base64::Engine;
use topickeeper_tests::{Object, Operator, OperatorBuilder, Rig, Value, json, unique, wait_until};

use super::support::hosted::{Hosted, OPEN, PASSWORD, READ_ONLY, USER};
use super::support::*;
use topickeeper_tests::pki::{Identity, file};

fn to_listener(rig: &Rig, listener: &str) -> OperatorBuilder {
    deployment(rig).env(
        "STRIMZI_KAFKA_BOOTSTRAP_SERVERS",
        rig.kafka.listener(listener),
    )
}

fn with_login(operator: OperatorBuilder, protocol: &str) -> OperatorBuilder {
    operator
        .env("STRIMZI_SECURITY_PROTOCOL", protocol)
        .env("STRIMZI_SASL_ENABLED", "true")
        .env("STRIMZI_SASL_MECHANISM", "plain")
        .env("STRIMZI_SASL_USERNAME", USER)
        .env("STRIMZI_SASL_PASSWORD", PASSWORD)
}

fn topic(rig: &Rig, prefix: &str) -> Object {
    rig.home
        .topic(&format!("{prefix}{}", unique("topic")), json!({}))
}

/// Starts the operator, and sees it create a topic.
#[track_caller]
fn assert_connects(rig: &Rig, operator: OperatorBuilder) -> Operator {
    let operator = operator.start();
    let topic = topic(rig, OPEN);
    assert_eq!(
        topic.wait_ready()["status"]["topicId"],
        rig.kafka.topic(&topic.name).id
    );
    let log = operator.log();
    assert!(
        !log.contains(PASSWORD) && !log.contains("PRIVATE KEY"),
        "{log}"
    );
    operator
}

fn secret(rig: &Rig, name: &str, entries: &[(&str, String)]) {
    let encode = |text| Value::from(base64::engine::general_purpose::STANDARD.encode(text));
    let data: serde_json::Map<_, _> = entries
        .iter()
        .map(|(entry, text)| (entry.to_string(), encode(text)))
        .collect();
    rig.home.apply(
        json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "data": data}),
    );
}

fn client_secret(rig: &Rig, client: &Identity) {
    secret(
        rig,
        "client",
        &[
            ("entity-operator.crt", client.chain_pem()),
            ("entity-operator.key", client.key_pem()),
        ],
    );
}

/// As Strimzi 1.0 and later deploy it: Strimzi's Role, and the right to get Secrets.
fn with_secrets(rig: &Rig) -> OperatorBuilder {
    let account = rig.kube.account(&rig.home.name, "entity-operator");
    let verbs = ["get", "list", "watch", "patch", "update"];
    let topics = json!({"apiGroups": ["kafka.strimzi.io"], "resources": ["kafkatopics", "kafkatopics/status"], "verbs": verbs});
    account.grant(
        &rig.home.name,
        json!([topics, {"apiGroups": [""], "resources": ["secrets"], "verbs": ["get"]}]),
    );
    to_listener(rig, "MUTUAL")
        .account(&account)
        .env("STRIMZI_CLUSTER_NAMESPACE", &rig.home.name)
        .env("STRIMZI_TLS_TRUSTED_CERTS_SECRET_NAME", "ca")
        .env("STRIMZI_TLS_SECRET_NAME", "client")
        .env("STRIMZI_TLS_KEY_NAME", "entity-operator.key")
        .env("STRIMZI_TLS_CERT_NAME", "entity-operator.crt")
}

#[test]
fn certificates_come_from_secrets_and_are_followed_when_they_rotate() {
    let (rig, ca) = (Hosted::rig(), &Hosted::get().ca);
    let operator = with_secrets(&rig).env("TOPICKEEPER_CREDENTIALS_RELOAD_INTERVAL", "200ms");
    let missing = operator.clone().spawn();
    assert_eq!(missing.wait_exit().code(), Some(2));
    assert_has(&missing.log(), "STRIMZI_TLS_TRUSTED_CERTS_SECRET_NAME");

    let retired = Identity::root("retired").chain_pem();
    secret(
        &rig,
        "ca",
        &[
            ("ca-old.crt", retired),
            ("ca.crt", ca.chain_pem()),
            ("ca.password", "unused".into()),
        ],
    );
    // The broker lets this one in, and grants it nothing. So success shows which one is in use.
    client_secret(&rig, &ca.issue("stranger"));
    let operator = operator.start();
    let first = topic(&rig, OPEN);
    wait_exception(&first, "TopicAuthorizationException");
    client_secret(&rig, &ca.intermediate("clients-ca").issue(USER));
    first.wait_ready();

    secret(
        &rig,
        "client",
        &[("entity-operator.crt", "half written".into())],
    );
    operator.wait_log("keeping the Kafka credentials in use");
    topic(&rig, OPEN).wait_ready();
}

#[test]
fn certificates_come_from_pem_files_and_are_followed_when_they_rotate() {
    let (rig, ca) = (Hosted::rig(), &Hosted::get().ca);
    let (client, trusted) = (
        ca.issue(USER),
        file("ca.crt", Identity::root("retired").chain_pem()),
    );
    let operator = to_listener(&rig, "MUTUAL")
        .env("TOPICKEEPER_TLS_CA", trusted.parent().unwrap())
        .env(
            "TOPICKEEPER_TLS_CERT",
            file("client.crt", client.chain_pem().replace('\n', "\r\n")),
        )
        .env("TOPICKEEPER_TLS_KEY", file("client.key", client.key_pem()))
        .env("TOPICKEEPER_CREDENTIALS_RELOAD_INTERVAL", "200ms")
        .spawn();
    let topic = topic(&rig, OPEN);
    operator.wait_log("certificate verify failed");
    std::fs::write(trusted, ca.chain_pem()).unwrap();
    topic.wait_ready();
}

#[test]
fn certificates_come_from_pkcs12_stores() {
    let (rig, ca) = (Hosted::rig(), &Hosted::get().ca);
    // Java's own tool makes the truststore, as Strimzi's launch script does.
    let pem = file("ca.crt", ca.chain_pem());
    let truststore = pem.with_extension("p12");
    let mut keytool = rig.kafka.java("sun.security.tools.keytool.Main");
    keytool.args([
        "-importcert",
        "-noprompt",
        "-storetype",
        "PKCS12",
        "-storepass",
        PASSWORD,
        "-file",
    ]);
    assert!(
        keytool
            .arg(&pem)
            .arg("-keystore")
            .arg(&truststore)
            .output()
            .unwrap()
            .status
            .success()
    );
    let operator = to_listener(&rig, "MUTUAL")
        .env("STRIMZI_TLS_ENABLED", "true")
        .env("STRIMZI_TRUSTSTORE_LOCATION", truststore)
        .env("STRIMZI_TRUSTSTORE_PASSWORD", PASSWORD)
        .env(
            "STRIMZI_KEYSTORE_LOCATION",
            file(
                "client.p12",
                ca.intermediate("clients-ca").issue(USER).keystore(PASSWORD),
            ),
        )
        .env("STRIMZI_KEYSTORE_PASSWORD", PASSWORD);
    drop(assert_connects(&rig, operator));
}

#[test]
fn certificates_come_from_jks_stores() {
    let (rig, ca) = (Hosted::rig(), &Hosted::get().ca);
    let (pem, password) = (file("ca.crt", ca.chain_pem()), "pässwort-€");
    let client = ca.intermediate("clients-ca").issue(USER).keystore(PASSWORD);
    let client = file("client.p12", client);
    let [truststore, keystore] = [&pem, &client].map(|path| path.with_extension("jks"));
    let keytool = |words: String| {
        let mut keytool = rig.kafka.java("sun.security.tools.keytool.Main");
        let output = keytool.env("LC_ALL", "C.UTF-8").args(words.split(' '));
        let output = output.output().unwrap();
        assert!(output.status.success(), "{output:?}");
    };
    let [pem, client, trust, key] = [&pem, &client, &truststore, &keystore].map(|p| p.display());
    keytool(format!(
        "-importcert -noprompt -file {pem} -storetype JKS -keystore {trust} -storepass {password}"
    ));
    keytool(format!(
        "-importkeystore -srckeystore {client} -srcstorepass {PASSWORD} -srcalias client \
         -deststoretype JKS -destkeystore {key} -deststorepass {password} -destkeypass {password}"
    ));
    // As in Java, a truststore opens without its password, and not with a wrong one.
    let operator = to_listener(&rig, "MUTUAL")
        .env("STRIMZI_TLS_ENABLED", "true")
        .env("STRIMZI_TRUSTSTORE_LOCATION", &truststore)
        .env("STRIMZI_KEYSTORE_LOCATION", &keystore)
        .env("STRIMZI_KEYSTORE_PASSWORD", password);
    for variable in ["STRIMZI_TRUSTSTORE_PASSWORD", "STRIMZI_KEYSTORE_PASSWORD"] {
        let wrong = operator.clone().env(variable, "wrong").spawn();
        assert_eq!(wrong.wait_exit().code(), Some(2));
        assert_has(&wrong.log(), "does not open with the password given");
    }
    drop(assert_connects(&rig, operator));
}

#[test]
fn the_systems_roots_are_trusted_and_host_names_are_checked() {
    let rig = Hosted::rig();
    let roots = file("roots.pem", Hosted::get().ca.chain_pem());
    let tls = |listener| to_listener(&rig, listener).env("STRIMZI_SECURITY_PROTOCOL", "SSL");
    let check = "STRIMZI_SSL_ENDPOINT_IDENTIFICATION_ALGORITHM";
    let misnamed = tls("MISNAMED").env("SSL_CERT_FILE", &roots);
    for refused in [tls("TLS"), misnamed.clone().env(check, "")] {
        refused.spawn().wait_log("certificate verify failed");
    }
    drop(assert_connects(
        &rig,
        tls("TLS").env("SSL_CERT_FILE", &roots),
    ));
    drop(assert_connects(&rig, misnamed.env(check, "none")));
}

#[test]
fn each_sasl_mechanism_logs_in() {
    let rig = Hosted::rig();
    let plaintext = with_login(to_listener(&rig, "SASL"), "SASL_PLAINTEXT");
    let tls = with_login(to_listener(&rig, "SASLTLS"), "SASL_SSL").env(
        "TOPICKEEPER_TLS_CA",
        file("ca.crt", Hosted::get().ca.chain_pem()),
    );
    let jaas = format!(
        "org.apache.kafka.common.security.scram.ScramLoginModule required username=\"{USER}\" password=\"{PASSWORD}\";"
    );
    let java = json!({"sasl.mechanism": "SCRAM-SHA-512", "sasl.jaas.config": jaas}).to_string();
    let properties = format!(
        "security.protocol=SASL_PLAINTEXT\nsasl.mechanism=PLAIN\nsasl.username={USER}\nsasl.password={PASSWORD}\n"
    );
    for operator in [
        plaintext.clone(),
        plaintext
            .clone()
            .env("STRIMZI_SASL_MECHANISM", "scram-sha-256"),
        tls.env("STRIMZI_SASL_MECHANISM", "scram-sha-512"),
        plaintext
            .env("STRIMZI_SASL_PASSWORD", "unused")
            .env("STRIMZI_SASL_CUSTOM_CONFIG_JSON", java),
        to_listener(&rig, "SASL").env(
            "TOPICKEEPER_KAFKA_CONFIG",
            file("kafka.properties", properties),
        ),
    ] {
        let operator = assert_connects(&rig, operator.env("STRIMZI_LOG_LEVEL", "DEBUG"));
        assert_has(&operator.log(), "sasl_password");
    }
}

#[test]
fn a_wrong_password_is_named_as_the_cause_without_flooding_the_log() {
    let rig = Hosted::rig();
    let operator = with_login(to_listener(&rig, "SASL"), "SASL_PLAINTEXT")
        .env("STRIMZI_SASL_PASSWORD", "wrong");
    let operator = operator
        .env("STRIMZI_SKIP_CLUSTER_CONFIG_REVIEW", "true")
        .start();
    wait_exception(&topic(&rig, OPEN), "SaslAuthenticationException");
    let log = operator.log();
    assert_has(&log, "Invalid username or password");
    assert!(log.lines().count() < 15, "{log}");
}

#[test]
fn acls_that_grant_one_prefix_and_hide_the_brokers_config_are_enough() {
    let rig = Hosted::rig();
    let operator = assert_connects(
        &rig,
        with_login(to_listener(&rig, "SASL"), "SASL_PLAINTEXT"),
    );
    let open = topic(&rig, OPEN);
    open.wait_ready();
    open.patch_spec(json!({"partitions": 3, "config": {"flush.ms": 9}}))
        .wait_ready();
    rig.kafka.wait_topic(&open.name, "change", |live| {
        live.partitions == 3 && live.get("flush.ms") == Some("9")
    });

    let denied = "TopicAuthorizationException";
    wait_exception(&topic(&rig, "elsewhere."), denied);
    let read_only = topic(&rig, READ_ONLY);
    wait_exception(&read_only, denied);
    let untouched = rig.kafka.create(&read_only.name, 1, &[]);
    for change in [json!({"config": {"flush.ms": 9}}), json!({"partitions": 2})] {
        read_only.wait_ready();
        wait_exception(read_only.patch_spec(change), denied);
        read_only.patch_spec(json!({"config": null, "partitions": null}));
    }
    read_only.wait_ready();
    // This broker refuses every deletion before it looks at rights.
    read_only.delete().wait_refused("KafkaError");
    assert_eq!(rig.kafka.topic(&read_only.name), untouched);
    wait_until("the operator to be ready", || operator.is_ready());
}
