//! The reconcile of a resource that is not being deleted.

use super::{Reconciler, State, Stop, Wait};
use crate::effects::{Reader, Writer};
use crate::kafka::is_topic_id;
use crate::object::{Finding, Reason};
use crate::tenancy::Rules;
use crate::topic::claims::Claim;
use crate::topic::{NAME_ANNOTATION, Review, Spec, TopicSpec, naming};

/// A resource with its name and its review.
pub(super) struct Wanted<'a> {
    pub spec: &'a TopicSpec,
    pub name: &'a str,
    pub rules: &'a Rules,
    pub review: &'a Review,
}

impl<R: Reader, W: Writer> Reconciler<'_, R, W> {
    pub(super) async fn apply(&mut self) -> Result<State, Stop> {
        let topic = self.topic();
        if !topic.is_managed() {
            self.status.topic_name = None;
            self.status.topic_id = None;
            self.status.replicas_change = None;
            self.creating = None;
            return Ok(State::Unmanaged);
        }
        let loaded = self.rules()?;
        if topic.pin().is_none() && topic.given_spec().is_some() && !topic.is_paused() {
            self.take_back(&loaded.rules).await?;
        }
        let topic = self.topic();
        let rename = naming::rename(&topic, &loaded.rules);
        if let Some(pin) = topic.pin() {
            self.report.kafka_name = Some(pin.name.into());
            if !topic.is_paused() {
                let annotation = match rename {
                    Some(_) => topic.annotation(NAME_ANNOTATION),
                    None => naming::annotation(&topic, pin.name, &loaded.rules),
                };
                self.write_metadata(self.uses_finalizers, annotation)
                    .await?;
            }
        } else if topic.lost_conflict() || topic.written_name().is_some() {
            // Strimzi leaves a name with no id behind a failure. Here it says nothing.
            self.status.topic_name = None;
        }
        let spec = match &topic.spec {
            Spec::Given(spec) => spec,
            Spec::Missing => return Ok(State::NoSpec),
            Spec::Unreadable { problem, .. } => {
                let (field, message) = (&problem.field, problem.to_string());
                return Err(Finding::refuse(Reason::InternalError, "spec", field, message).into());
            }
        };
        rename.map_or(Ok(()), Err)?;
        if topic.is_paused() {
            return self.paused().await;
        }

        let (name, live) = self.locate(&loaded).await?;
        let live_id = live.as_ref().map(|live| live.id.as_str());
        let is_running = topic.pin().is_some_and(|pin| Some(pin.id) == live_id);
        let conflict = match self.topics(|t, cx| t.claim(cx, &self.report.topic, &name, live_id)) {
            Claim::Won if is_running => None,
            Claim::Won => live
                .as_ref()
                .and_then(|live| self.conflict_with_trash(&name, live, &loaded.rules)),
            Claim::Lost(conflict) => Some(conflict),
            Claim::Wait => return Err(Wait::Rivals.into()),
        };
        let review = self.review(&loaded, &name, live.as_ref()).await?;
        let wanted = Wanted {
            spec,
            name: &name,
            rules: &loaded.rules,
            review: &review,
        };
        let outcome = match (conflict, live.as_deref()) {
            (Some(conflict), live) => {
                self.wait_as_heir(&wanted, conflict, live).await?;
                return Ok(State::NotReady);
            }
            (None, None) => self.create(&wanted).await,
            (None, Some(live)) if is_running => self.update(&wanted, live).await,
            (None, Some(live)) => self.adopt(&wanted, live).await,
        };
        self.report.review = Some(review);
        outcome?;
        Ok(if self.is_refused() {
            State::NotReady
        } else {
            State::Ready
        })
    }

    /// Makes the resource ready to own its topic, and sure that it is still wanted.
    pub(super) async fn take(
        &mut self,
        wanted: &Wanted<'_>,
        to_change_it: bool,
    ) -> Result<(), Stop> {
        let topic = self.topic();
        if to_change_it {
            self.reader
                .confirm_policies(&topic.metadata.namespace)
                .await?;
        }
        let annotation = naming::annotation(&topic, wanted.name, wanted.rules);
        self.write_metadata(self.uses_finalizers, annotation)
            .await?;
        self.ensure_current()
    }

    /// A write can wait its turn for long, and the rules or the resource may have moved on.
    pub(super) fn ensure_current(&self) -> Result<(), Stop> {
        let is_current = self.topics(|topics, _| topics.is_current(&self.report.topic));
        is_current.then_some(()).ok_or(Wait::Changed.into())
    }

    /// Binds the resource to a topic that it was not bound to.
    pub(super) fn pin(&mut self, name: &str, id: &str) {
        if let Some(old) = self.report.topic.pin() {
            let now = self.reader.now();
            self.topics(|topics, _| topics.recent.gone(name, old.id, now));
            self.status.replicas_change = None;
        }
        self.status.topic_name = Some(name.into());
        self.status.topic_id = is_topic_id(id).then(|| id.into());
        if self.status.topic_id.is_some() {
            self.creating = None;
        } else if !self.options.offline {
            let message = "Kafka gives this topic no id, as before version 2.8, so it cannot be \
                           told from a namesake; deleting this resource keeps it";
            let warning = Finding::warn(Reason::NotSupported, "topic-id", "spec", message);
            self.report.findings.push(warning);
        }
    }
}
