//! Who may read and write a topic, by the ACLs that Kafka has.

use std::collections::BTreeSet;

use std::fmt;

use serde::Serialize;

use super::resource::key_of;
use super::{Grant, Users, acls};
use crate::index::Context;
use crate::kafka::acl::{ANY_HOST, Acl, Operation, Pattern, ResourceType};
use crate::kafka::principal::{Principal, Principals};
use crate::object::Key;

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Reach {
    pub principal: String,
    pub operations: Vec<Operation>,
    /// `None` for a principal that is not ours.
    pub user: Option<Key>,
    /// Empty for a user of the topic's owner.
    pub grants: Vec<Key>,
}

impl fmt::Display for Reach {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let operations: Vec<_> = self.operations.iter().map(|o| format!("{o:?}")).collect();
        write!(f, "{} may {}", self.principal, operations.join(" and "))?;
        let grants: Vec<_> = self.grants.iter().map(Key::to_string).collect();
        match &self.user {
            None => f.write_str(", by an ACL that is not ours"),
            Some(user) if grants.is_empty() => write!(f, ", as the KafkaUser {user}"),
            Some(user) => write!(
                f,
                ", as the KafkaUser {user}, by the grant {}",
                grants.join(", ")
            ),
        }
    }
}

impl Users {
    pub(crate) fn reach(&self, context: Context<'_>, topic: &str, all: &Principals) -> Vec<Reach> {
        let (ground, topic) = (self.ground(context, None), Pattern::literal(topic));
        let (mark, everybody) = (acls::mark(context.tenancy.scope()), all.by_name.get("*"));
        let reach = |(principal, has): (&String, &Principal)| {
            let operations = [Operation::Read, Operation::Write].into_iter();
            let operations = operations.filter(|&operation| {
                let bears = |acl: &&Acl| bears_on(acl, &topic, operation);
                let shared = everybody.iter().flat_map(|everybody| &everybody.acls);
                let mut bearing = has.acls.iter().chain(shared).filter(bears);
                has.acls.iter().filter(bears).any(Acl::allows)
                    && bearing.all(|acl| acl.allows() || acl.host != ANY_HOST)
            });
            let operations = Some(Vec::from_iter(operations)).filter(|all| !all.is_empty())?;
            let user = key_of(principal).filter(|_| has.acls.contains(&mark));
            let guests = user.iter().map(|user| &user.namespace);
            let guests = guests.filter(|guest| !ground.owns(guest, ResourceType::Topic, &topic));
            let grants = guests.flat_map(|guest| ground.grants_over(guest, &topic));
            Some(Reach {
                grants: Vec::from_iter(grants.map(Grant::key).collect::<BTreeSet<_>>()),
                principal: principal.clone(),
                operations,
                user,
            })
        };
        all.by_name.iter().filter_map(reach).collect()
    }
}

fn bears_on(acl: &Acl, topic: &Pattern, operation: Operation) -> bool {
    acl.resource == ResourceType::Topic
        && [Operation::All, operation].contains(&acl.operation)
        && (acl.pattern.covers(topic) || acl.pattern == Pattern::literal("*"))
}
