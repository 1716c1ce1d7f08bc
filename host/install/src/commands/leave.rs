//! Leaving namespaces: stop the watch, release the finalizers, then unbind. Every topic stays.
//!
//! The roles go last, so they also mark the work that an interrupted run has left to do.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use anyhow::{Context, bail, ensure};
use serde_json::Value;
use topickeeper_core::object::Metadata;
use topickeeper_core::tenancy::scope::{Namespaces, Scope, Selection};
use topickeeper_kube::{Releaser, tenants};
use topickeeper_settings::Group;
use topickeeper_terminal::tell;

use super::cluster::{Cluster, Found, name, namespace, title};
use crate::installation::literal_variables;
use crate::{Identity, Installation};

const RBAC: &str = "rbac.authorization.k8s.io/v1";

/// An installation's objects that it no longer needs.
pub(super) struct Leaving {
    /// In the order in which to delete them.
    pub objects: Vec<Value>,
}

impl Leaving {
    /// Finds its roles, bindings and accounts other than `kept`. A caller who may not list them
    /// everywhere looks in the namespaces `bound`.
    pub(super) async fn find(
        cluster: &Cluster,
        identity: &Identity,
        bound: &BTreeSet<String>,
        kept: &[Value],
    ) -> anyhow::Result<Leaving> {
        let labels = identity.selector();
        let mut objects = Vec::new();
        for (version, kind) in [
            (RBAC, "RoleBinding"),
            (RBAC, "ClusterRoleBinding"),
            (RBAC, "Role"),
            (RBAC, "ClusterRole"),
            ("v1", "ServiceAccount"),
        ] {
            let places = if kind == "ServiceAccount" {
                vec![&identity.namespace]
            } else {
                match cluster.list(version, kind, None, &labels).await? {
                    Found::Present(found) => {
                        objects.extend(found);
                        continue;
                    }
                    Found::Forbidden(refusal)
                        if kind.starts_with("Cluster") && bound.contains("*") =>
                    {
                        return Err(refusal);
                    }
                    _ if kind.starts_with("Cluster") => continue,
                    _ => bound.iter().filter(|place| *place != "*").collect(),
                }
            };
            for place in places {
                match cluster.list(version, kind, Some(place), &labels).await? {
                    Found::Present(found) => objects.extend(found),
                    Found::Absent => {}
                    // The caller's rights there may have gone with the namespace.
                    Found::Forbidden(refusal) => {
                        tell!("warning: {refusal}; somebody who may should run this again")
                    }
                }
            }
        }
        // Anybody can copy labels, so the name must be ours too.
        let prefix = identity.role_prefix();
        objects.retain(|object| {
            object["kind"] == "ServiceAccount" || name(object).starts_with(&prefix)
        });
        objects.retain(|object| kept.iter().all(|kept| title(kept) != title(object)));
        Ok(Leaving { objects })
    }

    /// Call it once the Deployment has changed from `old` to `new`, or stopped.
    pub(super) async fn finish(
        &self,
        cluster: &Cluster,
        old: &Installation,
        new: Option<&Installation>,
        timeout: Duration,
    ) -> anyhow::Result<()> {
        let mut was = old.scope()?;
        let now = new.map(Installation::scope).transpose()?;
        let excludes_more = new.is_some_and(|new| {
            new.settings.operator.selection.exclude_namespaces
                != old.settings.operator.selection.exclude_namespaces
        });
        let mut users_left = self.bound(":users");
        let mut left = self.bound(":watch");
        if excludes_more && was.watch == Namespaces::All {
            left = Namespaces::All;
            if was.users {
                users_left = Namespaces::All;
            }
        }
        if let (Namespaces::Only(names), Some(now)) = (&mut left, &now) {
            names.retain(|name| !now.watches(name));
        }
        let nowhere = Namespaces::Only(BTreeSet::new());
        if left != nowhere || users_left != nowhere {
            wait_for_old_pods(cluster, &old.identity, new, timeout).await?;
            (was.watch, was.users) = (users_left, true);
            release_users(cluster, &was, now.as_ref()).await?;
        }
        if left != nowhere {
            was.watch = left;
            release(cluster, &was, now.as_ref()).await?;
        }
        for object in &self.objects {
            cluster.delete(object).await?;
        }
        Ok(())
    }

    /// The namespaces in which these objects bind a role of this purpose.
    fn bound(&self, purpose: &str) -> Namespaces {
        let bindings = self
            .objects
            .iter()
            .filter(|object| !object["roleRef"].is_null() && name(object).ends_with(purpose));
        let names: Option<BTreeSet<String>> = bindings
            .map(|binding| namespace(binding).map(str::to_owned))
            .collect();
        names.map_or(Namespaces::All, Namespaces::Only)
    }
}

fn places(scope: &Scope) -> Vec<Option<&str>> {
    match &scope.watch {
        Namespaces::All => vec![None],
        Namespaces::Only(names) => names.iter().map(|name| Some(name.as_str())).collect(),
    }
}

/// Each keeps its Secret, and what it has in Kafka.
async fn release_users(cluster: &Cluster, was: &Scope, now: Option<&Scope>) -> anyhow::Result<()> {
    let is_left = |user: &Metadata| {
        was.select_user(user) == Selection::Ours
            && now.is_none_or(|now| !now.has_users_in(&user.namespace))
    };
    for place in places(was) {
        let released = topickeeper_kube::release_users(&cluster.client, place, is_left, false);
        for (key, result) in released.await? {
            result.with_context(|| format!("cannot release KafkaUser {key}; run this again"))?;
            tell!("released KafkaUser {key}, which keeps its access");
        }
    }
    Ok(())
}

/// Releases what `was` takes, outside the namespaces that `now` watches.
async fn release(cluster: &Cluster, was: &Scope, now: Option<&Scope>) -> anyhow::Result<()> {
    let is_left = |resource: &Metadata| {
        was.select_topic(resource) == Selection::Ours
            && now.is_none_or(|now| !now.watches(&resource.namespace))
    };
    let mut failures = 0;
    for place in places(was) {
        remove_tenants(cluster, place, &is_left).await;
        let Some(releaser) = Releaser::list(&cluster.client, place).await? else {
            break;
        };
        for (topic, result) in releaser.release(|topic| is_left(&topic.metadata)).await {
            match result {
                Ok(()) => tell!("released KafkaTopic {}", topic.key()),
                Err(error) => {
                    tell!(
                        "error: cannot release KafkaTopic {}: {error:#}",
                        topic.key()
                    );
                    failures += 1;
                }
            }
        }
    }
    ensure!(
        failures == 0,
        "some KafkaTopics keep our finalizer, so the roles stay too; run this again"
    );
    super::trash::keep(&cluster.client, &was.operator_namespace, is_left).await
}

/// A KafkaTenant that nobody keeps current would go on telling its tenant the old rules.
async fn remove_tenants(
    cluster: &Cluster,
    place: Option<&str>,
    is_left: impl Fn(&Metadata) -> bool,
) {
    let removal = async {
        for tenant in tenants::list(&cluster.client, place).await? {
            if is_left(&tenant.metadata) {
                tenants::delete(&cluster.client, &tenant).await?;
            }
        }
        anyhow::Ok(())
    };
    if let Err(error) = removal.await {
        tell!("warning: KafkaTenants may be left, and nothing keeps them current: {error:#}");
    }
}

/// A pod with the old settings would put back each finalizer that is removed.
async fn wait_for_old_pods(
    cluster: &Cluster,
    identity: &Identity,
    new: Option<&Installation>,
    timeout: Duration,
) -> anyhow::Result<()> {
    let is_old = |pod: &&Value| {
        let mut selection = topickeeper_settings::Selection::default();
        selection.read(&literal_variables(&pod["spec"]));
        let ended = pod["status"]["phase"] == "Failed" || pod["status"]["phase"] == "Succeeded";
        !ended && new.is_none_or(|new| !new.settings.operator.selection.watches_as(&selection))
    };
    let started = Instant::now();
    let mut announced = false;
    loop {
        let pods = match cluster
            .list(
                "v1",
                "Pod",
                Some(&identity.namespace),
                &identity.pod_selector(),
            )
            .await?
        {
            Found::Present(pods) => pods,
            Found::Absent => return Ok(()),
            Found::Forbidden(refusal) => {
                tell!(
                    "warning: the old operator may still be running, and put finalizers back: {refusal}"
                );
                return Ok(());
            }
        };
        let Some(pod) = pods.iter().find(is_old) else {
            return Ok(());
        };
        if started.elapsed() >= timeout {
            bail!(
                "{} is still running, so nothing was released or unbound; run this again when it has stopped",
                title(pod)
            );
        }
        if !std::mem::replace(&mut announced, true) {
            tell!("waiting for {} to stop", title(pod));
        }
        tokio::time::sleep(Duration::from_millis(500)).await;
    }
}
