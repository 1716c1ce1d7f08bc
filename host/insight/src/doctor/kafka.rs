//! The connection to Kafka, its ACLs, and its auto-creation of topics.

use std::collections::{BTreeMap, BTreeSet};

use topickeeper_core::object::Key;
use topickeeper_core::tenancy::Territory;
use topickeeper_operator::kafka_access::KafkaAccess;

use super::{Check, Level, Visit};
use crate::kafka::{self, WrongCluster};
use crate::text::shell_word;
use crate::view::View;

const NO_KAFKA: &str = "it needs Kafka";
const EVERY_OPERATION: [&str; 6] = [
    "Describe",
    "Create",
    "Delete",
    "Alter",
    "DescribeConfigs",
    "AlterConfigs",
];

pub(super) async fn connect(visit: &mut Visit<'_>) -> Option<KafkaAccess> {
    let operator = visit.operator;
    let error = match kafka::connect(operator).await {
        Ok(access) => {
            auto_creation(visit, &access).await;
            return Some(access);
        }
        Err(error) => error,
    };
    visit.skip(Check::AutoCreation, NO_KAFKA);
    if operator.without_kafka {
        visit.skip(Check::Kafka, error.to_string());
    } else if let Some(WrongCluster(id)) = error.downcast_ref() {
        let message = format!(
            "{error}, so the operator does nothing; correct --bootstrap-servers or, only if this is the right cluster, the id"
        );
        visit.found(
            Check::Kafka,
            Level::Error,
            message,
            visit.setting("cluster-id", id),
        );
    } else if let Some(deployment) = &operator.deployment {
        let message = format!(
            "{error:#}. The operator's pod may reach it all the same, so try from there, or give --bootstrap-servers with an address that works here"
        );
        let exec = visit.command(
            "kubectl exec",
            &[
                &format!("deployment/{}", deployment.key.name),
                "-n",
                &deployment.key.namespace,
            ],
        );
        visit.found(
            Check::Kafka,
            Level::Error,
            message,
            format!("{exec} -- topickeeper doctor"),
        );
    } else {
        let fix = visit.command("topickeeper doctor", &["--bootstrap-servers", "HOST:PORT"]);
        visit.found(Check::Kafka, Level::Error, format!("{error:#}"), fix);
    }
    None
}

async fn auto_creation(visit: &mut Visit<'_>, access: &KafkaAccess) {
    if visit
        .operator
        .settings
        .reconciling
        .skip_cluster_config_review
    {
        return visit.skip(
            Check::AutoCreation,
            "the broker's configs are not read, because of --skip-cluster-config-review",
        );
    }
    match access.admin().broker_settings().await {
        Ok(settings) if settings.auto_create_topics => {
            let scope = &visit.operator.scope;
            let cluster = scope
                .selector
                .get(topickeeper_core::tenancy::scope::CLUSTER_LABEL)
                .map_or("NAME", String::as_str);
            let patch = r#"{"spec":{"kafka":{"config":{"auto.create.topics.enable":false}}}}"#;
            let fix = visit.command(
                "kubectl patch kafka",
                &[
                    cluster,
                    "-n",
                    &scope.cluster_namespace,
                    "--type=merge",
                    "-p",
                    patch,
                ],
            );
            let message = "auto.create.topics.enable is true, so any client can create topics past the policies. Without Strimzi, set it to false in each broker's properties";
            visit.found(Check::AutoCreation, Level::Warning, message, fix);
        }
        Ok(_) => {}
        Err(error) => visit.skip(
            Check::AutoCreation,
            format!("the broker's configs cannot be read: {error}"),
        ),
    }
}

/// Tries each territory with the credentials in use here.
pub(super) async fn acls(
    visit: &mut Visit<'_>,
    view: &View<'_>,
    access: Option<&KafkaAccess>,
    namespaces: &BTreeSet<String>,
) {
    let Some(admin) = access.map(KafkaAccess::admin) else {
        return visit.skip(Check::Acls, NO_KAFKA);
    };
    if let Some(outage) = &view.outage {
        return visit.skip(Check::Acls, outage);
    }
    let territories = view.now.forecast.index().tenancy().territories().clone();
    let lands = namespaces
        .iter()
        .map(|namespace| (territories.of(namespace), namespace))
        .filter(|(land, _)| !matches!(land, Territory::Shut(_)));
    for (prefix, (land, namespace)) in BTreeMap::from_iter(
        lands.map(|(land, namespace)| (land.prefix().to_owned(), (land, namespace))),
    ) {
        // Home may have any name, and is often kept to some, so it is judged by one that it uses.
        let used = view.now.reports.range(Key::new(namespace, "")..);
        let used = used.take_while(|(key, _)| key.namespace == *namespace);
        let used = Vec::from_iter(
            used.filter_map(|(_, report)| report.kafka_name.as_ref())
                .filter(|name| territories.counts(&land, name)),
        );
        let stem = match used.first() {
            _ if !prefix.is_empty() => &prefix,
            Some(name) => name.get(..200).unwrap_or(name),
            None => continue,
        };
        let existing = match prefix.as_str() {
            "" => used
                .iter()
                .copied()
                .filter(|name| view.kafka.snapshot.topics.contains_key(*name))
                .min(),
            prefix => view
                .kafka
                .under(prefix)
                .map(|(name, _)| name)
                .find(|name| territories.counts(&land, name)),
        };
        match admin
            .denied_operations(
                &format!("{stem}topickeeper-doctor-probe"),
                existing.map(String::as_str),
            )
            .await
        {
            Ok(denied) if denied.is_empty() => {}
            Ok(denied) => {
                let message = format!(
                    "Kafka's ACLs deny {} on the topics of {namespace}, which start with {stem:?}",
                    denied.join(", ")
                );
                visit.found(Check::Acls, Level::Error, message, grant(visit, stem));
            }
            Err(error) => return visit.skip(Check::Acls, error.message),
        }
    }
}

fn grant(visit: &Visit<'_>, prefix: &str) -> String {
    let servers = visit
        .operator
        .settings
        .kafka
        .bootstrap_servers
        .as_deref()
        .unwrap_or("HOST:PORT");
    let principal = format!(
        "User:{}",
        visit
            .operator
            .variables
            .get("sasl-username")
            .unwrap_or("PRINCIPAL")
    );
    let operations = EVERY_OPERATION
        .map(|operation| format!("--operation {operation}"))
        .join(" ");
    let [servers, principal, prefix] = [servers, &principal, prefix].map(shell_word);
    format!(
        "kafka-acls.sh --bootstrap-server {servers} --command-config admin.properties --add --allow-principal {principal} {operations} --resource-pattern-type prefixed --topic {prefix}"
    )
}
