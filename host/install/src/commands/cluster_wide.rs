//! Installs the CRDs and the roles for people, as far as the caller may.

use serde_json::Value;
use topickeeper_core::object::Kind;
use topickeeper_terminal::tell;

use super::cluster::{Cluster, Forbidden, Found, name, title};
use crate::cluster_wide::{newer_release, topic_crd, upgradable, upgradable_for_users, user_crd};

/// The objects to write. Unless `required`, a caller who may not see them gets by without.
pub(super) async fn plan(
    cluster: Option<&Cluster>,
    required: bool,
    users: bool,
) -> anyhow::Result<Vec<Value>> {
    let mut objects = upgradable();
    objects.insert(0, topic_crd());
    let had_users = match cluster {
        Some(cluster) => cluster.serves(Kind::Grant.plural()).await,
        None => false,
    };
    if users || had_users {
        objects.push(user_crd());
        objects.extend(upgradable_for_users());
    }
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
            Found::Present(_) if may_be_strimzis(&object) => {}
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
        let written = if may_be_strimzis(object) {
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

fn may_be_strimzis(object: &Value) -> bool {
    let kind = &object["spec"]["names"]["kind"];
    *kind == Kind::Topic.name() || *kind == Kind::User.name()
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
