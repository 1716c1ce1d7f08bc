//! `import`: KafkaTopics for the topics that nobody owns, such that applying them changes nothing.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::bail;
use serde_json::{Value, json};
use topickeeper_core::kafka::LiveTopic;
use topickeeper_core::modules::Origin;
use topickeeper_core::object::{GROUP, Key, join};
use topickeeper_core::tenancy::scope::{CLUSTER_NAMESPACE_LABEL, is_namespace_name};
use topickeeper_core::topic::{Change, Report, Topic};
use topickeeper_sandbox::digest;
use topickeeper_terminal::count;
use wildmatch::WildMatch;

use crate::inventory::Holdings;
use crate::text::some;
use crate::view::View;

#[derive(Debug, Clone, Default, clap::Args)]
pub struct Wanted {
    /// Kafka names, or globs with * and ? [default: every unowned topic]
    #[arg(value_name = "TOPIC")]
    names: Vec<String>,

    /// Also take topics that look like a tool's own, such as _schemas or Cruise Control's
    #[arg(long)]
    include_internal: bool,

    /// Also take the changelog, repartition and subscription topics of Kafka Streams
    #[arg(long)]
    include_streams: bool,

    /// Also write the KafkaTopics that a policy would refuse, to mend them by hand
    #[arg(long)]
    include_refused: bool,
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
        if let Some(outage) = &view.outage {
            bail!(
                "{outage}; import needs it, so give --bootstrap-servers with an address that works here, or run this in the operator's pod"
            );
        }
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
        let (mut drafts, mut left_out) = (BTreeMap::new(), BTreeMap::<&str, Vec<&String>>::new());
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
            let place = match topic.namespace {
                _ if topickeeper_core::kafka::is_internal(name) => {
                    Err("that Kafka keeps for itself")
                }
                _ if topic.entry.is_some() => Err("in the trash (see `topickeeper trash restore`)"),
                _ if looks_internal(name) && !wanted.include_internal && !by_name => {
                    Err("internal to a tool (see --include-internal)")
                }
                _ if is_of_streams(name) && !wanted.include_streams && !by_name => {
                    Err("of Kafka Streams (see --include-streams)")
                }
                _ if topic.held_elsewhere.is_some() => {
                    Err("held by a KafkaTopic that this operator does not take")
                }
                _ if view.kafka.unreadable.contains_key(name) => {
                    Err("that Kafka will not describe")
                }
                None => Err("that no watched namespace owns (see ownedTopics)"),
                Some(namespace) if let_go.contains(&(namespace, name.clone())) => {
                    Err("with an unmanaged KafkaTopic")
                }
                Some(namespace) => Ok(namespace),
            };
            match place {
                Err(why) if by_name => self
                    .problems
                    .push(format!("{name:?} is left out, as a topic {why}")),
                Err(why) => left_out.entry(why).or_default().push(name),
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
        self.notes.extend(left_out.iter().map(|(why, names)| {
            format!(
                "left out {} {why}: {}",
                count(names.len(), "topic"),
                some(names)
            )
        }));
        let unused = globs.iter().filter(|(.., used)| !used);
        self.problems.extend(unused.map(|(glob, ..)| {
            let place = view.focus.map_or(String::new(), |namespace| {
                format!(" in the territory of {namespace}, which a policy's ownedTopics can add to")
            });
            format!("no unowned topic matches {glob:?}{place}; `topickeeper topics` lists them")
        }));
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

fn manifest(view: &View<'_>, key: &Key, name: &str, live: &LiveTopic) -> Value {
    let scope = &view.operator.scope;
    let mut labels = scope.selector.clone();
    labels.insert(
        CLUSTER_NAMESPACE_LABEL.into(),
        scope.cluster_namespace.clone(),
    );
    let mut spec = json!({"topicName": name, "partitions": live.partition_count()});
    // During a reassignment the count is not settled, and neither are the throttles.
    if live
        .partitions
        .iter()
        .all(|partition| partition.replicas == live.replica_count() && partition.catching_up == 0)
    {
        spec["replicas"] = json!(live.replica_count());
    }
    for (key, entry) in live.config.iter().filter(|(key, entry)| {
        entry.overridden && !key.ends_with(".replication.throttled.replicas")
    }) {
        spec["config"][key] = json!(entry.value);
    }
    json!({
        "apiVersion": format!("{GROUP}/{}", view.resources.collection.version),
        "kind": "KafkaTopic",
        "metadata": {"name": key.name, "namespace": key.namespace, "labels": labels},
        "spec": spec,
    })
}

/// A written value becomes an override, which changes nothing where it is the present one.
fn changes_a_value(report: &Report) -> bool {
    let present = |key: &str| report.live.as_ref()?.value(key);
    report.changes.iter().any(|change| match change {
        Change::Configure { config, .. } => config
            .iter()
            .any(|(key, value)| value.is_none() || value.as_deref() != present(key)),
        _ => true,
    })
}

fn keep_present_values(draft: &mut Value, report: &Report) {
    let Some((review, live)) = report.review.as_ref().zip(report.live.as_ref()) else {
        return;
    };
    let defaults = review
        .effective
        .config
        .iter()
        .filter(|(_, entry)| matches!(entry.origin, Origin::Defaulted | Origin::Platform));
    for (key, default) in defaults {
        if let Some(present) = live.value(key).filter(|present| *present != default.value) {
            draft["spec"]["config"][key] = json!(present);
        }
    }
}

/// The Kafka name without its prefix. One that had to be altered, or is taken, gets a digest of the
/// Kafka name, so that it is the same on every run and never another topic's.
fn resource_name(topic: &str, prefix: &str, taken: impl Fn(&str) -> bool) -> String {
    let rest = topic.strip_prefix(prefix).unwrap_or(topic);
    if rest.split('.').all(is_namespace_name) && !taken(rest) {
        return rest.to_owned();
    }
    let lower = rest.to_ascii_lowercase();
    let words = lower
        .split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty());
    let stem: String = words
        .flat_map(|word| word.chars().chain(['-']))
        .take(53)
        .collect();
    let mut seed = topic.to_owned();
    loop {
        seed = digest(seed.as_bytes());
        let name = format!("{}-{}", stem.trim_end_matches('-'), &seed[..8])
            .trim_start_matches('-')
            .to_owned();
        if !taken(&name) {
            return name;
        }
    }
}

fn looks_internal(name: &str) -> bool {
    let of_connect = name.contains("connect")
        && ["-offsets", "-configs", "-status"]
            .iter()
            .any(|end| name.ends_with(end));
    let of_mirror_maker = name.ends_with(".internal") || name.starts_with("mirrormaker2-cluster-");
    name.starts_with('_')
        || name.starts_with("strimzi.cruisecontrol.")
        || of_connect
        || of_mirror_maker
}

fn is_of_streams(name: &str) -> bool {
    let endings = [
        "-changelog",
        "-repartition",
        "-subscription-registration-topic",
        "-subscription-response-topic",
    ];
    endings.iter().any(|end| name.ends_with(end)) || name.contains("-KTABLE-FK-JOIN-SUBSCRIPTION-")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn resource_names_are_legal_and_never_shared() {
        let long = format!("a.{}", "x".repeat(247));
        let mut names = BTreeSet::from(["existing".to_owned()]);
        for topic in [
            "a.orders",
            "a.Orders",
            "a.orders_v1",
            "a.orders-v1",
            "a.",
            "a._",
            "a..x",
            "a.-x-",
            "a.existing",
            "a.x.y",
            &long,
        ] {
            let name = resource_name(topic, "a.", |name| names.contains(name));
            assert!(name.split('.').all(is_namespace_name), "{topic}: {name}");
            assert!(names.insert(name), "{topic}");
        }
        assert!(names.contains("orders") && names.contains("orders-v1") && names.contains("x.y"));
    }

    #[test]
    fn the_topics_of_tools_are_told_from_a_teams() {
        for (name, internal, streams) in [
            ("_schemas", true, false),
            ("connect-cluster-offsets", true, false),
            ("mm2-offset-syncs.east.internal", true, false),
            ("a.app-counts-changelog", false, true),
            (
                "app-KTABLE-FK-JOIN-SUBSCRIPTION-RESPONSE-0000000014-topic",
                false,
                true,
            ),
            ("a.order-status", false, false),
            ("a.changelog", false, false),
        ] {
            assert_eq!(
                (looks_internal(name), is_of_streams(name)),
                (internal, streams),
                "{name}"
            );
        }
    }
}
