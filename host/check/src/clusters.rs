//! Works out which operator each resource is meant for, where the flags do not say.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;
use topickeeper_core::object::Key;
use topickeeper_core::tenancy::scope::{
    BadScope, CLUSTER_LABEL, CLUSTER_NAMESPACE_LABEL, Scope, ScopeSettings, Selection,
    is_label_value, is_namespace_name,
};
use topickeeper_manifest::{Diagnostic, Level};

use crate::documents::{Documents, Kind, Resource};
use crate::labels;

/// Where Strimzi's guides put a cluster. It is assumed when nothing says otherwise.
const USUAL_NAMESPACE: &str = "kafka";

/// One operator, and the resources that it takes.
pub(crate) struct Cluster {
    pub scope: Scope,
    /// Indexes into the documents' resources.
    pub members: BTreeMap<(Kind, Key), usize>,
}

impl Cluster {
    /// In the order of their keys.
    pub(crate) fn members_of(&self, kind: Kind) -> impl Iterator<Item = usize> {
        let of_kind = self
            .members
            .iter()
            .filter(move |((own, _), _)| *own == kind);
        of_kind.map(|(_, &index)| index)
    }
}

/// Gives the clusters, and what was assumed to find them.
pub(crate) fn sort(
    documents: &Documents,
    flags: &ScopeSettings,
    diagnostics: &mut Vec<Diagnostic>,
) -> Result<(Vec<Cluster>, Vec<String>), BadScope> {
    let mut assumptions = Vec::new();
    let mut flags = flags.clone();
    if flags.watch.is_none() && flags.strimzi_namespace.is_none() {
        flags.watch = Some("*".into());
        assumptions.push("the operator watches every namespace (--watch '*')".to_owned());
    }
    let mut clusters = Vec::new();
    for scope in scopes(documents, &flags, &mut assumptions)? {
        clusters.push(Cluster {
            scope,
            members: BTreeMap::new(),
        });
    }
    let taker = |resource| {
        let takes = |cluster: &Cluster| select(&cluster.scope, resource) == Selection::Ours;
        clusters.iter().position(takes)
    };
    let takers: Vec<_> = documents.resources.par_iter().map(taker).collect();
    for (index, (resource, taker)) in documents.resources.iter().zip(takers).enumerate() {
        if resource.metadata().is_none() {
            continue;
        }
        let Some(taker) = taker else {
            diagnostics.extend(why_ignored(resource, &clusters));
            continue;
        };
        if let Some(earlier) = clusters[taker]
            .members
            .insert((resource.kind, resource.key.clone()), index)
        {
            let message = format!(
                "{} is defined again at {}, which replaces this",
                resource.key,
                resource.written.place()
            );
            diagnostics.push(documents.resources[earlier].written.error(
                "duplicate",
                "metadata.name",
                message,
            ));
        }
    }
    clusters.retain(|cluster| !cluster.members.is_empty());
    Ok((clusters, assumptions))
}

fn scopes(
    documents: &Documents,
    flags: &ScopeSettings,
    assumptions: &mut Vec<String>,
) -> Result<Vec<Scope>, BadScope> {
    // This also checks the flags when the files hold nothing.
    let mut probe = flags.clone();
    if probe.operator_namespace.is_empty() {
        probe.operator_namespace = USUAL_NAMESPACE.into();
    }
    let given = Scope::new(&probe)?;
    let namespace_is_given = !flags.operator_namespace.is_empty()
        || flags.cluster_namespace.is_some()
        || given.selector.contains_key(CLUSTER_NAMESPACE_LABEL);

    let names: BTreeSet<Option<&str>> = if given.selector.is_empty() {
        let labelled = label_values(documents.resources.par_iter(), CLUSTER_LABEL);
        labelled
            .filter(|name| is_label_value(name))
            .map(Some)
            .collect()
    } else {
        [given.selector.get(CLUSTER_LABEL).map(String::as_str)].into()
    };
    let mut scopes = Vec::new();
    for name in names {
        let candidates = Candidates::of(documents, name);
        let namespaces = match namespace_is_given {
            true => [given.cluster_namespace.as_str()].into(),
            false => candidates.cluster_namespaces(),
        };
        for namespace in namespaces {
            let mut settings = flags.clone();
            settings.cluster = name.map(Into::into);
            settings.cluster_namespace = Some(namespace.into());
            let mut assumed = Vec::new();
            if !namespace_is_given {
                let cluster = name.map_or("the Kafka cluster".into(), |name| {
                    format!("the cluster {name}")
                });
                assumed.push(format!(
                    "{cluster} lives in {namespace} (--cluster-namespace)"
                ));
            }
            if flags.operator_namespace.is_empty() {
                let own = candidates.operator_namespace(namespace);
                assumed.push(format!("the operator runs in {own} (--operator-namespace)"));
                settings.operator_namespace = own.into();
            }
            assumptions.extend((!assumed.is_empty()).then(|| assumed.join(", and ")));
            scopes.push(Scope::new(&settings)?);
        }
    }
    Ok(scopes)
}

/// The resources that name one cluster.
struct Candidates<'a> {
    resources: Vec<&'a Resource<'a>>,
    kafka_namespaces: BTreeSet<&'a str>,
}

impl<'a> Candidates<'a> {
    fn of(documents: &'a Documents, name: Option<&str>) -> Self {
        let resources = (documents.resources.par_iter())
            .filter(|resource| name.is_none() || resource.label(CLUSTER_LABEL) == name)
            .filter(|resource| is_namespace_name(&resource.key.namespace));
        let kafkas = documents
            .kafkas
            .iter()
            .filter(|kafka| Some(&*kafka.name) == name && is_namespace_name(&kafka.namespace));
        Self {
            resources: resources.collect(),
            kafka_namespaces: kafkas.map(|kafka| kafka.namespace.as_str()).collect(),
        }
    }

    fn cluster_namespaces(&self) -> BTreeSet<&'a str> {
        let labelled = label_values(self.resources.par_iter().copied(), CLUSTER_NAMESPACE_LABEL);
        let mut namespaces: BTreeSet<_> = labelled.filter(|name| is_namespace_name(name)).collect();
        namespaces.extend(&self.kafka_namespaces);
        if namespaces.is_empty() {
            namespaces.insert(
                self.platform_namespaces(None)
                    .first()
                    .unwrap_or(&USUAL_NAMESPACE),
            );
        }
        namespaces
    }

    /// A namespace with topics is taken for a tenant's, so that a tenant's policy that reaches
    /// for other namespaces is still found invalid.
    fn operator_namespace(&self, cluster_namespace: &'a str) -> &'a str {
        let platform = self.platform_namespaces(Some(cluster_namespace));
        let has_topics = |namespace: &str| {
            (self.resources.iter())
                .any(|resource| resource.kind == Kind::Topic && resource.key.namespace == namespace)
        };
        let elsewhere = platform.iter().find(|namespace| !has_topics(namespace));
        elsewhere
            .filter(|_| !platform.contains(cluster_namespace))
            .unwrap_or(&cluster_namespace)
    }

    /// Where the policies with `spec.namespaces` are.
    fn platform_namespaces(&self, cluster_namespace: Option<&str>) -> BTreeSet<&'a str> {
        (self
            .resources
            .iter()
            .filter(|resource| resource.names_namespaces()))
        .filter(|resource| {
            resource
                .label(CLUSTER_NAMESPACE_LABEL)
                .is_none_or(|named| Some(named) == cluster_namespace)
        })
        .map(|resource| resource.key.namespace.as_str())
        .collect()
    }
}

/// Each value once.
fn label_values<'a>(
    resources: impl ParallelIterator<Item = &'a Resource<'a>>,
    label: &str,
) -> impl Iterator<Item = &'a str> {
    let values = resources.filter_map(|resource| resource.label(label));
    let sets = values.fold(BTreeSet::new, |mut set, value| {
        set.insert(value);
        set
    });
    sets.flatten_iter().collect::<BTreeSet<_>>().into_iter()
}

fn select(scope: &Scope, resource: &Resource) -> Selection {
    match (resource.metadata(), resource.kind) {
        (None, _) => Selection::NotOurs,
        (Some(metadata), Kind::Topic) => scope.select_topic(metadata),
        (Some(metadata), Kind::Policy) => {
            scope.select_policy(metadata, resource.names_namespaces())
        }
    }
}

fn why_ignored(resource: &Resource, clusters: &[Cluster]) -> Option<Diagnostic> {
    let scopes = || clusters.iter().map(|cluster| &cluster.scope);
    if let Some(scope) =
        scopes().find(|scope| select(scope, resource) == Selection::LacksClusterNamespace)
    {
        return Some(labels::no_cluster_namespace(resource, scope));
    }
    let names: BTreeSet<_> = scopes()
        .filter_map(|scope| scope.selector.get(CLUSTER_LABEL))
        .collect();
    let needs_label = clusters.is_empty() || !names.is_empty();
    let (field, why) = match resource.label(CLUSTER_LABEL) {
        None | Some("") if needs_label => {
            let only = names.first().filter(|_| names.len() == 1);
            return Some(labels::no_cluster(resource, only.map(|name| name.as_str())));
        }
        // That has its own diagnostic.
        Some(name) if !is_label_value(name) => return None,
        _ if !scopes().any(|scope| scope.watches(&resource.key.namespace)) => {
            ("metadata.namespace", "its namespace is not watched")
        }
        _ => ("metadata.labels", "its labels are for another operator"),
    };
    let message = format!("{} is not checked, because {why}", resource.key);
    Some(
        resource
            .written
            .say(Level::Warning, "not-selected", field, message),
    )
}
