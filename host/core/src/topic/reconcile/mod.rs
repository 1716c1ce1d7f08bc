//! The reconcile of one KafkaTopic: name, claim, observe, review, plan, apply, status.
//!
//! This is the only such path. The operator, `check`, `plan` and admission differ in the reader
//! that they give it, and in whether they give it a writer.

mod adoption;
mod alteration;
mod apply;
mod creation;
mod deletion;
mod disposal;
mod location;
mod observation;
mod quota;
pub(super) mod removal;
mod replicas;
mod report;
mod restoration;
mod writes;

use std::sync::Arc;

pub use self::report::{Binding, Kept, Report, ResourceWrite, State, Wait};
use super::review::{Review, Subject};
use super::topics::Start;
use super::{Options, Status, Topic, Topics};
use crate::effects::{ApiError, Modules, Reader, Retry, Writer};
use crate::index::{Context, SharedIndex};
use crate::kafka::{BrokerDefaults, KafkaError, KafkaErrorKind, LiveTopic};
use crate::object::{Finding, Key, Reason};
use crate::tenancy::{Gift, LoadedRules, Territory};

pub(crate) async fn reconcile<R: Reader, W: Writer>(
    index: &SharedIndex,
    reader: &R,
    writer: Option<&W>,
    key: &Key,
) -> Option<Report> {
    let start = with_topics(index, |topics, context| topics.begin(context, key))?;
    let mut reconciler = Reconciler::new(index, reader, writer, start);
    let outcome = match reconciler.remove_stale_entries().await {
        Err(error) => Err(error.into()),
        Ok(()) if reconciler.report.topic.is_deleting() => reconciler.delete().await,
        Ok(()) => reconciler.apply().await,
    };
    Some(reconciler.conclude(outcome).await)
}

/// Has the modules name every resource that can be named.
pub(crate) async fn name_all(index: &SharedIndex, modules: &impl Modules) {
    name(index, modules, None, None).await;
}

/// Has the modules name the resources of the namespace `own`, and those that could want `wanted`.
pub(crate) async fn name(
    index: &SharedIndex,
    modules: &impl Modules,
    own: Option<&str>,
    wanted: Option<&str>,
) {
    /// How many are named before the other namespaces get a turn.
    const TURN: usize = 32;
    let next = || {
        with_topics(index, |t, context| {
            t.claims.namespace_to_name(context, own, wanted)
        })
    };
    while let Some(namespace) = next() {
        let (index, within) = (Arc::clone(index), namespace.clone());
        let turn = move || {
            let next = || {
                with_topics(&index, |t, context| {
                    t.claims.next_naming_job(context, &within)
                })
            };
            for job in std::iter::from_fn(next).take(TURN) {
                let (desired, was_costly) = job.run();
                with_topics(&index, |t, context| t.claims.named(context, &job, desired));
                if was_costly {
                    return;
                }
            }
        };
        modules.run_modules(&namespace, turn).await;
    }
}

pub(super) fn with_topics<T>(
    index: &SharedIndex,
    work: impl FnOnce(&mut Topics, Context<'_>) -> T,
) -> T {
    let mut index = index.lock();
    let (topics, context) = index.topics_mut();
    work(topics, context)
}

/// Why a reconcile ended before its verdict.
pub(crate) enum Stop {
    Wait(Wait),
    Refused(Vec<Finding>),
    Kafka(KafkaError),
    Api(ApiError),
}

impl From<Wait> for Stop {
    fn from(wait: Wait) -> Self {
        Self::Wait(wait)
    }
}

impl From<KafkaError> for Stop {
    fn from(error: KafkaError) -> Self {
        Self::Kafka(error)
    }
}

impl From<ApiError> for Stop {
    fn from(error: ApiError) -> Self {
        Self::Api(error)
    }
}

impl From<Finding> for Stop {
    fn from(finding: Finding) -> Self {
        Self::Refused(vec![finding])
    }
}

struct Reconciler<'a, R, W> {
    index: &'a SharedIndex,
    reader: &'a R,
    /// `None` in a dry run. Nothing can be written without it.
    writer: Option<&'a W>,
    options: Arc<Options>,
    rules: Option<Arc<LoadedRules>>,
    uses_finalizers: bool,
    vanished: bool,
    orphaned: bool,
    /// The status to be, apart from its conditions.
    status: Status,
    /// The topic that we may have created for this resource, and have not pinned yet.
    creating: Option<String>,
    /// It has said what it wants of the moves.
    has_wished: bool,
    report: Report,
}

impl<'a, R: Reader, W: Writer> Reconciler<'a, R, W> {
    fn new(index: &'a SharedIndex, reader: &'a R, writer: Option<&'a W>, start: Start) -> Self {
        Self {
            index,
            reader,
            writer,
            options: start.options,
            rules: start.rules,
            uses_finalizers: start.uses_finalizers,
            vanished: start.vanished,
            orphaned: start.orphaned,
            status: start.topic.status.clone(),
            creating: creation::on_record(&start.topic.status).map(String::from),
            has_wished: false,
            report: Report {
                topic: start.topic,
                state: State::NotReady,
                kafka_name: None,
                findings: Vec::new(),
                live: None,
                review: None,
                changes: Vec::new(),
                binding: None,
                trash_failure: None,
                wrote_status: false,
                withheld: Vec::new(),
                retry: Retry::No,
            },
        }
    }

    fn topic(&self) -> Arc<Topic> {
        Arc::clone(&self.report.topic)
    }

    fn topics<T>(&self, work: impl FnOnce(&mut Topics, Context<'_>) -> T) -> T {
        with_topics(self.index, work)
    }

    fn rules(&self) -> Result<Arc<LoadedRules>, Wait> {
        self.rules.clone().ok_or(Wait::Policies)
    }

    fn is_refused(&self) -> bool {
        self.report.findings.iter().any(Finding::refuses)
    }

    async fn conclude(mut self, outcome: Result<State, Stop>) -> Report {
        let mut unreachable = false;
        self.report.state = match outcome {
            Ok(state) => state,
            Err(Stop::Wait(why)) => {
                // No watch tells when Kafka has caught up.
                if matches!(why, Wait::NotShown | Wait::LastOwner) {
                    self.report.retry = Retry::Backoff;
                }
                State::Waiting(why)
            }
            Err(Stop::Refused(findings)) => {
                self.report.findings.extend(findings);
                State::NotReady
            }
            Err(Stop::Kafka(error)) => {
                unreachable = error.kind == KafkaErrorKind::Unavailable;
                self.report.findings.push(Finding::kafka(&error));
                State::NotReady
            }
            Err(Stop::Api(error)) => self.api_failure(error),
        };
        let mut seen = Vec::new();
        self.report.findings.retain(|finding| {
            let is_new = !seen.contains(finding);
            seen.extend(is_new.then(|| finding.clone()));
            is_new
        });
        // Room in a quota is not polled for: whoever fits is enqueued.
        let worth_retrying = |f: &Finding| f.transient && f.reason != Reason::QuotaExceeded;
        if self.report.findings.iter().any(worth_retrying) {
            self.report.retry = Retry::Backoff;
        }
        let is_cut_short = |state: &State| {
            matches!(
                state,
                State::Waiting(Wait::Policies | Wait::Trash | Wait::Changed)
            )
        };
        if !self.has_wished {
            self.topics(|topics, _| topics.moves.withdraw(&self.report.topic.key()));
        }
        let mut interrupted = unreachable || is_cut_short(&self.report.state);
        if let Err(error) = self.write_verdict(unreachable).await {
            self.report.state = self.api_failure(error);
            interrupted |= is_cut_short(&self.report.state);
        }
        self.topics(|topics, context| {
            if !interrupted && topics.get(&self.report.topic.key()).is_some() {
                topics.audits.judged(&self.report);
            }
            topics.finish(context, &self.report.topic, interrupted);
        });
        self.report
    }

    fn api_failure(&mut self, error: ApiError) -> State {
        self.report.retry = Retry::Backoff;
        match error {
            ApiError::Changed => State::Waiting(Wait::Changed),
            ApiError::Failed(message) => State::Failed(message),
        }
    }

    /// Has the modules name every resource that is in our namespace, or could want `wanted`.
    async fn name_peers(&self, wanted: Option<&str>) {
        let own = &self.report.topic.metadata.namespace;
        name(self.index, self.reader, Some(own), wanted).await;
    }

    async fn review(
        &self,
        loaded: &Arc<LoadedRules>,
        name: &str,
        live: Option<&Arc<LiveTopic>>,
    ) -> Result<Review, KafkaError> {
        let broker = if loaded.rules.is_ungoverned() && live.is_none() {
            Arc::new(BrokerDefaults::default())
        } else {
            self.reader.broker_defaults().await?
        };
        let (topic, loaded, live) = (self.topic(), Arc::clone(loaded), live.cloned());
        let (name, offline) = (name.to_owned(), self.options.offline);
        let alterable = self.options.alterable.clone();
        let (gift, is_foreign) = self.topics(|_, context| {
            let (territories, own) = (context.tenancy.territories(), &loaded.rules.territory);
            let is_bound = topic.pin().is_some() || *own == Territory::Open;
            let is_foreign = !is_bound && !territories.counts(own, &name);
            (territories.gift(own, &name), is_foreign)
        });
        let calls_modules = !loaded.modules.is_empty();
        let work = move || {
            let Some(spec) = topic.given_spec() else {
                return Review::default();
            };
            let subject = Subject {
                topic: &topic,
                spec,
                name: &name,
                live: live.as_deref(),
                broker: &broker,
                alterable: &alterable,
                offline,
                is_owned: matches!(gift, Some(Gift::Own { .. })),
                is_foreign,
            };
            Review::of(&subject, &loaded)
        };
        let namespace = &self.report.topic.metadata.namespace;
        Ok(if calls_modules {
            self.reader.run_modules(namespace, work).await
        } else {
            work()
        })
    }
}
