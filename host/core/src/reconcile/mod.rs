//! One pass over one resource: name, claim, observe, review, plan, apply, status.
//!
//! This is the only such path. The operator, `check`, `plan` and admission differ in the
//! [`Effects`] that they give it.

mod admission;
mod alteration;
mod deletion;
mod effects;
mod observation;
mod report;
mod upkeep;
mod writes;

use std::sync::Arc;

use parking_lot::Mutex;

pub use self::effects::{ApiError, Definition, Effects, Marks};
pub use self::report::{Report, Retry, State};
use crate::finding::{Finding, Reason};
use crate::governance::Governance;
use crate::kafka::{BrokerDefaults, KafkaError, KafkaErrorKind, LiveTopic};
use crate::ledger::{Ledger, Start, Stayed};
use crate::options::Options;
use crate::resource::{Key, Topic};
use crate::review::{Review, Subject};
use crate::status::Status;

pub type SharedLedger = Arc<Mutex<Ledger>>;

/// Gives one resource a pass, unless it is not ours or its namespace cannot be seen.
///
/// The caller runs one pass at a time for a key, and lets each run to its end. Afterwards it takes
/// [`Ledger::take_woken`] and heeds [`Report::retry`].
pub async fn reconcile<E: Effects>(
    ledger: &SharedLedger,
    effects: &E,
    key: &Key,
) -> Option<Report> {
    let start = ledger.lock().begin(key)?;
    let mut pass = Pass::new(ledger, effects, start);
    let outcome = if pass.report.topic.is_deleting() {
        pass.deletion().await
    } else {
        pass.upkeep().await
    };
    Some(pass.conclude(outcome).await)
}

/// Why a pass ended before its verdict.
enum Stop {
    /// The ledger will wake the resource.
    Wait(&'static str),
    Refused(Vec<Finding>),
    Kafka(KafkaError),
    Api(ApiError),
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

const POLICIES: Stop = Stop::Wait("its policies are not listed or loaded yet");
const RIVALS: Stop = Stop::Wait("another resource may hold its name");
const CHANGED: Stop = Stop::Wait("it changed during the pass");

struct Pass<'a, E> {
    ledger: &'a SharedLedger,
    effects: &'a E,
    options: Arc<Options>,
    governance: Option<Arc<Governance>>,
    uses_finalizers: bool,
    vanished: bool,
    /// The status to be, apart from its conditions.
    status: Status,
    stayed: Stayed,
    /// The book in which this pass has room reserved.
    granted_in: Option<String>,
    report: Report,
}

impl<'a, E: Effects> Pass<'a, E> {
    fn new(ledger: &'a SharedLedger, effects: &'a E, start: Start) -> Self {
        Self {
            ledger,
            effects,
            options: start.options,
            governance: start.governance,
            uses_finalizers: start.uses_finalizers,
            vanished: start.vanished,
            status: start.topic.status.clone(),
            stayed: Stayed::No,
            granted_in: start.granted_in,
            report: Report {
                topic: start.topic,
                state: State::NotReady,
                kafka_name: None,
                findings: Vec::new(),
                live: None,
                review: None,
                changes: Vec::new(),
                wrote_status: false,
                withheld: Vec::new(),
                retry: Retry::No,
            },
        }
    }

    fn topic(&self) -> Arc<Topic> {
        Arc::clone(&self.report.topic)
    }

    fn governance(&mut self) -> Result<Arc<Governance>, Stop> {
        if self.governance.is_none() {
            self.stayed = Stayed::Unreviewed;
        }
        self.governance.clone().ok_or(POLICIES)
    }

    async fn conclude(mut self, outcome: Result<State, Stop>) -> Report {
        let mut unreachable = false;
        self.report.state = match outcome {
            Ok(state) => state,
            Err(Stop::Wait(why)) => State::Waiting(why),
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
        if unreachable {
            self.stayed = Stayed::Unreviewed;
        }
        let mut seen = Vec::new();
        self.report.findings.retain(|finding| {
            let is_new = !seen.contains(finding);
            seen.extend(is_new.then(|| finding.clone()));
            is_new
        });
        // Room in a quota is not polled for: the ledger wakes whoever fits.
        let worth_retrying = |f: &Finding| f.transient && f.reason != Reason::QuotaExceeded;
        if self.report.findings.iter().any(worth_retrying) {
            self.report.retry = Retry::Backoff;
        }
        if let Err(error) = self.write_status(unreachable).await {
            self.report.state = self.api_failure(error);
        }
        let (name, granted_in) = (
            self.report.kafka_name.as_deref(),
            self.granted_in.as_deref(),
        );
        (self.ledger.lock()).finish(&self.report.topic, name, self.stayed, granted_in);
        self.report
    }

    fn api_failure(&mut self, error: ApiError) -> State {
        self.report.retry = Retry::Backoff;
        match error {
            ApiError::Changed => {
                if self.stayed == Stayed::No {
                    self.stayed = Stayed::Unreviewed;
                }
                State::Waiting("it changed during the pass")
            }
            ApiError::Failed(message) => State::Failed(message),
        }
    }

    /// Has the modules name every resource that is in our namespace, or could want `name`.
    async fn name_peers(&self, name: Option<&str>) {
        /// How many are named before the other namespaces get a turn.
        const TURN: usize = 32;
        let own = &self.report.topic.metadata.namespace;
        loop {
            let Some(namespace) = self.ledger.lock().namespace_to_name(own, name) else {
                return;
            };
            let (ledger, within) = (Arc::clone(self.ledger), namespace.clone());
            let turn = move || {
                for _ in 0..TURN {
                    let Some(job) = ledger.lock().next_naming_job(&within) else {
                        return;
                    };
                    let wish = job.run();
                    let was_costly = wish.findings.iter().any(|finding| finding.transient);
                    ledger.lock().named(&job, wish);
                    if was_costly {
                        return;
                    }
                }
            };
            self.effects.run_modules(&namespace, turn).await;
        }
    }

    async fn review(
        &self,
        topic: Arc<Topic>,
        governance: Arc<Governance>,
        name: &str,
        live: Option<Arc<LiveTopic>>,
    ) -> Result<Review, KafkaError> {
        let broker = if governance.rules.is_ungoverned() {
            Arc::new(BrokerDefaults::default())
        } else {
            self.effects.broker_defaults().await?
        };
        let (namespace, name) = (topic.metadata.namespace.clone(), name.to_owned());
        let calls_modules = !governance.modules.is_empty();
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
            };
            Review::of(&subject, &governance)
        };
        Ok(if calls_modules {
            self.effects.run_review(&namespace, work).await
        } else {
            work()
        })
    }
}
