//! Finding the entries that `release` must cancel, which names a namespace and no operator.

use std::collections::BTreeSet;

use anyhow::ensure;
use topickeeper_core::topic::DeletedTopic;
use topickeeper_kube::{Client, trash};

use crate::operator::{Deployed, deployments};

/// The entries that came from `origin`, or from anywhere. An error means that there may be some.
///
/// A caller who may not look everywhere looks in `named`, or else beside the operators in sight.
pub async fn find_entries(
    client: &Client,
    origin: Option<&str>,
    named: Option<&str>,
) -> anyhow::Result<Vec<DeletedTopic>> {
    let mut entries = match trash::list(client, None).await {
        Err(refusal) if refusal.code == Some(403) => {
            let places = match named {
                Some(named) => BTreeSet::from([named.to_owned()]),
                None => operator_namespaces(client, origin).await?,
            };
            ensure!(
                !places.is_empty(),
                "you may not list DeletedKafkaTopics in every namespace, and the operator's is \
                 not known; give --operator-namespace"
            );
            let mut entries = Vec::new();
            for place in &places {
                entries.extend(trash::list(client, Some(place)).await?.unwrap_or_default());
            }
            entries
        }
        listed => listed?.unwrap_or_default(),
    };
    entries.retain(|entry| origin.is_none_or(|origin| entry.origin.namespace == origin));
    Ok(entries)
}

async fn operator_namespaces(
    client: &Client,
    origin: Option<&str>,
) -> anyhow::Result<BTreeSet<String>> {
    let (found, _) = deployments::find(client, client.default_namespace()).await?;
    let ours = found.iter().filter(|deployed| deployed.is_topickeeper);
    let watching = ours
        .filter_map(Deployed::scope)
        .filter(|scope| origin.is_none_or(|origin| scope.watches(origin)));
    Ok(watching.map(|scope| scope.operator_namespace).collect())
}
