//! Tenants who can write a policy that the operator takes as the platform's.
//!
//! A tenant is whoever a RoleBinding in a tenant's namespace names, and its default ServiceAccount.
//! Those who may write policies in every namespace are taken for the platform team.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use topickeeper_core::object::{GROUP, Key};

use super::access::{Right, Subject};
use super::{Check, Level, Visit};
use crate::api::{self, Refusal};
use crate::json::{items, text};
use crate::text::some;

pub(super) async fn examine(visit: &mut Visit<'_>, namespaces: &BTreeSet<String>) {
    if let Err(refusal) = try_examine(visit, namespaces).await {
        visit.skip(Check::Trust, refusal.message);
    }
}

async fn try_examine(visit: &mut Visit<'_>, namespaces: &BTreeSet<String>) -> Result<(), Refusal> {
    let scope = &visit.operator.scope;
    let own = &scope.operator_namespace;
    let mut members = BTreeMap::new();
    for namespace in namespaces
        .iter()
        .filter(|namespace| ![own, &scope.home].contains(namespace))
    {
        let anybody = Subject::Account(Key::new(namespace, "default"));
        let bound = bindings(visit, namespace)
            .await?
            .into_iter()
            .map(|(subject, _)| subject);
        let mut trusted = Vec::new();
        for subject in BTreeSet::from_iter(bound.chain([anybody.clone()])) {
            let is_operator =
                visit.account.clone().map(Subject::Account).as_ref() == Some(&subject);
            if is_operator || (subject != anybody && writes_policies(visit, &subject, "").await?) {
                continue;
            }
            if scope.trust_namespace_policies && writes_policies(visit, &subject, namespace).await?
            {
                trusted.push(subject.to_string());
            }
            members.entry(subject).or_insert(namespace);
        }
        if !trusted.is_empty() {
            let message = format!(
                "with --trust-namespace-policies, {} can write policies in {namespace}, and so take any prefix and lift any limit",
                some(&trusted)
            );
            visit.found(
                Check::Trust,
                Level::Error,
                message,
                visit.setting("trust-namespace-policies", "false"),
            );
        }
    }
    for (subject, namespace) in members {
        if writes_policies(visit, &subject, own).await? {
            let through = bindings(visit, own)
                .await?
                .into_iter()
                .filter(|(bound, _)| *bound == subject);
            let through = Vec::from_iter(through.map(|(_, binding)| binding));
            let fix = match &through[..] {
                [] => visit.command(
                    "kubectl get rolebindings,clusterrolebindings",
                    &["-n", own, "-o", "wide"],
                ),
                names => visit.command(
                    "kubectl edit rolebinding",
                    &Vec::from_iter(
                        ["-n", own]
                            .into_iter()
                            .chain(names.iter().map(String::as_str)),
                    ),
                ),
            };
            let message = format!(
                "{subject}, of the tenant {namespace}, can write platform policies in {own}; take it out of the binding unless it is the platform team's"
            );
            visit.found(Check::Trust, Level::Warning, message, fix);
        }
    }
    Ok(())
}

/// Each subject of a namespace's RoleBindings, with the binding's name.
async fn bindings(visit: &Visit<'_>, namespace: &str) -> Result<Vec<(Subject, String)>, Refusal> {
    let subjects = |binding: &Value| {
        let name = text(&binding["metadata"]["name"]);
        Vec::from_iter(
            items(&binding["subjects"])
                .iter()
                .map(|subject| (Subject::read(subject, namespace), name.to_owned())),
        )
    };
    let path = format!("/apis/rbac.authorization.k8s.io/v1/namespaces/{namespace}/rolebindings");
    api::list(&visit.operator.client, &path, subjects).await
}

async fn writes_policies(
    visit: &Visit<'_>,
    subject: &Subject,
    namespace: &str,
) -> Result<bool, Refusal> {
    let may = |verb| {
        subject.may(
            &visit.operator.client,
            Right {
                verb,
                group: GROUP,
                resource: "kafkatopicpolicies",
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
