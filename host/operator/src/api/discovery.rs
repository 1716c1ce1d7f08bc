//! At which version KafkaTopics are served, and whether their CRD is being deleted.

use kube::Client;
use topickeeper_core::resource::GROUP;

use super::Collection;
use crate::kube_access::status_code;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Served {
    pub topics: Collection,
    /// The CRD is being deleted.
    pub withdrawn: bool,
}

/// Asks for the resource and not for the group, as the policy CRD alone makes the group serve `v1`.
/// Discovery needs no RBAC, and stops listing `create` the moment that a CRD's deletion starts.
pub async fn discover_topics(client: &Client) -> kube::Result<Option<Served>> {
    for topics in ["v1", "v1beta2"].map(Collection::topics) {
        let group_version = format!("{GROUP}/{}", topics.version);
        let resources = match client.list_api_group_resources(&group_version).await {
            Ok(list) => list.resources,
            Err(error) if status_code(&error) == Some(404) => continue,
            Err(error) => return Err(error),
        };
        if let Some(found) = resources.iter().find(|r| r.name == topics.plural) {
            let withdrawn = !found.verbs.iter().any(|verb| verb == "create");
            return Ok(Some(Served { topics, withdrawn }));
        }
    }
    Ok(None)
}
