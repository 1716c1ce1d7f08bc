//! Sorts the resources into the sets that one operator would see together.

use std::collections::BTreeMap;

use topickeeper_core::object::Key;
use topickeeper_core::tenancy::scope::{CLUSTER_LABEL, Scope, Selection, is_label_value};
use topickeeper_yaml::{Diagnostic, Level};

use crate::documents::Resource;
use crate::files::Unit;
use crate::kinds::Kind;
use crate::labels;
use crate::operators::Operators;

/// How often a topic may be defined. Each time, the policies are read again.
const MOST_ENVIRONMENTS: usize = 100;

/// Indexes into the documents' resources.
pub(crate) type Members = BTreeMap<Key, usize>;
type MembersOfAnyKind = BTreeMap<(Kind, Key), usize>;

/// One operator, and the resources that it takes.
pub(crate) struct Cluster {
    pub scope: Scope,
    pub topics: Members,
    pub policies: Members,
    pub users: Members,
    pub grants: Members,
}

pub(crate) fn sort(
    resources: &[Resource],
    operators: &Operators,
    diagnostics: &mut Vec<Diagnostic>,
) -> Vec<Cluster> {
    let mut taken = vec![Vec::new(); operators.all.len()];
    for (index, resource) in resources.iter().enumerate() {
        let nearest = operators.nearest(resource);
        let scopes = nearest.map_or(&[][..], |number| &operators.all[number].scopes);
        let is_strimzis = |scope: &Scope| {
            [&scope.home, &scope.cluster_namespace].contains(&&resource.key.namespace)
        };
        if resource.kind == Kind::User && !scopes.is_empty() && scopes.iter().all(is_strimzis) {
            continue;
        }
        diagnostics.extend(resource.withheld.iter().cloned());
        if resource.metadata().is_none() {
            continue;
        }
        let is = |selection| {
            scopes
                .iter()
                .any(|scope| select(scope, resource) == selection)
        };
        match nearest {
            Some(number) if is(Selection::Ours) => taken[number].push(index),
            _ if is(Selection::LacksClusterNamespace) => {
                diagnostics.push(labels::no_cluster_namespace(
                    resource,
                    operators.known_namespace(resource),
                ));
            }
            _ => diagnostics.extend(why_ignored(resource, &operators.given)),
        }
    }

    let mut clusters = Vec::new();
    for (operator, taken) in operators
        .all
        .iter()
        .zip(taken)
        .filter(|(_, taken)| !taken.is_empty())
    {
        let (others, policies): (Vec<_>, Vec<_>) = taken
            .into_iter()
            .partition(|index| resources[*index].kind != Kind::Policy);
        let policies = only(Kind::Policy, &each_once(resources, policies, diagnostics));
        for environment in environments(resources, others, diagnostics) {
            for scope in &operator.scopes {
                // Those of another place where it may run are judged there.
                let is_elsewhere = |policy: &Resource| {
                    let is_beside =
                        |scope: &Scope| scope.operator_namespace == policy.key.namespace;
                    policy.names_namespaces()
                        && !is_beside(scope)
                        && operator.scopes.iter().any(is_beside)
                };
                let mut policies = policies.clone();
                policies.retain(|_, index| !is_elsewhere(&resources[*index]));
                clusters.push(Cluster {
                    scope: scope.clone(),
                    topics: only(Kind::Topic, &environment),
                    users: only(Kind::User, &environment),
                    grants: only(Kind::Grant, &environment),
                    policies,
                });
            }
        }
    }
    clusters
}

fn only(kind: Kind, members: &MembersOfAnyKind) -> Members {
    let of_kind = members.iter().filter(|((own, _), _)| *own == kind);
    of_kind
        .map(|((_, key), index)| (key.clone(), *index))
        .collect()
}

/// Of several with one key the last counts, as it does when they are applied.
fn each_once(
    resources: &[Resource],
    indexes: Vec<usize>,
    diagnostics: &mut Vec<Diagnostic>,
) -> MembersOfAnyKind {
    let mut members = MembersOfAnyKind::new();
    for index in indexes {
        let resource = &resources[index];
        let Some(earlier) = members.insert((resource.kind, resource.key.clone()), index) else {
            continue;
        };
        let earlier = &resources[earlier];
        // Two builds may share a policy.
        let is_shared = matches!((earlier.unit, resource.unit), (Unit::Build(a), Unit::Build(b)) if a != b)
            && earlier.policy().map(|policy| &policy.spec)
                == resource.policy().map(|policy| &policy.spec);
        if !is_shared {
            let message = format!(
                "{} is defined again at {}, which replaces this",
                resource.key,
                resource.written.place()
            );
            let error = earlier.written.error("duplicate", "metadata.name", message);
            diagnostics.push(match earlier.unit == resource.unit {
                true => error,
                false => error.with_help(
                    "if they are for different environments, check each in a run of its own",
                ),
            });
        }
    }
    members
}

/// Repositories keep a topic once for each environment. So folders and builds that define the same
/// topic are judged apart, and all others together.
fn environments(
    resources: &[Resource],
    topics: Vec<usize>,
    diagnostics: &mut Vec<Diagnostic>,
) -> Vec<MembersOfAnyKind> {
    let mut units = BTreeMap::<Unit, Vec<usize>>::new();
    for index in topics {
        units.entry(resources[index].unit).or_default().push(index);
    }
    let mut environments = vec![MembersOfAnyKind::new()];
    for (unit, topics) in units {
        let topics = each_once(resources, topics, diagnostics);
        let mut clashing = 0;
        for (number, environment) in environments.iter().enumerate() {
            let mut clashes = topics
                .iter()
                .filter_map(|(key, index)| Some((*index, *environment.get(key)?)));
            let Some((own, other)) = clashes.next() else {
                break;
            };
            let (own, other) = (&resources[own], &resources[other]);
            if number == 0 && !matches!((unit, other.unit), (Unit::Build(_), Unit::Build(_))) {
                let message = format!(
                    "{} is also defined at {}, so the two folders are taken for different environments",
                    own.key,
                    other.written.place()
                );
                diagnostics.push(own.written.say(
                    Level::Warning,
                    "duplicate",
                    "metadata.name",
                    message,
                ));
            }
            if number + 1 == MOST_ENVIRONMENTS {
                let message = format!(
                    "{} is defined more than {MOST_ENVIRONMENTS} times; check fewer folders in a run",
                    own.key
                );
                diagnostics.push(own.written.error("limit", "metadata.name", message));
            }
            clashing += 1;
        }
        match environments.get_mut(clashing) {
            Some(environment) => environment.extend(topics),
            None if clashing < MOST_ENVIRONMENTS => environments.push(topics),
            None => {}
        }
    }
    environments
}

fn select(scope: &Scope, resource: &Resource) -> Selection {
    match (resource.metadata(), resource.kind) {
        (None, _) => Selection::NotOurs,
        (Some(metadata), Kind::Topic | Kind::Grant) => scope.select_topic(metadata),
        (Some(metadata), Kind::User) => scope.select_user(metadata),
        (Some(metadata), Kind::Policy) => {
            scope.select_policy(metadata, resource.names_namespaces())
        }
    }
}

fn why_ignored(resource: &Resource, given: &Scope) -> Option<Diagnostic> {
    let cluster = given.selector.get(CLUSTER_LABEL);
    let needs_label = cluster.is_some() || given.selector.is_empty();
    let (field, why) = match resource.label(CLUSTER_LABEL) {
        None | Some("") if needs_label => {
            return Some(labels::no_cluster(resource, cluster.map(String::as_str)));
        }
        // That has its own diagnostic.
        Some(name) if !is_label_value(name) => return None,
        _ if !given.watches(&resource.key.namespace) => {
            ("metadata.namespace", "its namespace is not watched")
        }
        _ => ("metadata.labels", "its labels are for another operator"),
    };
    let message = format!("{} is not checked, because {why}", resource.key);
    Some(
        resource
            .written
            .say(Level::Warning, "not-selected", field, message),
    )
}
