//! `import`: KafkaTopics for the topics that nobody owns, such that applying them changes nothing.

pub(crate) mod manifest;
pub(crate) mod tools;

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use topickeeper_core::object::{Key, join};
use topickeeper_core::topic::{Report, Topic};
use topickeeper_terminal::count;
use wildmatch::WildMatch;

use self::manifest::{changes_a_value, keep_present_values, manifest, resource_name};
use self::tools::Included;
use crate::inventory::Holdings;
use crate::text::shell_word;
use crate::view::View;

#[derive(Debug, Clone, Default, clap::Args)]
pub struct Wanted {
    /// Kafka names, or globs with * and ? [default: every unowned topic]
    #[arg(value_name = "TOPIC")]
    names: Vec<String>,

    #[command(flatten)]
    included: Included,

    /// Also write the KafkaTopics that a policy would refuse, to mend them by hand
    #[arg(long)]
    include_refused: bool,
}

pub(crate) const KAFKAS_OWN: &str = "that Kafka keeps for itself";
pub(crate) const IN_TRASH: &str = "in the trash (see `topickeeper trash restore`)";
pub(crate) const UNREADABLE: &str = "that Kafka will not describe";

/// Kafka names, by the words that complete "a topic ...".
#[derive(Default)]
pub(crate) struct LeftOut(BTreeMap<String, BTreeSet<String>>);

impl LeftOut {
    pub(crate) fn add(&mut self, why: &str, name: &str) {
        self.0.entry(why.into()).or_default().insert(name.into());
    }

    pub(crate) fn notes(self) -> impl Iterator<Item = String> {
        self.0.into_iter().map(|(why, names)| {
            let names = Vec::from_iter(names);
            format!(
                "left out {} {why}: {}",
                count(names.len(), "topic"),
                names.join(", ")
            )
        })
    }
}

pub(crate) fn no_such_topic(glob: &str) -> String {
    format!("Kafka has no topic that matches {glob:?}; `topickeeper topics` lists them")
}

#[derive(Default)]
pub struct Import {
    pub manifests: Vec<Value>,
    /// What was left out on purpose.
    pub notes: Vec<String>,
    /// Topics that were asked for, and cannot be adopted as they are.
    pub problems: Vec<String>,
}

impl Import {
    pub async fn make(view: &View<'_>, wanted: &Wanted) -> anyhow::Result<Self> {
        view.needs_kafka("import")?;
        let mut import = Self {
            notes: view.gaps(&view.now),
            ..Self::default()
        };
        let mut drafts = import.draft(view, &Holdings::of(view).await, wanted);
        import.notes.extend(view.trash_gap(!drafts.is_empty()));
        // Policy defaults would reconfigure an adopted topic, unless its present values are written.
        for (key, report) in verdicts(view, &drafts).await? {
            drafts
                .entry(key)
                .and_modify(|draft| keep_present_values(draft, &report));
        }
        let reports = verdicts(view, &drafts).await?;
        for (key, draft) in drafts {
            let Some(report) = reports.get(&key) else {
                continue;
            };
            let refusals: Vec<_> = report
                .findings
                .iter()
                .filter(|finding| finding.refuses())
                .collect();
            let name = &draft["spec"]["topicName"];
            if changes_a_value(report) {
                import.problems.push(format!(
                    "{name} is left out, because the policies of {} would change it",
                    key.namespace
                ));
                continue;
            }
            if !refusals.is_empty() {
                let fate = if wanted.include_refused {
                    "is written, though"
                } else {
                    "is left out, because"
                };
                import.problems.push(format!(
                    "{name} {fate} {} would refuse it: {}",
                    key.namespace,
                    join(&refusals)
                ));
            }
            import
                .manifests
                .extend((refusals.is_empty() || wanted.include_refused).then_some(draft));
        }
        Ok(import)
    }

    fn draft(
        &mut self,
        view: &View<'_>,
        holdings: &Holdings,
        wanted: &Wanted,
    ) -> BTreeMap<Key, Value> {
        let mut globs: Vec<_> = wanted
            .names
            .iter()
            .map(|name| (name, WildMatch::new(name), false))
            .collect();
        let let_go: BTreeSet<_> = view
            .now
            .reports
            .iter()
            .filter(|(_, report)| !report.topic.is_managed())
            .map(|(key, report)| {
                let prefix = holdings.prefix_of(&key.namespace).unwrap_or_default();
                let by_default = || {
                    format!(
                        "{prefix}{}",
                        key.name.strip_prefix(prefix).unwrap_or(&key.name)
                    )
                };
                (
                    key.namespace.as_str(),
                    report
                        .topic
                        .written_name()
                        .map_or_else(by_default, String::from),
                )
            })
            .collect();
        let (mut drafts, mut left_out) = (BTreeMap::new(), LeftOut::default());
        for topic in holdings.unowned(view) {
            let name = topic.name;
            let matches = globs
                .iter_mut()
                .filter(|(_, glob, _)| glob.matches(name))
                .map(|(.., used)| *used = true);
            if matches.count() == 0 && !wanted.names.is_empty() {
                continue;
            }
            let by_name = wanted.names.contains(name);
            let exists = |name: &str| view.kafka.snapshot.topics.contains_key(name);
            let tool = wanted
                .included
                .leaves_out(name, exists)
                .filter(|_| !by_name);
            let place = match topic.namespace {
                _ if topickeeper_core::kafka::is_internal(name) => Err(KAFKAS_OWN),
                _ if topic.entry.is_some() => Err(IN_TRASH),
                _ if let Some(tool) = tool => Err(tool.why()),
                _ if topic.held_elsewhere.is_some() => {
                    Err("held by a KafkaTopic that this operator does not take")
                }
                _ if view.kafka.unreadable.contains_key(name) => Err(UNREADABLE),
                None => Err("that no watched namespace owns (see `topickeeper move`)"),
                Some(namespace) if let_go.contains(&(namespace, name.clone())) => {
                    Err("with an unmanaged KafkaTopic")
                }
                Some(namespace) => Ok(namespace),
            };
            match place {
                Err(why) if by_name => self
                    .problems
                    .push(format!("{name:?} is left out, as a topic {why}")),
                Err(why) => left_out.add(why, name),
                Ok(namespace) => {
                    let taken = |name: &str| {
                        let key = Key::new(namespace, name);
                        drafts.contains_key(&key) || view.resources.topics.contains_key(&key)
                    };
                    let key = Key::new(
                        namespace,
                        &resource_name(
                            name,
                            holdings.prefix_of(namespace).unwrap_or_default(),
                            taken,
                        ),
                    );
                    drafts.insert(key.clone(), manifest(view, &key, name, topic.live));
                }
            }
        }
        // The rest of what was asked for has an owner, or is not this namespace's to take.
        let candidates: BTreeSet<_> = holdings.unowned(view).map(|topic| topic.name).collect();
        for (text, glob, used) in globs {
            let mut exists = false;
            for name in view.kafka.snapshot.topics.keys() {
                if candidates.contains(name) || !glob.matches(name) {
                    continue;
                }
                exists = true;
                let why = match (holdings.owner(name), view.focus) {
                    (Some(owner), _) if name == text => format!("that {owner} has already"),
                    (Some(_), _) => "that a KafkaTopic has already".to_owned(),
                    (None, focus) => format!(
                        "outside the territory of {0} (see `topickeeper move {1} --to {0}`)",
                        focus.unwrap_or_default(),
                        shell_word(text)
                    ),
                };
                left_out.add(&why, name);
            }
            match (used, exists) {
                (true, _) => {}
                (false, true) => self
                    .problems
                    .push(format!("nothing that matches {text:?} can be imported")),
                (false, false) => self.problems.push(no_such_topic(text)),
            }
        }
        self.notes.extend(left_out.notes());
        drafts
    }
}

async fn verdicts(
    view: &View<'_>,
    drafts: &BTreeMap<Key, Value>,
) -> anyhow::Result<BTreeMap<Key, Report>> {
    let mut inputs = view.resources.inputs();
    inputs.topics.extend(
        drafts
            .values()
            .map(Topic::from_json)
            .collect::<Result<Vec<_>, _>>()?,
    );
    Ok(view.evaluator.evaluate(inputs, &view.kafka).await.reports)
}
