//! Connection settings from a Strimzi `Kafka` resource.

use serde_json::Value;
use topickeeper_core::tenancy::scope::Scope;
use topickeeper_kube::json::{items, text};
use topickeeper_settings::{OAUTHBEARER, OperatorSettings, Protocol};

use crate::strimzi_users;

/// The settings that reach this cluster, laid over what the caller has already said.
///
/// It takes the named listener, else the first usable one inside Kubernetes, TLS before plaintext.
/// The error lists what each listener lacks. `logs_in` is whether a password or a secret is on its way.
pub(crate) fn settings(
    kafka: &Value,
    listener: Option<&str>,
    given: &OperatorSettings,
    logs_in: bool,
) -> Result<OperatorSettings, String> {
    let all: Vec<&Value> = kafka["spec"]["kafka"]["listeners"]
        .as_array()
        .into_iter()
        .flatten()
        .collect();
    let mut candidates = all.clone();
    candidates.retain(|found| match listener {
        Some(name) => found["name"] == name,
        None => found["type"] == "internal" || found["type"] == "cluster-ip",
    });
    candidates.sort_by_key(|found| found["tls"] != true);
    let mut problems = Vec::new();
    for candidate in candidates {
        let usable = match listener.is_none() && is_denied_all(kafka, candidate) {
            true => Err(
                "it has no authentication, and the cluster has authorization; if \
                         User:ANONYMOUS has the rights, name it with --listener"
                    .into(),
            ),
            false => through_listener(kafka, candidate, given, logs_in),
        };
        match usable {
            Ok(settings) => return Ok(settings),
            Err(problem) => problems.push(format!("\n  listener {}: {problem}", candidate["name"])),
        }
    }
    if problems.is_empty() {
        let names: Value = all.iter().map(|found| found["name"].clone()).collect();
        let wanted = listener.map_or("internal listener".to_owned(), |name| {
            format!("listener {name:?}")
        });
        return Err(format!(
            "it has no {wanted}; add one, or choose from {names} with --listener"
        ));
    }
    Err(format!(
        "no listener can be used as it is:{}",
        problems.concat()
    ))
}

fn reported_address(kafka: &Value, listener: &Value) -> Option<String> {
    let mut reported = items(&kafka["status"]["listeners"]).iter();
    let status = reported.find(|status| status["name"] == listener["name"])?;
    status["bootstrapServers"].as_str().map(String::from)
}

/// Only an internal listener's is known before the status has it.
pub(crate) fn address(kafka: &Value, listener: &Value) -> Option<String> {
    let [namespace, name] = ["namespace", "name"].map(|key| text(&kafka["metadata"][key]));
    let internal = format!(
        "{name}-kafka-bootstrap.{namespace}.svc:{}",
        listener["port"]
    );
    reported_address(kafka, listener).or((listener["type"] == "internal").then_some(internal))
}

/// True when a client of this listener would be anonymous, and no super user.
fn is_denied_all(kafka: &Value, listener: &Value) -> bool {
    let authorization = &kafka["spec"]["kafka"]["authorization"];
    let mut super_users = strimzi_users::super_users(kafka);
    authorization.is_object()
        && text(&listener["authentication"]["type"]).is_empty()
        && !super_users.any(|user| matches!(user, "ANONYMOUS" | "User:ANONYMOUS"))
}

fn through_listener(
    kafka: &Value,
    listener: &Value,
    given: &OperatorSettings,
    logs_in: bool,
) -> Result<OperatorSettings, String> {
    let (namespace, name) = (
        text(&kafka["metadata"]["namespace"]),
        text(&kafka["metadata"]["name"]),
    );
    let mut found = given.clone();
    found.selection.cluster = Some(name.into());
    found.selection.cluster_namespace = Some(namespace.into());
    let (given, settings) = (&given.kafka, &mut found.kafka);

    let reported = reported_address(kafka, listener).or(given.bootstrap_servers.clone());
    match reported.or_else(|| address(kafka, listener)) {
        Some(servers) => settings.bootstrap_servers = Some(servers),
        None => {
            return Err(
                "its address is not in the status yet; wait for Kafka, or give --bootstrap-servers"
                    .into(),
            );
        }
    }

    let names_ca = given.tls_ca.is_some()
        || given.tls_ca_secret.is_some()
        || given.truststore.is_some()
        || given.public_ca.is_some();
    let tls = listener["tls"] == true;
    // A certificate of the listener's own is not signed by the cluster's CA.
    let cluster_ca_signs = listener["configuration"]["brokerCertChainAndKey"].is_null();
    if tls && !names_ca {
        if !cluster_ca_signs {
            return Err("it has a certificate of its own; name the issuer with --tls-ca-secret, or give --public-ca true".into());
        }
        settings.tls_ca_secret = Some(format!("{name}-cluster-ca-cert"));
    }

    let mut sasl = false;
    match text(&listener["authentication"]["type"]) {
        "" => {}
        "tls" if given.tls_secret.is_some() => {
            // The entries of a KafkaUser's Secret.
            settings.tls_secret_key = Some("user.key".into());
            settings.tls_secret_cert = Some("user.crt".into());
        }
        "tls" if given.tls_cert.is_some() || given.keystore.is_some() => {}
        "tls" => {
            return Err(format!(
                "it wants a client certificate; create a KafkaUser in {namespace} and name its Secret with --tls-secret"
            ));
        }
        "scram-sha-512" if logs_in => {
            sasl = true;
            settings.sasl = true;
            settings.sasl_mechanism = Some("scram-sha-512".into());
        }
        "scram-sha-512" => {
            return Err(
                "it wants a SCRAM login; give --env-from-secret a Secret with \
                        TOPICKEEPER_SASL_USERNAME and TOPICKEEPER_SASL_PASSWORD"
                    .into(),
            );
        }
        _ if given.kafka_config.is_some() => {}
        _ if takes_oauth(&listener["authentication"]) => {
            let (oauth, issuer) = (
                &mut settings.oauth,
                &listener["authentication"]["tokenEndpointUri"],
            );
            let is_client = oauth.oauth_client_id.is_some() || oauth.oauth_assertion_file.is_some();
            if oauth.oauth_token_endpoint.is_none() && (is_client || logs_in) {
                oauth.oauth_token_endpoint = issuer.as_str().map(String::from);
            }
            let has_proof = logs_in || oauth.oauth_assertion_file.is_some();
            if oauth.oauth_token_file.is_none()
                && !(oauth.oauth_token_endpoint.is_some() && has_proof)
            {
                return Err(
                    "it wants an OAuth token; give --oauth-token-endpoint, --oauth-client-id and \
                     --env-from-secret a Secret with TOPICKEEPER_OAUTH_CLIENT_SECRET, or \
                     --mount token/AUDIENCE=/var/run/kafka --oauth-token-file /var/run/kafka/token"
                        .into(),
                );
            }
            sasl = true;
            settings.sasl_mechanism = Some(OAUTHBEARER.into());
        }
        other => {
            return Err(format!(
                "its authentication is {other}; describe the login with --kafka-config and --mount"
            ));
        }
    }
    let protocol = match (sasl, tls) {
        (false, false) => Protocol::Plaintext,
        (false, true) => Protocol::Ssl,
        (true, false) => Protocol::SaslPlaintext,
        (true, true) => Protocol::SaslSsl,
    };
    settings.security_protocol = Some(protocol);
    Ok(found)
}

/// Strimzi's `v1` API has no type `oauth`, and writes such a listener as a `custom` one.
fn takes_oauth(authentication: &Value) -> bool {
    let mechanisms = text(&authentication["listenerConfig"]["sasl.enabled.mechanisms"]);
    let mut mechanisms = mechanisms.split(',').map(str::trim);
    (authentication["type"] == "oauth" && authentication["enableOauthBearer"] != false)
        || mechanisms.any(|name| name == "OAUTHBEARER")
}

/// The namespace in which this cluster's own Topic Operator would take the same resources as ours.
pub(crate) fn contested_namespace<'a>(kafka: &'a Value, ours: &Scope) -> Option<&'a str> {
    let theirs = kafka["spec"]["entityOperator"]["topicOperator"].as_object()?;
    let namespace = text(
        theirs
            .get("watchedNamespace")
            .unwrap_or(&kafka["metadata"]["namespace"]),
    );
    ours.watches(namespace).then_some(namespace)
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use topickeeper_settings::{Group, Value as _};

    use super::*;

    fn outcome(listeners: Value, given: &[(&str, &str)], logs_in: bool) -> String {
        let kafka = json!({"metadata": {"namespace": "ns", "name": "c"}, "spec": {"kafka": {"listeners": listeners}}});
        let variable = |&(flag, value): &(&str, &str)| {
            (topickeeper_settings::variable(flag), value.to_owned())
        };
        let (variables, mut given) = (
            given.iter().map(variable).collect(),
            OperatorSettings::default(),
        );
        given.read(&variables);
        let show = |OperatorSettings { kafka, .. }| {
            let shown = [
                kafka.security_protocol.text(),
                kafka.bootstrap_servers,
                kafka.tls_ca_secret,
                kafka.tls_secret_key,
                kafka.sasl_mechanism,
            ];
            shown.into_iter().flatten().collect::<Vec<_>>().join(" ")
        };
        settings(&kafka, None, &given, logs_in).map_or_else(|problem| problem, show)
    }

    fn listener(port: u16, tls: bool, login: Option<&str>) -> Value {
        json!({"name": format!("p{port}"), "port": port, "type": "internal", "tls": tls, "authentication": {"type": login}})
    }

    #[test]
    fn the_safest_usable_listener_is_taken() {
        let (plain, tls) = (listener(1, false, None), listener(2, true, None));
        let (mutual, scram) = (
            listener(3, true, Some("tls")),
            listener(4, false, Some("scram-sha-512")),
        );
        let cases = [
            (
                outcome(json!([plain, tls]), &[], false),
                "SSL c-kafka-bootstrap.ns.svc:2 c-cluster-ca-cert",
            ),
            (
                outcome(json!([mutual, plain]), &[], false),
                "PLAINTEXT c-kafka-bootstrap.ns.svc:1",
            ),
            (
                outcome(json!([plain, mutual]), &[("tls-secret", "me")], false),
                "SSL c-kafka-bootstrap.ns.svc:3 c-cluster-ca-cert user.key",
            ),
            (
                outcome(json!([scram]), &[], true),
                "SASL_PLAINTEXT c-kafka-bootstrap.ns.svc:4 scram-sha-512",
            ),
        ];
        for (found, expected) in cases {
            assert_eq!(found, expected);
        }
    }

    #[test]
    fn an_oauth_listener_is_taken_once_there_is_a_way_to_a_token() {
        let mut old = listener(1, true, Some("oauth"));
        old["authentication"]["tokenEndpointUri"] = json!("https://issuer.example/token");
        let mut custom = listener(2, false, Some("custom"));
        custom["authentication"]["listenerConfig"] =
            json!({"sasl.enabled.mechanisms": "PLAIN, OAUTHBEARER"});
        let (file, client) = (("oauth-token-file", "/t"), ("oauth-client-id", "me"));
        let endpoint = ("oauth-token-endpoint", "https://issuer.example");
        let (tls, plain) = (
            "SASL_SSL c-kafka-bootstrap.ns.svc:1 c-cluster-ca-cert oauthbearer",
            "SASL_PLAINTEXT c-kafka-bootstrap.ns.svc:2 oauthbearer",
        );
        for (listener, given, logs_in, expected) in [
            (&old, &[client][..], true, tls),
            (&old, &[client], false, "wants an OAuth token"),
            (&custom, &[file], false, plain),
            (&custom, &[client, endpoint], true, plain),
            (&custom, &[client], true, "wants an OAuth token"),
        ] {
            let found = outcome(json!([listener]), given, logs_in);
            assert!(found.contains(expected), "{given:?}: {found}");
        }
    }

    #[test]
    fn under_authorization_an_anonymous_listener_is_taken_only_by_name() {
        let listeners = [
            listener(1, true, None),
            listener(2, false, Some("scram-sha-512")),
        ];
        let port = |super_users: Value, named, logs_in| {
            let authorization = json!({"type": "simple", "superUsers": super_users});
            let kafka = json!({"spec": {"kafka": {"listeners": listeners, "authorization": authorization}}});
            let found = settings(&kafka, named, &OperatorSettings::default(), logs_in)?;
            Ok::<_, String>(found.kafka.bootstrap_servers.unwrap().pop().unwrap())
        };
        assert_eq!(port(json!([]), None, true), Ok('2'));
        assert!(
            port(json!([]), None, false)
                .unwrap_err()
                .contains("the cluster has authorization")
        );
        assert_eq!(port(json!([]), Some("p1"), false), Ok('1'));
        assert_eq!(port(json!(["ANONYMOUS"]), None, false), Ok('1'));
    }

    #[test]
    fn each_unusable_listener_says_what_it_lacks() {
        let mut own_certificate = listener(4, true, None);
        own_certificate["configuration"] = json!({"brokerCertChainAndKey": {}});
        let logins = [(1, "tls"), (2, "scram-sha-512"), (3, "custom")]
            .map(|(port, kind)| listener(port, true, Some(kind)));
        let problem = outcome(
            json!([logins[0], logins[1], logins[2], own_certificate]),
            &[],
            false,
        );
        for flag in [
            "--tls-secret",
            "--env-from-secret",
            "--kafka-config",
            "--tls-ca-secret",
        ] {
            assert!(problem.contains(flag), "{problem}");
        }
        let external = outcome(json!([{"name": "out", "type": "route"}]), &[], false);
        assert!(
            external.contains(r#"["out"] with --listener"#),
            "{external}"
        );
    }
}
