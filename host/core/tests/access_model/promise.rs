//! What must hold, written from the promise and from Kafka's authorizer, with none of the core's rules.

use std::collections::BTreeSet;

use serde_json::Value;
use topickeeper_core::kafka::acl::Operation::{self, *};
use topickeeper_core::kafka::acl::ResourceType::{self, Group, Topic};
use topickeeper_core::kafka::principal::Principal;
use topickeeper_core::object::{Key, Kind};

use crate::world::{HOME, State, TENANTS};

pub const NAMES: [&str; 13] = [
    "a.x",
    "a.y",
    "a_z",
    "ab.x",
    "a.eu.x",
    "a.eu.kept",
    "a.pub.x",
    "a.pub.y",
    "a.sys.x",
    "b.x",
    "c.x",
    "db.t",
    "legacy",
];

pub type Act = (ResourceType, &'static str, Operation);

/// All that Kafka lets a principal do to the names above.
pub fn allowed(principal: &Principal) -> BTreeSet<Act> {
    let is_allowed = |&(resource, name, operation): &Act| {
        let bearing = principal.acls.iter().filter(|acl| {
            let start = &acl.pattern.name;
            acl.resource == resource
                && (start == name || (acl.pattern.is_prefix() && name.starts_with(start)))
        });
        let (allows, denies): (Vec<_>, Vec<_>) = bearing.partition(|acl| acl.allows());
        let implies =
            |given| operation == Describe && [Read, Write, Delete, Alter].contains(&given);
        !denies
            .iter()
            .any(|acl| [All, operation].contains(&acl.operation))
            && allows
                .iter()
                .any(|acl| [All, operation].contains(&acl.operation) || implies(acl.operation))
    };
    let on = |resource| {
        NAMES.into_iter().flat_map(move |name| {
            [Read, Write, Describe, Delete, Alter].map(|operation| (resource, name, operation))
        })
    };
    on(Topic).chain(on(Group)).filter(is_allowed).collect()
}

fn texts(list: &Value) -> impl Iterator<Item = &str> {
    list.as_array()
        .into_iter()
        .flatten()
        .filter_map(Value::as_str)
}

fn policy_of<'a>(state: &'a State, tenant: &str) -> &'a Value {
    let policy = state
        .objects
        .get(&Key::new(HOME, tenant).of_kind(Kind::Policy));
    policy.map_or(&Value::Null, |policy| &policy["spec"])
}

/// An exact name beats any prefix, and a longer prefix a shorter one.
fn owner(state: &State, resource: ResourceType, name: &str) -> Option<&'static str> {
    if resource == Topic
        && state
            .all(Kind::Topic)
            .any(|(_, t)| t["status"]["topicName"] == name)
    {
        return Some(HOME);
    }
    let mut claims = Vec::new();
    for tenant in TENANTS {
        let (policy, default) = (policy_of(state, tenant), format!("{tenant}."));
        let prefix = policy["topicNamePrefix"].as_str().unwrap_or(&default);
        claims.extend(
            name.starts_with(prefix)
                .then_some((prefix.len(), Some(tenant))),
        );
        for owned in texts(&policy["ownedTopics"]) {
            let prefix = owned
                .strip_suffix('*')
                .filter(|prefix| name.starts_with(prefix));
            claims.extend(prefix.map(|prefix| (prefix.len(), Some(tenant))));
            claims.extend((owned == name).then_some((usize::MAX, Some(tenant))));
        }
        let reserved = texts(&policy["reservedPrefixes"]).filter(|prefix| name.starts_with(prefix));
        claims.extend(reserved.map(|prefix| (prefix.len(), None)));
    }
    claims.into_iter().max()?.1
}

pub fn is_entitled(state: &State, tenant: &str, (resource, name, operation): Act) -> bool {
    let Some(owner) = owner(state, resource, name) else {
        return false;
    };
    if owner == tenant {
        let is_admin = policy_of(state, tenant)["users"]["topicAdmin"] == true;
        return resource == Group
            || [Read, Write, Describe].contains(&operation)
            || (operation == Delete && is_admin);
    }
    let grants = state
        .all(Kind::Grant)
        .filter(|(key, _)| resource == Topic && key.namespace == owner);
    grants.map(|(_, grant)| &grant["spec"]).any(|grant| {
        let covers = |text: &str| {
            text == name || text.strip_suffix('*').is_some_and(|p| name.starts_with(p))
        };
        texts(&grant["namespaces"]).any(|grantee| grantee == tenant)
            && texts(&grant["topics"]).any(covers)
            && texts(&grant["operations"])
                .any(|given| operation == Describe || given == format!("{operation:?}"))
    })
}

/// Gives the number of rights that were checked.
pub fn check_at_rest(state: &State) -> usize {
    let mut checked = 0;
    for (name, principal) in &state.kafka {
        for act in allowed(principal) {
            checked += 1;
            if !is_entitled(state, &name[..1], act) {
                state.fail(&format!("{name} is allowed {act:?} by {principal:#?}"));
            }
        }
    }
    let running = state.all(Kind::User).filter(|(_, user)| {
        user["metadata"]["labels"]["strimzi.io/cluster"] == "main"
            && user["metadata"]["annotations"]
                .as_object()
                .is_some_and(|a| a.is_empty())
            && user["spec"]["authorization"].is_object()
    });
    for (key, user) in running {
        check_served(state, key, user);
    }
    checked
}

/// A user that is Ready can log in, and do what it asked for by name.
fn check_served(state: &State, key: &Key, user: &Value) {
    let name = format!("{}.{}", key.namespace, key.name);
    let in_secret = state
        .secrets
        .get(key)
        .map(|secret| &secret.data["password"][..]);
    let in_kafka = state.passwords.get(&name).map(String::as_bytes);
    if in_secret != in_kafka || in_kafka.is_some() != user["spec"]["authentication"].is_object() {
        state.fail(&format!("{name} cannot log in as it asked"));
    }
    let (allowed, status) = (allowed(&state.kafka[&name]), user["status"].to_string());
    let rules = user["spec"]["authorization"]["acls"].as_array().unwrap();
    for rule in rules
        .iter()
        .filter(|rule| rule["resource"]["patternType"] == "literal")
    {
        let resource = if rule["resource"]["type"] == "topic" {
            Topic
        } else {
            Group
        };
        let target = NAMES
            .into_iter()
            .find(|name| rule["resource"]["name"] == *name)
            .unwrap();
        for operation in [Read, Write] {
            let act = (resource, target, operation);
            let is_asked =
                texts(&rule["operations"]).any(|asked| asked == format!("{operation:?}"));
            let is_owed = owner(state, resource, target) == Some(&key.namespace)
                && !status.contains("shadowed");
            let is_ready = user["status"]["conditions"][0]["status"] == "True";
            if is_asked && (is_owed || is_ready) && !allowed.contains(&act) {
                state.fail(&format!("{name} lacks {act:?}, with {status}"));
            }
        }
    }
}
