//! The two changes to a CRD itself.

use std::time::Duration;

use anyhow::{Context, bail};
use base64::Engine;
use http::Method;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::commands::convert::cluster::api::{code, crd_path, items};
use crate::commands::convert::cluster::{Api, Crd};

const POLL: Duration = Duration::from_millis(50);
const PATIENCE: Duration = Duration::from_secs(60);

/// Makes the target the storage version, and waits until the API server says that it is.
/// Returns the CRD's generation from then on.
pub(super) async fn switch(api: &Api, crd: &Crd) -> anyhow::Result<Value> {
    let mut patch = vec![is_generation(&crd.definition["metadata"]["generation"])];
    for (index, version) in items(&crd.definition["spec"]["versions"])
        .iter()
        .enumerate()
    {
        patch.push(json!({"op": "replace", "path": format!("/spec/versions/{index}/storage"), "value": version["name"] == crd.target}));
    }
    let switched = patch_unchanged(api, &crd_path(crd.name()), patch).await?;

    let api_version = crd.kind.api_version(&crd.target);
    let digest = Sha256::digest(format!("{api_version}/{}", crd.kind.kind));
    let hash = base64::engine::general_purpose::STANDARD.encode(&digest[..8]);
    let announced = async {
        // A server that publishes no hash cannot be asked.
        let is_behind = |resource: Value| {
            resource["storageVersionHash"]
                .as_str()
                .is_some_and(|published| published != hash)
        };
        while api
            .discover(&api_version, &crd.kind.kind)
            .await?
            .is_none_or(is_behind)
        {
            tokio::time::sleep(POLL).await;
        }
        anyhow::Ok(())
    };
    tokio::time::timeout(PATIENCE, announced)
        .await
        .context("the API server has not taken up the new storage version in 60 s")??;
    Ok(switched["metadata"]["generation"].clone())
}

/// Says that nothing is stored at another version, unless the CRD was changed meanwhile.
pub(super) async fn forget_other_versions(
    api: &Api,
    crd: &Crd,
    generation: &Value,
) -> anyhow::Result<()> {
    let patch = vec![
        is_generation(generation),
        json!({"op": "replace", "path": "/status/storedVersions", "value": [crd.target]}),
    ];
    patch_unchanged(api, &format!("{}/status", crd_path(crd.name())), patch)
        .await
        .map(drop)
}

fn is_generation(generation: &Value) -> Value {
    json!({"op": "test", "path": "/metadata/generation", "value": generation})
}

async fn patch_unchanged(api: &Api, path: &str, patch: Vec<Value>) -> anyhow::Result<Value> {
    match api.write(Method::PATCH, path, &patch.into(), false).await {
        Err(error) if code(&error) == Some(422) => bail!(
            "somebody else, perhaps a GitOps sync, may have changed the CRD meanwhile: {error}"
        ),
        other => other.context("cannot change the CRD"),
    }
}
