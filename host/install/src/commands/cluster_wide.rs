//! Installs the CRDs and the roles for people, as far as the caller may.

use serde_json::Value;
use topickeeper_terminal::tell;

use super::cluster::{Cluster, Forbidden, Found, name, title};
use crate::cluster_wide::{newer_release, topic_crd, upgradable};

/// The objects to write. Unless `required`, a caller who may not see them gets by without.
pub(super) async fn plan(cluster: Option<&Cluster>, required: bool) -> anyhow::Result<Vec<Value>> {
    let mut objects = upgradable();
    objects.insert(0, topic_crd());
    let Some(cluster) = cluster else {
        tell!(
            "warning: the output has our KafkaTopic CRD; where Strimzi's is installed, add --no-crds"
        );
        return Ok(objects);
    };
    let mut planned = Vec::new();
    for object in objects {
        match cluster.find(&object).await? {
            Found::Absent => planned.push(object),
            // It may be Strimzi's.
            Found::Present(_) if is_topic_crd(&object) => {}
            Found::Present(live) => match newer_release(&live) {
                Some(release) => tell!(
                    "note: keeping {}, which is from the later release {release}",
                    title(&object)
                ),
                None => planned.push(object),
            },
            Found::Forbidden(refusal) if required => return Err(refusal),
            Found::Forbidden(_) => do_without(cluster, &object).await,
        }
    }
    Ok(planned)
}

pub(super) async fn apply(
    cluster: &Cluster,
    objects: &[Value],
    required: bool,
) -> anyhow::Result<()> {
    for object in objects {
        let written = if is_topic_crd(object) {
            cluster.create(object).await
        } else {
            cluster.apply(object).await
        };
        match written {
            Err(error) if error.is::<Forbidden>() && !required => do_without(cluster, object).await,
            other => other?,
        }
    }
    Ok(())
}

fn is_topic_crd(object: &Value) -> bool {
    object["spec"]["names"]["kind"] == "KafkaTopic"
}

async fn do_without(cluster: &Cluster, object: &Value) {
    if let Some(plural) = object["spec"]["names"]["plural"].as_str()
        && !cluster.serves(plural).await
    {
        tell!(
            "warning: the CRD {} is missing, and you may not create it. Ask a cluster admin to run \
             `topickeeper install --crds-only`.",
            name(object)
        );
    }
}
