//! Which topics are meant, and which resources have them now.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use topickeeper_core::kafka::{LiveTopic, is_internal};
use topickeeper_core::object::Key;
use topickeeper_core::tenancy::scope::Namespaces;
use topickeeper_core::topic::{NAME_ANNOTATION, Report, Topic, may_adopt};
use topickeeper_kube::read_topic;
use wildmatch::WildMatch;

use super::{Move, Transfer, Wanted, resource};
use crate::import::manifest::resource_name;
use crate::import::tools::Tool;
use crate::import::{IN_TRASH, KAFKAS_OWN, LeftOut, UNREADABLE, no_such_topic};
use crate::inventory::Holdings;
use crate::view::View;

/// The resources that a topic's move concerns.
#[derive(Default)]
struct Parties {
    /// The one that has it comes first. The rest are unmanaged.
    old: Vec<Arc<Topic>>,
    new: Option<Arc<Topic>>,
}

impl Move {
    /// Fills in the topics. Gives the prefixes that were asked for, and move whole.
    pub(super) async fn choose<'w>(
        &mut self,
        view: &View<'_>,
        holdings: &Holdings,
        wanted: &'w Wanted,
    ) -> Vec<&'w str> {
        let (kafka, to) = (&view.kafka.snapshot.topics, wanted.to.as_str());
        let mut names = BTreeSet::new();
        for text in &wanted.names {
            let glob = WildMatch::new(text);
            let matching: Vec<_> = kafka.keys().filter(|name| glob.matches(name)).collect();
            self.problems
                .extend(matching.is_empty().then(|| no_such_topic(text)));
            names.extend(matching);
        }
        let outsiders = self.outsiders(view).await;
        let entries = view.resources.trash.entries.iter();
        let trash: BTreeSet<_> = entries.map(|entry| &entry.spec.topic_id).collect();
        let territories = view.now.dry_run.index().tenancy().territories().clone();
        let mut parties = parties(view, holdings, to);
        let mut taken: BTreeSet<_> = view.resources.topics.keys().cloned().collect();
        let (mut left_out, mut staying) = (LeftOut::default(), Vec::new());

        for name in names {
            let (live, by_name) = (&kafka[name], wanted.names.contains(name));
            let Parties { old, new } = parties.remove(name).unwrap_or_default();
            let holder = old.first().filter(|topic| topic.is_managed());
            let arrived = new.as_ref().is_some_and(|new| has(new, live));
            let is_reserved =
                territories.is_reserved(to, name) && !may_adopt(&territories, to, name);
            let obstacle = match (outsiders.get(&live.id), holder) {
                _ if is_internal(name) => Some(KAFKAS_OWN.to_owned()),
                _ if view.kafka.unreadable.contains_key(name) => Some(UNREADABLE.to_owned()),
                (Some(key), _) => Some(format!("held by {key}, which this operator does not take")),
                (_, Some(old)) if old.is_deleting() => {
                    Some(format!("of {}, which is being deleted", old.key()))
                }
                (_, Some(old)) if old.is_paused() => {
                    Some(format!("of {}, which is paused", old.key()))
                }
                (_, None) if !arrived && trash.contains(&live.id) => Some(IN_TRASH.to_owned()),
                _ if is_reserved && !by_name => {
                    Some("under a reserved prefix (give its exact name)".to_owned())
                }
                _ => None,
            };
            if let Some(why) = obstacle {
                match by_name {
                    true => self
                        .problems
                        .push(format!("{name:?} cannot move, as a topic {why}")),
                    false => left_out.add(&why, name),
                }
                staying.push(name);
                continue;
            }
            // Older releases of Strimzi made a resource for every topic, so one in home says little.
            let is_a_teams = |tool: &Tool| {
                let in_home =
                    |topic: &Arc<Topic>| topic.metadata.namespace == view.operator.scope.home;
                by_name
                    || new.is_some()
                    || old
                        .iter()
                        .any(|old| *tool == Tool::Streams || !in_home(old))
            };
            let tool = wanted
                .included
                .leaves_out(name, |name| kafka.contains_key(name));
            if let Some(tool) = tool.filter(|tool| !is_a_teams(tool)) {
                left_out.add(tool.why(), name);
                continue;
            }

            let key = new.as_ref().map(|new| new.key()).unwrap_or_else(|| {
                let is_taken = |name: &str| taken.contains(&Key::new(to, name));
                let as_before = old.first().map(|old| &old.metadata.name);
                let as_before = as_before.filter(|before| *before != name && !is_taken(before));
                let prefix = holdings.prefix_of(to).unwrap_or_default();
                let anew = || resource_name(name, prefix, is_taken);
                Key::new(to, &as_before.cloned().unwrap_or_else(anew))
            });
            taken.insert(key.clone());
            let successor = || resource::successor(view, &key, name, old.first(), &wanted.label);
            self.topics.push(Transfer {
                kafka_name: name.clone(),
                topic_id: live.id.clone(),
                manifest: new.is_none().then(successor),
                to: key,
                from: old,
                arrived,
            });
        }
        self.notes.extend(left_out.notes());
        if self.topics.is_empty() && self.problems.is_empty() {
            self.problems
                .push("every topic that matches is left out".into());
        }
        let prefixes = wanted.names.iter().filter_map(|text| plain_prefix(text));
        prefixes
            .filter(|prefix| !staying.iter().any(|name| name.starts_with(prefix)))
            .collect()
    }

    /// The resources that another operator may act on, by the id of their topic. Deleting one would
    /// delete the topic, whoever else had it by then.
    async fn outsiders(&mut self, view: &View<'_>) -> HashMap<String, Key> {
        let (client, scope) = (&view.operator.client, &view.operator.scope);
        let mut unwatched = Vec::new();
        if scope.watch != Namespaces::All {
            match self.collection.list(client, None).await {
                Ok(all) => unwatched = all,
                Err(refusal) => {
                    self.warnings.push(format!(
                        "a KafkaTopic in a namespace that is not watched may have one of these topics, and is not seen: {refusal}"
                    ));
                }
            }
        }
        let unwatched: Vec<_> = unwatched
            .into_iter()
            .filter_map(|object| read_topic(object).ok())
            .collect();
        let unwatched = unwatched
            .iter()
            .filter(|topic| !scope.watches(&topic.metadata.namespace));
        let all = view.resources.topics.values().chain(unwatched);
        all.filter(|topic| topic.is_managed() && !view.now.reports.contains_key(&topic.key()))
            .filter_map(|topic| Some((topic.pin()?.id.to_owned(), topic.key())))
            .collect()
    }
}

/// By Kafka name.
fn parties(view: &View<'_>, holdings: &Holdings, to: &str) -> HashMap<String, Parties> {
    let mut all = HashMap::<_, Parties>::new();
    for (key, report) in &view.now.reports {
        let (topic, Some(name)) = (Arc::clone(&report.topic), meant(report, holdings)) else {
            continue;
        };
        let is_owner = holdings.owner(&name) == Some(key);
        let parties = all.entry(name).or_default();
        if !topic.is_managed() {
            parties.old.push(topic);
        } else if key.namespace == to && !topic.is_deleting() {
            if is_owner || parties.new.is_none() {
                parties.new = Some(topic);
            }
        } else if is_owner {
            parties.old.insert(0, topic);
        }
    }
    all
}

/// The topic that a resource has or asks for or, if it is unmanaged, that it once had.
fn meant(report: &Report, holdings: &Holdings) -> Option<String> {
    let topic = &report.topic;
    if topic.is_managed() {
        return topic
            .pin()
            .map(|pin| pin.name.to_owned())
            .or(report.kafka_name.clone());
    }
    if let Some(name) = topic.annotation(NAME_ANNOTATION) {
        return Some(name.to_owned());
    }
    // One that names another tenant's topic only refers to it.
    let prefix = holdings.prefix_of(&topic.metadata.namespace)?;
    let own = &topic.metadata.name;
    match topic.written_name() {
        Some(name) => name.starts_with(prefix).then(|| name.to_owned()),
        None => Some(format!(
            "{prefix}{}",
            own.strip_prefix(prefix).unwrap_or(own)
        )),
    }
}

fn has(topic: &Topic, live: &LiveTopic) -> bool {
    topic.pin().is_some_and(|pin| pin.id == live.id)
}

/// The prefix of a glob like `dbserver1.*`. One like `c*` would give away far more than exists.
fn plain_prefix(glob: &str) -> Option<&str> {
    let prefix = glob.strip_suffix('*')?;
    let is_plain = prefix.len() > 1 && !prefix.contains(['*', '?']);
    (is_plain && prefix.ends_with(['.', '_', '-'])).then_some(prefix)
}
