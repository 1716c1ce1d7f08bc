//! Whose each Kafka topic is: which resource has it, or in which namespace's territory it lies.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use topickeeper_core::kafka::LiveTopic;
use topickeeper_core::object::{Key, Reason};
use topickeeper_core::tenancy::{Territories, Territory};
use topickeeper_core::topic::{DeletedTopic, State};

use crate::resources::watched_namespaces;
use crate::view::View;

pub(crate) struct Holdings {
    territories: Territories,
    /// By namespace.
    lands: BTreeMap<String, Territory>,
    /// By Kafka name.
    owners: HashMap<String, Key>,
    /// Resources that are not ours, by the id of their topic.
    strangers: HashMap<String, Key>,
}

pub(crate) struct Unowned<'a> {
    pub name: &'a String,
    pub live: &'a LiveTopic,
    /// Where a resource for it belongs.
    pub namespace: Option<&'a str>,
    /// A resource that has it, and that this operator does not take.
    pub held_elsewhere: Option<&'a Key>,
    /// Its entry, if it is in the trash.
    pub entry: Option<&'a DeletedTopic>,
    /// All that a tenant is told of a resource in another namespace that has it.
    is_a_neighbours: bool,
}

impl Unowned<'_> {
    pub(crate) fn state(&self) -> &'static str {
        match (self.entry, self.held_elsewhere) {
            (Some(_), _) => "InTrash",
            (None, Some(_)) => "NotOurs",
            (None, None) if self.is_a_neighbours => "HeldElsewhere",
            (None, None) => "Unowned",
        }
    }
}

impl Holdings {
    pub(crate) async fn of(view: &View<'_>) -> Self {
        // A namespace with no resource yet is unknown to the operator, and is where imports go.
        let mut namespaces = watched_namespaces(view.operator).await;
        namespaces.extend(view.focus.map(String::from));
        namespaces.insert(view.operator.scope.home.clone());
        let mut index = view.now.dry_run.index();
        index.meet(
            namespaces
                .iter()
                .filter(|namespace| view.operator.scope.watches(namespace)),
        );
        let territories = index.tenancy().territories().clone();
        let lands: BTreeMap<_, _> = territories
            .known_namespaces()
            .map(|name| (name.to_owned(), territories.of(name)))
            .collect();

        let mut owners = HashMap::new();
        for (key, report) in &view.now.reports {
            let lost = report
                .findings
                .iter()
                .any(|finding| finding.reason == Reason::ResourceConflict);
            let may_have = |name: &&str| {
                report.live.is_some()
                    || (report.state == State::Paused
                        && territories.counts(&territories.of(&key.namespace), name))
            };
            let pinned = report.topic.pin().map(|pin| pin.name);
            let name = pinned.or(report.kafka_name.as_deref().filter(may_have));
            owners.extend(
                name.filter(|_| !lost && report.topic.is_managed())
                    .map(|name| (name.to_owned(), key.clone())),
            );
        }
        let others = view
            .resources
            .topics
            .iter()
            .filter(|(key, _)| !view.now.reports.contains_key(key));
        let strangers = others
            .filter_map(|(key, topic)| Some((topic.pin()?.id.to_owned(), key.clone())))
            .collect();
        Self {
            territories,
            lands,
            owners,
            strangers,
        }
    }

    pub(crate) fn owner(&self, name: &str) -> Option<&Key> {
        self.owners.get(name)
    }

    pub(crate) fn prefix_of(&self, namespace: &str) -> Option<&str> {
        self.lands.get(namespace).map(Territory::prefix)
    }

    pub(super) fn territories(&self) -> &Territories {
        &self.territories
    }

    /// Of those with one prefix, a void one comes last.
    pub(super) fn shown_territories(&self, view: &View<'_>) -> BTreeSet<&Territory> {
        let shown = self
            .lands
            .iter()
            .filter(|(namespace, _)| view.shows(namespace));
        shown.map(|(_, land)| land).collect()
    }

    pub(crate) fn namespaces_of(&self, prefix: &str) -> Vec<String> {
        let sharing = self
            .lands
            .iter()
            .filter(|(_, land)| land.prefix() == prefix);
        sharing.map(|(namespace, _)| namespace.clone()).collect()
    }

    /// The topics that none of our resources has, within the view's focus.
    pub(crate) fn unowned<'a>(&'a self, view: &'a View<'_>) -> impl Iterator<Item = Unowned<'a>> {
        let entries = view.resources.trash.entries.iter();
        let trash: HashMap<_, _> = entries.map(|entry| (&entry.spec.topic_id, entry)).collect();
        let topics = view.kafka.snapshot.topics.iter();
        let topics = topics.filter(|(name, _)| self.owner(name).is_none());
        let place = move |(name, live): (&'a String, &'a LiveTopic)| {
            let covering = self
                .lands
                .iter()
                .filter(|(_, land)| self.territories.counts(land, name));
            // Of namespaces that share a prefix, the one asked about comes first, then home.
            let best = covering.min_by_key(|(namespace, land)| {
                (
                    std::cmp::Reverse(land.prefix().len()),
                    !view.shows(namespace),
                    **land != Territory::Open,
                )
            });
            let entry = trash.get(&live.id).copied();
            let origin = entry.map(|entry| entry.origin.namespace.as_str());
            Unowned {
                name,
                live,
                entry,
                namespace: origin.or(best.map(|(namespace, _)| namespace.as_str())),
                is_a_neighbours: view.reported(name).is_some_and(|t| t.held_elsewhere),
                held_elsewhere: self.strangers.get(&live.id),
            }
        };
        topics
            .map(place)
            .filter(|unowned| view.known(unowned.name).is_some() || unowned.entry.is_some())
            .filter(|unowned| view.focus.is_none() || unowned.namespace == view.focus)
    }
}
