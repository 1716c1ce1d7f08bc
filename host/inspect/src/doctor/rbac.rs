//! Whether the operator's ServiceAccount has the rights that `install` would give it.

use std::collections::{BTreeMap, BTreeSet};

use futures::{StreamExt, TryStreamExt, stream};
use serde_json::{Value, json};
use topickeeper_install::{Identity, Installation, NAME};
use topickeeper_kube::RequestError;
use topickeeper_kube::json::{items, text};

use super::{Check, Examination, Level};
use crate::access::{Right, Subject};
use crate::text::shell_word;

/// Gives the namespaces in which the operator cannot release a finalizer.
pub(super) async fn examine(exam: &mut Examination<'_>) -> BTreeSet<String> {
    let mut locked_out = BTreeSet::new();
    let (operator, Some(account)) = (exam.operator, exam.account.clone()) else {
        exam.skip(
            Check::Rbac,
            "the operator's ServiceAccount is not known; give --service-account",
        );
        return locked_out;
    };
    let name = operator
        .deployment
        .as_ref()
        .map_or(NAME, |deployment| &deployment.key.name);
    let mut installation = Installation::new(Identity {
        namespace: operator.scope.operator_namespace.clone(),
        name: name.to_owned(),
    });
    installation.service_account.clone_from(&account.name);
    if let Some(deployed) = &operator.deployment {
        installation.settings = deployed.settings.clone();
    }
    installation.settings.operator = operator.settings.clone();
    let subject = Subject::Account(account.clone());
    for pair in installation.rbac().unwrap_or_default().chunks_exact(2) {
        let (role, namespace) = (&pair[0], text(&pair[0]["metadata"]["namespace"]));
        let shared = [
            "",
            &operator.scope.operator_namespace,
            &operator.scope.cluster_namespace,
        ]
        .contains(&namespace);
        if !shared && exam.focus.is_some_and(|focus| focus != namespace) {
            continue;
        }
        let denied = match denied(exam, &subject, role).await {
            Ok(denied) if denied.is_empty() => continue,
            Ok(denied) => denied,
            Err(refusal) => {
                exam.skip(Check::Rbac, refusal.message);
                break;
            }
        };
        if denied.contains_key("kafkatopics") {
            locked_out.insert(namespace.to_owned());
        }
        // With no tenants, Strimzi's Role is enough, though policies, the trash and Events then do not work.
        let is_optional = |resource: &str| match resource {
            "events" | "kafkatenants" | "kafkatenants/status" => true,
            _ => {
                operator.scope.watches_only_home()
                    && (resource == "configmaps"
                        || resource.starts_with("kafkatopicpolicies")
                        || resource.starts_with("deletedkafkatopics"))
            }
        };
        let level = if denied.keys().all(|resource| is_optional(resource)) {
            Level::Warning
        } else {
            Level::Error
        };
        let rights: Vec<_> = denied
            .iter()
            .map(|(resource, verbs)| {
                format!(
                    "{} {resource}",
                    verbs.iter().copied().collect::<Vec<_>>().join("/")
                )
            })
            .collect();
        let place = if namespace.is_empty() {
            "all namespaces"
        } else {
            namespace
        };
        let message = format!("in {place}, {subject} may not {}", rights.join(", "));
        let fix = if exam.is_made_by_install() {
            exam.command(
                "topickeeper install",
                &["-n", &account.namespace, "--name", name],
            )
        } else {
            let mut objects = pair.to_vec();
            objects[1]["subjects"][0]["namespace"] = json!(account.namespace);
            objects
                .iter_mut()
                .for_each(|object| object["metadata"]["labels"] = json!({}));
            let list = json!({"apiVersion": "v1", "kind": "List", "items": objects});
            format!(
                "echo {} | {}",
                shell_word(&list.to_string()),
                exam.command("kubectl apply", &["-f", "-"])
            )
        };
        exam.found(Check::Rbac, level, message, fix);
    }
    locked_out
}

/// The verbs of a role that the subject lacks, by resource.
async fn denied<'a>(
    exam: &Examination<'_>,
    subject: &Subject,
    role: &'a Value,
) -> Result<BTreeMap<&'a str, BTreeSet<&'a str>>, RequestError> {
    let mut rights = Vec::new();
    for rule in items(&role["rules"]) {
        let names: Vec<_> = items(&rule["resourceNames"]).iter().map(text).collect();
        for name in if names.is_empty() { vec![""] } else { names } {
            let (group, resource, namespace) = (
                text(&rule["apiGroups"][0]),
                text(&rule["resources"][0]),
                text(&role["metadata"]["namespace"]),
            );
            rights.extend(items(&rule["verbs"]).iter().map(|verb| Right {
                verb: text(verb),
                group,
                resource,
                namespace,
                name,
            }));
        }
    }
    let answers: Vec<bool> = stream::iter(&rights)
        .map(|right| subject.may(&exam.operator.client, *right))
        .buffered(8)
        .try_collect()
        .await?;
    let mut denied = BTreeMap::<_, BTreeSet<_>>::new();
    for (right, _) in rights.iter().zip(answers).filter(|(_, allowed)| !allowed) {
        denied.entry(right.resource).or_default().insert(right.verb);
    }
    Ok(denied)
}
