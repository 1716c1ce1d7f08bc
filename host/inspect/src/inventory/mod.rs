//! `topics`: each tenant's topics, owned or not.

mod explain;
mod holdings;
mod render;
mod sums;
mod traffic;
mod unused;

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fmt;

use jiff::Timestamp;
use serde::Serialize;
use topickeeper_core::kafka::LiveTopic;
use topickeeper_core::object::{Condition, Key, Reason};
use topickeeper_core::tenancy::Delay;
use topickeeper_core::tenant::Sums;
use topickeeper_core::topic::{Binding, DeletedTopic, Report, State, Usage, Wait};

pub use self::explain::Explanation;
pub(crate) use self::holdings::Holdings;
use self::sums::QuotaUse;
use self::traffic::{RealUse, Traffic};
use self::unused::Unused;
use crate::trash::due_text;
use crate::view::View;

#[derive(Serialize)]
pub struct Inventory {
    /// What could not be seen.
    pub gaps: Vec<String>,
    tenants: Vec<Tenant>,
    /// With this, the rows and sums are those of unused topics alone.
    #[serde(skip_serializing_if = "Option::is_none")]
    unused: Option<Unused>,
    #[serde(skip)]
    asked_kafka: bool,
}

#[derive(Default, Serialize)]
struct Tenant {
    /// Absent for the topics that lie in no watched namespace's territory.
    prefix: Option<String>,
    namespaces: Vec<String>,
    /// Of the topics in its territory, whoever's resource has them. Absent without Kafka.
    sums: Option<Sums>,
    quota: Vec<QuotaUse>,
    topics: Vec<Row>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Row {
    kafka_name: Option<String>,
    /// The resource that has the name or asks for it. Absent for an unowned topic.
    owner: Option<Key>,
    state: String,
    partitions: Option<u32>,
    replicas: Option<u32>,
    /// The most that it may take up: `retention.bytes` x partitions x replicas.
    bytes: Option<String>,
    compacted: bool,
    #[serde(flatten)]
    real: RealUse,
    /// The audited rules that would refuse it.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    audit: BTreeSet<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    trash: Option<InTrash>,
}

#[derive(Serialize)]
struct InTrash {
    entry: String,
    origin: Key,
    due: Option<Timestamp>,
}

impl InTrash {
    fn of(entry: &DeletedTopic) -> Self {
        Self {
            entry: entry.metadata.name.clone(),
            origin: entry.origin.key(),
            due: entry.spec.due,
        }
    }
}

impl fmt::Display for InTrash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "from {}, due {}", self.origin, due_text(self.due))
    }
}

/// The operator's word that Kafka has refused the resource as it is now, which no dry run foresees.
fn refusal_by_kafka(report: &Report) -> Option<&Condition> {
    let (status, reason) = (&report.topic.status, Reason::KafkaError.as_str());
    let is_current = status.observed_generation == Some(report.topic.metadata.generation);
    let is_pending = report.state == State::Ready && !report.changes.is_empty();
    status
        .condition("Ready")
        .filter(|_| is_current && is_pending && status.failure() == Some(reason))
}

/// One word for where a resource stands: a refusal's reason, or `Pending` while Kafka differs.
fn state(report: &Report) -> &'static str {
    let refusal = report.findings.iter().find(|finding| finding.refuses());
    match &report.state {
        _ if report.topic.is_deleting() => "Deleting",
        State::NotReady => refusal.map_or("NotReady", |finding| finding.reason.as_str()),
        _ if refusal_by_kafka(report).is_some() => Reason::KafkaError.as_str(),
        State::Ready if !report.changes.is_empty() || report.topic.pin().is_none() => "Pending",
        State::Ready if report.binding == Some(Binding::Restored) => "Pending",
        State::Ready => "Ready",
        State::Waiting(Wait::Changed) => "Pending",
        State::Paused => "Paused",
        State::Unmanaged => "Unmanaged",
        State::NoSpec => "NoSpec",
        _ => "Unknown",
    }
}

impl Row {
    fn new(
        kafka_name: Option<&String>,
        owner: Option<&Key>,
        state: &str,
        live: Option<&LiveTopic>,
    ) -> Self {
        let compacted = live.is_some_and(LiveTopic::is_compacted);
        let limited = live.filter(|live| live.value("retention.bytes").is_some());
        Self {
            kafka_name: kafka_name.cloned(),
            owner: owner.cloned(),
            state: state.to_owned(),
            partitions: live.map(LiveTopic::partition_count),
            replicas: live.map(LiveTopic::replica_count),
            bytes: match compacted {
                true => Some("unlimited".into()),
                false => limited.map(|live| Usage::of_live(live).bytes_text()),
            },
            compacted,
            real: RealUse::default(),
            audit: BTreeSet::new(),
            trash: None,
        }
    }

    /// Its Kafka name, if it stands for a topic that is known to exist.
    fn topic(&self) -> Option<&String> {
        self.kafka_name
            .as_ref()
            .filter(|_| self.partitions.is_some())
    }
}

impl Inventory {
    /// With `unused`, only the topics that nobody has used for that long.
    pub async fn take(view: &View<'_>, unused: Option<Delay>) -> anyhow::Result<Self> {
        if unused.is_some() {
            view.needs_kafka("--unused")?;
        }
        let holdings = Holdings::of(view).await;
        let mut rows = rows(view, &holdings);
        let traffic = Traffic::of(view, rows.iter().filter_map(|(_, row)| row.topic())).await;
        for (_, row) in &mut rows {
            if let Some((name, live)) = row.topic().and_then(|n| Some((n, view.known(n)?))) {
                row.real = traffic.real_use(view, name, live);
            }
        }
        let mut unused = unused.map(|window| Unused {
            window,
            undecided: Vec::new(),
        });
        if let Some(unused) = &mut unused {
            rows.retain(|(_, row)| unused.takes(view, row));
        }

        let mut tenants = BTreeMap::<Option<String>, Tenant>::new();
        let listed: HashSet<_> = rows.iter().filter_map(|(_, row)| row.topic()).collect();
        let is_wanted = |name: &String| unused.is_none() || listed.contains(name);
        let mut all_sums = sums::by_tenant(view, &holdings, is_wanted);
        for (prefix, sums) in &all_sums {
            if view.focus.is_some() || (sums.topics > 0 && !view.kafka.assumed) {
                tenants.entry(prefix.clone()).or_default();
            }
        }
        for (prefix, row) in rows {
            let tenant = tenants.entry(prefix.map(String::from)).or_default();
            tenant.topics.push(row);
        }
        let metered = view.now.dry_run.index().tenant_quotas();
        for (prefix, tenant) in &mut tenants {
            tenant.prefix.clone_from(prefix);
            tenant.sums = match view.tenant() {
                Some(_) if unused.is_none() => sums::reported(view),
                _ => all_sums.remove(prefix).filter(|_| !view.kafka.assumed),
            };
            let Some(prefix) = prefix else { continue };
            tenant.namespaces = holdings.namespaces_of(prefix);
            if let Some(metered) = metered.get(prefix) {
                tenant.quota = sums::quota_use(view, &holdings, metered);
            }
        }
        // Without Kafka, no row stands for a topic in the trash.
        let could_be_in_trash = view.kafka.assumed || holdings.unowned(view).next().is_some();
        let mut gaps = view.gaps(&view.now);
        gaps.extend(view.trash_gap(could_be_in_trash));
        gaps.extend(traffic.gaps(view));
        Ok(Self {
            gaps,
            tenants: tenants.into_values().collect(),
            unused,
            asked_kafka: !view.kafka.assumed,
        })
    }

    /// Fails where there are no sums to give, since an empty sheet would read as no use.
    pub async fn with_sums(view: &View<'_>, unused: Option<Delay>) -> anyhow::Result<Self> {
        if sums::reported(view).is_none() {
            view.needs_kafka("-o csv")?;
        }
        Self::take(view, unused).await
    }
}

/// By Kafka name, each with its tenant's prefix.
fn rows<'a>(view: &'a View<'_>, holdings: &'a Holdings) -> Vec<(Option<&'a str>, Row)> {
    let mut rows = Vec::new();
    let reports = view.now.reports.iter();
    for (key, report) in reports.filter(|(key, _)| view.shows(&key.namespace)) {
        let name = report.kafka_name.as_ref();
        let name = name.or(report.topic.status.topic_name.as_ref());
        let own = name.filter(|name| holdings.owner(name) == Some(key));
        let audited = report.findings.iter().filter(|finding| finding.audited);
        let row = Row {
            audit: audited.map(|finding| finding.rule.clone()).collect(),
            ..Row::new(
                name,
                Some(key),
                state(report),
                own.and_then(|n| view.known(n)),
            )
        };
        rows.push((holdings.prefix_of(&key.namespace), row));
    }
    for unowned in holdings.unowned(view) {
        let (name, owner) = (unowned.name, unowned.held_elsewhere);
        let row = Row {
            trash: unowned.entry.map(InTrash::of),
            ..Row::new(Some(name), owner, unowned.state(), view.known(name))
        };
        rows.push((unowned.namespace.and_then(|n| holdings.prefix_of(n)), row));
    }
    rows.sort_by(|(_, a), (_, b)| a.kafka_name.cmp(&b.kafka_name));
    rows
}

fn cell(value: Option<impl ToString>) -> String {
    value.map_or("-".into(), |value| value.to_string())
}
