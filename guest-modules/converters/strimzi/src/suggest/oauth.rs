//! `type: oauth`, on a listener or a client, as `type: custom` with JAAS options.

use topickeeper_convert_sdk::serde_json::Map;
use topickeeper_convert_sdk::{Path, Proposal, Value, json};

use super::When::{Is, NotEmpty, NotNegative, Positive, Set};
use super::{Mapping, make_custom, options, pod, set_principal_builder};
use crate::removed;

const BEARER_MODULE: &str = "org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule";
const PLAIN_MODULE: &str = "org.apache.kafka.common.security.plain.PlainLoginModule";
const BEARER_HANDLER: &str =
    "io.strimzi.kafka.oauth.server.JaasServerOauthValidatorCallbackHandler";
const PLAIN_HANDLER: &str =
    "io.strimzi.kafka.oauth.server.plain.JaasServerOauthOverPlainValidatorCallbackHandler";
const LOGIN_HANDLER: &str = "io.strimzi.kafka.oauth.client.JaasClientOauthLoginCallbackHandler";

#[rustfmt::skip]
const SHARED: &[Mapping] = &[
    ("clientId",              "oauth.client.id",               Set),
    ("accessTokenIsJwt",      "oauth.access.token.is.jwt",     Is(false)),
    ("includeAcceptHeader",   "oauth.include.accept.header",   Is(false)),
    ("enableMetrics",         "oauth.enable.metrics",          Is(true)),
    ("connectTimeoutSeconds", "oauth.connect.timeout.seconds", Positive),
    ("readTimeoutSeconds",    "oauth.read.timeout.seconds",    Positive),
    ("httpRetries",           "oauth.http.retries",            Positive),
    ("httpRetryPauseMs",      "oauth.http.retry.pause.millis", Positive),
];

#[rustfmt::skip]
const LISTENER: &[Mapping] = &[
    ("validIssuerUri",             "oauth.valid.issuer.uri",               Set),
    ("validTokenType",             "oauth.valid.token.type",               Set),
    ("jwksEndpointUri",            "oauth.jwks.endpoint.uri",              Set),
    ("introspectionEndpointUri",   "oauth.introspection.endpoint.uri",     Set),
    ("userInfoEndpointUri",        "oauth.userinfo.endpoint.uri",          Set),
    ("jwksRefreshSeconds",         "oauth.jwks.refresh.seconds",           Positive),
    ("jwksMinRefreshPauseSeconds", "oauth.jwks.refresh.min.pause.seconds", NotNegative),
    ("clientScope",                "oauth.scope",                          Set),
    ("clientAudience",             "oauth.audience",                       Set),
    ("clientGrantType",            "oauth.client.credentials.grant.type",  Set),
    ("userNameClaim",              "oauth.username.claim",                 Set),
    ("userNamePrefix",             "oauth.username.prefix",                Set),
    ("fallbackUserNameClaim",      "oauth.fallback.username.claim",        Set),
    ("fallbackUserNamePrefix",     "oauth.fallback.username.prefix",       Set),
    ("groupsClaim",                "oauth.groups.claim",                   Set),
    ("groupsClaimDelimiter",       "oauth.groups.claim.delimiter",         Set),
    ("customClaimCheck",           "oauth.custom.claim.check",             Set),
    ("serverBearerTokenLocation",  "oauth.server.bearer.token.location",   NotEmpty),
    ("checkIssuer",                "oauth.check.issuer",                   Is(false)),
    ("checkAccessTokenType",       "oauth.check.access.token.type",        Is(false)),
    ("failFast",                   "oauth.fail.fast",                      Is(false)),
    ("checkAudience",              "oauth.check.audience",                 Is(true)),
    ("jwksIgnoreKeyUse",           "oauth.jwks.ignore.key.use",            Is(true)),
];

/// It took effect only together with `jwksRefreshSeconds`.
const JWKS_EXPIRY: Mapping = ("jwksExpirySeconds", "oauth.jwks.expiry.seconds", Positive);
const TOKEN_ENDPOINT: Mapping = ("tokenEndpointUri", "oauth.token.endpoint.uri", Set);

#[rustfmt::skip]
const CLIENT: &[Mapping] = &[
    TOKEN_ENDPOINT,
    ("scope",                   "oauth.scope",                         Set),
    ("audience",                "oauth.audience",                      Set),
    ("grantType",               "oauth.client.credentials.grant.type", Set),
    ("maxTokenExpirySeconds",   "oauth.max.token.expiry.seconds",      Positive),
    ("username",                "oauth.password.grant.username",       Set),
    ("accessTokenLocation",     "oauth.access.token.location",         Set),
    ("clientAssertionLocation", "oauth.client.assertion.location",     Set),
    ("clientAssertionType",     "oauth.client.assertion.type",         Set),
];

/// A field that names a Secret, its key that names the entry, and the option.
#[rustfmt::skip]
const SECRETS: &[(&str, &str, &str)] = &[
    ("clientSecret",    "key",      "client.secret"),
    ("accessToken",     "key",      "access.token"),
    ("refreshToken",    "key",      "refresh.token"),
    ("clientAssertion", "key",      "client.assertion"),
    ("passwordSecret",  "password", "password.grant.password"),
];

type Options = Vec<(String, Value)>;

pub fn listener(proposal: &mut Proposal, auth: &Path) {
    let draft = &proposal.draft;
    let [name, port] =
        ["name", "port"].map(|key| draft.text(auth.sibling(key)).unwrap_or_default());
    let mut all = vec![(
        "oauth.config.id".into(),
        format!("{name}-{port}").to_uppercase().into(),
    )];
    all.extend(options(draft, auth, LISTENER));
    if draft.has(auth.key("jwksRefreshSeconds")) {
        all.extend(options(draft, auth, &[JWKS_EXPIRY]));
    }
    all.extend(shared_options(proposal, auth, &format!("oauth-{name}")));

    let mut config = Map::from_iter([("sasl.enabled.mechanisms".into(), Value::Null)]);
    let mut mechanisms = Vec::new();
    let principal = vec![(
        "unsecuredLoginStringClaim_sub".into(),
        json!("thePrincipalName"),
    )];
    let token_endpoint = options(&proposal.draft, auth, &[TOKEN_ENDPOINT]);
    for (mechanism, field, default, handler, module, own) in [
        (
            "OAUTHBEARER",
            "enableOauthBearer",
            true,
            BEARER_HANDLER,
            BEARER_MODULE,
            principal,
        ),
        (
            "PLAIN",
            "enablePlain",
            false,
            PLAIN_HANDLER,
            PLAIN_MODULE,
            token_endpoint,
        ),
    ] {
        if proposal
            .draft
            .get(auth.key(field))
            .as_bool()
            .unwrap_or(default)
        {
            let prefix = mechanism.to_lowercase();
            config.insert(
                format!("{prefix}.sasl.server.callback.handler.class"),
                handler.into(),
            );
            config.insert(
                format!("{prefix}.sasl.jaas.config"),
                jaas(proposal, module, &[own, all.clone()].concat()),
            );
            mechanisms.push(mechanism);
        }
    }
    if mechanisms.is_empty() {
        proposal.needs_person("The listener enables neither OAUTHBEARER nor PLAIN");
    }
    config["sasl.enabled.mechanisms"] = mechanisms.join(",").into();
    if let Some(seconds) = proposal
        .draft
        .get(auth.key("maxSecondsWithoutReauthentication"))
        .as_i64()
    {
        config.insert(
            "connections.max.reauth.ms".into(),
            seconds.saturating_mul(1000).into(),
        );
    }
    make_custom(&mut proposal.draft, auth, removed::LISTENER_OAUTH);
    proposal.draft.set(auth.key("sasl"), true);
    proposal.draft.set(auth.key("listenerConfig"), config);
    set_principal_builder(proposal);
}

pub fn client(proposal: &mut Proposal, auth: &Path) {
    // MirrorMaker 2 has one pod for all of its clusters.
    let alias = proposal.draft.text(auth.sibling("alias"));
    let name = alias.map_or("oauth".into(), |alias| format!("oauth-{alias}"));
    let mut all = options(&proposal.draft, auth, CLIENT);
    all.extend(shared_options(proposal, auth, &name));
    let extensions = proposal.draft.get(auth.key("saslExtensions"));
    let extensions = extensions.as_object().into_iter().flatten();
    all.extend(
        extensions.map(|(key, value)| (format!("oauth.sasl.extension.{key}"), value.clone())),
    );
    let config = json!({
        "sasl.mechanism": "OAUTHBEARER",
        "sasl.login.callback.handler.class": LOGIN_HANDLER,
        "sasl.jaas.config": jaas(proposal, BEARER_MODULE, &all),
    });
    make_custom(&mut proposal.draft, auth, removed::CLIENT_OAUTH);
    proposal.draft.remove(auth.key("username"));
    proposal.draft.remove(auth.key("passwordSecret"));
    proposal.draft.set(auth.key("sasl"), true);
    proposal.draft.set(auth.key("config"), config);
}

fn shared_options(proposal: &mut Proposal, auth: &Path, name: &str) -> Options {
    let mut all = options(&proposal.draft, auth, SHARED);
    for (field, key, option) in SECRETS {
        let reference = proposal.draft.get(auth.key(field));
        if !reference.is_null() {
            let variable = format!("{name}-{option}");
            let value = pod::secret_variable(
                proposal,
                &variable,
                &reference["secretName"],
                &reference[key],
            );
            all.push((format!("oauth.{option}"), value));
        }
    }
    if proposal
        .draft
        .get(auth.key("disableTlsHostnameVerification"))
        == true
    {
        all.push((
            "oauth.ssl.endpoint.identification.algorithm".into(),
            "".into(),
        ));
    }
    if let Some(file) = pod::truststore(proposal, auth, &format!("{name}-ca")) {
        all.push(("oauth.ssl.truststore.location".into(), file.into()));
        all.push(("oauth.ssl.truststore.type".into(), "PEM".into()));
    }
    all
}

/// One line, because the operator writes it into a properties file as it is.
fn jaas(proposal: &mut Proposal, module: &str, options: &[(String, Value)]) -> Value {
    let mut line = format!("{module} required");
    for (option, value) in options {
        let text = value
            .as_str()
            .map_or_else(|| value.to_string(), str::to_owned);
        if text.contains(['"', '\\', '\n', '\r']) {
            proposal.needs_person(format!("The value of {option} holds a quote, a backslash or a line break, so check how it is escaped"));
        }
        line += &format!(" {option}={}", Value::from(text));
    }
    (line + ";").into()
}
