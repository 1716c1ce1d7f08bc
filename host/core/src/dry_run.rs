//! What the operator would do, without doing it: its own reconciles, against a snapshot.

use std::collections::{BTreeMap, BTreeSet, HashSet, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use jiff::Timestamp;
use parking_lot::{Mutex, MutexGuard};

use crate::effects::{ApiError, ApiReader, Clock, Definition, Modules, NoWriter, TopicReader};
use crate::index::{
    AccessOutcome, Index, Object, Outcome, SharedIndex, reconcile, reconcile_access,
};
use crate::kafka::principal::Principals;
use crate::kafka::reassignment::Capacity;
use crate::kafka::{
    Activity, BrokerDefaults, Identity, KafkaError, LiveTopic, NamePrefixes, Sizes,
};
use crate::modules::{LoadFailure, LoadedModule, ModuleSpec, PolicyModule};
use crate::object::{Finding, Key, Kind, ObjectKey, Resource};
use crate::store::Watch;
use crate::tenancy::scope::Scope;
use crate::topic::{
    self, Binding, Kept, Options, Report, State, TaskProgress, Usage, UsageListing,
};
use crate::user::{GrantReport, UserReader, UserReport};

/// Kafka at one moment. Offline it is empty, and its defaults are unknown.
#[derive(Debug, Clone, Default)]
pub struct Snapshot {
    pub topics: BTreeMap<String, LiveTopic>,
    /// The topics that are known never to have held a record.
    pub never_written: BTreeSet<String>,
    pub defaults: BrokerDefaults,
    /// `None` where Kafka does not say.
    pub sizes: Option<Arc<Sizes>>,
    pub principals: Arc<Principals>,
    /// How many are running, if Kafka was asked.
    pub brokers: Option<u32>,
}

/// The verdicts on users and grants. A principal of ours whose resource has gone has one too.
#[derive(Debug, Clone, Default)]
pub struct AccessReports {
    pub users: BTreeMap<Key, UserReport>,
    pub grants: BTreeMap<Key, GrantReport>,
}

impl AccessReports {
    pub fn findings(&self, ObjectKey { kind, key }: &ObjectKey) -> &[Finding] {
        let found = match kind {
            Kind::Grant => self.grants.get(key).map(|report| &report.findings),
            _ => self.users.get(key).map(|report| &report.findings),
        };
        found.map_or(&[], Vec::as_slice)
    }
}

const AT_ONCE: &str = "a snapshot answers at once";

/// Resources and policies, waiting for their modules and then for their verdicts.
pub struct DryRun {
    index: SharedIndex,
    follows_deletions: bool,
    offline: bool,
}

impl DryRun {
    /// Takes every resource and policy; those that are not ours are passed over. Of several with
    /// one key the last counts. Set `options.offline` when there is no Kafka to ask.
    pub fn new(
        scope: Scope,
        options: Options,
        standard: Arc<dyn PolicyModule>,
        objects: impl IntoIterator<Item = Object>,
    ) -> Self {
        let mut lists: BTreeMap<_, BTreeMap<_, _>> = Watch::all(&scope)
            .into_iter()
            .map(|watch| (watch, BTreeMap::new()))
            .collect();
        for object in objects {
            let key = object.metadata().key();
            if let Some(list) = lists.get_mut(&Watch::of(&scope, object.kind(), &key.namespace)) {
                list.insert(key, object);
            }
        }
        let (follows_deletions, offline) = (options.follows_deletions, options.offline);
        let mut index = Index::new(scope, options, standard);
        let mut lists: Vec<_> = lists.into_iter().collect();
        // Policies first, so that the others are taken in once.
        lists.sort_by_key(|(watch, _)| watch.kind != Kind::Policy);
        for (watch, list) in lists {
            index.listed(&watch, list.into_values().collect());
        }
        Self {
            index: Arc::new(Mutex::new(index)),
            follows_deletions,
            offline,
        }
    }

    /// Rules, territories, policy faults and, after [`Self::run`], quota use.
    pub fn index(&self) -> MutexGuard<'_, Index> {
        self.index.lock()
    }

    /// The modules to give to [`Self::provide`] before [`Self::run`].
    pub fn wanted_modules(&self) -> Vec<ModuleSpec> {
        self.index()
            .tenancy()
            .wanted_modules()
            .keys()
            .cloned()
            .collect()
    }

    /// Takes a module, whose settings it checks, or the reason why there is none.
    pub fn provide(&self, spec: &ModuleSpec, module: Result<LoadedModule, String>) {
        let missing = |message| LoadFailure {
            message,
            transient: false,
        };
        let result = module
            .map_err(missing)
            .and_then(|m| m.checked(&spec.settings));
        self.index().module_loaded(spec, result);
    }

    /// The verdict on every KafkaTopic that is ours. Call it once.
    pub fn run(&self, kafka: &Snapshot, now: Timestamp) -> BTreeMap<Key, Report> {
        let reader = self.reader(kafka, now);
        let tenants = self.index().tenant_quotas();
        for tenant in tenants.values() {
            self.index()
                .usage_listed(&tenant.territory, &reader.listing(&tenant.listed));
        }
        topic::name_all(&self.index, &reader)
            .now_or_never()
            .expect(AT_ONCE);

        let mut reports = BTreeMap::new();
        // The snapshot does not show a change, so a second reconcile would only plan it again.
        let mut changed = HashSet::new();
        let mut queue = VecDeque::from(self.index().take_enqueued());
        while let Some(key) = queue.pop_front() {
            if changed.contains(&key) {
                continue;
            }
            let outcome = reconcile(&self.index, &reader, None::<&NoWriter>, &key);
            match outcome.now_or_never().expect(AT_ONCE) {
                Some(Outcome::Topic(mut report)) => {
                    if report.topic.is_deleting() {
                        // A deletion asks only for the id, and a plan tells what would be lost.
                        let live = report.kafka_name.as_ref().and_then(|n| kafka.topics.get(n));
                        report.live = live.cloned().map(Arc::new);
                    }
                    if self.follows_deletions && report.state == State::Kept(Kept::Heir) {
                        let gone = Object::Topic(Arc::clone(&report.topic));
                        self.index().deleted(gone, now);
                    }
                    let is_restored = report.binding == Some(Binding::Restored);
                    changed
                        .extend((is_restored || !report.changes.is_empty()).then(|| key.clone()));
                    reports.insert(key.key, report);
                }
                Some(Outcome::DeletedTopic(_)) | None => {}
            }
            queue.extend(self.index().take_enqueued());
        }
        reports
    }

    /// The verdict on every KafkaUser and KafkaTopicGrant that is ours. Call it once.
    pub fn run_access(&self, kafka: &Snapshot, now: Timestamp) -> AccessReports {
        self.index().principals_listed(&kafka.principals);
        let keys = self.index().take_enqueued_access();
        self.run_access_on(keys, kafka, now)
    }

    /// The verdict on just these users and grants.
    pub fn run_access_on(
        &self,
        keys: Vec<ObjectKey>,
        kafka: &Snapshot,
        now: Timestamp,
    ) -> AccessReports {
        let (reader, mut reports) = (self.reader(kafka, now), AccessReports::default());
        for key in keys {
            let outcome = reconcile_access(&self.index, &reader, None::<&NoWriter>, &key);
            match outcome.now_or_never().expect(AT_ONCE) {
                Some(AccessOutcome::User(report)) => drop(reports.users.insert(key.key, report)),
                Some(AccessOutcome::Grant(report)) => drop(reports.grants.insert(key.key, report)),
                None => {}
            }
        }
        reports
    }

    fn reader<'a>(&self, kafka: &'a Snapshot, now: Timestamp) -> SnapshotReader<'a> {
        SnapshotReader {
            kafka,
            defaults: Arc::new(kafka.defaults.clone()),
            // The operator is likely to see them, and then asks no retention.bytes of a compacted topic.
            sizes: kafka.sizes.clone().or(self.offline.then(Arc::default)),
            listings: Mutex::default(),
            now,
        }
    }
}

struct SnapshotReader<'a> {
    kafka: &'a Snapshot,
    defaults: Arc<BrokerDefaults>,
    sizes: Option<Arc<Sizes>>,
    listings: Mutex<BTreeMap<NamePrefixes, Arc<UsageListing>>>,
    now: Timestamp,
}

impl SnapshotReader<'_> {
    fn listing(&self, prefixes: &NamePrefixes) -> Arc<UsageListing> {
        let list = || {
            let under = prefixes.select(&self.kafka.topics);
            Arc::new(UsageListing {
                taken: self.now,
                topics: under
                    .map(|(n, live)| (n.clone(), Usage::counted(n, live, self.sizes.as_deref())))
                    .collect(),
            })
        };
        Arc::clone(
            self.listings
                .lock()
                .entry(prefixes.clone())
                .or_insert_with(list),
        )
    }
}

impl Clock for SnapshotReader<'_> {
    fn now(&self) -> Timestamp {
        self.now
    }

    async fn sleep(&self, _: Duration) {}
}

impl Modules for SnapshotReader<'_> {
    async fn run_modules<T>(&self, _: &str, work: impl FnOnce() -> T) -> T {
        work()
    }
}

impl TopicReader for SnapshotReader<'_> {
    async fn describe(&self, name: &str) -> Result<Option<LiveTopic>, KafkaError> {
        Ok(self.kafka.topics.get(name).cloned())
    }

    async fn identify(&self, name: &str) -> Result<Option<Identity>, KafkaError> {
        Ok(self.kafka.topics.get(name).map(|live| Identity {
            id: live.id.clone(),
            partitions: live.partition_count(),
        }))
    }

    /// A snapshot shows no clients, so a plan tells what happens once they have gone.
    async fn activity(&self, _: &str, _: u32, _: Timestamp) -> Result<Activity, KafkaError> {
        Ok(Activity::default())
    }

    async fn has_held_records(&self, name: &str, _: u32) -> Result<bool, KafkaError> {
        Ok(!self.kafka.never_written.contains(name))
    }

    async fn is_moving(&self, _: &str) -> Result<Option<bool>, KafkaError> {
        Ok(None)
    }

    /// Whoever took the snapshot need not have the operator's rights, so none is said to lack.
    async fn capacity(&self) -> Result<Capacity, KafkaError> {
        Ok(Capacity {
            brokers: self.kafka.brokers,
            lacking: None,
        })
    }

    async fn broker_defaults(&self) -> Result<Arc<BrokerDefaults>, KafkaError> {
        Ok(Arc::clone(&self.defaults))
    }

    async fn sizes(&self) -> Result<Option<Arc<Sizes>>, KafkaError> {
        Ok(self.sizes.clone())
    }

    async fn list_usage(
        &self,
        prefixes: &NamePrefixes,
        _: bool,
    ) -> Result<Arc<UsageListing>, KafkaError> {
        Ok(self.listing(prefixes))
    }

    async fn replicas_progress(&self, _: &str) -> Result<TaskProgress, String> {
        Ok(TaskProgress::Running)
    }
}

impl UserReader for SnapshotReader<'_> {
    async fn principals(&self) -> Result<Arc<Principals>, KafkaError> {
        Ok(Arc::clone(&self.kafka.principals))
    }

    async fn topic_names(&self, prefixes: &NamePrefixes) -> Result<BTreeSet<String>, KafkaError> {
        let topics = prefixes.select(&self.kafka.topics);
        Ok(topics.map(|(name, _)| name.clone()).collect())
    }
}

/// The resources are all that there is, so they cannot be behind.
impl ApiReader for SnapshotReader<'_> {
    async fn read<R: Resource>(&self, known: &R) -> Result<R, ApiError> {
        Ok(known.clone())
    }

    async fn confirm_policies(&self, _: &str) -> Result<(), ApiError> {
        Ok(())
    }

    async fn definition(&self, _: Kind) -> Result<Definition, ApiError> {
        Ok(Definition::Served)
    }
}
