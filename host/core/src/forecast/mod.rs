//! What the operator would do, without doing it: its own passes, run dry against a snapshot.

mod module_work;
mod parts;

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use parking_lot::{Mutex, MutexGuard};

use self::module_work::ModuleWork;
use crate::governance::LoadedModule;
use crate::kafka::{BrokerDefaults, KafkaError, LiveTopic};
use crate::ledger::{Feed, Kind, Ledger, LoadFailure};
use crate::module::PolicyModule;
use crate::options::Options;
use crate::plan::Change;
use crate::policy::{ModuleSpec, Policy};
use crate::quota::{Survey, Usage};
use crate::reconcile::{ApiError, Definition, Effects, Marks, Report, SharedLedger, reconcile};
use crate::replicas::TaskProgress;
use crate::resource::{Key, Topic};
use crate::scope::Scope;
use crate::status::Status;

const PASSES_AT_ONCE: usize = 512;

/// Kafka at one moment. Offline it is empty, and its defaults are unknown.
#[derive(Debug, Clone, Default)]
pub struct Snapshot {
    pub topics: BTreeMap<String, LiveTopic>,
    pub defaults: BrokerDefaults,
}

/// Resources and policies, waiting for their modules and then for their verdicts.
pub struct Forecast {
    ledger: SharedLedger,
}

impl Forecast {
    /// Takes every resource and policy; those that are not ours are passed over. Of several with
    /// one key the last counts. Set `options.offline` when there is no Kafka to ask.
    pub fn new(
        scope: Scope,
        options: Options,
        standard: Arc<dyn PolicyModule>,
        topics: impl IntoIterator<Item = impl Into<Arc<Topic>>>,
        policies: impl IntoIterator<Item = Policy>,
    ) -> Self {
        let options = Options {
            dry_run: true,
            ..options
        };
        let mut ledger = Ledger::new(scope, options, standard);
        let policies = BTreeMap::from_iter(policies.into_iter().map(|p| (p.key(), p)));
        for feed in feeds(&ledger, Kind::Policies) {
            let carried = policies.iter().filter(|(key, _)| feed.carries(key));
            ledger.policies_listed(&feed, carried.map(|(_, p)| p.clone()).collect());
        }
        Self::listing(ledger, topics.into_iter().map(Into::into).collect())
    }

    fn listing(mut ledger: Ledger, mut topics: Vec<Arc<Topic>>) -> Self {
        fn key(topic: &Topic) -> (&str, &str) {
            (&topic.metadata.namespace, &topic.metadata.name)
        }
        topics.reverse();
        topics.sort_by(|a, b| key(a).cmp(&key(b)));
        topics.dedup_by(|a, b| key(a) == key(b));
        for feed in feeds(&ledger, Kind::Topics) {
            let is_carried = |topic: &mut Arc<Topic>| feed.covers(&topic.metadata.namespace);
            ledger.topics_listed(&feed, Vec::from_iter(topics.extract_if(.., is_carried)));
        }
        Self {
            ledger: Arc::new(Mutex::new(ledger)),
        }
    }

    /// Rules, territories, policy faults and, after [`Self::run`], quota use.
    pub fn ledger(&self) -> MutexGuard<'_, Ledger> {
        self.ledger.lock()
    }

    /// The modules to give to [`Self::provide`] before [`Self::run`].
    pub fn wanted_modules(&self) -> Vec<ModuleSpec> {
        self.ledger().wanted_modules().into_iter().collect()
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
        self.ledger().module_loaded(spec, result);
    }

    /// The verdict on every resource that is ours. Call it once.
    pub fn run(&self, kafka: &Snapshot, now: Timestamp) -> BTreeMap<Key, Report> {
        let reports = self.run_keeping(kafka, now, Box::new).into_iter();
        reports.map(|(key, report)| (key, *report)).collect()
    }

    /// Like [`Self::run`], with what `keep` makes of each report. Whole reports are large.
    pub fn run_keeping<T>(
        &self,
        kafka: &Snapshot,
        now: Timestamp,
        keep: impl Fn(Report) -> T,
    ) -> HashMap<Key, T> {
        let world = Still::new(kafka, now);
        let metered = self.ledger().metered();
        for (prefix, tenant) in metered {
            self.ledger()
                .surveyed(&tenant.territory, &world.surveyed(&prefix));
        }
        let naming = self.ledger().naming_jobs();
        world.modules.drive(naming.into_iter().map(|job| async {
            let (wish, job) = world.modules.put_off(|| (job.run(), job)).await;
            self.ledger().named(&job, wish);
        }));

        let mut kept = HashMap::<Key, T>::new();
        // The snapshot does not show a change, so a second pass would only plan it again.
        let mut changed = HashSet::<Key>::new();
        let mut queue = VecDeque::from(self.ledger().take_woken());
        while !queue.is_empty() {
            let taken = Vec::from_iter(queue.drain(..PASSES_AT_ONCE.min(queue.len())));
            let mut seen = HashSet::new();
            let due = (taken.iter()).filter(|key| !changed.contains(key) && seen.insert(*key));
            let passes = due.map(|key| reconcile(&self.ledger, &world, key));
            for report in world.modules.drive(passes).into_iter().flatten() {
                changed.extend((!report.changes.is_empty()).then(|| report.topic.key()));
                kept.insert(report.topic.key(), keep(report));
            }
            queue.extend(self.ledger().take_woken());
        }
        kept
    }
}

fn feeds(ledger: &Ledger, kind: Kind) -> impl Iterator<Item = Feed> + use<> {
    (ledger.feeds().into_iter()).filter(move |feed| feed.kind == kind)
}

/// A world in which nothing moves and every answer comes at once.
struct Still<'a> {
    kafka: &'a Snapshot,
    defaults: Arc<BrokerDefaults>,
    surveys: Mutex<BTreeMap<String, Arc<Survey>>>,
    now: Timestamp,
    modules: ModuleWork,
}

impl<'a> Still<'a> {
    fn new(kafka: &'a Snapshot, now: Timestamp) -> Self {
        Self {
            kafka,
            defaults: Arc::new(kafka.defaults.clone()),
            surveys: Mutex::default(),
            now,
            modules: ModuleWork::default(),
        }
    }

    fn surveyed(&self, prefix: &str) -> Arc<Survey> {
        let survey = || {
            let from_start = self.kafka.topics.range(prefix.to_owned()..);
            let under = from_start.take_while(|(name, _)| name.starts_with(prefix));
            Arc::new(Survey {
                taken: self.now,
                topics: under
                    .map(|(n, live)| (n.clone(), Usage::of_live(live)))
                    .collect(),
            })
        };
        Arc::clone(
            self.surveys
                .lock()
                .entry(prefix.into())
                .or_insert_with(survey),
        )
    }
}

const DRY: &str = "a forecast writes nothing";

impl Effects for Still<'_> {
    fn now(&self) -> Timestamp {
        self.now
    }

    async fn pause(&self, _: Duration) {}

    async fn run_modules<T>(&self, _: &str, work: impl FnOnce() -> T) -> T {
        work()
    }

    async fn run_review<T: Send + 'static>(
        &self,
        _: &str,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> T {
        self.modules.put_off(work).await
    }

    async fn describe(&self, name: &str) -> Result<Option<LiveTopic>, KafkaError> {
        Ok(self.kafka.topics.get(name).cloned())
    }

    async fn broker_defaults(&self) -> Result<Arc<BrokerDefaults>, KafkaError> {
        Ok(Arc::clone(&self.defaults))
    }

    async fn survey(&self, prefix: &str, _: bool) -> Result<Arc<Survey>, KafkaError> {
        Ok(self.surveyed(prefix))
    }

    async fn apply(&self, _: &Change) -> Result<(), KafkaError> {
        Err(KafkaError {
            kind: crate::kafka::KafkaErrorKind::Invalid,
            message: DRY.into(),
        })
    }

    async fn request_replicas(&self, _: &str, _: u32) -> Result<String, String> {
        Err(DRY.into())
    }

    async fn replicas_progress(&self, _: &str) -> Result<TaskProgress, String> {
        Ok(TaskProgress::Running)
    }

    async fn read(&self, topic: &Topic) -> Result<Topic, ApiError> {
        Ok(topic.clone())
    }

    async fn definition(&self) -> Result<Definition, ApiError> {
        Ok(Definition::Served)
    }

    async fn write_marks(&self, _: &Topic, _: &Marks) -> Result<Topic, ApiError> {
        Err(ApiError::Failed(DRY.into()))
    }

    async fn write_status(&self, _: &Topic, _: &Status) -> Result<Topic, ApiError> {
        Err(ApiError::Failed(DRY.into()))
    }
}
