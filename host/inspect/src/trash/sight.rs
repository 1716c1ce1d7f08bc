//! The trash as the operator has it, for the commands that stand in for it.

use topickeeper_core::object::{GROUP, Kind};
use topickeeper_core::tenancy::scope::Selection;
use topickeeper_core::topic::DeletedTopic;
use topickeeper_kube::{discover, trash};

use crate::access::{Right, Subject};
use crate::operator::Operator;

#[derive(Clone, Default)]
pub(crate) struct Sight {
    /// Those that are ours.
    pub entries: Vec<DeletedTopic>,
    /// The kinds that the operator does without, when the trash is one of them.
    pub waived: Vec<Kind>,
    /// Why there may be entries that are not shown.
    pub unseen: Option<String>,
}

impl Sight {
    pub(crate) async fn take(operator: &Operator) -> Self {
        let (scope, own) = (&operator.scope, &operator.scope.operator_namespace);
        let (listed, is_denied) = tokio::join!(
            trash::list(&operator.client, Some(own)),
            is_denied(operator, Kind::DeletedTopic)
        );
        let mut sight = Self::default();
        match listed {
            Ok(Some(entries)) if !is_denied => {
                let is_ours = |e: &DeletedTopic| scope.select_topic(&e.origin) == Selection::Ours;
                sight.entries = entries.into_iter().filter(is_ours).collect();
            }
            Err(refusal) if !is_denied => {
                sight.unseen = Some(format!(
                    "the trash in {own} cannot be seen from here, so a topic in it looks unowned, \
                     and a resource that would take one back looks new: {refusal}"
                ));
            }
            _ => {
                sight.waived.push(Kind::DeletedTopic);
                if scope.watches_only_home() && lacks_policies(operator).await {
                    sight.waived.push(Kind::Policy);
                }
            }
        }
        sight
    }
}

/// As after a change of image alone, when it deletes as Strimzi does.
async fn lacks_policies(operator: &Operator) -> bool {
    matches!(discover(&operator.client, Kind::Policy).await, Ok(None))
        || is_denied(operator, Kind::Policy).await
}

/// True when the operator's account is known, and is known not to have the right.
async fn is_denied(operator: &Operator, kind: Kind) -> bool {
    let Some(deployment) = &operator.deployment else {
        return false;
    };
    let right = Right {
        verb: "list",
        group: GROUP,
        resource: kind.plural(),
        namespace: &operator.scope.operator_namespace,
        name: "",
    };
    let account = Subject::Account(deployment.service_account());
    matches!(account.may(&operator.client, right).await, Ok(false))
}
