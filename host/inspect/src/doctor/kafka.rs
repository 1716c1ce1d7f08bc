//! The connection to Kafka, its ACLs, and its auto-creation of topics.

use std::collections::{BTreeMap, BTreeSet};

use topickeeper_core::object::Key;
use topickeeper_core::tenancy::Territory;
use topickeeper_kafka::{Admin, KafkaAccess};
use topickeeper_settings::AWS_MSK_IAM;

use super::{Check, Examination, Level};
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

pub(super) async fn connect(exam: &mut Examination<'_>) -> Option<KafkaAccess> {
    let operator = exam.operator;
    let error = match kafka::connect(operator).await {
        Ok(access) => {
            auto_creation(exam, &access).await;
            return Some(access);
        }
        Err(error) => error,
    };
    exam.skip(Check::AutoCreation, NO_KAFKA);
    if operator.without_kafka {
        exam.skip(Check::Kafka, error.to_string());
    } else if let Some(WrongCluster(id)) = error.downcast_ref() {
        let message = format!(
            "{error}, so the operator does nothing; correct --bootstrap-servers or, only if this is the right cluster, the id"
        );
        exam.found(
            Check::Kafka,
            Level::Error,
            message,
            exam.setting("cluster-id", id),
        );
    } else if let Some(deployment) = &operator.deployment {
        let message = format!(
            "{error:#}. The operator's pod may reach it all the same, so try from there, or give --bootstrap-servers with an address that works here"
        );
        let exec = exam.command(
            "kubectl exec",
            &[
                &format!("deployment/{}", deployment.key.name),
                "-n",
                &deployment.key.namespace,
            ],
        );
        exam.found(
            Check::Kafka,
            Level::Error,
            message,
            format!("{exec} -- topickeeper doctor"),
        );
    } else {
        let fix = exam.command("topickeeper doctor", &["--bootstrap-servers", "HOST:PORT"]);
        exam.found(Check::Kafka, Level::Error, format!("{error:#}"), fix);
    }
    None
}

async fn auto_creation(exam: &mut Examination<'_>, access: &KafkaAccess) {
    if exam
        .operator
        .settings
        .reconciling
        .skip_cluster_config_review
    {
        return exam.skip(
            Check::AutoCreation,
            "the broker's configs are not read, because of --skip-cluster-config-review",
        );
    }
    match access.admin().broker_settings().await {
        Ok(settings) if settings.auto_create_topics => {
            let scope = &exam.operator.scope;
            let cluster = scope
                .selector
                .get(topickeeper_core::tenancy::scope::CLUSTER_LABEL)
                .map_or("NAME", String::as_str);
            let patch = r#"{"spec":{"kafka":{"config":{"auto.create.topics.enable":false}}}}"#;
            let fix = exam.command(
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
            exam.found(Check::AutoCreation, Level::Warning, message, fix);
        }
        Ok(_) => {}
        Err(error) => exam.skip(
            Check::AutoCreation,
            format!("the broker's configs cannot be read: {error}"),
        ),
    }
}

/// Tries each territory with the credentials in use here.
pub(super) async fn acls(
    exam: &mut Examination<'_>,
    view: &View<'_>,
    access: Option<&KafkaAccess>,
    namespaces: &BTreeSet<String>,
) {
    let Some(admin) = access.map(KafkaAccess::admin) else {
        return exam.skip(Check::Acls, NO_KAFKA);
    };
    if let Some(outage) = &view.outage {
        return exam.skip(Check::Acls, outage);
    }
    let subject = admin.token_subject().await.ok().flatten();
    cluster_acls(exam, &admin, subject.as_deref()).await;
    let territories = view.now.dry_run.index().tenancy().territories().clone();
    let lands = namespaces
        .iter()
        .map(|namespace| (territories.of(namespace), namespace))
        .filter(|(land, _)| !matches!(land, Territory::Shut(_)));
    for (prefix, (land, namespace)) in lands
        .map(|(land, namespace)| (land.prefix().to_owned(), (land, namespace)))
        .collect::<BTreeMap<_, _>>()
    {
        // Home may have any name, and is often kept to some, so it is judged by one that it uses.
        let used = view.now.reports.range(Key::new(namespace, "")..);
        let used = used.take_while(|(key, _)| key.namespace == *namespace);
        let used: Vec<_> = used
            .filter_map(|(_, report)| report.kafka_name.as_ref())
            .filter(|name| territories.counts(&land, name))
            .collect();
        let stem = match used.first() {
            _ if !prefix.is_empty() => &prefix,
            Some(name) => name.get(..200).unwrap_or(name),
            None => continue,
        };
        let listed = territories.prefixes_of(&land);
        let existing = match prefix.as_str() {
            "" => used
                .iter()
                .copied()
                .filter(|name| view.kafka.snapshot.topics.contains_key(*name))
                .min(),
            _ => listed
                .select(&view.kafka.snapshot.topics)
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
                let fix = grant(exam, subject.as_deref(), &EVERY_OPERATION, Some(stem));
                exam.found(Check::Acls, Level::Error, message, fix);
            }
            Err(error) => return exam.skip(Check::Acls, error.message),
        }
    }
}

/// Under IAM, MSK ignores Kafka's ACLs.
fn grant_in_iam(operations: &[&str], prefix: Option<&str>) -> String {
    let (noun, resource) = match prefix {
        Some(prefix) => ("Topic", format!("topic/CLUSTER/*/{prefix}*")),
        None => ("Cluster", "cluster/CLUSTER/*".into()),
    };
    let action = |operation: &&str| match operation.strip_suffix("Configs") {
        Some(verb) => format!("kafka-cluster:{verb}{noun}DynamicConfiguration"),
        None => format!("kafka-cluster:{operation}{noun}"),
    };
    let policy = serde_json::json!({"Version": "2012-10-17", "Statement": [{
        "Effect": "Allow",
        "Action": Vec::from_iter(operations.iter().map(action)),
        "Resource": format!("arn:aws:kafka:REGION:ACCOUNT:{resource}"),
    }]});
    let name = prefix.map_or("topickeeper".into(), |p| format!("topickeeper-{p:.100}"));
    let [name, policy] = [&name, &policy.to_string()].map(|word| shell_word(word).to_string());
    format!(
        "aws iam put-role-policy --role-name ROLE --policy-name {name} --policy-document {policy}"
    )
}

/// The rights that changing replicas takes, where the operator would do that itself.
async fn cluster_acls(exam: &mut Examination<'_>, admin: &Admin, subject: Option<&str>) {
    let settings = &exam.operator.settings;
    let options = settings.options();
    if options.cruise_control || options.moves_lack.is_some() {
        return;
    }
    let throttled = settings.move_limits().rate.is_some();
    match admin.denied_for_moves(throttled).await {
        Ok(denied) if denied.is_empty() => {}
        Ok(denied) => {
            let message = format!(
                "Kafka's ACLs deny {} on the cluster, so spec.replicas cannot be changed. If that is meant, set --move-replicas=false",
                denied.join(", ")
            );
            let fix = grant(exam, subject, &denied, None);
            exam.found(Check::Acls, Level::Warning, message, fix);
        }
        Err(error) => exam.skip(Check::Acls, error.message),
    }
}

/// On the topics with a prefix, or else on the cluster. `subject` is that of the login's token.
fn grant(
    exam: &Examination<'_>,
    subject: Option<&str>,
    operations: &[&str],
    prefix: Option<&str>,
) -> String {
    let kafka = &exam.operator.settings.kafka;
    if kafka.sasl_mechanism.as_deref() == Some(AWS_MSK_IAM) {
        return grant_in_iam(operations, prefix);
    }
    // The command logs in as an admin, so a stranger must not choose where.
    let servers = exam
        .operator
        .trusted_servers
        .as_deref()
        .unwrap_or("HOST:PORT");
    let principal = format!(
        "User:{}",
        subject
            .or(kafka.sasl_username.as_deref())
            .unwrap_or("PRINCIPAL")
    );
    let resource = prefix.map_or("--cluster".into(), |prefix| {
        format!(
            "--resource-pattern-type prefixed --topic {}",
            shell_word(prefix)
        )
    });
    let operations = operations.join(" --operation ");
    let [servers, principal] = [servers, &principal].map(shell_word);
    format!(
        "kafka-acls.sh --bootstrap-server {servers} --command-config admin.properties --add --allow-principal {principal} --operation {operations} {resource}"
    )
}
