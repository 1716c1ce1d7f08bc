//! Whether tenants' users can be made, and are safe from Strimzi's User Operator.

use std::collections::BTreeSet;

use regex::Regex;
use serde_json::Value;
use topickeeper_core::kafka::config_value;
use topickeeper_core::object::{GROUP, Kind};
use topickeeper_core::tenancy::scope::CLUSTER_LABEL;
use topickeeper_install::strimzi_users::{
    IGNORED_USERS, super_users, sweep_advice, user_operator_ignores,
};
use topickeeper_kube::{RequestError, discover, path};

use super::{Check, Examination, Level};
use crate::view::View;

/// `namespaces` are those in use.
pub(super) async fn examine(
    exam: &mut Examination<'_>,
    view: &View<'_>,
    namespaces: &BTreeSet<String>,
) {
    let operator = exam.operator;
    if !operator.scope.users {
        return;
    }
    for kind in [Kind::User, Kind::Grant] {
        if matches!(discover(&operator.client, kind).await, Ok(None)) {
            let message = format!("the {} CRD is missing, and users wait for it", kind.name());
            let fix = exam.command("topickeeper install", &["--crds-only", "--users"]);
            exam.found(Check::Crds, Level::Error, message, fix);
        }
    }
    if let Some(why) = &view.kafka.principals_hidden {
        let message = format!("no user can be made: {why}");
        let fix = "# mend that in Kafka, or run the operator without --users";
        exam.found(Check::Acls, Level::Error, message, fix.into());
    }
    let settings = &operator.settings.users;
    if settings.scram_listener.is_none() && settings.tls_listener.is_none() {
        let fix = exam.setting("scram-listener", "SASL_SSL://HOST:PORT");
        exam.found(
            Check::Installation,
            Level::Warning,
            "users' Secrets name no broker",
            fix,
        );
    }
    match read_kafka(exam).await {
        Ok(Some(kafka)) => {
            sweep(exam, &kafka, namespaces);
            unprotected_super_users(exam, &kafka);
            open_to_everyone(exam, &kafka);
        }
        Ok(None) => {}
        Err(refusal) => {
            let why = format!(
                "whether Strimzi's User Operator would wipe our users is not known: {refusal}"
            );
            exam.skip(Check::OtherOperators, why);
        }
    }
}

async fn read_kafka(exam: &Examination<'_>) -> Result<Option<Value>, RequestError> {
    let (client, scope) = (&exam.operator.client, &exam.operator.scope);
    if let Some(name) = scope.selector.get(CLUSTER_LABEL) {
        for version in ["v1", "v1beta2"].map(|version| format!("{GROUP}/{version}")) {
            let path = path::object(&version, Some(&scope.cluster_namespace), "kafkas", name);
            if let Some(kafka) = client.find(&path).await? {
                return Ok(Some(kafka));
            }
        }
    }
    Ok(None)
}

fn sweep(exam: &mut Examination<'_>, kafka: &Value, namespaces: &BTreeSet<String>) {
    let (scope, Some(pattern)) = (&exam.operator.scope, user_operator_ignores(kafka)) else {
        return;
    };
    let message = match pattern.map(|pattern| Regex::new(&format!("^(?:{pattern})$"))) {
        None => format!(
            "Strimzi's User Operator has no {IGNORED_USERS}, so it wipes every tenant's users"
        ),
        Some(Err(_)) => {
            let why =
                format!("{IGNORED_USERS} is in a form that only Java reads, so it is not checked");
            return exam.skip(Check::OtherOperators, why);
        }
        Some(Ok(ignored)) => {
            let tenants = namespaces
                .iter()
                .filter(|namespace| scope.has_users_in(namespace));
            let mut samples = tenants.flat_map(|n| ["", "CN="].map(|cn| format!("{cn}{n}.my-app")));
            let Some(missed) = samples.find(|sample| !ignored.is_match(sample)) else {
                return;
            };
            format!(
                "Strimzi's User Operator would wipe a user such as {missed}, which its {IGNORED_USERS} misses"
            )
        }
    };
    let fix = format!("# {}", sweep_advice(kafka, scope));
    exam.found(Check::OtherOperators, Level::Error, message, fix);
}

/// Brokers do not show this setting, so only the resource can tell.
fn open_to_everyone(exam: &mut Examination<'_>, kafka: &Value) {
    const KEY: &str = "allow.everyone.if.no.acl.found";
    let value = config_value::text(&kafka["spec"]["kafka"]["config"][KEY]);
    if value.is_ok_and(|value| value.trim().eq_ignore_ascii_case("true")) {
        let message = format!("{KEY} is on, so every user reaches each topic that has no ACL");
        let fix = format!("# remove {KEY} from spec.kafka.config of the Kafka resource");
        exam.found(Check::Acls, Level::Error, message, fix);
    }
}

fn unprotected_super_users(exam: &mut Examination<'_>, kafka: &Value) {
    let (scope, mut options) = (&exam.operator.scope, exam.operator.settings.users.options());
    let open: Vec<_> = super_users(kafka)
        .filter(|name| options.is_open_to_a_tenant(scope, name))
        .collect();
    if !open.is_empty() {
        let message = format!(
            "a tenant could take the name of the super user {}",
            open.join(" or ")
        );
        options
            .super_users
            .extend(open.into_iter().map(String::from));
        let fix = exam.setting(
            "super-users",
            &Vec::from_iter(options.super_users).join(";"),
        );
        exam.found(Check::Trust, Level::Error, message, fix);
    }
}
