//! The KafkaTopics, policies and trash that an operator would see.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, bail};
use futures::{StreamExt, stream};
use serde_json::Value;
use topickeeper_core::object::{Key, Kind, LAST_APPLIED_ANNOTATION};
use topickeeper_core::tenancy::Policy;
use topickeeper_core::tenancy::scope::{Namespaces, Scope};
use topickeeper_core::tenant::Tenant;
use topickeeper_core::topic::Topic;
use topickeeper_kube::json::text;
use topickeeper_kube::{Collection, RequestError, discover, read_topic};

use crate::evaluator::Inputs;
use crate::operator::Operator;
use crate::trash::Sight;
use crate::users::AccessResources;

/// The kinds that people write. Entries of the trash are the operator's.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Written {
    Topic,
    Policy,
}

#[derive(Clone)]
pub(crate) struct Resources {
    pub collection: Collection,
    /// Ours or not.
    pub topics: BTreeMap<Key, Topic>,
    pub policies: BTreeMap<Key, Policy>,
    pub trash: Sight,
    /// `None` without `--users`, or where they cannot all be listed.
    pub access: Option<AccessResources>,
    /// What `kubectl apply` last sent.
    pub last_applied: BTreeMap<(Written, Key), String>,
    /// What could not be seen, in sentences.
    pub gaps: Vec<String>,
}

/// What to list or watch. `None` is every namespace.
pub(crate) fn watched(scope: &Scope) -> Vec<Option<&str>> {
    match &scope.watch {
        Namespaces::All => vec![None],
        Namespaces::Only(list) => list.iter().map(|name| Some(name.as_str())).collect(),
    }
}

/// A missing CRD means no policies, and so does a missing right for an operator without tenants.
fn can_do_without_policies(scope: &Scope, code: Option<u16>) -> bool {
    code == Some(404) || (code == Some(403) && scope.watches_only_home())
}

pub async fn list_policies(
    operator: &Operator,
    namespace: Option<&str>,
) -> Result<Vec<Value>, RequestError> {
    match Collection::POLICIES.list(&operator.client, namespace).await {
        Err(refusal) if can_do_without_policies(&operator.scope, refusal.code) => Ok(Vec::new()),
        listed => listed,
    }
}

impl Resources {
    /// A user who may not list every namespace still gets `focus`.
    pub(crate) async fn list(operator: &Operator, focus: Option<&str>) -> anyhow::Result<Self> {
        let (client, scope) = (&operator.client, &operator.scope);
        let served = discover(client, Kind::Topic)
            .await
            .context(topickeeper_kube::UNREACHABLE)?;
        let served = served.context("this cluster serves no KafkaTopics; install their CRD with `topickeeper install --crds-only`")?;
        let mut resources = Self {
            collection: served.collection,
            topics: BTreeMap::new(),
            policies: BTreeMap::new(),
            trash: Sight::default(),
            access: None,
            last_applied: BTreeMap::new(),
            gaps: Vec::new(),
        };
        if let Some(tenant) = &operator.tenant {
            return resources.of_tenant(operator, tenant).await;
        }
        resources.trash = Sight::take(operator).await;
        if scope.users {
            match AccessResources::list(operator).await {
                Ok(access) => resources.access = Some(access),
                Err(why) => resources
                    .gaps
                    .push(format!("users and grants are left out: {why:#}")),
            }
        }
        let own = &scope.operator_namespace;
        let platform = list_policies(operator, Some(own)).await;
        resources.add(
            Written::Policy,
            platform.with_context(|| {
                format!("no verdict can be given without the platform's policies in {own}, so this needs the right to list them")
            })?,
        );

        let list = async |namespace| {
            let topics = served.collection.list(client, namespace);
            (
                namespace,
                tokio::try_join!(topics, list_policies(operator, namespace)),
            )
        };
        let mut listings: Vec<_> = stream::iter(watched(scope))
            .map(&list)
            .buffered(8)
            .collect()
            .await;
        if focus.is_some() && matches!(listings[..], [(None, Err(_))]) {
            listings.push(list(focus).await);
        }
        let blind = listings.iter().all(|(_, listed)| listed.is_err());
        for (namespace, listed) in listings {
            match listed {
                Ok((topics, policies)) => {
                    resources.add(Written::Topic, topics);
                    resources.add(Written::Policy, policies);
                }
                Err(refusal) if blind && namespace.is_none() && focus.is_none() => bail!("cannot list every namespace; try -n NAMESPACE: {refusal}"),
                Err(refusal) if namespace.is_some() && (blind || namespace == focus) => bail!("cannot list the resources; this needs the right to list KafkaTopics and their policies: {refusal}"),
                Err(refusal) => resources.gaps.push(match namespace {
                    Some(namespace) => format!("{namespace} is left out: {refusal}"),
                    None => format!("other namespaces are left out, so a rival for a name may be missed: {refusal}"),
                }),
            }
        }
        Ok(resources)
    }

    async fn of_tenant(mut self, operator: &Operator, tenant: &Tenant) -> anyhow::Result<Self> {
        let namespace = Some(tenant.metadata.namespace.as_str());
        let topics = self.collection.list(&operator.client, namespace);
        let (topics, policies) = tokio::try_join!(topics, list_policies(operator, namespace))
            .context("cannot list the resources; this needs the right to list KafkaTopics and their policies")?;
        self.add(Written::Topic, topics);
        self.add(Written::Policy, policies);
        let unreadable = "the KafkaTenant cannot be read";
        for policy in tenant.platform_policies().context(unreadable)? {
            self.policies.entry(policy.key()).or_insert(policy);
        }
        self.trash.entries = tenant.trash().context(unreadable)?;
        Ok(self)
    }

    pub(crate) fn inputs(&self) -> Inputs {
        Inputs {
            topics: self.topics.values().cloned().collect(),
            policies: self.policies.values().cloned().collect(),
            entries: self.trash.entries.clone(),
            access: self
                .access
                .iter()
                .flat_map(|a| a.objects.values().cloned())
                .collect(),
            waived: self.trash.waived.clone(),
            follows_deletions: true,
            ..Inputs::default()
        }
    }

    fn add(&mut self, kind: Written, objects: Vec<Value>) {
        for object in objects {
            let metadata = &object["metadata"];
            let key = Key::new(text(&metadata["namespace"]), text(&metadata["name"]));
            if let Some(applied) = metadata["annotations"][LAST_APPLIED_ANNOTATION].as_str() {
                self.last_applied
                    .insert((kind, key.clone()), applied.to_owned());
            }
            let read = match kind {
                Written::Topic => {
                    read_topic(object).map(|topic| drop(self.topics.insert(key.clone(), topic)))
                }
                Written::Policy => Policy::from_json(&object)
                    .map(|policy| drop(self.policies.insert(key.clone(), policy))),
            };
            self.gaps.extend(
                read.err()
                    .map(|problem| format!("{key} cannot be read: {problem}")),
            );
        }
    }
}

/// The Namespace objects that the operator watches, or none where the user may not list them.
pub(crate) async fn watched_namespaces(operator: &Operator) -> BTreeSet<String> {
    let name = |namespace: &Value| {
        Some(text(&namespace["metadata"]["name"]).to_owned())
            .filter(|name| operator.scope.watches(name))
    };
    match &operator.scope.watch {
        Namespaces::Only(list) => list.clone(),
        Namespaces::All => operator
            .client
            .list_with("/api/v1/namespaces", name)
            .await
            .unwrap_or_default()
            .into_iter()
            .collect::<BTreeSet<_>>(),
    }
}
