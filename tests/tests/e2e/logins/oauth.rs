//! OAUTHBEARER, on a broker that validates each token.

use std::sync::atomic::Ordering;

use base64::prelude::{BASE64_STANDARD, Engine};
use topickeeper_tests::*;

use super::issuer::{ASSERTION, AUDIENCE, CLIENT, Issuer, SECRET, jwt, now, rig};
use super::server::Server;
use super::{assert_keeps_secret, assert_manages_topics, verbose};
use crate::strimzi::support::{assert_has, deployment, wait_exception};

const STRIMZIS: &str = "io.strimzi.kafka.oauth.client.JaasClientOauthLoginCallbackHandler";
const KAFKAS: &str = "org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginCallbackHandler";

fn to_listener(rig: &Rig, command: Cli) -> Cli {
    command
        .env(
            "STRIMZI_KAFKA_BOOTSTRAP_SERVERS",
            rig.kafka.listener("OAUTH"),
        )
        .env("STRIMZI_SECURITY_PROTOCOL", "SASL_PLAINTEXT")
}

fn as_client(rig: &Rig, issuer: &Issuer, command: Cli) -> Cli {
    to_listener(rig, command)
        .env("TOPICKEEPER_SASL_MECHANISM", "oauthbearer")
        .env("TOPICKEEPER_OAUTH_TOKEN_ENDPOINT", issuer.endpoint())
        .env("TOPICKEEPER_OAUTH_CA", &issuer.ca)
        .env("TOPICKEEPER_OAUTH_CLIENT_ID", CLIENT)
        .env("TOPICKEEPER_OAUTH_CLIENT_SECRET", SECRET)
}

fn java(handler: &str, options: &str) -> Value {
    let module = "org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule";
    json!({
        "sasl.mechanism": "OAUTHBEARER",
        "sasl.login.callback.handler.class": handler,
        "sasl.jaas.config": format!("{module} required {options};"),
    })
}

fn as_strimzi(rig: &Rig, java: &Value) -> OperatorBuilder {
    deployment(rig)
        .command(|command| to_listener(rig, command))
        .env("STRIMZI_SASL_ENABLED", "true")
        .env("STRIMZI_SASL_CUSTOM_CONFIG_JSON", java.to_string())
}

/// What `doctor` finds in one check, as text.
fn finding(doctor: Cli, check: &str) -> String {
    let found = doctor.args(["-o", "json"]).run().json()["findings"].take();
    let found = found.as_array().unwrap().iter();
    let found = found.filter(|finding| finding["check"] == check);
    found.map(Value::to_string).collect()
}

#[test]
fn tokens_are_renewed_before_they_expire_and_never_reach_the_log() {
    const LIFE: u64 = 8;
    let (rig, issuer) = (rig(), Issuer::start(LIFE));
    let operator = verbose(deployment(&rig))
        .command(|command| as_client(&rig, &issuer, command))
        .args([
            "--oauth-scope",
            "topics admin",
            "--oauth-extensions",
            "pool=a",
        ])
        .start();
    assert_manages_topics(&rig, &operator);
    let expired = now() + LIFE;
    wait_until("every token so far to expire", || now() > expired);
    assert_manages_topics(&rig, &operator);

    let requests = issuer.server.requests();
    assert_eq!(requests[0].fields["scope"], "topics admin");
    let mut secrets = issuer.tokens.lock().clone();
    secrets.extend([SECRET.into(), requests[0].authorization[6..].into()]);
    assert_has(&operator.log(), "OAUTHBEARER authentication successful");
    assert_keeps_secret(&operator.log(), &secrets);
}

#[test]
fn it_waits_for_an_issuer_that_is_down_and_one_token_serves_both_connections() {
    let (rig, issuer) = (rig(), Issuer::start(3600));
    issuer.is_down.store(true, Ordering::Relaxed);
    let operator = deployment(&rig)
        .command(|command| as_client(&rig, &issuer, command))
        .start();
    let topic = rig.home.topic(&unique("early"), json!({}));
    let message = wait_exception(&topic, "SaslAuthenticationException");
    assert_has(&message, "There is no token");
    assert_keeps_secret(&message, &[&issuer.server.url]);
    assert_eq!(operator.log().matches("503 Service Unavailable").count(), 1);

    issuer.is_down.store(false, Ordering::Relaxed);
    topic.wait_ready();
    assert_manages_topics(&rig, &operator);
    assert_eq!(issuer.tokens.lock().len(), 1);
}

#[test]
fn a_token_file_is_followed_as_strimzi_names_it() {
    let rig = rig();
    let file = pki::file("token", jwt(CLIENT, "another-audience", 3600));
    let options = format!("oauth.access.token.location={file:?}");
    let operator = as_strimzi(&rig, &java(STRIMZIS, &options))
        .env("TOPICKEEPER_CREDENTIALS_RELOAD_INTERVAL", "200ms")
        .start();
    operator.wait_log("invalid_token");
    std::fs::write(&file, jwt(CLIENT, AUDIENCE, 3600) + "\r\n").unwrap();
    assert_manages_topics(&rig, &operator);
}

#[test]
fn client_credentials_are_taken_from_javas_properties_and_from_librdkafkas() {
    let (rig, issuer) = (rig(), Issuer::start(3600));
    let (endpoint, ca) = (issuer.endpoint(), issuer.ca.display());
    let strimzis = format!(
        "oauth.token.endpoint.uri={endpoint:?} oauth.client.id={CLIENT:?} \
         oauth.ssl.truststore.location=\"{ca}\" oauth.ssl.truststore.type=\"PEM\""
    );
    let assertion = pki::file("assertion", format!("{ASSERTION}\n"));
    let asserting = format!("{strimzis} oauth.client.assertion.location={assertion:?}");
    let options =
        format!("clientId={CLIENT:?} clientSecret={SECRET:?} ssl.truststore.location=\"{ca}\"");
    let mut kafkas = java(KAFKAS, &options);
    kafkas["sasl.oauthbearer.token.endpoint.url"] = json!(endpoint);
    let properties = format!(
        "sasl.mechanism=OAUTHBEARER\nsasl.oauthbearer.method=oidc\nhttps.ca.location={ca}\n\
         sasl.oauthbearer.token.endpoint.url={endpoint}\n\
         sasl.oauthbearer.client.id={CLIENT}\nsasl.oauthbearer.client.secret={SECRET}\n"
    );
    for operator in [
        as_strimzi(&rig, &java(STRIMZIS, &strimzis)).env("OAUTH_CLIENT_SECRET", SECRET),
        as_strimzi(&rig, &java(STRIMZIS, &asserting)),
        as_strimzi(&rig, &kafkas),
        deployment(&rig)
            .command(|command| to_listener(&rig, command))
            .env(
                "TOPICKEEPER_KAFKA_CONFIG",
                pki::file("kafka.properties", properties),
            ),
    ] {
        assert_manages_topics(&rig, &operator.start());
    }
}

#[test]
fn a_service_accounts_token_logs_in_and_doctor_names_its_principal() {
    let rig = rig();
    let (team, account) = (
        rig.tenant("team"),
        rig.kube.account(&rig.home.name, "topics"),
    );
    team.topic("orders", json!({}));
    let path = format!(
        "/api/v1/namespaces/{}/serviceaccounts/topics/token",
        rig.home.name
    );
    let wanted = json!({"spec": {"audiences": [AUDIENCE]}});
    let issued = rig.kube.request("POST", &path, Some(&wanted)).ok();
    let file = pki::file("token", issued["status"]["token"].as_str().unwrap());
    let doctor = to_listener(&rig, rig.cli(["doctor", "--watch", &team.name]))
        .args(["--sasl-mechanism", "oauthbearer"])
        .env("TOPICKEEPER_OAUTH_TOKEN_FILE", file);
    assert_has(
        &finding(doctor, "acls"),
        &format!("User:{}", account.user()),
    );
}

#[test]
fn doctor_says_why_there_is_no_token_and_quotes_no_secret() {
    let (rig, issuer) = (rig(), Issuer::start(3600));
    let doctor = as_client(&rig, &issuer, rig.cli(["doctor"]));
    assert_eq!(finding(doctor.clone(), "kafka"), "");
    let odd = Server::start(None, |request| match &*request.target {
        "/redirect" => (307, String::new()),
        "/huge" => (200, " ".repeat((1 << 20) + 1)),
        _ => (200, "<html>hunter2</html>".into()),
    });
    let at = |path| {
        (
            "TOPICKEEPER_OAUTH_TOKEN_ENDPOINT",
            format!("{}{path}", odd.url),
        )
    };
    let other_ca = pki::file("ca.crt", pki::Identity::root("other").chain_pem());
    for ((variable, value), cause) in [
        (
            ("TOPICKEEPER_OAUTH_CLIENT_SECRET", "hunter2".into()),
            "401 Unauthorized: invalid_client",
        ),
        (
            ("TOPICKEEPER_OAUTH_CA", other_ca.display().to_string()),
            "certificate verify failed",
        ),
        (
            ("TOPICKEEPER_OAUTH_TOKEN", jwt(CLIENT, AUDIENCE, 0)),
            "the token has expired",
        ),
        (at("/redirect"), "307"),
        (at("/huge"), "over 1 MiB"),
        (at("/page"), "no access_token"),
    ] {
        let found = finding(doctor.clone().env(variable, value), "kafka");
        assert_has(&found, cause);
        let basic = BASE64_STANDARD.encode(format!("{CLIENT}:hunter2"));
        assert_keeps_secret(&found, &["hunter2", &basic, SECRET]);
    }
    assert!(
        odd.requests()
            .iter()
            .all(|request| request.target != "/moved")
    );
}
