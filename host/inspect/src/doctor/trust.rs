//! Tenants who can write a policy that the operator takes as the platform's, or an entry of its trash.
//!
//! A tenant is whoever a RoleBinding in a tenant's namespace names, and its default ServiceAccount.
//! Those who may write policies in every namespace are taken for the platform team.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use topickeeper_core::object::{GROUP, Key, Kind};
use topickeeper_kube::json::{items, text};
use topickeeper_kube::{RequestError, path};

use super::{Check, Examination, Level};
use crate::access::{Right, Subject};
use crate::text::some;

pub(super) async fn examine(exam: &mut Examination<'_>, namespaces: &BTreeSet<String>) {
    if let Err(refusal) = try_examine(exam, namespaces).await {
        exam.skip(Check::Trust, refusal.message);
    }
}

async fn try_examine(
    exam: &mut Examination<'_>,
    namespaces: &BTreeSet<String>,
) -> Result<(), RequestError> {
    let scope = &exam.operator.scope;
    let own = &scope.operator_namespace;
    let mut members = BTreeMap::new();
    for namespace in namespaces
        .iter()
        .filter(|namespace| ![own, &scope.home].contains(namespace))
    {
        let anybody = Subject::Account(Key::new(namespace, "default"));
        let bound = bindings(exam, namespace)
            .await?
            .into_iter()
            .map(|(subject, _)| subject);
        let mut trusted = Vec::new();
        for subject in bound.chain([anybody.clone()]).collect::<BTreeSet<_>>() {
            let is_operator = exam.account.clone().map(Subject::Account).as_ref() == Some(&subject);
            if is_operator || (subject != anybody && writes_policies(exam, &subject, "").await?) {
                continue;
            }
            if scope.trust_namespace_policies && writes_policies(exam, &subject, namespace).await? {
                trusted.push(subject.to_string());
            }
            members.entry(subject).or_insert(namespace);
        }
        if !trusted.is_empty() {
            let message = format!(
                "with --trust-namespace-policies, {} can write policies in {namespace}, and so take any prefix and lift any limit",
                some(&trusted)
            );
            exam.found(
                Check::Trust,
                Level::Error,
                message,
                exam.setting("trust-namespace-policies", "false"),
            );
        }
    }
    for (subject, namespace) in members {
        let power = if writes_policies(exam, &subject, own).await? {
            Some("write platform policies")
        } else {
            // An operator writes them, and its account need not be the one that is known here.
            let is_local = matches!(&subject, Subject::Account(key) if key.namespace == *own);
            let writes_entries =
                !is_local && writes(exam, &subject, Kind::DeletedTopic, own).await?;
            writes_entries
                .then_some("write DeletedKafkaTopics, and so have any unowned topic deleted,")
        };
        if let Some(power) = power {
            let through = bindings(exam, own)
                .await?
                .into_iter()
                .filter(|(bound, _)| *bound == subject);
            let through: Vec<_> = through.map(|(_, binding)| binding).collect();
            let fix = match &through[..] {
                [] => exam.command(
                    "kubectl get rolebindings,clusterrolebindings",
                    &["-n", own, "-o", "wide"],
                ),
                names => exam.command(
                    "kubectl edit rolebinding",
                    &["-n", own]
                        .into_iter()
                        .chain(names.iter().map(String::as_str))
                        .collect::<Vec<_>>(),
                ),
            };
            let message = format!(
                "{subject}, of the tenant {namespace}, can {power} in {own}; take it out of the binding unless it is the platform team's"
            );
            exam.found(Check::Trust, Level::Warning, message, fix);
        }
    }
    Ok(())
}

/// Each subject of a namespace's RoleBindings, with the binding's name.
async fn bindings(
    exam: &Examination<'_>,
    namespace: &str,
) -> Result<Vec<(Subject, String)>, RequestError> {
    let subjects = |binding: &Value| {
        let name = text(&binding["metadata"]["name"]);
        items(&binding["subjects"])
            .iter()
            .map(|subject| (Subject::read(subject, namespace), name.to_owned()))
            .collect::<Vec<_>>()
    };
    let path = path::collection(
        "rbac.authorization.k8s.io/v1",
        Some(namespace),
        "rolebindings",
    );
    exam.operator.client.list_with(&path, subjects).await
}

async fn writes_policies(
    exam: &Examination<'_>,
    subject: &Subject,
    namespace: &str,
) -> Result<bool, RequestError> {
    writes(exam, subject, Kind::Policy, namespace).await
}

async fn writes(
    exam: &Examination<'_>,
    subject: &Subject,
    kind: Kind,
    namespace: &str,
) -> Result<bool, RequestError> {
    let may = |verb| {
        subject.may(
            &exam.operator.client,
            Right {
                verb,
                group: GROUP,
                resource: kind.plural(),
                namespace,
                name: "",
            },
        )
    };
    Ok(
        futures::future::try_join_all(["create", "update", "patch"].map(may))
            .await?
            .contains(&true),
    )
}
