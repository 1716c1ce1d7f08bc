//! `type: keycloak` and `type: opa` as `type: custom`, with their settings in `spec.kafka.config`.

use topickeeper_convert_sdk::{Path, Proposal, Value, json};

use super::When::{Is, Set};
use super::{Mapping, make_custom, options, pod, set_broker_config, set_principal_builder};
use crate::removed;

#[rustfmt::skip]
const KEYCLOAK: &[Mapping] = &[
    ("tokenEndpointUri",           "token.endpoint.uri",            Set),
    ("clientId",                   "client.id",                     Set),
    ("grantsRefreshPeriodSeconds", "grants.refresh.period.seconds", Set),
    ("grantsRefreshPoolSize",      "grants.refresh.pool.size",      Set),
    ("grantsMaxIdleTimeSeconds",   "grants.max.idle.time.seconds",  Set),
    ("grantsGcPeriodSeconds",      "grants.gc.period.seconds",      Set),
    ("connectTimeoutSeconds",      "connect.timeout.seconds",       Set),
    ("readTimeoutSeconds",         "read.timeout.seconds",          Set),
    ("httpRetries",                "http.retries",                  Set),
    ("enableMetrics",              "enable.metrics",                Is(true)),
    ("includeAcceptHeader",        "include.accept.header",         Is(false)),
];

pub fn keycloak(proposal: &mut Proposal, owner: &Path) {
    let is_on = |field| proposal.draft.get(owner.key(field)) == true;
    let [delegates, always_latest, any_host] = [
        "delegateToKafkaAcls",
        "grantsAlwaysLatest",
        "disableTlsHostnameVerification",
    ]
    .map(is_on);
    let mut all = options(&proposal.draft, owner, KEYCLOAK);
    let mut add = |option: &str, value: Value| all.push((option.into(), value));
    add("kafka.cluster.name", proposal.draft.get("metadata.name"));
    add("delegate.to.kafka.acl", delegates.into());
    if always_latest {
        add("reuse.grants", false.into());
    }
    if let Some(file) = pod::truststore(proposal, owner, "keycloak-ca") {
        add("ssl.truststore.location", file.into());
        add("ssl.truststore.type", "PEM".into());
        add(
            "ssl.endpoint.identification.algorithm",
            if any_host { "" } else { "HTTPS" }.into(),
        );
    }
    replace(
        proposal,
        owner,
        "io.strimzi.kafka.oauth.server.authorizer.KeycloakAuthorizer",
        "strimzi.authorization",
        all,
    );
    // Without it, the User Operator stops managing ACLs.
    if delegates {
        proposal.draft.set(owner.key("supportsAdminApi"), true);
    }
    set_principal_builder(proposal);
}

pub fn opa(proposal: &mut Proposal, owner: &Path) {
    proposal.needs_person(
        "Strimzi 1.0's images do not hold the OPA plugin, so build an image that does",
    );
    let field = |name, default: Value| {
        Some(proposal.draft.get(owner.key(name)))
            .filter(|value| !value.is_null())
            .unwrap_or(default)
    };
    let expiry_ms = field("expireAfterMs", Value::Null)
        .as_i64()
        .unwrap_or(3_600_000);
    // The operator wrote these even when they were left out, and its defaults are not the plugin's.
    let mut all = vec![
        ("url", field("url", json!(""))),
        ("allow.on.error", field("allowOnError", json!(false))),
        ("metrics.enabled", field("enableMetrics", json!(false))),
        (
            "cache.initial.capacity",
            field("initialCacheCapacity", json!(5000)),
        ),
        (
            "cache.maximum.size",
            field("maximumCacheSize", json!(50_000)),
        ),
        ("cache.expire.after.seconds", json!(expiry_ms / 1000)),
    ];
    if !proposal
        .draft
        .items(owner.key("tlsTrustedCertificates"))
        .is_empty()
    {
        proposal.needs_person("Put the trusted certificates into a Secret named opa-truststore, as truststore.p12 with its `password`");
        let secret = json!("opa-truststore");
        let folder = pod::mount_secret(proposal, "opa-truststore", &secret);
        all.push(("truststore.path", format!("{folder}/truststore.p12").into()));
        all.push((
            "truststore.password",
            pod::secret_variable(
                proposal,
                "opa-truststore-password",
                &secret,
                &json!("password"),
            ),
        ));
        all.push(("truststore.type", json!("PKCS12")));
    }
    let all = all
        .into_iter()
        .map(|(option, value)| (option.into(), value))
        .collect();
    replace(
        proposal,
        owner,
        "org.openpolicyagent.kafka.OpaAuthorizer",
        "opa.authorizer",
        all,
    );
}

fn replace(
    proposal: &mut Proposal,
    owner: &Path,
    class: &str,
    prefix: &str,
    options: Vec<(String, Value)>,
) {
    make_custom(&mut proposal.draft, owner, removed::AUTHORIZATION);
    proposal.draft.set(owner.key("authorizerClass"), class);
    proposal.keep_in_view(owner.key("superUsers"));
    for (option, value) in options {
        set_broker_config(proposal, &format!("{prefix}.{option}"), value);
    }
}
