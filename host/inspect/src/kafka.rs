//! Kafka as a dry run takes it: read from the brokers, or assumed from the resources.

use std::collections::{BTreeMap, HashSet};

use anyhow::{Context, bail, ensure};
use topickeeper_core::dry_run::Snapshot;
use topickeeper_core::kafka::{
    BrokerDefaults, KafkaError, KafkaErrorKind, LiveConfig, LiveTopic, NamePrefixes, Partition,
    Sizes, config_value,
};
use topickeeper_core::modules::Origin;
use topickeeper_core::tenant::TenantStatus;
use topickeeper_core::topic::{DeletedTopic, NAME_ANNOTATION, Report, Topic};
use topickeeper_kafka::{Admin, KafkaAccess};

use crate::operator::Operator;

#[derive(Clone, Default)]
pub struct KafkaView {
    pub snapshot: Snapshot,
    /// Topics that Kafka lists and will not describe, with its refusal.
    pub unreadable: BTreeMap<String, String>,
    /// Kafka was not asked, or did not answer.
    pub assumed: bool,
    /// Why the snapshot has no sizes, if Kafka was asked for them.
    pub sizes_hidden: Option<String>,
    /// Why the snapshot has no principals, if Kafka was asked for them.
    pub principals_hidden: Option<String>,
}

/// The cluster is not the one of `--cluster-id`.
#[derive(Debug, thiserror::Error)]
#[error("this Kafka cluster's id is {0:?}, which is not --cluster-id")]
pub(crate) struct WrongCluster(pub String);

pub async fn connect(operator: &Operator) -> anyhow::Result<KafkaAccess> {
    let settings = &operator.settings;
    ensure!(
        !operator.without_kafka,
        "Kafka is not asked, because of --without-kafka"
    );
    if settings.kafka.bootstrap_servers.is_none() && settings.kafka.kafka_config.is_none() {
        bail!("Kafka is not asked, because no --bootstrap-servers is known");
    }
    let reach = async {
        let access = KafkaAccess::open(
            &settings.kafka,
            Some(std::sync::Arc::new(operator.client.clone())),
            &operator.secrets_namespace,
        )
        .await?;
        access.admin().token_subject().await?;
        let id = access.admin().cluster_id().await?;
        anyhow::Ok((access, id))
    };
    let place = settings
        .kafka
        .bootstrap_servers
        .as_ref()
        .map(|servers| format!(" at {servers}"))
        .unwrap_or_default();
    let (access, id) = reach
        .await
        .with_context(|| format!("Kafka{place} cannot be reached from here"))?;
    ensure!(
        settings
            .reconciling
            .cluster_id
            .as_ref()
            .is_none_or(|expected| *expected == id),
        WrongCluster(id)
    );
    Ok(access)
}

/// Empty wherever the operator's would be.
pub async fn broker_defaults(
    operator: &Operator,
    admin: &Admin,
) -> Result<BrokerDefaults, KafkaError> {
    if operator.settings.reconciling.skip_cluster_config_review {
        return Ok(BrokerDefaults::default());
    }
    match admin.broker_settings().await {
        Err(error) if error.kind == KafkaErrorKind::Unavailable => Err(error),
        settings => Ok(settings.unwrap_or_default().defaults),
    }
}

fn bare(id: &str, partitions: u32, replicas: u32) -> LiveTopic {
    // A spec may ask for two billion partitions, and no topic has more than this.
    let partitions = vec![
        Partition {
            replicas,
            catching_up: 0
        };
        partitions.min(100_000) as usize
    ];
    LiveTopic {
        id: id.to_owned(),
        partitions,
        config: BTreeMap::new(),
    }
}

fn set(value: String) -> LiveConfig {
    LiveConfig {
        value,
        overridden: true,
    }
}

fn as_described(topic: &Topic, id: &str) -> LiveTopic {
    let spec = topic.given_spec().cloned().unwrap_or_default();
    let mut live = bare(id, spec.partitions.unwrap_or(1), spec.replicas.unwrap_or(1));
    live.config.extend(
        spec.config
            .iter()
            .filter_map(|(key, value)| Some((key.clone(), set(config_value::text(value).ok()?)))),
    );
    live
}

impl KafkaView {
    /// The topics that start with one of `prefixes`, without the broker's defaults.
    pub async fn read(admin: &Admin, prefixes: &NamePrefixes) -> Result<Self, KafkaError> {
        let mut listed = admin.list().await?;
        listed.retain(|topic| prefixes.matches(&topic.name));
        let mut view = Self::default();
        for batch in listed.chunks(Admin::MOST_DESCRIBED) {
            let names: Vec<_> = batch.iter().map(|topic| topic.name.clone()).collect();
            for (topic, described) in batch.iter().zip(admin.describe(&names).await) {
                let live = match described {
                    Ok(live) => live,
                    Err(error) if error.kind == KafkaErrorKind::Unavailable => return Err(error),
                    Err(error) => {
                        view.unreadable.insert(topic.name.clone(), error.message);
                        Some(bare("", topic.partitions, topic.replicas))
                    }
                };
                view.snapshot
                    .topics
                    .extend(live.map(|live| (topic.name.clone(), live)));
            }
        }
        Ok(view)
    }

    /// Finds which of the topics have never held a record. One that Kafka is silent on counts as written.
    pub async fn find_unwritten(&mut self, admin: &Admin, is_wanted: impl Fn(&String) -> bool) {
        let topics = self
            .snapshot
            .topics
            .iter()
            .filter(|(name, _)| is_wanted(name));
        let topics: Vec<_> = topics
            .map(|(n, live)| (n.clone(), live.partition_count()))
            .collect();
        let answers = admin.were_written(&topics).await.into_iter().zip(topics);
        let unwritten = answers.filter(|(answer, _)| *answer == Ok(false));
        self.snapshot.never_written = unwritten.map(|(_, (name, _))| name).collect();
    }

    pub async fn find_sizes(&mut self, admin: &Admin) {
        match admin.sizes().await {
            Ok(Ok(sizes)) => self.snapshot.sizes = Some(sizes.into()),
            Ok(Err(cause)) => self.sizes_hidden = Some(cause),
            Err(error) => self.sizes_hidden = Some(error.message),
        }
    }

    pub(crate) async fn find_principals(&mut self, admin: &Admin) {
        match admin.principals().await {
            Ok(principals) => self.snapshot.principals = principals.into(),
            Err(error) => self.principals_hidden = Some(error.message),
        }
    }

    /// Every running topic, as its resource describes it.
    pub fn assume<'a>(topics: impl IntoIterator<Item = &'a Topic>) -> Self {
        let assume = |topic: &Topic| {
            let pin = topic.pin().map(|pin| (pin.name, pin.id));
            let (name, id) = pin.or(topic.annotation(NAME_ANNOTATION).map(|name| (name, "")))?;
            Some((name.to_owned(), as_described(topic, id)))
        };
        let mut topics: Vec<_> = topics.into_iter().collect();
        // The last one counts, and a pin knows better than an annotation.
        topics.sort_by_key(|topic| topic.pin().is_some());
        let snapshot = Snapshot {
            topics: topics.into_iter().filter_map(assume).collect(),
            ..Snapshot::default()
        };
        Self {
            snapshot,
            assumed: true,
            ..Self::default()
        }
    }

    /// Adds the topics in the trash, as their manifests describe them.
    pub fn assume_trash(&mut self, entries: &[DeletedTopic]) {
        for entry in entries {
            let (pin, topics) = (entry.pin(), &mut self.snapshot.topics);
            let is_pinned = topics.get(pin.name).is_some_and(|live| !live.id.is_empty());
            if let (false, Ok(topic)) = (is_pinned, Topic::from_json(&entry.spec.manifest)) {
                topics.insert(pin.name.to_owned(), as_described(&topic, pin.id));
            }
        }
    }

    /// Corrects and completes assumed topics by what the operator has reported of them.
    pub(crate) fn assume_reported<'a>(
        &mut self,
        status: &TenantStatus,
        resources: impl Iterator<Item = &'a Topic>,
    ) {
        // No review gives a topic in the trash the defaults that it was made with.
        for trashed in &status.trash {
            if let Some(live) = self.snapshot.topics.get_mut(&trashed.topic_name) {
                for (key, value) in &status.defaults.config {
                    live.config.entry(key.clone()).or_insert(set(value.clone()));
                }
            }
        }
        let ready = resources.filter(|topic| topic.status.is_ready());
        let ready: HashSet<_> = ready.filter_map(|topic| Some(topic.pin()?.name)).collect();
        let mut sizes = Sizes::default();
        for topic in status.usage.iter().flat_map(|usage| &usage.by_topic) {
            let assumed = self.snapshot.topics.remove(&topic.name);
            let assumed = assumed.unwrap_or_else(|| bare("", 0, 0));
            // A status may be newer than the report.
            let partitions = match ready.contains(topic.name.as_str()) {
                true => topic.partitions.max(assumed.partition_count()),
                false => topic.partitions,
            };
            let mut live = bare(&assumed.id, partitions, topic.replicas);
            live.config = assumed.config;
            for (key, value) in [
                (
                    "retention.bytes",
                    topic.retention_bytes.map(|n| n.to_string()),
                ),
                ("cleanup.policy", topic.compacted.then(|| "compact".into())),
            ] {
                if let Some(value) = value {
                    let overridden = false;
                    let entry = live.config.entry(key.into());
                    entry.or_insert(LiveConfig { value, overridden });
                }
            }
            // Only the sum is known, and only sums are asked for.
            if let Some(size) = topic
                .size_bytes
                .and_then(|n| n.checked_div(topic.replicas.into()))
            {
                (0..live.partition_count())
                    .for_each(|p| sizes.add(&topic.name, p, if p == 0 { size } else { 0 }));
            }
            self.snapshot.topics.insert(topic.name.clone(), live);
        }
        self.snapshot.sizes = Some(sizes.into());
    }

    /// Adds the defaults of their policies to assumed topics.
    pub(crate) fn assume_defaults<'a>(&mut self, reports: impl IntoIterator<Item = &'a Report>) {
        for effective in reports
            .into_iter()
            .filter_map(|report| Some(&report.review.as_ref()?.effective))
        {
            if let Some(live) = self.snapshot.topics.get_mut(&effective.name) {
                let chosen = effective
                    .config
                    .iter()
                    .filter(|(_, entry)| entry.origin != Origin::Broker);
                live.config
                    .extend(chosen.map(|(key, entry)| (key.clone(), set(entry.value.clone()))));
            }
        }
    }
}
