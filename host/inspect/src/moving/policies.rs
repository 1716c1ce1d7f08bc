//! The edits to platform policies that give a namespace some names, and nobody else.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, ensure};
use serde::Serialize;
use serde_json::{Value, json};
use topickeeper_core::kafka::starts_with_folded;
use topickeeper_core::object::{GROUP, Key, Metadata};
use topickeeper_core::tenancy::{Exception, Policy, Territories};
use topickeeper_core::topic::may_adopt;
use topickeeper_kube::{Collection, path};

use crate::view::View;

/// The CRD's limit on `ownedTopics`, and on the topics of an exception.
const MOST_ENTRIES: usize = 1000;

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct PolicyChange {
    #[serde(flatten)]
    pub key: Key,
    /// As it was read. `None` for a new policy.
    #[serde(skip)]
    pub before: Option<Metadata>,
    /// Entries of `ownedTopics`.
    pub gains: Vec<String>,
    pub loses: Vec<String>,
    pub exceptions: Vec<Exception>,
    /// The whole policy, afterwards.
    pub manifest: Value,
}

pub(super) struct Edits<'a> {
    view: &'a View<'a>,
    to: &'a str,
    /// Every namespace in sight, since any may come to have a territory.
    namespaces: BTreeSet<String>,
    /// The policy that is for the namespace alone. It exists only once it is among the changes.
    own: Policy,
    changes: BTreeMap<Key, PolicyChange>,
}

impl<'a> Edits<'a> {
    pub(super) fn new(view: &'a View<'a>, to: &'a str) -> anyhow::Result<Self> {
        let index = view.now.dry_run.index();
        let (tenancy, scope) = (index.tenancy(), &view.operator.scope);
        let known = tenancy.territories().known_namespaces();
        let suitable = tenancy.policies().filter(|policy| {
            policy.metadata.namespace == scope.operator_namespace
                && policy
                    .spec
                    .namespaces
                    .as_ref()
                    .is_some_and(|names| names == &[to])
                && owned(policy).len() < MOST_ENTRIES
        });
        let own = match suitable
            .min_by_key(|policy| (policy.spec.owned_topics.is_none(), policy.key()))
        {
            Some(policy) => Policy::clone(policy),
            None => {
                let mut key = Key::new(&scope.operator_namespace, to);
                while view.resources.policies.contains_key(&key) {
                    key.name += "-topics";
                }
                Policy::from_json(&new_policy(view, &key, to))?
            }
        };
        Ok(Self {
            view,
            to,
            namespaces: known.chain([to]).map(String::from).collect(),
            own,
            changes: BTreeMap::new(),
        })
    }

    /// Makes the names the namespace's: by one of `prefixes` where that takes no tenant's whole
    /// territory, and else one by one.
    pub(super) fn give(&mut self, names: &[&str], prefixes: &[&str]) {
        let (to, now) = (self.to, self.territories());
        let tenant = now.of(to);
        let others: Vec<_> = now
            .known_namespaces()
            .map(|n| now.of(n))
            .filter(|t| *t != tenant)
            .collect();
        let swallows = |prefix: &str| {
            others
                .iter()
                .any(|other| starts_with_folded(other.prefix(), prefix))
        };
        let prefixes: BTreeMap<_, _> = prefixes
            .iter()
            .filter(|prefix| !swallows(prefix))
            .map(|prefix| (format!("{prefix}*"), *prefix))
            .collect();
        let moving: BTreeSet<_> = names
            .iter()
            .copied()
            .chain(prefixes.keys().map(String::as_str))
            .collect();

        let view = self.view;
        let ours: Vec<_> = view
            .now
            .dry_run
            .index()
            .tenancy()
            .policies()
            .cloned()
            .collect();
        for policy in ours {
            let own = std::slice::from_ref(&policy.metadata.namespace);
            let namespaces = match &policy.spec.namespaces {
                Some(listed)
                    if policy.metadata.namespace == view.operator.scope.operator_namespace =>
                {
                    listed
                }
                None if view.operator.scope.trust_namespace_policies => own,
                _ => continue,
            };
            let lost = owned(&policy)
                .iter()
                .filter(|entry| moving.contains(entry.as_str()));
            let lost: Vec<_> = lost.cloned().collect();
            if !lost.is_empty() && namespaces.iter().any(|name| now.of(name) != tenant) {
                self.change(policy.key()).loses = lost;
            }
        }

        let lacking = |territories: Territories| {
            let is_own =
                |name: &str| territories.counts(&tenant, name) && may_adopt(&territories, to, name);
            names
                .iter()
                .filter(|name| !is_own(name))
                .map(|name| name.to_string())
                .collect::<Vec<_>>()
        };
        let without_prefixes = lacking(self.territories());
        for (entry, prefix) in prefixes {
            let is_needed = without_prefixes.iter().any(|name| name.starts_with(prefix));
            if is_needed && !owned(&self.own).contains(&entry) {
                self.change(self.own.key()).gains.push(entry);
            }
        }
        let exact = lacking(self.territories());
        // A policy that names a namespace also admits it.
        if !exact.is_empty() || !view.now.dry_run.index().tenancy().rules(to).admitted {
            self.change(self.own.key()).gains.extend(exact);
        }
    }

    pub(super) fn except(&mut self, topics: &[String], rules: &[String], reason: &str) {
        let exceptions = topics.chunks(MOST_ENTRIES).map(|topics| Exception {
            topics: topics.to_vec(),
            rules: rules.to_vec(),
            reason: reason.to_owned(),
        });
        self.change(self.own.key()).exceptions.extend(exceptions);
    }

    /// Every policy, as it would be.
    pub(super) fn policies(&self) -> Vec<Policy> {
        let mut policies = self.view.resources.policies.clone();
        for (key, change) in &self.changes {
            let policy = policies
                .entry(key.clone())
                .or_insert_with(|| self.own.clone());
            change.apply_to(policy);
        }
        policies.into_values().collect()
    }

    /// Why the API server would not store the result, if it would not.
    pub(super) fn excess(&self) -> Option<String> {
        let gains = self.changes.get(&self.own.key())?.gains.len();
        let room = MOST_ENTRIES - owned(&self.own).len();
        (gains > room).then(|| {
            format!(
                "the ownedTopics of {} has room for {room} more entries, and these topics need {gains}; \
                 move {room} first, or move a prefix such as 'orders.*'",
                self.own.key()
            )
        })
    }

    /// Reads each policy afresh, so that its manifest has every field as its author wrote it.
    pub(super) async fn into_changes(self) -> anyhow::Result<Vec<PolicyChange>> {
        let mut changes: Vec<_> = self.changes.into_values().collect();
        changes.sort_by_key(|change| change.key != self.own.key());
        for change in &mut changes {
            let (key, known) = (&change.key, self.view.resources.policies.get(&change.key));
            let mut manifest = new_policy(self.view, key, self.to);
            if let Some(Policy { metadata, .. }) = known {
                let stored = self.view.operator.client.get(&policy_path(key)).await;
                let mut stored = stored.with_context(|| format!("cannot read the policy {key}"))?;
                ensure!(
                    stored["metadata"]["uid"] == metadata.uid
                        && stored["metadata"]["generation"] == metadata.generation,
                    "the policy {key} has just been edited; run this again"
                );
                manifest["spec"] = stored["spec"].take();
                manifest["metadata"]["labels"] = json!(metadata.labels);
                if !metadata.annotations.is_empty() {
                    manifest["metadata"]["annotations"] = json!(metadata.annotations);
                }
                change.before = Some(metadata.clone());
            }
            let mut after = known.unwrap_or(&self.own).clone();
            change.apply_to(&mut after);
            for (field, value) in [
                ("ownedTopics", json!(after.spec.owned_topics)),
                ("exceptions", json!(after.spec.exceptions)),
            ] {
                if !value.is_null() {
                    manifest["spec"][field] = value;
                }
            }
            change.manifest = manifest;
        }
        Ok(changes)
    }

    fn change(&mut self, key: Key) -> &mut PolicyChange {
        self.changes
            .entry(key.clone())
            .or_insert_with(|| PolicyChange {
                key,
                ..PolicyChange::default()
            })
    }

    fn territories(&self) -> Territories {
        let scope = &self.view.operator.scope;
        self.view
            .territories_under(scope, self.policies(), &self.namespaces)
    }
}

impl PolicyChange {
    fn apply_to(&self, policy: &mut Policy) {
        let spec = &mut policy.spec;
        if !self.gains.is_empty() || !self.loses.is_empty() {
            let entries = spec.owned_topics.get_or_insert_default();
            entries.retain(|entry| !self.loses.contains(entry));
            entries.extend(self.gains.iter().cloned());
        }
        if !self.exceptions.is_empty() {
            spec.exceptions
                .get_or_insert_default()
                .extend(self.exceptions.iter().cloned());
        }
    }
}

pub(super) fn policy_path(key: &Key) -> String {
    let collection = Collection::POLICIES.path(Some(&key.namespace));
    format!("{collection}/{}", path::escaped(&key.name))
}

fn owned(policy: &Policy) -> &[String] {
    policy.spec.owned_topics.as_deref().unwrap_or_default()
}

fn new_policy(view: &View<'_>, key: &Key, namespace: &str) -> Value {
    json!({
        "apiVersion": format!("{GROUP}/{}", Collection::POLICIES.version),
        "kind": "KafkaTopicPolicy",
        "metadata": {"name": key.name, "namespace": key.namespace, "labels": view.operator.scope.labels()},
        "spec": {"namespaces": [namespace]},
    })
}
