//! The login that the settings describe: a password, or where tokens come from.

use std::collections::BTreeMap;
use std::path::PathBuf;

use topickeeper_settings::files::read;
use topickeeper_settings::{
    AWS_MSK_IAM, BadSetting, KafkaSettings, OAUTHBEARER, OAuthSettings, Variables,
};

use super::java::{self, Options};
use super::properties::Properties;
use super::tls;
use crate::tokens::aws::Msk;
use crate::tokens::oidc::{Client, Proof};
use crate::tokens::{Bearer, Source};

/// librdkafka's own OIDC client needs libcurl and is not built in, so ours takes its properties.
const OIDC_PROPERTIES: &Options = &[
    (
        "sasl.oauthbearer.token.endpoint.url",
        "oauth-token-endpoint",
    ),
    ("sasl.oauthbearer.client.id", "oauth-client-id"),
    ("sasl.oauthbearer.client.secret", "oauth-client-secret"),
    ("sasl.oauthbearer.scope", "oauth-scope"),
    ("sasl.oauthbearer.extensions", "oauth-extensions"),
    ("https.ca.location", "oauth-ca"),
];

/// Moves librdkafka's properties for OIDC into the settings.
pub(super) fn take_oidc(
    overrides: &mut Properties,
    settings: &mut OAuthSettings,
) -> Result<(), BadSetting> {
    java::set(settings, OIDC_PROPERTIES, overrides)
        .map_err(|problem| BadSetting(format!("--kafka-config: {problem}")))?;
    overrides.remove("sasl.oauthbearer.method");
    overrides.retain(|key, _| OIDC_PROPERTIES.iter().all(|(taken, _)| key != taken));
    Ok(())
}

pub(super) fn properties(settings: &KafkaSettings) -> Result<Properties, BadSetting> {
    if settings.takes_token() {
        return Ok([("sasl.mechanism".into(), "OAUTHBEARER".into())].into());
    }
    if !settings.sasl {
        return Ok(Properties::new());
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
    Ok([
        ("sasl.mechanism".into(), mechanism.to_ascii_uppercase()),
        ("sasl.username".into(), username.clone()),
        ("sasl.password".into(), password.0.clone()),
    ]
    .into())
}

/// `None` unless the finished `properties` call for a token from us.
pub(super) fn bearer(
    settings: &KafkaSettings,
    properties: &Properties,
    env: &Variables,
) -> anyhow::Result<Option<Bearer>> {
    let get = |key| properties.get(key).map_or("", String::as_str);
    if !get("security.protocol").starts_with("sasl")
        || get("sasl.mechanism") != "OAUTHBEARER"
        || get("enable.sasl.oauthbearer.unsecure.jwt") == "true"
    {
        return Ok(None);
    }
    let source = match settings.sasl_mechanism.as_deref() {
        Some(AWS_MSK_IAM) => Msk::new(&settings.aws, get("bootstrap.servers"), env)
            .map(Source::Msk)
            .map_err(|problem| BadSetting(format!("the login {AWS_MSK_IAM}: {problem}")))?,
        _ => oauth(&settings.oauth)?,
    };
    let list = settings.oauth.oauth_extensions.as_deref();
    Ok(Some(Bearer {
        source,
        extensions: list.map(extensions).transpose()?.unwrap_or_default(),
        reload_interval: settings.credentials_reload_interval,
    }))
}

fn oauth(settings: &OAuthSettings) -> anyhow::Result<Source> {
    let needs = |what: &str| BadSetting(format!("the login {OAUTHBEARER} needs {what}"));
    let readable = |path: &PathBuf, flag| read(path, flag).map(|_| path.clone());
    if let Some(token) = &settings.oauth_token {
        return Ok(Source::Given(token.0.clone()));
    }
    if let Some(path) = &settings.oauth_token_file {
        return Ok(Source::File(readable(path, "--oauth-token-file")?));
    }
    let endpoint = settings.oauth_token_endpoint.as_ref();
    let endpoint = endpoint.ok_or_else(|| needs("--oauth-token-endpoint or --oauth-token-file"))?;
    let proof = match (
        &settings.oauth_client_secret,
        &settings.oauth_assertion_file,
    ) {
        (Some(secret), _) => Proof::Secret(secret.0.trim_end_matches(['\r', '\n']).to_owned()),
        (None, Some(path)) => Proof::AssertionFile(readable(path, "--oauth-assertion-file")?),
        (None, None) => Err(needs(
            "TOPICKEEPER_OAUTH_CLIENT_SECRET or --oauth-assertion-file",
        ))?,
    };
    let roots =
        |path: &PathBuf| tls::roots(path, settings.oauth_ca_password.as_ref(), "--oauth-ca");
    Ok(Source::Issuer(Client {
        endpoint: (endpoint.parse())
            .map_err(|error| needs(&format!("a URL in --oauth-token-endpoint: {error}")))?,
        id: (settings.oauth_client_id.clone()).ok_or_else(|| needs("--oauth-client-id"))?,
        proof,
        scope: settings.oauth_scope.clone(),
        audience: settings.oauth_audience.clone(),
        roots: settings.oauth_ca.as_ref().map(roots).transpose()?,
    }))
}

/// As RFC 7628 allows them. In a value, `\,` is a comma.
fn extensions(list: &str) -> Result<BTreeMap<String, String>, BadSetting> {
    let pair = |item: &str| {
        let (name, value) = item.trim().split_once('=')?;
        let value = value.replace('\0', ",");
        let is_name = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphabetic());
        let is_value = value.chars().all(|c| c.is_ascii_graphic() || c == ' ');
        (is_name && name != "auth" && is_value).then(|| (name.to_owned(), value))
    };
    let pairs: Option<_> = list.replace("\\,", "\0").split(',').map(pair).collect();
    pairs.ok_or_else(|| {
        BadSetting(
            "--oauth-extensions takes name=value pairs in ASCII, where a name is letters and not auth"
                .into(),
        )
    })
}
