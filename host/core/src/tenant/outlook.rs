//! From a KafkaTenant back to what a dry run takes, so that a tenant gets the operator's own verdicts.

use serde_json::{Value, json};

use super::{Tenant, TenantModule, TrashedTopic};
use crate::modules::ModuleSource;
use crate::object::{GROUP, Kind, Problem, Resource};
use crate::tenancy::Policy;
use crate::tenancy::scope::ScopeSettings;
use crate::topic::DeletedTopic;

impl Tenant {
    /// The operator's selection, as far as it bears on this namespace.
    pub fn selection(&self) -> ScopeSettings {
        let operator = &self.status.operator;
        let labels = operator.labels.iter();
        let labels: Vec<_> = labels
            .map(|(key, value)| format!("{key}={value}"))
            .collect();
        ScopeSettings {
            watch: Some(match operator.watches_all_namespaces {
                true => "*".into(),
                false => self.metadata.namespace.clone(),
            }),
            home_namespace: Some(operator.home_namespace.clone()),
            cluster_namespace: Some(operator.cluster_namespace.clone()),
            operator_namespace: operator.namespace.clone(),
            selector: Some(labels.join(",")),
            trust_namespace_policies: operator.trusts_namespace_policies,
            ..ScopeSettings::default()
        }
    }

    /// Platform policies that give this namespace the rules that the real ones do, but for
    /// [`Self::unseen_modules`].
    pub fn platform_policies(&self) -> Result<Vec<Policy>, Problem> {
        let (status, namespace) = (&self.status, &self.metadata.namespace);
        let excerpts = status.policies.iter();
        let mut specs: Vec<_> = excerpts
            .map(|excerpt| (&*excerpt.name, excerpt.spec.clone(), excerpt.error.as_ref()))
            .collect();
        // No real policy has a name with a space.
        if !status.owned_topics.is_empty() {
            let by_name = json!([namespace]);
            match specs
                .iter_mut()
                .find(|(_, spec, _)| spec["namespaces"] == by_name)
            {
                Some((_, spec, _)) => spec["ownedTopics"] = json!(status.owned_topics),
                None => {
                    let spec = json!({"namespaces": by_name, "ownedTopics": status.owned_topics});
                    specs.push(("(owned topics)", spec, None));
                }
            }
        }
        let mut reserved = status.reserved_prefixes.clone();
        reserved.extend((status.topic_name_prefix.is_none()).then(|| format!("{namespace}.")));
        if !reserved.is_empty() {
            // A policy's reserved prefixes hold in the namespaces that it does not govern, too.
            let home = &status.operator.home_namespace;
            let spec = json!({"namespaces": [home], "reservedPrefixes": reserved});
            specs.push(("(reserved prefixes)", spec, None));
        }
        let policy = |(name, spec, error): (&str, Value, Option<&String>)| {
            let metadata = self.stand_in(&status.operator.namespace, name);
            let mut policy = Policy::from_json(&json!({"metadata": metadata, "spec": spec}))?;
            if let Some(error) = error {
                let (field, message) = error.split_once(": ").unwrap_or(("spec", error));
                policy.problems = vec![Problem::new(field, message)];
            }
            Ok(policy)
        };
        specs.into_iter().map(policy).collect()
    }

    /// The modules whose code and settings only the platform has.
    pub fn unseen_modules(&self) -> impl Iterator<Item = &TenantModule> {
        let is_built_in = |source: &str| matches!(source.parse(), Ok(ModuleSource::Builtin(_)));
        let modules = self.status.modules.iter();
        modules.filter(move |module| !is_built_in(&module.source))
    }

    pub fn trash(&self) -> Result<Vec<DeletedTopic>, Problem> {
        let entry = |topic: &TrashedTopic| {
            let origin = self.stand_in(&self.metadata.namespace, &topic.resource);
            let in_use = topic
                .in_use
                .then(|| json!({"type": "InUse", "status": "True"}));
            let held = topic.held.iter();
            let held = held.map(|why| json!({"type": "Held", "status": "True", "message": why}));
            DeletedTopic::from_json(&json!({
                "metadata": self.stand_in(&self.status.operator.namespace, &topic.entry),
                "spec": {
                    "topicName": topic.topic_name, "topicId": topic.topic_id,
                    "clusterId": "", "resourceUid": "gone",
                    "deletedAt": topic.deleted_at, "due": topic.due,
                    "delay": self.status.deletion_delay,
                    "manifest": {
                        "apiVersion": format!("{GROUP}/v1"), "kind": Kind::Topic.name(),
                        "metadata": origin, "spec": topic.spec,
                    },
                },
                "status": {"conditions": held.chain(in_use).collect::<Value>()},
            }))
        };
        self.status.trash.iter().map(entry).collect()
    }

    /// Metadata that the operator takes.
    fn stand_in(&self, namespace: &str, name: &str) -> Value {
        json!({"namespace": namespace, "name": name, "labels": self.metadata.labels})
    }
}
