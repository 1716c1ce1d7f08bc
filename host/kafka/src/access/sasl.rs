//! The login: from Strimzi's three variables, or from its JSON of Java properties.

use regex::{Captures, Regex};
use topickeeper_settings::{BadSetting, KafkaSettings};

use super::properties::Properties;

const JSON_VARIABLE: &str = "STRIMZI_SASL_CUSTOM_CONFIG_JSON (--sasl-json)";

pub(super) fn properties(settings: &KafkaSettings) -> Result<Properties, BadSetting> {
    if !settings.sasl {
        return Ok(Properties::new());
    }
    if let Some(json) = &settings.sasl_json {
        return from_java(&json.0)
            .map_err(|problem| BadSetting(format!("{JSON_VARIABLE}: {problem}")));
    }
    let needs = |what: &str| {
        BadSetting(format!(
            "STRIMZI_SASL_ENABLED (--sasl) is true, which needs {what}"
        ))
    };
    let (Some(username), Some(password)) = (&settings.sasl_username, &settings.sasl_password)
    else {
        return Err(needs(
            "both STRIMZI_SASL_USERNAME and STRIMZI_SASL_PASSWORD",
        ));
    };
    let mechanism = settings.sasl_mechanism.as_ref();
    let mechanism = mechanism
        .ok_or_else(|| needs("STRIMZI_SASL_MECHANISM: plain, scram-sha-256 or scram-sha-512"))?;
    Ok(login(
        &mechanism.to_ascii_uppercase(),
        username,
        &password.0,
    ))
}

pub(crate) fn java_only(what: &str) -> String {
    format!(
        "{what} needs Java, which topickeeper does not have. Log in with PLAIN or SCRAM instead \
         (STRIMZI_SASL_MECHANISM, STRIMZI_SASL_USERNAME and STRIMZI_SASL_PASSWORD), or with mutual \
         TLS (STRIMZI_TLS_SECRET_NAME). Amazon MSK offers SCRAM-SHA-512 and mutual TLS beside IAM"
    )
}

fn login(mechanism: &str, username: &str, password: &str) -> Properties {
    let pairs = [
        ("sasl.mechanism", mechanism),
        ("sasl.username", username),
        ("sasl.password", password),
    ];
    pairs
        .into_iter()
        .map(|(key, value)| (key.into(), value.into()))
        .collect()
}

/// No problem quotes a value, except the mechanism's name.
fn from_java(json: &str) -> Result<Properties, String> {
    let mut java: Properties = serde_json::from_str(&without_comments(json)).map_err(|error| {
        format!(
            "it takes a JSON object of strings, and line {} is not that",
            error.line()
        )
    })?;
    if java.is_empty() || java.keys().any(|key| !key.starts_with("sasl.")) {
        return Err("it takes at least one key, and every key must start with \"sasl.\"".into());
    }
    let mechanism = java.remove("sasl.mechanism");
    let jaas = java.remove("sasl.jaas.config").unwrap_or_default();
    let known =
        |mechanism: &&String| matches!(&mechanism[..], "PLAIN" | "SCRAM-SHA-256" | "SCRAM-SHA-512");
    let unknown_mechanism = mechanism.iter().find(|mechanism| !known(mechanism));
    if let Some(what) = unknown_mechanism.or(java.keys().find(|key| key.ends_with(".class"))) {
        return Err(java_only(&format!("{what:?}")));
    }
    // The keys that are left tune Kerberos and OAuth, and mean nothing to PLAIN or SCRAM.
    let mechanism =
        mechanism.ok_or("it needs sasl.mechanism: PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512")?;
    let module = jaas.split_whitespace().next().unwrap_or_default();
    let options = jaas_options(&jaas);
    let (Some(username), Some(password)) = (options.get("username"), options.get("password"))
    else {
        return Err("it needs sasl.jaas.config, with a username and a password".into());
    };
    let is_stock = module.ends_with(".PlainLoginModule") || module.ends_with(".ScramLoginModule");
    if !is_stock
        || options
            .get("tokenauth")
            .is_some_and(|value| value == "true")
    {
        return Err(java_only("the login module in sasl.jaas.config"));
    }
    Ok(login(&mechanism, username, password))
}

fn without_comments(json: &str) -> String {
    let string_or_comment =
        Regex::new(r#"(?s)("(?:[^"\\]|\\.)*")|//[^\n]*|/\*.*?\*/"#).expect("a valid pattern");
    string_or_comment.replace_all(json, "$1").into_owned()
}

fn jaas_options(jaas: &str) -> Properties {
    let option = Regex::new(r#"(\w+)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)'|([^\s;]+))"#)
        .expect("a valid pattern");
    let escape = Regex::new(r"\\(.)").expect("a valid pattern");
    let pair = |found: Captures| {
        let value = (2..=4)
            .find_map(|group| found.get(group))
            .map_or("", |value| value.as_str());
        (
            found[1].to_owned(),
            escape.replace_all(value, "$1").into_owned(),
        )
    };
    option.captures_iter(jaas).map(pair).collect()
}
