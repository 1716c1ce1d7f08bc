//! MirrorMaker 2's two layouts: a list of `clusters` that are named by alias, or a `target` and
//! a `source` in each mirror.

use topickeeper_convert_sdk::{Draft, Path, Value, json};

use crate::connect::{MIRROR_MAKER_NAME, lift_worker_fields};
use crate::downgrade::sink_worker_fields;
use crate::rule::{Object, rename};

const INLINED: &str =
    "v1 has no list of clusters: it writes each out, as `target` or as a mirror's `source`";
const LISTED: &str = "Strimzi 0.48 keeps the clusters in one list, and names them by alias";

pub fn inline_clusters(object: &mut Object, spec: &Path) {
    let (clusters, target) = (spec.key("clusters"), spec.key("target"));
    let mut unused = object.draft.items(&clusters);
    let connect_cluster = spec.key("connectCluster");
    let names_clusters = object.draft.has(&connect_cluster) || object.draft.has(&clusters);
    let named_target = object.draft.has(&target).then(|| target.key("alias"));
    let target_alias = object
        .draft
        .peek(named_target.as_ref().unwrap_or(&connect_cluster))
        .clone();
    let mut complete = true;
    object.draft.because(INLINED);
    if named_target.is_none() && (names_clusters || !object.partial) {
        complete = inline(object.draft, &connect_cluster, &target, &mut unused);
        if complete {
            lift_worker_fields(object, &target, MIRROR_MAKER_NAME);
        }
    }
    let base_has_mirrors = object.is_patch() && !object.draft.has(spec.key("mirrors"));
    let draft = &mut *object.draft;
    draft.because(INLINED);
    for mirror in draft.items(spec.key("mirrors")) {
        let (named, source) = (mirror.key("targetCluster"), mirror.key("source"));
        if draft.has(&named) && !target_alias.is_null() && *draft.peek(&named) != target_alias {
            let message = format!(
                "this mirror writes to {} while Connect runs on {target_alias}; in v1 they are one cluster, so give the mirror a KafkaMirrorMaker2 of its own",
                draft.get(&named)
            );
            draft.refuse("mirror-target", &named, message);
        }
        if !draft.has(&source) {
            complete &= inline(draft, &mirror.key("sourceCluster"), &source, &mut unused);
        }
        if names_clusters {
            warn_of_overrides(draft, &mirror);
        }
        draft.remove(mirror.key("sourceCluster"));
        draft.remove(named);
    }
    for cluster in unused.iter().filter(|_| complete) {
        let alias = draft.peek(cluster.key("alias")).to_string();
        if base_has_mirrors {
            let message = format!(
                "the base's mirrors may read from {alias}, and in v1 each holds its own `source`; patch the mirrors"
            );
            draft.refuse("patched-cluster", cluster, message);
        } else {
            let message = format!("the cluster {alias} is removed, because nothing uses it");
            draft.warn("unused-cluster", cluster, message);
        }
    }
    draft.remove(connect_cluster);
    draft.remove(clusters);
    if !object.partial && !draft.has(spec.key("mirrors")) {
        draft.note(
            "no-mirrors",
            spec,
            "v1 requires `mirrors`, so an empty list is added",
        );
        draft.because("v1 requires `mirrors`");
        draft.set(spec.key("mirrors"), json!([]));
    }
}

/// Puts the cluster that `reference` names in its place, under the key of `place`.
fn inline(draft: &mut Draft, reference: &Path, place: &Path, unused: &mut Vec<Path>) -> bool {
    if !draft.has(reference) {
        draft.refuse(
            "no-cluster",
            reference,
            format!("neither {place} nor {reference} is set"),
        );
        return false;
    }
    let clusters = draft.items("spec.clusters");
    let alias = draft.peek(reference).clone();
    let Some(cluster) = clusters
        .iter()
        .find(|cluster| *draft.peek(cluster.key("alias")) == alias)
    else {
        let known: Vec<_> = clusters
            .iter()
            .map(|cluster| draft.get(cluster.key("alias")).to_string())
            .collect();
        let known = if known.is_empty() {
            "none".into()
        } else {
            known.join(", ")
        };
        let message = format!(
            "{reference} is {}, which is not an alias in spec.clusters (it has {known})",
            draft.get(reference)
        );
        draft.refuse("no-cluster", reference, message);
        return false;
    };
    unused.retain(|other| other != cluster);
    rename(draft, reference, place);
    draft.copy_to(cluster, place);
    true
}

fn warn_of_overrides(draft: &mut Draft, mirror: &Path) {
    for config in
        ["sourceConnector.config", "checkpointConnector.config"].map(|config| mirror.at(config))
    {
        let mut keys = draft
            .peek(&config)
            .as_object()
            .into_iter()
            .flat_map(|config| config.keys());
        let overrides = |key: &&String| {
            key.starts_with("source.cluster.") || key.starts_with("target.cluster.")
        };
        if let Some(key) = keys.find(overrides).cloned() {
            let message = format!(
                "{key} is kept, and overrides what `source` and `target` say; check that it still should"
            );
            draft.warn("cluster-override", config.key(&key), message);
        }
    }
}

/// The way back, to the layout of Strimzi 0.48.
pub fn list_clusters(object: &mut Object, spec: &Path) {
    let draft = &mut *object.draft;
    let target = spec.key("target");
    if draft.has(&target) {
        sink_worker_fields(draft, &target);
        let alias = enlist(draft, &target, "connectCluster");
        for mirror in draft.items(spec.key("mirrors")) {
            draft.set(mirror.key("targetCluster"), alias.clone());
        }
    }
    for source in draft.find("spec.mirrors[].source") {
        enlist(draft, &source, "sourceCluster");
    }
}

/// Moves a cluster to `spec.clusters`, and leaves its alias behind under `key`.
fn enlist(draft: &mut Draft, cluster: &Path, key: &str) -> Value {
    draft.because(LISTED);
    let alias = draft.get(cluster.key("alias"));
    let listed = draft
        .items("spec.clusters")
        .into_iter()
        .find(|other| draft.get(other.key("alias")) == alias);
    match listed {
        _ if alias.is_null() => {
            draft.refuse("no-cluster", cluster, format!("{cluster} has no alias"))
        }
        None => draft.copy_to(cluster, draft.end_of("spec.clusters")),
        Some(other)
            if without_worker_keys(draft.get(&other))
                == without_worker_keys(draft.get(cluster)) =>
        {
            // The target comes first, and its worker settings have to survive.
            if key == "connectCluster" {
                draft.copy_to(cluster, other);
            }
        }
        Some(_) => {
            let message = format!(
                "the alias {alias} stands for two different clusters; give one of them another alias"
            );
            draft.refuse("alias-conflict", cluster, message);
        }
    }
    draft.remove(cluster.sibling(key));
    draft.move_to(cluster, cluster.sibling(key));
    draft.set(cluster.sibling(key), alias.clone());
    alias
}

fn without_worker_keys(mut cluster: Value) -> Value {
    if let Some(fields) = cluster.as_object_mut() {
        let mut config = fields.remove("config").unwrap_or_else(|| json!({}));
        if let Some(config) = config.as_object_mut() {
            config.retain(|key, _| {
                crate::connect::WORKER_FIELDS
                    .iter()
                    .all(|field| field.0 != key)
            });
        }
        fields.insert("config".into(), config);
    }
    cluster
}
