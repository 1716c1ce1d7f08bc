//! Whether the operator's ServiceAccount has the rights that `install` would give it.

use std::collections::{BTreeMap, BTreeSet};

use futures::{StreamExt, TryStreamExt, stream};
use serde_json::{Value, json};
use topickeeper_install::{Identity, Installation, NAME};

use super::access::{Right, Subject};
use super::{Check, Level, Visit};
use crate::api::Refusal;
use crate::json::{items, text};
use crate::text::shell_word;

/// Gives the namespaces in which the operator cannot release a finalizer.
pub(super) async fn examine(visit: &mut Visit<'_>) -> BTreeSet<String> {
    let mut locked_out = BTreeSet::new();
    let (operator, Some(account)) = (visit.operator, visit.account.clone()) else {
        visit.skip(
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
    (installation.service_account, installation.settings) =
        (account.name.clone(), operator.variables.clone());
    let subject = Subject::Account(account.clone());
    for pair in installation.rbac().unwrap_or_default().chunks_exact(2) {
        let (role, namespace) = (&pair[0], text(&pair[0]["metadata"]["namespace"]));
        let shared = [
            "",
            &operator.scope.operator_namespace,
            &operator.scope.cluster_namespace,
        ]
        .contains(&namespace);
        if !shared && visit.focus.is_some_and(|focus| focus != namespace) {
            continue;
        }
        let denied = match denied(visit, &subject, role).await {
            Ok(denied) if denied.is_empty() => continue,
            Ok(denied) => denied,
            Err(refusal) => {
                visit.skip(Check::Rbac, refusal.message);
                break;
            }
        };
        if denied.contains_key("kafkatopics") {
            locked_out.insert(namespace.to_owned());
        }
        // With no tenants, Strimzi's Role is enough, though policies and Events then do not work.
        let is_optional = |resource: &str| match resource {
            "events" => true,
            _ => {
                operator.scope.watches_only_home()
                    && (resource == "configmaps" || resource.starts_with("kafkatopicpolicies"))
            }
        };
        let level = if denied.keys().all(|resource| is_optional(resource)) {
            Level::Warning
        } else {
            Level::Error
        };
        let rights = Vec::from_iter(denied.iter().map(|(resource, verbs)| {
            format!(
                "{} {resource}",
                Vec::from_iter(verbs.iter().copied()).join("/")
            )
        }));
        let place = if namespace.is_empty() {
            "all namespaces"
        } else {
            namespace
        };
        let message = format!("in {place}, {subject} may not {}", rights.join(", "));
        let fix = if visit.is_made_by_install() {
            visit.command(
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
                visit.command("kubectl apply", &["-f", "-"])
            )
        };
        visit.found(Check::Rbac, level, message, fix);
    }
    locked_out
}

/// The verbs of a role that the subject lacks, by resource.
async fn denied<'a>(
    visit: &Visit<'_>,
    subject: &Subject,
    role: &'a Value,
) -> Result<BTreeMap<&'a str, BTreeSet<&'a str>>, Refusal> {
    let mut rights = Vec::new();
    for rule in items(&role["rules"]) {
        let names = Vec::from_iter(items(&rule["resourceNames"]).iter().map(text));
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
        .map(|right| subject.may(&visit.operator.client, *right))
        .buffered(8)
        .try_collect()
        .await?;
    let mut denied = BTreeMap::<_, BTreeSet<_>>::new();
    for (right, _) in rights.iter().zip(answers).filter(|(_, allowed)| !allowed) {
        denied.entry(right.resource).or_default().insert(right.verb);
    }
    Ok(denied)
}
