//! The changes to a CRD itself, and the proof that an API server has taken them up.
//!
//! No answer says at which version an object is stored, and discovery runs ahead of the handler
//! that stores it. But a server builds that handler, printer columns included, from one revision of
//! the CRD. So a column is added together with the new storage version, and an answer that has the
//! column comes from a handler that stores at that version.

use std::time::Duration;

use anyhow::{Context, bail, ensure};
use json_patch::PatchOperation;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};
use topickeeper_kube::json::items;
use topickeeper_kube::{Client, Write, patch, path};

use crate::MANAGER;
use crate::cluster::Crd;

const COLUMN: &str = "Topickeeper-Rewriting";
const POLL: Duration = Duration::from_millis(100);
pub(super) const PATIENCE: Duration = Duration::from_secs(60);
/// What Kubernetes itself allows its other API servers for seeing a new CRD.
pub(super) const OTHER_SERVERS: Duration = Duration::from_secs(5);

/// A CRD that has the target as its storage version, and the column.
pub(super) struct Switch<'a> {
    pub crd: &'a Crd,
    generation: Value,
    /// The column's description, which no other revision of the CRD has.
    mark: String,
}

/// True when a run ended before it had finished with this CRD.
pub(super) fn was_interrupted(crd: &Crd) -> bool {
    let mut columns = versions(crd)
        .iter()
        .flat_map(|version| items(&version["additionalPrinterColumns"]));
    columns.any(|column| column["name"] == COLUMN)
}

fn versions(crd: &Crd) -> &[Value] {
    items(&crd.definition["spec"]["versions"])
}

/// A patch that stores at the target, and leaves no column of ours but the one that is given.
fn storing_patch(crd: &Crd, generation: &Value, column: Option<&Value>) -> Vec<PatchOperation> {
    let mut patch = vec![is_generation(generation)];
    for (index, version) in versions(crd).iter().enumerate() {
        let is_target = version["name"] == crd.target;
        let own = items(&version["additionalPrinterColumns"])
            .iter()
            .filter(|own| own["name"] != COLUMN);
        let columns: Vec<_> = own.chain(column.filter(|_| is_target)).collect();
        let (index, field) = (index.to_string(), "additionalPrinterColumns");
        patch.push(patch::add(
            &["spec", "versions", &index, "storage"],
            is_target,
        ));
        patch.push(patch::add(
            &["spec", "versions", &index, field],
            json!(columns),
        ));
    }
    patch
}

impl<'a> Switch<'a> {
    pub(crate) async fn begin(client: &Client, crd: &'a Crd) -> anyhow::Result<Self> {
        let before = &crd.definition["metadata"]["generation"];
        let mark =
            format!("Here while crd-upgrade rewrites the objects (after generation {before})");
        let column = json!({"name": COLUMN, "description": mark, "type": "string", "jsonPath": ".apiVersion", "priority": 1});
        let patch = storing_patch(crd, before, Some(&column));
        let mut switched = patch_unchanged(client, &path::crd(crd.name()), patch).await?;
        Ok(Self {
            crd,
            generation: switched["metadata"]["generation"].take(),
            mark,
        })
    }

    /// True when the handler that gave this table may store at another version.
    pub(crate) fn is_behind(&self, table: &Value) -> bool {
        !items(&table["columnDefinitions"])
            .iter()
            .any(|column| column["description"] == self.mark)
    }

    async fn has_arrived(&self, client: &Client) -> anyhow::Result<bool> {
        let path = format!(
            "{}?limit=1",
            self.crd.collection_path(&self.crd.target, None)
        );
        Ok(!self.is_behind(&client.as_table().get(&path).await?))
    }

    /// Takes the column away, unless the CRD was changed meanwhile. Returns its generation then.
    pub(crate) async fn end(&self, client: &Client) -> anyhow::Result<Value> {
        let patch = storing_patch(self.crd, &self.generation, None);
        let mut ended = patch_unchanged(client, &path::crd(self.crd.name()), patch).await?;
        Ok(ended["metadata"]["generation"].take())
    }
}

/// Waits until no answer has been behind for `calm`.
pub(super) async fn settle(
    client: &Client,
    switches: &[Switch<'_>],
    calm: Duration,
) -> anyhow::Result<()> {
    let start = Instant::now();
    let mut last_behind = start;
    loop {
        let mut all_arrived = true;
        for switch in switches {
            if !switch.has_arrived(client).await? {
                (all_arrived, last_behind) = (false, Instant::now());
                ensure!(
                    start.elapsed() < PATIENCE,
                    "an API server has not taken up the new storage version of {} in 60 s, or somebody changed the CRD",
                    switch.crd.name()
                );
            }
        }
        if all_arrived && last_behind.elapsed() >= calm {
            return Ok(());
        }
        sleep(POLL * switches.len() as u32).await;
    }
}

/// Says that nothing is stored at another version, unless the CRD was changed meanwhile.
pub(super) async fn forget_other_versions(
    client: &Client,
    crd: &Crd,
    generation: &Value,
) -> anyhow::Result<()> {
    let patch = vec![
        is_generation(generation),
        patch::add(&["status", "storedVersions"], json!([crd.target])),
    ];
    patch_unchanged(client, &format!("{}/status", path::crd(crd.name())), patch)
        .await
        .map(drop)
}

fn is_generation(generation: &Value) -> PatchOperation {
    patch::test(&["metadata", "generation"], generation.clone())
}

async fn patch_unchanged(
    client: &Client,
    path: &str,
    patch: Vec<PatchOperation>,
) -> anyhow::Result<Value> {
    match client
        .write(path, Write::JsonPatch(&patch), MANAGER, false)
        .await
    {
        Err(error) if error.code == Some(422) => bail!(
            "somebody else, perhaps a GitOps sync, may have changed the CRD meanwhile: {error}"
        ),
        other => other.context("cannot change the CRD"),
    }
}
