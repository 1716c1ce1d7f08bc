//! Gives a dry run its modules, and runs it.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::future::join_all;
use jiff::Timestamp;
use parking_lot::Mutex;
use topickeeper_core::dry_run::DryRun;
use topickeeper_core::index::Object;
use topickeeper_core::modules::{
    LoadFailure, LoadedModule, ModuleSource, ModuleSpec, PolicyModule, STANDARD,
};
use topickeeper_core::object::{Key, Kind};
use topickeeper_core::store::{Health, Watch};
use topickeeper_core::tenancy::Policy;
use topickeeper_core::tenancy::scope::Scope;
use topickeeper_core::topic::{DeletedTopic, Options, Report, State, Topic};
use topickeeper_sandbox::loader::ModuleLoader;

use crate::kafka::KafkaView;
use crate::operator::Operator;

/// How long a module that was read, or could not be, is not asked for again.
const FRESH: Duration = Duration::from_secs(5);
const MOST_REMEMBERED: usize = 64;

type Loaded = Result<LoadedModule, String>;
type Slot = Arc<tokio::sync::Mutex<Option<(Instant, Loaded)>>>;

pub struct Evaluator {
    scope: Scope,
    options: Options,
    standard: Arc<dyn PolicyModule>,
    loader: ModuleLoader,
    modules: Mutex<HashMap<(ModuleSource, Option<String>), Slot>>,
}

/// What a dry run starts from.
#[derive(Clone, Default)]
pub struct Inputs {
    pub topics: Vec<Topic>,
    pub policies: Vec<Policy>,
    /// The trash.
    pub entries: Vec<DeletedTopic>,
    /// Users and grants.
    pub access: Vec<Object>,
    /// Goes on past a deletion, to what its heir then does. Admission must not, or it would refuse
    /// the heir that saves the topic.
    pub follows_deletions: bool,
    /// The kinds that the operator does without.
    pub waived: Vec<Kind>,
    /// Other namespaces that the operator knows of, whose territories count.
    pub namespaces: BTreeSet<String>,
    /// What to take in place of fetching a module. An error completes "The module ...".
    pub substitutes: BTreeMap<ModuleSource, Result<Vec<u8>, String>>,
}

pub struct Verdicts {
    pub dry_run: DryRun,
    pub reports: BTreeMap<Key, Report>,
    /// The modules that could not be fetched or compiled here, and why.
    pub unloaded: BTreeMap<ModuleSource, String>,
}

impl Evaluator {
    pub fn new(operator: &Operator) -> anyhow::Result<Self> {
        let (modules, scope) = (&operator.settings.modules, &operator.scope);
        let sandbox = topickeeper_sandbox::loader::sandbox(modules)?;
        Ok(Self {
            standard: sandbox.builtin_policy(STANDARD)?,
            loader: ModuleLoader::new(
                modules,
                sandbox,
                Some(Arc::new(operator.client.clone())),
                &scope.operator_namespace,
            ),
            scope: scope.clone(),
            options: operator.settings.options(),
            modules: Mutex::default(),
        })
    }

    /// The built-in module of that name.
    pub fn standard(&self) -> Arc<dyn PolicyModule> {
        Arc::clone(&self.standard)
    }

    /// Needs a runtime with several threads, as it blocks its own while modules run.
    pub async fn evaluate(&self, inputs: Inputs, kafka: &KafkaView) -> Verdicts {
        let options = Options {
            offline: kafka.assumed,
            follows_deletions: inputs.follows_deletions,
            ..self.options.clone()
        };
        let topics = inputs.topics.into_iter().map(Object::from);
        let policies = inputs.policies.into_iter().map(Object::from);
        let entries = inputs.entries.into_iter().map(Object::from);
        let dry_run = DryRun::new(
            self.scope.clone(),
            options,
            self.standard.clone(),
            topics.chain(policies).chain(entries).chain(inputs.access),
        );
        for watch in Watch::all(&self.scope) {
            if inputs.waived.contains(&watch.kind) {
                dry_run.index().set_health(&watch, Health::Waived);
            }
        }
        let wanted = dry_run.wanted_modules();
        let loaded = join_all(
            wanted
                .iter()
                .map(|spec| self.load(spec, inputs.substitutes.get(&spec.source))),
        )
        .await;
        let mut unloaded = BTreeMap::new();
        let mut reports = tokio::task::block_in_place(|| {
            for (spec, module) in wanted.iter().zip(loaded) {
                match module {
                    Err(message) if !matches!(spec.source, ModuleSource::Builtin(_)) => {
                        unloaded.insert(spec.source.clone(), message.clone());
                        dry_run.index().module_loaded(
                            spec,
                            Err(LoadFailure {
                                message,
                                transient: true,
                            }),
                        );
                    }
                    module => dry_run.provide(spec, module),
                }
            }
            dry_run.index().meet(&inputs.namespaces);
            dry_run.run(&kafka.snapshot, Timestamp::now())
        });
        for report in reports.values_mut().filter(|report| report.live.is_some()) {
            if let Some(refusal) = report
                .kafka_name
                .as_ref()
                .and_then(|name| kafka.unreadable.get(name))
            {
                (report.state, report.review) = (State::Failed(refusal.clone()), None);
                report.changes.clear();
                report.findings.clear();
            }
        }
        Verdicts {
            dry_run,
            reports,
            unloaded,
        }
    }

    async fn load(
        &self,
        spec: &ModuleSpec,
        substitute: Option<&Result<Vec<u8>, String>>,
    ) -> Loaded {
        let sha256 = spec.sha256.as_deref();
        let ready = |module: Arc<topickeeper_sandbox::CompiledPolicy>| LoadedModule {
            digest: module.digest().to_owned(),
            module,
        };
        if let Some(bytes) = substitute {
            return self
                .loader
                .load_bytes(bytes.clone()?, sha256)
                .await
                .map(ready);
        }
        if matches!(spec.source, ModuleSource::Builtin(_)) {
            return self.loader.load(&spec.source, sha256).await.map(ready);
        }
        let slot = self.slot(spec);
        let mut slot = slot.lock().await;
        match &*slot {
            Some((at, loaded)) if at.elapsed() < FRESH || (loaded.is_ok() && sha256.is_some()) => {
                loaded.clone()
            }
            _ => {
                let loaded = self.loader.load(&spec.source, sha256).await.map(ready);
                slot.insert((Instant::now(), loaded)).1.clone()
            }
        }
    }

    fn slot(&self, spec: &ModuleSpec) -> Slot {
        let (mut modules, key) = (
            self.modules.lock(),
            (spec.source.clone(), spec.sha256.clone()),
        );
        if modules.len() >= MOST_REMEMBERED && !modules.contains_key(&key) {
            modules.clear();
        }
        modules.entry(key).or_default().clone()
    }
}
