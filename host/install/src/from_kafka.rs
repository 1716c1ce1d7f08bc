//! Connection settings from a Strimzi `Kafka` resource.

use serde_json::Value;
use topickeeper_core::tenancy::scope::Scope;

use crate::settings::Settings;

/// The settings that reach this cluster, given what the caller has already said.
///
/// It takes the named listener, else the first usable one inside Kubernetes, TLS before plaintext.
/// The error lists what each listener lacks. `logs_in` is whether a SASL password is on its way.
pub fn settings(
    kafka: &Value,
    listener: Option<&str>,
    given: &Settings,
    logs_in: bool,
) -> Result<Settings, String> {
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
        match through_listener(kafka, candidate, given, logs_in) {
            Ok(settings) => return Ok(settings),
            Err(problem) => problems.push(format!("\n  listener {}: {problem}", candidate["name"])),
        }
    }
    if problems.is_empty() {
        let names = Value::from_iter(all.iter().map(|found| found["name"].clone()));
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

fn through_listener(
    kafka: &Value,
    listener: &Value,
    given: &Settings,
    logs_in: bool,
) -> Result<Settings, String> {
    let (namespace, name) = (
        text(&kafka["metadata"]["namespace"]),
        text(&kafka["metadata"]["name"]),
    );
    let mut settings = Settings::default();
    settings.set("cluster", name);
    settings.set("cluster-namespace", namespace);

    let mut reported = kafka["status"]["listeners"]
        .as_array()
        .into_iter()
        .flatten();
    let reported = reported
        .find(|status| status["name"] == listener["name"])
        .and_then(|s| s["bootstrapServers"].as_str());
    match reported.or(given.get("bootstrap-servers")) {
        Some(servers) => settings.set("bootstrap-servers", servers),
        None if listener["type"] == "internal" => {
            settings.set(
                "bootstrap-servers",
                format!(
                    "{name}-kafka-bootstrap.{namespace}.svc:{}",
                    listener["port"]
                ),
            );
        }
        None => {
            return Err(
                "its address is not in the status yet; wait for Kafka, or give --bootstrap-servers"
                    .into(),
            );
        }
    }

    let any_given = |flags: &[&str]| flags.iter().any(|flag| given.get(flag).is_some());
    let tls = listener["tls"] == true;
    // A certificate of the listener's own is not signed by the cluster's CA.
    let cluster_ca_signs = listener["configuration"]["brokerCertChainAndKey"].is_null();
    if tls && !any_given(&["tls-ca", "tls-ca-secret", "truststore", "public-ca"]) {
        if !cluster_ca_signs {
            return Err("it has a certificate of its own; name the issuer with --tls-ca-secret, or give --public-ca true".into());
        }
        settings.set("tls-ca-secret", format!("{name}-cluster-ca-cert"));
    }

    let mut sasl = false;
    match text(&listener["authentication"]["type"]) {
        "" => {}
        "tls" if given.get("tls-secret").is_some() => {
            // The entries of a KafkaUser's Secret.
            settings.set("tls-secret-key", "user.key");
            settings.set("tls-secret-cert", "user.crt");
        }
        "tls" if any_given(&["tls-cert", "keystore"]) => {}
        "tls" => {
            return Err(format!(
                "it wants a client certificate; create a KafkaUser in {namespace} and name its Secret with --tls-secret"
            ));
        }
        "scram-sha-512" if logs_in => {
            sasl = true;
            settings.set("sasl", "true");
            settings.set("sasl-mechanism", "scram-sha-512");
        }
        "scram-sha-512" => {
            return Err(
                "it wants a SCRAM login; give --env-from-secret a Secret with \
                        TOPICKEEPER_SASL_USERNAME and TOPICKEEPER_SASL_PASSWORD"
                    .into(),
            );
        }
        _ if any_given(&["kafka-config"]) => {}
        other => {
            return Err(format!(
                "its authentication is {other}; describe the login with --kafka-config and --mount"
            ));
        }
    }
    let protocol = match (sasl, tls) {
        (false, false) => "PLAINTEXT",
        (false, true) => "SSL",
        (true, false) => "SASL_PLAINTEXT",
        (true, true) => "SASL_SSL",
    };
    settings.set("security-protocol", protocol);
    Ok(settings)
}

/// The namespace in which this cluster's own Topic Operator would take the same resources as ours.
pub fn contested_namespace<'a>(kafka: &'a Value, ours: &Scope) -> Option<&'a str> {
    let theirs = kafka["spec"]["entityOperator"]["topicOperator"].as_object()?;
    let namespace = text(
        theirs
            .get("watchedNamespace")
            .unwrap_or(&kafka["metadata"]["namespace"]),
    );
    ours.watches(namespace).then_some(namespace)
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn outcome(listeners: Value, given: &[(&str, &str)], logs_in: bool) -> String {
        let kafka = json!({"metadata": {"namespace": "ns", "name": "c"}, "spec": {"kafka": {"listeners": listeners}}});
        let given = Settings(
            given
                .iter()
                .map(|&(flag, value)| (Settings::variable(flag), value.to_owned()))
                .collect(),
        );
        let shown = [
            "security-protocol",
            "bootstrap-servers",
            "tls-ca-secret",
            "tls-secret-key",
            "sasl-mechanism",
        ];
        let show = |found: Settings| {
            Vec::from_iter(shown.iter().filter_map(|flag| found.get(flag))).join(" ")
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
    fn each_unusable_listener_says_what_it_lacks() {
        let mut own_certificate = listener(4, true, None);
        own_certificate["configuration"] = json!({"brokerCertChainAndKey": {}});
        let logins = [(1, "tls"), (2, "scram-sha-512"), (3, "oauth")]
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
