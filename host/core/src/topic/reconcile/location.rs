//! Finding a resource's name, and the topic that has it.

use std::sync::Arc;

use super::observation::Patience;
use super::{Reconciler, State, Stop, Wait};
use crate::effects::{Reader, Writer};
use crate::kafka::LiveTopic;
use crate::object::Finding;
use crate::tenancy::LoadedRules;
use crate::topic::naming::{self, DesiredName};

impl<R: Reader, W: Writer> Reconciler<'_, R, W> {
    /// A paused resource keeps its claim, and can lose to another, but Kafka is not asked.
    pub(super) async fn paused(&mut self) -> Result<State, Stop> {
        let (topic, name) = (self.topic(), self.desired_name().await?.name);
        let conflict = self.topics(|topics, context| {
            let name = name.as_deref().filter(|_| topic.pin().is_none())?;
            let territories = context.tenancy.territories();
            naming::check(territories, &topic.metadata.namespace, name, false).ok()?;
            topics.claims.conflict(context, &topic, name, None)
        });
        self.report.kafka_name = name;
        // A topic that comes while it is paused is somebody else's.
        self.creating = None;
        conflict.map_or(Ok(State::Paused), |conflict| Err(conflict.into()))
    }

    /// Kafka is asked only about a name that the namespace may have, so that a refusal tells
    /// nothing of what exists.
    pub(super) async fn locate(
        &mut self,
        loaded: &Arc<LoadedRules>,
    ) -> Result<(String, Option<Arc<LiveTopic>>), Stop> {
        let topic = self.topic();
        // The topic may have come since, as when Kafka is restored after Kubernetes.
        let was_missing =
            topic.pin().is_none() && self.topics(|t, _| t.claims.restored_is_missing(&topic));
        if let Some(restored) = topic.restored_name().filter(|_| was_missing)
            && self.observe(restored).await?.is_some()
        {
            self.topics(|t, context| t.claims.set_restored_is_missing(context, &topic, false));
        }
        let mut desired = self.desired_name().await?;
        let mut found = self.look_up(loaded, &desired).await;
        if desired.restored && matches!(found, Ok((_, None))) {
            self.topics(|t, context| t.claims.set_restored_is_missing(context, &topic, true));
            self.status.topic_name = None;
            desired = self.desired_name().await?;
            if desired.restored {
                return Err(Wait::Changed.into());
            }
            found = self.look_up(loaded, &desired).await;
        }
        if let (Err(Stop::Refused(_)), None, Some(name)) = (&found, topic.pin(), &desired.name)
            && let Some(conflict) = self.topics(|t, cx| t.claims.conflict_of_heir(cx, &topic, name))
        {
            self.report.findings.insert(0, conflict);
        }
        found
    }

    pub(super) async fn desired_name(&self) -> Result<DesiredName, Wait> {
        self.name_peers(None).await;
        let desired = self.topics(|topics, _| topics.claims.desired(&self.report.topic));
        desired.ok_or(Wait::Changed)
    }

    async fn look_up(
        &mut self,
        loaded: &Arc<LoadedRules>,
        desired: &DesiredName,
    ) -> Result<(String, Option<Arc<LiveTopic>>), Stop> {
        let topic = self.topic();
        let (pin, namespace) = (topic.pin(), &topic.metadata.namespace);
        self.report.findings.clone_from(&desired.findings);
        self.report.kafka_name = desired.name.clone().filter(|_| !desired.guessed);
        let no_verdict = !loaded.rules.faults.is_empty() && pin.is_none();
        let name = match &desired.name {
            Some(name) if !no_verdict && !desired.findings.iter().any(Finding::refuses) => name,
            _ => return Err(Stop::Refused(loaded.fault_findings())),
        };
        if pin.is_none() {
            self.check_name(loaded, desired, false).await?;
        } else if naming::is_frozen(self.index.lock().tenancy().territories(), namespace, name) {
            return Err(naming::frozen(name).into());
        }

        let mut live = self.observe(name).await?;
        if live.is_none() && pin.is_some() {
            live = self.await_topic(name, Patience::Doubt, |_| true).await?;
        }
        // A pin covers its own topic. Making it anew, or taking another, needs the right to.
        if pin
            .zip(live.as_ref())
            .is_none_or(|(pin, live)| pin.id != live.id)
        {
            self.check_name(loaded, desired, live.is_some()).await?;
            self.name_peers(Some(name)).await;
        }
        self.report.live.clone_from(&live);
        Ok((name.clone(), live))
    }

    async fn check_name(
        &self,
        loaded: &Arc<LoadedRules>,
        desired: &DesiredName,
        adopting: bool,
    ) -> Result<(), Stop> {
        let topic = self.topic();
        let name = desired.name.as_deref().unwrap_or_default();
        let refusal = {
            let index = self.index.lock();
            let (territories, namespace) =
                (index.tenancy().territories(), &topic.metadata.namespace);
            let check = |name: &str| naming::check(territories, namespace, name, adopting);
            let Err(fault) = check(name) else {
                return Ok(());
            };
            naming::refusal(&fault, &topic, desired, &loaded.rules, |name| {
                check(name).is_ok()
            })
        };
        // The rest is reviewed too, so that one round of edits can mend everything.
        let review = self.review(loaded, name, None).await;
        let mut findings = review.map(|review| review.findings).unwrap_or_default();
        findings.retain(|finding| finding.field != refusal.field);
        findings.insert(0, refusal);
        Err(Stop::Refused(findings))
    }
}
