//! The KafkaUsers and KafkaTopicGrants that an operator would see.

use std::collections::BTreeMap;

use anyhow::Context;
use futures::{StreamExt, TryStreamExt, stream};
use serde_json::Value;
use topickeeper_core::index::Object;
use topickeeper_core::object::{Kind, LAST_APPLIED_ANNOTATION, ObjectKey};
use topickeeper_kube::{discover, read_object};

use crate::operator::Operator;
use crate::resources::watched;

/// Ours or not.
#[derive(Clone, Default)]
pub(crate) struct AccessResources {
    pub objects: BTreeMap<ObjectKey, Object>,
    /// What `kubectl apply` last sent.
    pub last_applied: BTreeMap<ObjectKey, String>,
}

impl AccessResources {
    /// All or nothing, since a grant that is missed would read as one that is withdrawn.
    pub(crate) async fn list(operator: &Operator) -> anyhow::Result<Self> {
        let mut all = Self::default();
        for kind in [Kind::User, Kind::Grant] {
            for json in list(operator, kind).await? {
                let applied = json["metadata"]["annotations"][LAST_APPLIED_ANNOTATION].as_str();
                let applied = applied.map(String::from);
                let object = read_object(kind, json)?;
                all.last_applied
                    .extend(applied.map(|text| (object.key(), text)));
                all.objects.insert(object.key(), object);
            }
        }
        Ok(all)
    }
}

/// In every watched namespace.
pub async fn list(operator: &Operator, kind: Kind) -> anyhow::Result<Vec<Value>> {
    let served = discover(&operator.client, kind).await?;
    let served = served.with_context(|| format!("the {} CRD is missing", kind.name()))?;
    let places: Vec<_> = watched(&operator.scope)
        .into_iter()
        .map(|n| n.map(String::from))
        .collect();
    let list = async |namespace: Option<String>| {
        served
            .collection
            .list(&operator.client, namespace.as_deref())
            .await
    };
    Ok(stream::iter(places)
        .map(list)
        .buffered(8)
        .try_concat()
        .await?)
}
