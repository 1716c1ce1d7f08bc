//! Works out which operators the files are meant for, where the flags do not say.

use std::collections::{BTreeMap, BTreeSet};

use topickeeper_core::tenancy::scope::{
    BadScope, CLUSTER_LABEL, CLUSTER_NAMESPACE_LABEL, Scope, ScopeSettings, is_label_value,
    is_namespace_name,
};
use topickeeper_yaml::Diagnostic;

use crate::Notes;
use crate::documents::{Documents, Resource};
use crate::kinds::Kind;

/// Where kubectl puts a resource that names no namespace.
const DEFAULT_NAMESPACE: &str = "default";

/// Each costs a judgement of every topic, and with two the check has failed already.
const MOST_PLACES: usize = 4;

pub(crate) struct Operator {
    /// One for each namespace that it may run in. More than one is an error.
    pub scopes: Vec<Scope>,
    /// False when no flag, label or Kafka resource says where its cluster lives.
    pub is_located: bool,
}

pub(crate) struct Operators {
    /// What the flags alone say.
    pub given: Scope,
    pub all: Vec<Operator>,
    /// Indexes into `all`, by the cluster's name and namespace.
    numbers: BTreeMap<String, BTreeMap<String, usize>>,
}

impl Operators {
    pub(crate) fn infer(
        documents: &mut Documents,
        flags: &ScopeSettings,
        notes: &mut Notes,
    ) -> Result<Self, BadScope> {
        let is_watch_given = flags.watch.is_some() || flags.strimzi_namespace.is_some();
        let mut flags = flags.clone();
        if !is_watch_given {
            flags.watch = Some("*".into());
            notes.assume("the operator watches every namespace (--watch '*')".into());
        }
        // This also checks the flags when the files hold nothing.
        let mut probe = flags.clone();
        if probe.operator_namespace.is_empty() {
            probe.operator_namespace = DEFAULT_NAMESPACE.into();
        }
        let mut operators = Self {
            given: Scope::new(&probe)?,
            all: Vec::new(),
            numbers: BTreeMap::new(),
        };
        let given = &operators.given;
        let is_located = !flags.operator_namespace.is_empty()
            || flags.cluster_namespace.is_some()
            || given.selector.contains_key(CLUSTER_NAMESPACE_LABEL);
        let given_namespace = is_located.then(|| given.cluster_namespace.clone());
        let only_home = (flags.strimzi_namespace.is_some() && given.watches_only_home())
            .then_some(&*given.home);
        let home = only_home
            .or(flags.home_namespace.as_ref().map(|_| &*given.home))
            .map(str::to_owned);
        let is_plain = only_home.is_some() || !(is_located || is_watch_given || home.is_some());
        operators.settle_homeless(documents, is_plain, home.as_deref(), notes);

        for (name, evidence) in operators.evidence(documents) {
            let known = match &given_namespace {
                Some(namespace) => [namespace.as_str()].into(),
                None => evidence.cluster_namespaces.clone(),
            };
            let is_located = !known.is_empty();
            let namespaces = match &home {
                _ if is_located => known,
                Some(home) if evidence.platform.is_empty() => [home.as_str()].into(),
                _ => evidence.guess_cluster_namespaces(is_watch_given),
            };
            if !is_located && namespaces.len() > 1 {
                notes.diagnostics.push(scattered(&name, namespaces.len()));
            }
            for namespace in namespaces {
                let mut assumed = Vec::new();
                if given_namespace.is_none() {
                    assumed.push(format!(
                        "{} lives in {namespace} (--cluster-namespace)",
                        title(&name)
                    ));
                }
                let mut places = vec![flags.operator_namespace.as_str()];
                if flags.operator_namespace.is_empty() {
                    places = evidence.operator_namespaces(namespace, notes);
                    assumed.push(format!(
                        "the operator runs in {} (--operator-namespace)",
                        places.join(" or ")
                    ));
                }
                if !assumed.is_empty() {
                    notes.assume(assumed.join(", and "));
                }
                let scope = |place: &str| {
                    Scope::new(&ScopeSettings {
                        cluster: Some(name.clone()),
                        cluster_namespace: Some(namespace.into()),
                        operator_namespace: place.into(),
                        ..flags.clone()
                    })
                };
                let scopes = places.into_iter().map(scope).collect::<Result<_, _>>()?;
                let numbers = operators.numbers.entry(name.clone()).or_default();
                numbers.insert(namespace.into(), operators.all.len());
                operators.all.push(Operator { scopes, is_located });
            }
        }
        Ok(operators)
    }

    /// The operator that comes nearest to taking a resource.
    pub(crate) fn nearest(&self, resource: &Resource) -> Option<usize> {
        let numbers = self.numbers.get(self.cluster_of(resource)?)?;
        let namespace = resource
            .label(CLUSTER_NAMESPACE_LABEL)
            .unwrap_or(&resource.key.namespace);
        numbers.get(namespace).or(numbers.values().next()).copied()
    }

    /// Where a resource's cluster lives, if that is no guess.
    pub(crate) fn known_namespace(&self, resource: &Resource) -> Option<&str> {
        let numbers = self.numbers.get(self.cluster_of(resource)?)?;
        let (namespace, number) = numbers.first_key_value()?;
        (numbers.len() == 1 && self.all[*number].is_located).then_some(namespace)
    }

    /// Empty under a selector that names no cluster.
    fn cluster_of<'a>(&'a self, resource: &'a Resource) -> Option<&'a str> {
        let label = resource.label(CLUSTER_LABEL);
        match self.given.selector.get(CLUSTER_LABEL) {
            Some(name) => Some(name),
            None if self.given.selector.is_empty() => label.filter(|name| is_label_value(name)),
            None => Some(""),
        }
    }

    fn evidence<'a>(&self, documents: &'a Documents) -> BTreeMap<String, Evidence<'a>> {
        let mut clusters = BTreeMap::<&str, Evidence>::new();
        for resource in &documents.resources {
            let Some(name) = self.cluster_of(resource) else {
                continue;
            };
            let evidence = clusters.entry(name).or_default();
            let namespace = resource.key.namespace.as_str();
            if !is_namespace_name(namespace)
                || !(name.is_empty() || resource.label(CLUSTER_LABEL) == Some(name))
            {
                continue;
            }
            let label = resource.label(CLUSTER_NAMESPACE_LABEL);
            evidence
                .cluster_namespaces
                .extend(label.filter(|label| is_namespace_name(label)));
            if resource.names_namespaces() {
                evidence
                    .platform
                    .entry(label)
                    .or_default()
                    .entry(namespace)
                    .or_insert(resource);
            } else if self.given.watches(namespace) {
                *evidence.has_topics.entry(namespace).or_default() |= resource.kind == Kind::Topic;
            }
        }
        for kafka in documents
            .kafkas
            .iter()
            .filter(|kafka| is_namespace_name(&kafka.namespace))
        {
            if let Some(evidence) = clusters.get_mut(kafka.name.as_str()) {
                evidence.cluster_namespaces.insert(&kafka.namespace);
            }
        }
        clusters
            .into_iter()
            .map(|(name, evidence)| (name.to_owned(), evidence))
            .collect()
    }

    /// Under plain Strimzi, topics can only be in their cluster's namespace, whatever it is called.
    /// With any sign of tenants, the verdict depends on the name.
    fn settle_homeless(
        &self,
        documents: &mut Documents,
        is_plain: bool,
        home: Option<&str>,
        notes: &mut Notes,
    ) {
        if !documents.resources.iter().any(Resource::is_homeless) {
            return;
        }
        let shows_tenants = |resource: &Resource| {
            resource.kind == Kind::Policy || resource.label(CLUSTER_NAMESPACE_LABEL).is_some()
        };
        let is_plain = is_plain && !documents.resources.iter().any(shows_tenants);
        let homes = self
            .evidence(documents)
            .into_iter()
            .filter_map(|(name, evidence)| {
                let only = evidence
                    .has_topics
                    .keys()
                    .next()
                    .filter(|_| evidence.has_topics.len() == 1);
                Some((
                    name,
                    (*evidence.cluster_namespaces.first().or(only)?).to_owned(),
                ))
            });
        let homes: BTreeMap<_, _> = homes.collect();
        let mut used = BTreeSet::new();
        for resource in documents
            .resources
            .iter_mut()
            .filter(|resource| resource.is_homeless())
        {
            let found = self.cluster_of(resource).and_then(|name| homes.get(name));
            let namespace = home
                .or(found.map(String::as_str))
                .unwrap_or(DEFAULT_NAMESPACE);
            let namespace = is_plain.then_some(namespace);
            notes.diagnostics.extend(resource.settle(namespace));
            used.extend(namespace);
        }
        for namespace in used {
            notes.assume(format!(
                "topics that name no namespace go to their cluster's, {namespace} (-n)"
            ));
        }
    }
}

/// What the files say of the clusters of one name.
#[derive(Default)]
struct Evidence<'a> {
    /// From labels and Kafka resources.
    cluster_namespaces: BTreeSet<&'a str>,
    /// The watched namespaces with topics or policies of their own.
    has_topics: BTreeMap<&'a str, bool>,
    /// The first policy with `spec.namespaces` in each namespace, by its cluster-namespace label.
    platform: BTreeMap<Option<&'a str>, BTreeMap<&'a str, &'a Resource<'a>>>,
}

impl<'a> Evidence<'a> {
    fn holds_topics(&self, namespace: &str) -> bool {
        self.has_topics.get(namespace) == Some(&true)
    }

    /// Nothing has the second label, so whatever works at all lies in its cluster's namespace.
    fn guess_cluster_namespaces(&self, is_one_operator: bool) -> BTreeSet<&'a str> {
        let platform = || self.platform.values().flat_map(BTreeMap::keys).copied();
        let beside_policies = platform()
            .find(|namespace| self.holds_topics(namespace))
            .or(platform().next());
        let mut occupied = self.has_topics.keys().copied();
        match beside_policies {
            Some(namespace) => [namespace].into(),
            None if is_one_operator || self.has_topics.is_empty() => {
                [occupied.next().unwrap_or(DEFAULT_NAMESPACE)].into()
            }
            None => occupied.collect(),
        }
    }

    /// Beside the platform's policies. A namespace with topics is taken for a tenant's, so that a
    /// tenant's policy that reaches for other namespaces is still found invalid.
    fn operator_namespaces(&self, cluster_namespace: &'a str, notes: &mut Notes) -> Vec<&'a str> {
        let policies = [None, Some(cluster_namespace)].map(|label| self.platform.get(&label));
        let places = policies.into_iter().flatten().flatten();
        let places =
            places.filter(|(place, _)| **place == cluster_namespace || !self.holds_topics(place));
        let places: BTreeMap<_, _> = places
            .take(MOST_PLACES)
            .map(|(place, policy)| (*place, *policy))
            .collect();
        let names: Vec<_> = places.keys().copied().collect();
        if names.len() > 1 {
            notes.diagnostics.extend(places.values().map(|policy| {
                let message = format!(
                    "policies with spec.namespaces lie in {}, and only those in the operator's own namespace are in force",
                    names.join(" and ")
                );
                let error = policy.written.error("operator-namespace", "metadata.namespace", message);
                error.with_help("say where the operator runs, with --operator-namespace")
            }));
        }
        if names.is_empty() {
            vec![cluster_namespace]
        } else {
            names
        }
    }
}

fn title(name: &str) -> String {
    match name {
        "" => "the Kafka cluster".into(),
        name => format!("the cluster {name}"),
    }
}

fn scattered(name: &str, namespaces: usize) -> Diagnostic {
    let message = format!(
        "nothing says where {} lives, so each of the {namespaces} namespaces that name it is taken to have its own",
        title(name)
    );
    Diagnostic::warning("cluster-namespace", message)
        .with_help("if they share one cluster, pass --cluster-namespace")
}
