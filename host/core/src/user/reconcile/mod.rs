//! The reconcile of one KafkaUser: observe, judge, apply, credentials, status.
//!
//! Whatever keeps a user from getting what it asks for, its principals are still confined.

mod access;
mod credentials;
mod deletion;
mod grant;
mod ownership;
mod report;

use std::collections::BTreeSet;
use std::sync::Arc;

pub(crate) use self::grant::reconcile_grant;
pub use self::report::{SecretWrite, UserReport, UserState};
use super::{USER_FINALIZER, User, UserReader, UserStatus, UserWriter, Users};
use crate::effects::{ApiError, MetadataPatch, Retry};
use crate::index::{Context, SharedIndex};
use crate::kafka::principal::Principals;
use crate::kafka::{KafkaError, KafkaErrorKind};
use crate::object::{Condition, Finding, Key, Kind, stamp};
use crate::store::Watch;
use crate::topic::conditions;

/// `None` while the platform's policies or the grants cannot be seen, since nothing is withdrawn
/// for want of seeing it. Their watches enqueue every user when they have listed.
pub(crate) async fn reconcile_user<R: UserReader, W: UserWriter>(
    index: &SharedIndex,
    reader: &R,
    writer: Option<&W>,
    key: &Key,
) -> Option<UserReport> {
    let user = with_users(index, |users, Context { tenancy, watches }| {
        let grants = Watch::of(tenancy.scope(), Kind::Grant, &key.namespace);
        let sees_grants = match grants.namespace {
            None => users.grants().were_listed(&grants),
            Some(_) => watches.were_tried(Kind::Grant),
        };
        let can_judge = watches.have_started() && watches.platform_is_listed() && sees_grants;
        let is_in_sight = watches.is_listed(Kind::User, &key.namespace);
        users.waiting_for_room.remove(key);
        can_judge.then(|| users.get(key).filter(|_| is_in_sight).cloned())
    })?;
    let mut reconciler = Reconciler {
        index,
        reader,
        writer,
        principals: None,
        existing: BTreeSet::new(),
        settled: None,
        status: user.as_ref().map(|u| u.status.clone()).unwrap_or_default(),
        report: UserReport {
            key: key.clone(),
            user,
            state: UserState::NotReady,
            findings: Vec::new(),
            changes: Vec::new(),
            secret: None,
            wrote_status: false,
            retry: Retry::No,
        },
    };
    let outcome = Box::pin(reconciler.run()).await;
    Some(reconciler.conclude(outcome).await)
}

fn with_users<T>(index: &SharedIndex, work: impl FnOnce(&mut Users, Context<'_>) -> T) -> T {
    let mut index = index.lock();
    let (users, context) = index.users_mut();
    work(users, context)
}

/// Why a reconcile ended before its verdict.
enum Stop {
    Wait(&'static str),
    Refused(Box<Finding>),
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
        Self::Refused(Box::new(finding))
    }
}

struct Reconciler<'a, R, W> {
    index: &'a SharedIndex,
    reader: &'a R,
    /// `None` in a dry run.
    writer: Option<&'a W>,
    principals: Option<Arc<Principals>>,
    /// Kafka's topics, where their existence decides whose they are.
    existing: BTreeSet<String>,
    /// The principal whose ACLs are as the spec asks.
    settled: Option<String>,
    /// The status to be, apart from its conditions.
    status: UserStatus,
    report: UserReport,
}

impl<R: UserReader, W: UserWriter> Reconciler<'_, R, W> {
    async fn run(&mut self) -> Result<UserState, Stop> {
        let outcome = match self.report.user.clone() {
            None => Ok(UserState::Absent),
            Some(user) if user.is_deleting() => self.delete(&user).await,
            Some(user) if user.is_paused() => Ok(UserState::Paused),
            Some(user) => self.provision(&user).await,
        };
        if matches!(outcome, Ok(UserState::Withdrawn)) {
            self.users(|users, _| users.set_loose(&self.report.key, false));
            return outcome;
        }
        let confined = self.confine().await;
        if confined.is_err() {
            self.report.retry = Retry::Backoff;
        }
        outcome.and_then(|state| confined.map(|()| state))
    }

    fn users<T>(&self, work: impl FnOnce(&mut Users, Context<'_>) -> T) -> T {
        with_users(self.index, work)
    }

    async fn set_finalizer(&mut self, is_wanted: bool) -> Result<(), ApiError> {
        let user = self.report.user.clone();
        let user = user.filter(|user| user.has_finalizer() != is_wanted);
        let Some((writer, user)) = self.writer.zip(user) else {
            return Ok(());
        };
        let mut finalizers = user.metadata.finalizers.clone();
        finalizers.retain(|finalizer| finalizer != USER_FINALIZER);
        finalizers.extend(is_wanted.then(|| USER_FINALIZER.to_owned()));
        let patch = MetadataPatch {
            finalizers: Some(finalizers),
            annotations: Vec::new(),
        };
        self.answered(&user, writer.write_metadata(&*user, &patch).await?);
        Ok(())
    }

    fn answered(&mut self, asked: &User, answer: User) {
        let answer = Arc::new(answer);
        self.users(|users, context| users.answered(context, asked, Arc::clone(&answer)));
        self.report.user = Some(answer);
    }

    async fn conclude(mut self, outcome: Result<UserState, Stop>) -> UserReport {
        let mut unreachable = false;
        self.report.state = match outcome {
            Ok(state) => state,
            Err(Stop::Wait(why)) => {
                self.report.retry = Retry::Backoff;
                UserState::Waiting(why)
            }
            Err(Stop::Refused(finding)) => {
                self.report.findings.insert(0, *finding);
                UserState::NotReady
            }
            Err(Stop::Kafka(error)) => {
                unreachable = error.kind == KafkaErrorKind::Unavailable;
                self.report.findings.insert(0, Finding::kafka(&error));
                UserState::NotReady
            }
            Err(Stop::Api(error)) => self.api_failure(error),
        };
        if self.report.findings.iter().any(|finding| finding.transient) {
            self.report.retry = Retry::Backoff;
        }
        if let Err(error) = self.write_status(unreachable).await {
            self.report.state = self.api_failure(error);
        }
        self.report
    }

    fn api_failure(&mut self, error: ApiError) -> UserState {
        self.report.retry = Retry::Backoff;
        match error {
            ApiError::Changed => UserState::Waiting("a watch to bring the last change"),
            ApiError::Failed(message) => UserState::Failed(message),
        }
    }

    /// While Kafka is down, a status that has a verdict on this generation is left as it is.
    async fn write_status(&mut self, unreachable: bool) -> Result<(), ApiError> {
        let Some((writer, user)) = self.writer.zip(self.report.user.clone()) else {
            return Ok(());
        };
        let (mut status, generation) = (self.status.clone(), Some(user.metadata.generation));
        match self.report.state {
            _ if unreachable && status.observed_generation == generation => return Ok(()),
            UserState::Ready | UserState::NotReady => {
                status.conditions = conditions(&self.report.findings);
                status.observed_generation = generation;
            }
            UserState::Paused => {
                status.conditions = vec![Condition::new("ReconciliationPaused", "", "")];
            }
            _ => return Ok(()),
        }
        let now = self.reader.now();
        stamp(&mut status.conditions, &user.status.conditions, now);
        if status != user.status {
            self.answered(&user, writer.write_status(&*user, &status).await?);
            self.report.wrote_status = true;
        }
        Ok(())
    }
}
