//! Writing every object again, until each is known to be stored at the new version.

use std::collections::HashSet;
use std::slice;
use std::time::Duration;

use anyhow::{Context, ensure};
use futures::StreamExt;
use serde_json::Value;
use tokio::time::Instant;
use topickeeper_kube::Write;
use topickeeper_terminal::count;

use super::scan::Scan;
use super::storage::{self, OTHER_SERVERS, PATIENCE, Switch};
use super::{Job, managed_fields};
use crate::MANAGER;
use crate::cluster::{Crd, in_parallel, label, with_retries};

/// Others may write an object all the time. After this many passes with every answer from a server
/// that is up to date, their writes are taken to go through such servers too.
const CALM_PASSES: usize = 3;

/// What the answer to a write says.
struct Written {
    uid: String,
    revision: String,
    /// The API server stores nothing when the bytes would be the same.
    has_changed: bool,
    is_behind: bool,
}

fn revision(object: &Value) -> String {
    let metadata = &object["metadata"];
    format!("{}{}", metadata["uid"], metadata["resourceVersion"])
}

impl Job {
    /// Returns how many objects changed in storage, for each scan.
    pub(super) async fn upgrade(&self, scans: &[&Scan]) -> anyhow::Result<Vec<usize>> {
        let mut switches = Vec::new();
        let unfinished = |crd: &Crd| {
            format!(
                "{} is not upgraded yet; it is safe to run this again",
                crd.name()
            )
        };
        for scan in scans.iter().filter(|scan| scan.crd.has_other_versions()) {
            switches.push(
                Switch::begin(&self.client, &scan.crd)
                    .await
                    .with_context(|| unfinished(&scan.crd))?,
            );
        }
        let is_new = scans.iter().any(|scan| !scan.crd.stores_only_target());
        let calm = if is_new {
            OTHER_SERVERS
        } else {
            Duration::ZERO
        };
        storage::settle(&self.client, &switches, calm)
            .await
            .context("nothing is upgraded yet; it is safe to run this again")?;
        let mut counts = Vec::new();
        for Scan { crd, .. } in scans {
            let rewritten = match switches
                .iter()
                .find(|switch| switch.crd.name() == crd.name())
            {
                Some(switch) => self.move_storage(switch).await,
                None => self.mend_managed_fields(crd).await,
            };
            counts.push(rewritten.with_context(|| unfinished(crd))?);
        }
        Ok(counts)
    }

    async fn move_storage(&self, switch: &Switch<'_>) -> anyhow::Result<usize> {
        let crd = switch.crd;
        let (mut proven, mut changed) = (HashSet::new(), HashSet::new());
        let (mut calm_passes, mut first_behind) = (0, None);
        while calm_passes < CALM_PASSES {
            let mut objects = crd.list(&self.client, None).await?;
            objects.retain(|object| !proven.contains(&revision(object)));
            if objects.is_empty() {
                break;
            }
            calm_passes += 1;
            for written in self.rewrite_all(crd, Some(switch), objects).await? {
                if written.is_behind {
                    calm_passes = 0;
                } else {
                    proven.insert(written.revision);
                }
                if written.has_changed {
                    changed.insert(written.uid);
                }
            }
            if calm_passes == 0 {
                let since = *first_behind.get_or_insert_with(Instant::now);
                ensure!(
                    since.elapsed() < PATIENCE,
                    "an API server still stores at the old version after 60 s"
                );
                storage::settle(&self.client, slice::from_ref(switch), OTHER_SERVERS).await?;
            }
        }
        let generation = switch.end(&self.client).await?;
        storage::forget_other_versions(&self.client, crd, &generation).await?;
        Ok(changed.len())
    }

    /// With one version in the CRD, whatever can be listed is stored at it.
    async fn mend_managed_fields(&self, crd: &Crd) -> anyhow::Result<usize> {
        let mut objects = crd.list(&self.client, None).await?;
        objects
            .retain(|object| managed_fields::is_stale(object, &crd.kind.api_version(&crd.target)));
        Ok(self.rewrite_all(crd, None, objects).await?.len())
    }

    async fn rewrite_all(
        &self,
        crd: &Crd,
        switch: Option<&Switch<'_>>,
        objects: Vec<Value>,
    ) -> anyhow::Result<Vec<Written>> {
        let writes = objects.into_iter().map(async |object| {
            let label = label(&object);
            with_retries(&self.client, crd, object, async |object| {
                self.rewrite(crd, switch, object).await
            })
            .await
            .context(label)
        });
        let (mut written, mut failures) = (Vec::new(), Vec::new());
        for result in in_parallel(crd.name(), writes).collect::<Vec<_>>().await {
            match result {
                Ok(answer) => written.extend(answer),
                Err(error) => failures.push(format!("\n  {error:#}")),
            }
        }
        ensure!(
            failures.is_empty(),
            "cannot rewrite {}:{}",
            count(failures.len(), "object"),
            failures.concat()
        );
        Ok(written)
    }

    /// The write holds the resource version that was checked, so nothing unchecked can be pruned.
    async fn rewrite(
        &self,
        crd: &Crd,
        switch: Option<&Switch<'_>>,
        object: &Value,
    ) -> anyhow::Result<Written> {
        let mut stored = self
            .storable(crd, object)
            .ok()
            .context("it has changed since it was checked, and needs convert-resource")?;
        self.backup.save([object])?;
        managed_fields::relabel(&mut stored, &crd.kind.api_version(&crd.target));
        let path = crd.object_path(&crd.target, object);
        let table = self
            .client
            .as_table()
            .write(&path, Write::Replace(&stored), MANAGER, false)
            .await?;
        let now = revision(&table["rows"][0]["object"]);
        Ok(Written {
            uid: object["metadata"]["uid"].to_string(),
            has_changed: now != revision(object),
            revision: now,
            is_behind: switch.is_some_and(|switch| switch.is_behind(&table)),
        })
    }
}
