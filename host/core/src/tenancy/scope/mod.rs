//! Which resources an operator takes: the namespaces that it watches and the labels that it needs.

mod names;

use std::collections::BTreeSet;

use wildmatch::WildMatch;

pub(crate) use self::names::is_namespace_glob;
pub use self::names::{LABEL_FORM, is_label_key, is_label_value, is_namespace_name, is_subdomain};
use crate::kafka::Pairs;
use crate::object::Metadata;

pub const CLUSTER_LABEL: &str = "strimzi.io/cluster";
pub const CLUSTER_NAMESPACE_LABEL: &str = "strimzi.io/cluster-namespace";

/// The selection flags, as given.
#[derive(Debug, Clone, Default)]
pub struct ScopeSettings {
    /// `STRIMZI_NAMESPACE`.
    pub strimzi_namespace: Option<String>,
    /// `--watch`. Empty means every namespace.
    pub watch: Option<String>,
    pub exclude_namespaces: Vec<String>,
    pub home_namespace: Option<String>,
    pub cluster_namespace: Option<String>,
    pub operator_namespace: String,
    pub cluster: Option<String>,
    /// `STRIMZI_RESOURCE_LABELS`.
    pub selector: Option<String>,
    pub trust_namespace_policies: bool,
    pub users: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Namespaces {
    All,
    Only(BTreeSet<String>),
}

/// As `--watch` takes it.
impl std::fmt::Display for Namespaces {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::All => f.write_str("*"),
            Self::Only(list) => f.write_str(
                &list
                    .iter()
                    .map(String::as_str)
                    .collect::<Vec<_>>()
                    .join(","),
            ),
        }
    }
}

#[derive(Debug, Clone)]
pub struct Scope {
    pub watch: Namespaces,
    pub home: String,
    pub cluster_namespace: String,
    pub operator_namespace: String,
    /// The selector as given, with `--cluster` added.
    pub selector: Pairs,
    pub trust_namespace_policies: bool,
    /// Whether KafkaUsers and KafkaTopicGrants are taken at all.
    pub users: bool,
    /// Our installers give `--watch`, and Strimzi's Deployment does not.
    pub(crate) has_watch_flag: bool,
    excluded: Vec<WildMatch>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Selection {
    Ours,
    /// It would be ours if it had the label `strimzi.io/cluster-namespace`.
    LacksClusterNamespace,
    NotOurs,
}

/// Settings that contradict each other or cannot be read.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct BadScope(String);

fn bad<T>(message: impl Into<String>) -> Result<T, BadScope> {
    Err(BadScope(message.into()))
}

impl Scope {
    pub fn new(settings: &ScopeSettings) -> Result<Self, BadScope> {
        let own = namespace("--operator-namespace", &settings.operator_namespace)?;
        let selector = selector(settings)?;
        let cluster_namespace = match (
            given(&settings.cluster_namespace),
            selector.get(CLUSTER_NAMESPACE_LABEL),
        ) {
            (Some(flag), Some(label)) if flag != label => {
                return bad(format!(
                    "the cluster namespace is {flag:?}, but the selector asks for \
                     {CLUSTER_NAMESPACE_LABEL}={label}; give one, or make them agree"
                ));
            }
            (Some(flag), _) => namespace("--cluster-namespace (STRIMZI_CLUSTER_NAMESPACE)", flag)?,
            (None, Some(label)) => namespace(CLUSTER_NAMESPACE_LABEL, label)?,
            (None, None) => own.clone(),
        };

        let only = |name: String| (Namespaces::Only([name.clone()].into()), Some(name));
        let (watch, implied_home) = match (given(&settings.strimzi_namespace), &settings.watch) {
            (Some(_), Some(_)) => {
                return bad(
                    "STRIMZI_NAMESPACE and --watch (TOPICKEEPER_WATCH) are both set; \
                            set only one",
                );
            }
            (Some(one), None) if !one.contains([',', '*']) => {
                only(namespace("STRIMZI_NAMESPACE", one)?)
            }
            (Some(many), None) => (watch_list("STRIMZI_NAMESPACE", many)?, None),
            (None, Some(list)) => (watch_list("--watch (TOPICKEEPER_WATCH)", list)?, None),
            (None, None) => only(own.clone()),
        };
        let home = match (implied_home, given(&settings.home_namespace)) {
            (Some(implied), Some(flag)) if implied != flag => {
                return bad(format!(
                    "--home-namespace is {flag:?}, but only {implied:?} is watched, which makes \
                     it home; to watch it as a tenant, use --watch {implied}"
                ));
            }
            (Some(implied), _) => implied,
            (None, Some(flag)) => namespace("--home-namespace", flag)?,
            (None, None) => cluster_namespace.clone(),
        };

        Ok(Self {
            excluded: exclusions(&settings.exclude_namespaces, &watch)?,
            watch,
            home,
            cluster_namespace,
            operator_namespace: own,
            selector,
            trust_namespace_policies: settings.trust_namespace_policies,
            users: settings.users,
            has_watch_flag: settings.watch.is_some(),
        })
    }

    pub fn watches(&self, namespace: &str) -> bool {
        match &self.watch {
            Namespaces::All => !self.excluded.iter().any(|glob| glob.matches(namespace)),
            Namespaces::Only(list) => list.contains(namespace),
        }
    }

    /// The labels by which the operator takes a resource.
    pub fn labels(&self) -> Pairs {
        let mut labels = self.selector.clone();
        labels.insert(
            CLUSTER_NAMESPACE_LABEL.into(),
            self.cluster_namespace.clone(),
        );
        labels
    }

    /// True when the watch list has this very name.
    pub(crate) fn names(&self, namespace: &str) -> bool {
        matches!(&self.watch, Namespaces::Only(list) if list.contains(namespace))
    }

    /// True when there are no tenants, so that the operator can do without policies.
    pub fn watches_only_home(&self) -> bool {
        matches!(&self.watch, Namespaces::Only(list) if list.iter().all(|name| *name == self.home))
    }

    pub fn select_topic(&self, metadata: &Metadata) -> Selection {
        if self.watches(&metadata.namespace) {
            self.select_by_labels(metadata)
        } else {
            Selection::NotOurs
        }
    }

    /// The users of home and of the cluster's namespace stay with Strimzi's User Operator.
    pub fn has_users_in(&self, namespace: &str) -> bool {
        self.users
            && self.watches(namespace)
            && namespace != self.home
            && namespace != self.cluster_namespace
    }

    pub fn select_user(&self, metadata: &Metadata) -> Selection {
        match self.has_users_in(&metadata.namespace) {
            true => self.select_by_labels(metadata),
            false => Selection::NotOurs,
        }
    }

    /// Platform policies count even where the operator's own namespace is not watched.
    pub fn select_policy(&self, metadata: &Metadata, names_namespaces: bool) -> Selection {
        if names_namespaces && metadata.namespace == self.operator_namespace {
            self.select_by_labels(metadata)
        } else {
            self.select_topic(metadata)
        }
    }

    fn select_by_labels(&self, metadata: &Metadata) -> Selection {
        let labels = &metadata.labels;
        let mut wanted = self.selector.iter();
        if !wanted.all(|(k, v)| k == CLUSTER_NAMESPACE_LABEL || labels.get(k) == Some(v)) {
            return Selection::NotOurs;
        }
        match labels.get(CLUSTER_NAMESPACE_LABEL) {
            Some(named) if *named != self.cluster_namespace => Selection::NotOurs,
            None if self.needs_second_label(&metadata.namespace) => {
                Selection::LacksClusterNamespace
            }
            _ => Selection::Ours,
        }
    }

    fn needs_second_label(&self, namespace: &str) -> bool {
        let mut labels = [CLUSTER_LABEL, CLUSTER_NAMESPACE_LABEL].into_iter();
        labels.any(|label| self.selector.contains_key(label))
            && ![&self.home, &self.cluster_namespace]
                .iter()
                .any(|exempt| *exempt == namespace)
    }

    pub(crate) fn labels_needed_in(&self, namespace: &str) -> Pairs {
        let mut labels = self.selector.clone();
        if self.needs_second_label(namespace) {
            labels.insert(
                CLUSTER_NAMESPACE_LABEL.into(),
                self.cluster_namespace.clone(),
            );
        }
        labels
    }
}

fn given(setting: &Option<String>) -> Option<&str> {
    setting.as_deref().map(str::trim).filter(|s| !s.is_empty())
}

fn namespace(setting: &str, name: &str) -> Result<String, BadScope> {
    if is_namespace_name(name) {
        return Ok(name.to_owned());
    }
    bad(format!(
        "{setting}: {name:?} is not a namespace name (up to 63 lower-case letters, digits and \
         '-', with a letter or digit at both ends)"
    ))
}

fn watch_list(setting: &str, list: &str) -> Result<Namespaces, BadScope> {
    if matches!(list.trim(), "" | "*") {
        return Ok(Namespaces::All);
    }
    let names = list.split(',').map(|item| match item.trim() {
        "" => bad(format!("{setting}: {list:?} has an empty item")),
        "*" => bad(format!("{setting}: give * alone or a list, not {list:?}")),
        name => namespace(setting, name),
    });
    names.collect::<Result<_, _>>().map(Namespaces::Only)
}

fn exclusions(globs: &[String], watch: &Namespaces) -> Result<Vec<WildMatch>, BadScope> {
    let globs = globs.iter().map(|g| g.trim()).filter(|g| !g.is_empty());
    let compile = |glob: &str| match watch {
        Namespaces::Only(_) => {
            bad("--exclude-namespaces needs --watch '*'; leave names out of a list")
        }
        Namespaces::All if is_namespace_glob(glob) => Ok(WildMatch::new(glob)),
        Namespaces::All => bad(format!(
            "--exclude-namespaces: {glob:?} is neither a namespace name nor a glob like team-*"
        )),
    };
    globs.map(compile).collect()
}

/// Reads the selector as Strimzi does: `key=value` pairs, of which a repeated key keeps the last.
fn selector(settings: &ScopeSettings) -> Result<Pairs, BadScope> {
    let mut selector = Pairs::new();
    let text = given(&settings.selector).unwrap_or_default();
    for pair in text.split_terminator(',') {
        match pair.split_once('=').map(|(k, v)| (k.trim(), v.trim())) {
            Some((key, value)) if !key.is_empty() && !value.is_empty() => {
                selector.insert(key.into(), value.into());
            }
            _ => {
                return bad(format!(
                    "--selector (STRIMZI_RESOURCE_LABELS): {pair:?} is not a key=value pair"
                ));
            }
        }
    }
    if let Some(cluster) = given(&settings.cluster)
        && let Some(other) = selector.insert(CLUSTER_LABEL.into(), cluster.into())
        && other != cluster
    {
        return bad(format!(
            "--cluster is {cluster:?}, but the selector asks for {CLUSTER_LABEL}={other}"
        ));
    }
    for (key, value) in &selector {
        if let Some((namespace, name)) = value.split_once('/').filter(|_| key == CLUSTER_LABEL) {
            return bad(format!(
                "a label value cannot hold '/'; use --cluster {name} --cluster-namespace {namespace}"
            ));
        }
        // Such a selector, `a!=b` among them, would match nothing.
        if !is_label_key(key) || !is_label_value(value) {
            let pair = format!("{key}={value}");
            return bad(format!(
                "--cluster or --selector (STRIMZI_RESOURCE_LABELS): {pair:?} is not a label that a \
                 resource can have; give key=value, each {LABEL_FORM}, with an optional domain and \
                 '/' before the key"
            ));
        }
    }
    Ok(selector)
}

#[cfg(test)]
mod tests;
