//! `topics`: each tenant's topics, owned or not.

mod explain;
mod holdings;

use std::collections::BTreeMap;
use std::fmt;

use jiff::Timestamp;
use serde::Serialize;
use topickeeper_core::kafka::LiveTopic;
use topickeeper_core::object::{Condition, Key, Reason};
use topickeeper_core::tenancy::{Bytes, Dimension, Limit, Mode};
use topickeeper_core::topic::{Binding, DeletedTopic, Report, State, Usage};
use topickeeper_terminal::count;

pub use self::explain::Explanation;
pub(crate) use self::holdings::Holdings;
use crate::text::{one_line, some, table};
use crate::trash::due_text;
use crate::view::View;

#[derive(Serialize)]
pub struct Inventory {
    /// What could not be seen.
    pub gaps: Vec<String>,
    tenants: Vec<Tenant>,
}

#[derive(Default, Serialize)]
struct Tenant {
    /// Absent for the topics that lie in no watched namespace's territory.
    prefix: Option<String>,
    namespaces: Vec<String>,
    quota: Vec<QuotaUse>,
    topics: Vec<Row>,
}

#[derive(Serialize)]
struct QuotaUse {
    of: String,
    /// Absent without Kafka.
    used: Option<String>,
    limit: String,
    policy: Key,
    mode: Mode,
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
    /// `retention.bytes` x partitions x replicas.
    bytes: Option<String>,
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

/// One word for where a resource stands: a refusal's reason, or `Pending` while Kafka differs.
/// The operator's word that Kafka has refused the resource as it is now, which no dry run foresees.
fn refusal_by_kafka(report: &Report) -> Option<&Condition> {
    let (status, reason) = (&report.topic.status, Reason::KafkaError.as_str());
    let is_current = status.observed_generation == Some(report.topic.metadata.generation);
    let is_pending = report.state == State::Ready && !report.changes.is_empty();
    status
        .condition("Ready")
        .filter(|_| is_current && is_pending && status.failure() == Some(reason))
}

fn state(report: &Report) -> &'static str {
    let refusal = report.findings.iter().find(|finding| finding.refuses());
    match &report.state {
        _ if report.topic.is_deleting() => "Deleting",
        State::NotReady => refusal.map_or("NotReady", |finding| finding.reason.as_str()),
        _ if refusal_by_kafka(report).is_some() => Reason::KafkaError.as_str(),
        State::Ready if !report.changes.is_empty() || report.topic.pin().is_none() => "Pending",
        State::Ready if report.binding == Some(Binding::Restored) => "Pending",
        State::Ready => "Ready",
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
        Self {
            kafka_name: kafka_name.cloned(),
            owner: owner.cloned(),
            state: state.to_owned(),
            partitions: live.map(LiveTopic::partition_count),
            replicas: live.map(LiveTopic::replica_count),
            bytes: live
                .filter(|live| !live.config.is_empty())
                .map(|live| Usage::of_live(live).bytes_text()),
            trash: None,
        }
    }
}

impl QuotaUse {
    fn new(limit: &Limit, usage: Option<Usage>) -> Self {
        let in_bytes = limit.dimension == Dimension::Bytes;
        Self {
            of: limit.dimension.to_string(),
            used: usage.map(|usage| {
                if in_bytes {
                    usage.bytes_text()
                } else {
                    usage.amount(limit.dimension).to_string()
                }
            }),
            limit: if in_bytes {
                Bytes(limit.most).to_string()
            } else {
                limit.most.to_string()
            },
            policy: limit.policy.clone(),
            mode: limit.mode,
        }
    }
}

impl Inventory {
    pub async fn take(view: &View<'_>) -> Self {
        let holdings = Holdings::of(view).await;
        let known = |name: &String| {
            view.kafka
                .snapshot
                .topics
                .get(name)
                .filter(|_| !view.kafka.assumed)
        };
        let mut tenants = BTreeMap::<Option<String>, Tenant>::new();
        for (key, report) in view
            .now
            .reports
            .iter()
            .filter(|(key, _)| view.shows(&key.namespace))
        {
            let name = report
                .kafka_name
                .as_ref()
                .or(report.topic.status.topic_name.as_ref());
            let live = name
                .filter(|name| holdings.owner(name) == Some(key))
                .and_then(known);
            let tenant = tenants
                .entry(holdings.prefix_of(&key.namespace).map(String::from))
                .or_default();
            tenant
                .topics
                .push(Row::new(name, Some(key), state(report), live));
        }
        for unowned in holdings.unowned(view) {
            let prefix = unowned
                .namespace
                .and_then(|namespace| holdings.prefix_of(namespace));
            let tenant = tenants.entry(prefix.map(String::from)).or_default();
            let (name, owner) = (unowned.name, unowned.held_elsewhere);
            tenant.topics.push(Row {
                trash: unowned.entry.map(InTrash::of),
                ..Row::new(Some(name), owner, unowned.state(), known(name))
            });
        }

        let index = view.now.dry_run.index();
        let metered = index.tenant_quotas();
        for (prefix, tenant) in &mut tenants {
            tenant.prefix.clone_from(prefix);
            tenant
                .topics
                .sort_by(|a, b| a.kafka_name.cmp(&b.kafka_name));
            let Some(prefix) = prefix else { continue };
            tenant.namespaces = holdings.namespaces_of(prefix);
            let Some(metered) = metered.get(prefix) else {
                continue;
            };
            // The dry run's own count includes the topics that it would create.
            let under = metered
                .listed
                .select(&view.kafka.snapshot.topics)
                .filter(|(name, _)| {
                    index
                        .tenancy()
                        .territories()
                        .counts(&metered.territory, name)
                });
            let sizes = view.kafka.snapshot.sizes.as_deref();
            let usage: Usage = under
                .map(|(name, live)| Usage::counted(name, live, sizes))
                .sum();
            for dimension in Dimension::ALL {
                let tightest = metered
                    .limits
                    .iter()
                    .filter(|limit| limit.dimension == dimension)
                    .min_by_key(|limit| (limit.mode, limit.most));
                tenant.quota.extend(
                    tightest
                        .map(|limit| QuotaUse::new(limit, (!view.kafka.assumed).then_some(usage))),
                );
            }
        }
        // Without Kafka, no row stands for a topic in the trash.
        let could_be_in_trash = view.kafka.assumed || holdings.unowned(view).next().is_some();
        let mut gaps = view.gaps(&view.now);
        gaps.extend(view.trash_gap(could_be_in_trash));
        Self {
            gaps,
            tenants: tenants.into_values().collect(),
        }
    }
}

fn cell(value: Option<impl ToString>) -> String {
    value.map_or("-".into(), |value| value.to_string())
}

impl fmt::Display for Inventory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for tenant in &self.tenants {
            let title = match tenant.prefix.as_deref() {
                None => "In no tenant's territory".to_owned(),
                Some("") => format!("{} (no prefix)", some(&tenant.namespaces)),
                Some(prefix) => format!("{} (prefix {prefix:?})", some(&tenant.namespaces)),
            };
            writeln!(f, "{}", one_line(&title))?;
            let used = |quota: &QuotaUse| {
                let audited = if quota.mode == Mode::Audit {
                    " (audited)"
                } else {
                    ""
                };
                format!(
                    "{} of {} {}{audited}",
                    quota.used.as_deref().unwrap_or("?"),
                    quota.limit,
                    quota.of
                )
            };
            if !tenant.quota.is_empty() {
                writeln!(
                    f,
                    "Quota: {}",
                    tenant.quota.iter().map(used).collect::<Vec<_>>().join(", ")
                )?;
            }
            let cells = |row: &Row| {
                [
                    cell(row.kafka_name.as_ref()),
                    cell(row.owner.as_ref()),
                    row.state.clone(),
                    cell(row.partitions),
                    cell(row.replicas),
                    cell(row.bytes.as_ref()),
                    row.trash
                        .as_ref()
                        .map(InTrash::to_string)
                        .unwrap_or_default(),
                ]
            };
            let header = [
                "KAFKA NAME",
                "OWNER",
                "STATE",
                "PARTITIONS",
                "REPLICAS",
                "BYTES",
                "TRASH",
            ];
            writeln!(
                f,
                "{}",
                table(header, &tenant.topics.iter().map(cells).collect::<Vec<_>>())
            )?;
        }
        let rows = || self.tenants.iter().flat_map(|tenant| &tenant.topics);
        let trashed = rows().filter(|row| row.trash.is_some()).count();
        let unowned = rows()
            .filter(|row| row.owner.is_none() && row.trash.is_none())
            .count();
        write!(
            f,
            "{}, {}",
            count(rows().count() - unowned - trashed, "KafkaTopic"),
            count(unowned, "unowned topic")
        )?;
        match trashed {
            0 => writeln!(f, "."),
            _ => writeln!(f, ", {trashed} in the trash."),
        }
    }
}
