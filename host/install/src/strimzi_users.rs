//! What a Strimzi `Kafka` resource says that bears on tenants' users.

use serde_json::Value;
use topickeeper_core::tenancy::scope::{Namespaces, Scope};
use topickeeper_kube::json::{items, text};
use topickeeper_settings::UserSettings;

pub const IGNORED_USERS: &str = "STRIMZI_IGNORED_USERS_PATTERN";

/// A Java regular expression for every principal that this operator could make.
pub fn ignored_users_pattern(scope: &Scope) -> String {
    let namespaces = match &scope.watch {
        Namespaces::All => "[a-z0-9-]+".to_owned(),
        Namespaces::Only(names) => {
            let tenants = names.iter().filter(|name| scope.has_users_in(name));
            format!("({})", tenants.cloned().collect::<Vec<_>>().join("|"))
        }
    };
    format!(r"(CN=)?{namespaces}\.[a-z0-9.-]+")
}

/// `None` when the cluster has no User Operator, and otherwise the pattern that it has, if any.
pub fn user_operator_ignores(kafka: &Value) -> Option<Option<&str>> {
    let entity_operator = &kafka["spec"]["entityOperator"];
    let variables = items(&entity_operator["template"]["userOperatorContainer"]["env"]);
    let pattern = variables
        .iter()
        .rfind(|variable| variable["name"] == IGNORED_USERS);
    let has_one = entity_operator["userOperator"].is_object();
    has_one.then(|| pattern.map(|variable| text(&variable["value"])))
}

/// What to do so that the cluster's User Operator leaves our users alone. A pattern that it has stays.
pub fn sweep_advice(kafka: &Value, scope: &Scope) -> String {
    let ours = ignored_users_pattern(scope);
    let pattern = match user_operator_ignores(kafka).flatten() {
        Some(theirs) if !theirs.is_empty() && !theirs.contains(&ours) => format!("{theirs}|{ours}"),
        Some(theirs) if !theirs.is_empty() => theirs.to_owned(),
        _ => ours,
    };
    format!(
        "in the Kafka resource, under spec.entityOperator.template.userOperatorContainer.env, set \
         {{name: {IGNORED_USERS}, value: '{}'}}",
        pattern.replace('\'', "''")
    )
}

pub fn super_users(kafka: &Value) -> impl Iterator<Item = &str> {
    items(&kafka["spec"]["kafka"]["authorization"]["superUsers"])
        .iter()
        .map(text)
}

/// Takes the super users, and for each kind of login the first internal listener, TLS before
/// plaintext. One with a certificate of its own will do only where its CA is named.
pub(crate) fn fill_in(kafka: &Value, settings: &mut UserSettings) {
    let mut listeners = Vec::from_iter(items(&kafka["spec"]["kafka"]["listeners"]));
    listeners.sort_by_key(|listener| listener["tls"] != true);
    listeners.retain(|listener| {
        let is_verifiable = listener["configuration"]["brokerCertChainAndKey"].is_null();
        ["internal", "cluster-ip"].contains(&text(&listener["type"]))
            && (is_verifiable || settings.listener_ca.is_some())
    });
    let find = |login: &str| {
        let listener = listeners
            .iter()
            .find(|l| l["authentication"]["type"] == login)?;
        let protocol = match login {
            "tls" => "SSL",
            _ if listener["tls"] == true => "SASL_SSL",
            _ => "SASL_PLAINTEXT",
        };
        let servers = crate::from_kafka::address(kafka, listener)?;
        format!("{protocol}://{servers}").parse().ok()
    };
    settings.scram_listener = find("scram-sha-512").or(settings.scram_listener.take());
    settings.tls_listener = find("tls").or(settings.tls_listener.take());
    let mut names = settings.options().super_users;
    names.extend(super_users(kafka).map(String::from));
    settings.super_users = (!names.is_empty()).then(|| Vec::from_iter(names).join(";"));
}
