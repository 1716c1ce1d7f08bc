//! From Strimzi's JSON of Java properties to our own settings. No Java class runs: the ones that
//! are known stand for one of our logins.
//!
//! No problem quotes a value, except the name of a mechanism or of a class.

use regex::{Captures, Regex};
use topickeeper_settings::{
    AWS_MSK_IAM, BadSetting, Group, KafkaSettings, Masked, OAUTHBEARER, Variables, variable,
};

use super::properties::Properties;
use crate::tokens::encode;

const JSON_VARIABLE: &str = "STRIMZI_SASL_CUSTOM_CONFIG_JSON (--sasl-json)";
const KAFKAS: &str = "org.apache.kafka.common.security.oauthbearer.";
const STRIMZIS: &str = "io.strimzi.kafka.oauth.client.JaasClientOauthLoginCallbackHandler";
const AMAZONS: &str = "software.amazon.msk.auth.iam.";
const HANDLER: &str = "sasl.login.callback.handler.class";
const ENDPOINT: &str = "sasl.oauthbearer.token.endpoint.url";

/// Kafka's classes that do nothing but what the options below say.
const STOCK: [&str; 7] = [
    "OAuthBearerLoginCallbackHandler",
    "secured.OAuthBearerLoginCallbackHandler",
    "DefaultJwtRetriever",
    "ClientCredentialsJwtRetriever",
    "FileJwtRetriever",
    "DefaultJwtValidator",
    "ClientJwtValidator",
];

/// Options, each with the flag that it becomes. Of two for one flag, the later wins.
pub(super) type Options = [(&'static str, &'static str)];

const STRIMZI_OPTIONS: &Options = &[
    ("oauth.access.token", "oauth-token"),
    ("oauth.access.token.location", "oauth-token-file"),
    ("oauth.token.endpoint.uri", "oauth-token-endpoint"),
    ("oauth.client.id", "oauth-client-id"),
    ("oauth.client.secret", "oauth-client-secret"),
    ("oauth.client.assertion.location", "oauth-assertion-file"),
    ("oauth.scope", "oauth-scope"),
    ("oauth.audience", "oauth-audience"),
    ("oauth.ssl.truststore.location", "oauth-ca"),
    ("oauth.ssl.truststore.password", "oauth-ca-password"),
];

const KAFKA_OPTIONS: &Options = &[
    (ENDPOINT, "oauth-token-endpoint"),
    ("clientId", "oauth-client-id"),
    ("clientSecret", "oauth-client-secret"),
    ("scope", "oauth-scope"),
    (
        "sasl.oauthbearer.client.credentials.client.id",
        "oauth-client-id",
    ),
    (
        "sasl.oauthbearer.client.credentials.client.secret",
        "oauth-client-secret",
    ),
    ("sasl.oauthbearer.scope", "oauth-scope"),
    ("sasl.oauthbearer.assertion.file", "oauth-assertion-file"),
    ("ssl.truststore.location", "oauth-ca"),
    ("ssl.truststore.password", "oauth-ca-password"),
];

const AMAZON_OPTIONS: &Options = &[
    ("awsProfileName", "aws-profile"),
    ("awsRoleArn", "aws-assume-role"),
    ("awsRoleSessionName", "aws-session-name"),
    ("awsRoleExternalId", "aws-external-id"),
];

/// Without these the login would be another one, so they are refused. The rest only tune Java.
const UNSUPPORTED: [&str; 10] = [
    "oauth.refresh.token",
    "oauth.refresh.token.location",
    "oauth.password.grant.username",
    "oauth.client.assertion",
    "oauth.ssl.truststore.certificates",
    "ssl.truststore.certificates",
    "ssl.keystore.location",
    "sasl.oauthbearer.assertion.private.key.file",
    "awsRoleAccessKeyId",
    "tokenauth",
];

/// Replaces `sasl_json` by the settings that mean the same. Strimzi's OAuth library also takes its
/// options from `env`, as `OAUTH_CLIENT_ID` and so on.
pub fn translate_java(settings: &mut KafkaSettings, env: &Variables) -> Result<(), BadSetting> {
    match settings.sasl_json.take().filter(|_| settings.sasl) {
        Some(json) => translate(&json.0, settings, env)
            .map_err(|problem| BadSetting(format!("{JSON_VARIABLE}: {problem}"))),
        None => Ok(()),
    }
}

fn translate(json: &str, settings: &mut KafkaSettings, env: &Variables) -> Result<(), String> {
    let mut java: Properties = serde_json::from_str(&without_comments(json)).map_err(|error| {
        let line = error.line();
        format!("it takes a JSON object of strings, and line {line} is not that")
    })?;
    if java.is_empty() || java.keys().any(|key| !key.starts_with("sasl.")) {
        return Err("it takes at least one key, and every key must start with \"sasl.\"".into());
    }
    let mut classes = java.iter().filter(|(key, _)| key.ends_with(".class"));
    if let Some((key, _)) = classes.find(|(_, class)| !is_known(class.trim())) {
        return Err(java_only(&format!("the class in {key}")));
    }
    let jaas = java.remove("sasl.jaas.config").unwrap_or_default();
    let module = jaas.split_whitespace().next().unwrap_or_default();
    let mechanism = java.remove("sasl.mechanism").unwrap_or_default();
    let handler = java.remove(HANDLER).unwrap_or_default();
    java.extend(jaas_options(&jaas));
    if handler.trim() == STRIMZIS {
        let names = STRIMZI_OPTIONS.iter().map(|(name, _)| *name);
        for name in names.chain(UNSUPPORTED).filter(|n| n.starts_with("oauth.")) {
            let value = env.get(&name.to_ascii_uppercase().replace('.', "_"));
            java.extend(value.map(|value| (name.to_owned(), value.to_owned())));
        }
    }
    java.retain(|name, value| !value.is_empty() && (name != "tokenauth" || value == "true"));
    if let Some(option) = UNSUPPORTED.iter().find(|name| java.contains_key(**name)) {
        return Err(java_only(option));
    }

    let ours = match (mechanism.as_str(), handler.trim()) {
        ("", _) => return Err("it needs sasl.mechanism".into()),
        ("PLAIN" | "SCRAM-SHA-256" | "SCRAM-SHA-512", _) => {
            password(module, &java, settings)?;
            mechanism.to_ascii_lowercase()
        }
        ("AWS_MSK_IAM", _) => amazon(&java, settings)?,
        ("OAUTHBEARER", class) if class.starts_with(AMAZONS) => amazon(&java, settings)?,
        ("OAUTHBEARER", "") => return Err(format!("OAUTHBEARER needs {HANDLER}")),
        ("OAUTHBEARER", STRIMZIS) => {
            oauth(STRIMZI_OPTIONS, "oauth.sasl.extension.", &java, settings)?
        }
        ("OAUTHBEARER", _) => kafkas_oauth(java, settings)?,
        (other, _) => return Err(java_only(&format!("{other:?}"))),
    };
    settings.sasl_mechanism = Some(ours);
    Ok(())
}

fn is_known(class: &str) -> bool {
    let amazons = [
        "IAMClientCallbackHandler",
        "IAMOAuthBearerLoginCallbackHandler",
    ];
    let is_in = |package, names: &[&str]| {
        (class.strip_prefix(package)).is_some_and(|name: &str| names.contains(&name))
    };
    class == STRIMZIS || is_in(KAFKAS, &STOCK) || is_in(AMAZONS, &amazons)
}

fn java_only(what: &str) -> String {
    format!(
        "{what} needs Java, which topickeeper does not have. It logs in with PLAIN, SCRAM, mutual \
         TLS, Amazon MSK IAM, or OAuth by client credentials or a token file: see --sasl-mechanism"
    )
}

fn password(module: &str, java: &Properties, settings: &mut KafkaSettings) -> Result<(), String> {
    let (Some(username), Some(password)) = (java.get("username"), java.get("password")) else {
        return Err("it needs sasl.jaas.config, with a username and a password".into());
    };
    if !module.ends_with(".PlainLoginModule") && !module.ends_with(".ScramLoginModule") {
        return Err(java_only("the login module in sasl.jaas.config"));
    }
    settings.sasl_username = Some(username.clone());
    settings.sasl_password = Some(Masked(password.clone()));
    Ok(())
}

fn amazon(java: &Properties, settings: &mut KafkaSettings) -> Result<String, String> {
    set(&mut settings.aws, AMAZON_OPTIONS, java)?;
    Ok(AWS_MSK_IAM.into())
}

fn kafkas_oauth(mut java: Properties, settings: &mut KafkaSettings) -> Result<String, String> {
    if let Some(url) = java.get(ENDPOINT).filter(|url| url.starts_with("file:")) {
        let url = reqwest::Url::parse(url).ok();
        let path = url.and_then(|url| url.to_file_path().ok());
        let path = path.ok_or_else(|| format!("{ENDPOINT} takes a file as file:///PATH"))?;
        settings.oauth.oauth_token_file = Some(path);
        java.remove(ENDPOINT);
    }
    let mechanism = oauth(KAFKA_OPTIONS, "extension_", &java, settings)?;
    let encodes = java.get("sasl.oauthbearer.header.urlencode");
    let oauth = &mut settings.oauth;
    if let (Some(id), Some(secret)) = (&mut oauth.oauth_client_id, &mut oauth.oauth_client_secret)
        && encodes.is_some_and(|value| value.eq_ignore_ascii_case("true"))
    {
        (*id, secret.0) = (encode(id), encode(&secret.0));
    }
    Ok(mechanism)
}

fn oauth(
    options: &Options,
    extension_prefix: &str,
    java: &Properties,
    settings: &mut KafkaSettings,
) -> Result<String, String> {
    set(&mut settings.oauth, options, java)?;
    let extension = |(key, value): (&String, &String)| {
        let name = key.strip_prefix(extension_prefix)?;
        Some(format!("{name}={}", value.replace(',', "\\,")))
    };
    let extensions: Vec<_> = java.iter().filter_map(extension).collect();
    if !extensions.is_empty() {
        settings.oauth.oauth_extensions = Some(extensions.join(","));
    }
    Ok(OAUTHBEARER.into())
}

/// Reads the options that are there as the flags that they stand for.
pub(super) fn set<G: Group>(
    group: &mut G,
    options: &Options,
    given: &Properties,
) -> Result<(), String> {
    for (option, flag) in options {
        let value = given
            .get(*option)
            .map(|text| (variable(flag), text.clone()));
        if let Some(rejected) = group.read(&value.into_iter().collect()).pop() {
            return Err(format!("{option}, which stands for {rejected}"));
        }
    }
    Ok(())
}

fn without_comments(json: &str) -> String {
    let string_or_comment =
        Regex::new(r#"(?s)("(?:[^"\\]|\\.)*")|//[^\n]*|/\*.*?\*/"#).expect("a valid pattern");
    string_or_comment.replace_all(json, "$1").into_owned()
}

fn jaas_options(jaas: &str) -> Properties {
    let option = r#"([\w.-]+)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)'|([^\s;]+))"#;
    let option = Regex::new(option).expect("a valid pattern");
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
