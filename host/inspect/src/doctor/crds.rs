//! Whether the CRDs are there, and at the versions of this release.

use anyhow::Context;
use topickeeper_core::object::Kind;
use topickeeper_kube::crd_skew::missing_policy_fields;
use topickeeper_kube::json::{items, text};
use topickeeper_kube::{discover, path};

use super::{Check, Examination, Level};

pub(super) async fn examine(exam: &mut Examination<'_>) -> anyhow::Result<()> {
    let client = &exam.operator.client;
    let install = exam.command("topickeeper install", &["--crds-only"]);
    match discover(client, Kind::Topic)
        .await
        .context(topickeeper_kube::UNREACHABLE)?
    {
        None => exam.found(
            Check::Crds,
            Level::Error,
            "KafkaTopics are served at neither v1 nor v1beta2",
            install.clone(),
        ),
        Some(served) if served.withdrawn => {
            let message = "the KafkaTopic CRD is being deleted; the topics stay, and the CRD can be installed again once the resources are released";
            exam.found(
                Check::Crds,
                Level::Error,
                message,
                exam.command("topickeeper release", &["-A"]),
            );
        }
        // Only Strimzi's upgrade brings v1 to a CRD that lacks it, and the operator works without.
        Some(served) if served.collection.version != "v1" => {}
        Some(_) => stored_versions(exam).await,
    }

    if discover(client, Kind::DeletedTopic).await?.is_none() {
        let level = if exam.operator.scope.watches_only_home() {
            Level::Warning
        } else {
            Level::Error
        };
        let message = "the DeletedKafkaTopic CRD is missing, so there is no trash: a deleted \
                       KafkaTopic waits behind its finalizer, and holds up its namespace's deletion";
        exam.found(Check::Crds, level, message, install.clone());
    }

    if !exam.operator.scope.watches_only_home() && discover(client, Kind::Tenant).await?.is_none() {
        let message = "the KafkaTenant CRD is missing, so tenants cannot see their rules";
        exam.found(Check::Crds, Level::Warning, message, install.clone());
    }

    match client
        .get(&path::crd("kafkatopicpolicies.kafka.strimzi.io"))
        .await
    {
        Ok(crd) => {
            let version = items(&crd["spec"]["versions"])
                .iter()
                .find(|version| version["name"] == "v1" && version["served"] == true);
            let lacking = version.map_or(vec!["the version v1".into()], |version| {
                missing_policy_fields(&version["schema"]["openAPIV3Schema"])
            });
            if !lacking.is_empty() {
                let message = format!(
                    "the KafkaTopicPolicy CRD is older than this release and lacks {}, so the API server drops what is written there",
                    lacking.join(", ")
                );
                exam.found(Check::Crds, Level::Error, message, install);
            }
        }
        Err(refusal) if refusal.code != Some(404) => exam.skip(Check::Crds, refusal.message),
        Err(_) if exam.operator.scope.watches_only_home() => {}
        Err(_) => exam.found(
            Check::Crds,
            Level::Error,
            "the KafkaTopicPolicy CRD is missing, and an operator with tenants waits for it",
            install,
        ),
    }
    Ok(())
}

async fn stored_versions(exam: &mut Examination<'_>) {
    let crd = match exam
        .operator
        .client
        .get(&path::crd("kafkatopics.kafka.strimzi.io"))
        .await
    {
        Ok(crd) => crd,
        Err(refusal) => return exam.skip(Check::Crds, refusal.message),
    };
    let old: Vec<_> = items(&crd["status"]["storedVersions"])
        .iter()
        .map(text)
        .filter(|version| *version != "v1")
        .collect();
    if !old.is_empty() {
        let message = format!(
            "KafkaTopics may still be stored as {}, which blocks an upgrade to CRDs that have only v1",
            old.join(" and ")
        );
        let fix = format!(
            "{} && {}",
            exam.command("topickeeper convert-resource", &["--all-namespaces"]),
            exam.command("topickeeper crd-upgrade", &[])
        );
        exam.found(Check::Crds, Level::Warning, message, fix);
    }
}
