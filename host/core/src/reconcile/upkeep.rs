//! The pass over a resource that is not being deleted.

use std::sync::Arc;
use std::time::Duration;

use super::observation::Patience;
use super::{CHANGED, Effects, Pass, RIVALS, Retry, State, Stop};
use crate::finding::{Finding, Reason};
use crate::governance::Governance;
use crate::kafka::{KafkaErrorKind, LiveTopic};
use crate::ledger::{Claim, METADATA_LAG};
use crate::naming::{self, Wish};
use crate::plan::{self, Change, ConfigRules, Update};
use crate::replicas::ReplicasChange;
use crate::resource::{NAME_ANNOTATION, Spec, TopicSpec};
use crate::review::Review;

const REPLICAS_POLL: Duration = Duration::from_secs(5);

/// A resource that has won its name.
struct Owner<'a> {
    spec: &'a TopicSpec,
    name: &'a str,
    governance: &'a Governance,
    review: &'a Review,
}

impl<E: Effects> Pass<'_, E> {
    pub(super) async fn upkeep(&mut self) -> Result<State, Stop> {
        let topic = self.topic();
        if !topic.is_managed() {
            self.status.topic_name = None;
            self.status.topic_id = None;
            self.status.replicas_change = None;
            return Ok(State::Unmanaged);
        }
        let governance = self.governance()?;
        let rename = naming::rename(&topic, &governance.rules);
        if let Some(pin) = topic.pin() {
            self.report.kafka_name = Some(pin.name.into());
            if !topic.is_paused() {
                let annotation = match rename {
                    Some(_) => topic.annotation(NAME_ANNOTATION),
                    None => naming::annotation(&topic, pin.name, &governance.rules),
                };
                self.mark(self.uses_finalizers, annotation).await?;
            }
        } else if topic.lost_conflict() || topic.written_name().is_some() {
            // Strimzi leaves a name with no id behind a failure. Here it is not even a hint.
            self.status.topic_name = None;
        }
        let spec = match &topic.spec {
            Spec::Given(spec) => spec,
            Spec::Missing => return Ok(State::NoSpec),
            Spec::Unreadable(problem) => {
                let (field, message) = (&problem.field, problem.to_string());
                return Err(Finding::refuse(Reason::InternalError, "spec", field, message).into());
            }
        };
        rename.map_or(Ok(()), Err)?;
        if topic.is_paused() {
            return self.paused().await;
        }

        let (wish, name, live) = self.locate(&governance).await?;
        let live_id = live.as_ref().map(|live| live.id.as_str());
        match (self.ledger.lock()).claim(&self.report.topic, &name, live_id) {
            Claim::Won => {}
            Claim::Lost(conflict) => return Err(conflict.into()),
            Claim::Wait => return Err(RIVALS),
        }
        let review = self
            .review(self.topic(), Arc::clone(&governance), &name, live.clone())
            .await?;
        let owner = Owner {
            spec,
            name: &name,
            governance: &governance,
            review: &review,
        };
        // A restored resource takes up where it left off, even if it would be refused as new.
        let running = live.is_some() && (topic.pin().is_some() || wish.hinted);
        let outcome = self.act(&owner, live.as_deref(), running).await;
        self.report.review = Some(review);
        outcome
    }

    async fn act(
        &mut self,
        owner: &Owner<'_>,
        live: Option<&LiveTopic>,
        running: bool,
    ) -> Result<State, Stop> {
        if !running {
            self.report
                .findings
                .extend(owner.review.findings.iter().cloned());
            if self.report.findings.iter().any(Finding::refuses) {
                return Ok(State::NotReady);
            }
        }
        match live {
            None => self.create(owner).await?,
            Some(live) => self.update(owner, live, running).await?,
        }
        let refused = self.report.findings.iter().any(Finding::refuses);
        Ok(if refused {
            State::NotReady
        } else {
            State::Ready
        })
    }

    /// A paused resource keeps its claim, and can lose to another, but Kafka is not asked.
    async fn paused(&mut self) -> Result<State, Stop> {
        self.name_peers(None).await;
        let (ledger, topic) = (self.ledger.lock(), &self.report.topic);
        let name = ledger.wish(topic).ok_or(CHANGED)?.name;
        let namespace = &topic.metadata.namespace;
        let allowed =
            |name: &&str| naming::check(ledger.territories(), namespace, name, false).is_ok();
        let contested = name
            .as_deref()
            .filter(allowed)
            .filter(|_| topic.pin().is_none());
        let conflict = contested.and_then(|name| ledger.conflict(topic, name, None));
        self.report.kafka_name = name;
        conflict.map_or(Ok(State::Paused), |conflict| Err(conflict.into()))
    }

    /// Finds the resource's name and its topic. Kafka is asked only about a name that the
    /// namespace may have, so that a refusal tells nothing of what exists.
    async fn locate(
        &mut self,
        governance: &Arc<Governance>,
    ) -> Result<(Wish, String, Option<Arc<LiveTopic>>), Stop> {
        let topic = self.topic();
        let pin = topic.pin();
        // The topic may have come since, as when Kafka is restored after Kubernetes.
        let was_void = pin.is_none() && self.ledger.lock().hint_is_void(&topic);
        if let Some(hint) = topic.hint().filter(|_| was_void)
            && self.observe(hint).await?.is_some()
        {
            self.ledger.lock().set_hint_void(&topic, false);
        }
        loop {
            self.name_peers(None).await;
            let wish = self.ledger.lock().wish(&topic).ok_or(CHANGED)?;
            self.report.findings.clone_from(&wish.findings);
            let no_verdict = !governance.rules.faults.is_empty() && pin.is_none() && !wish.hinted;
            let name = match &wish.name {
                Some(name) if !no_verdict && !wish.findings.iter().any(Finding::refuses) => name,
                _ => return Err(Stop::Refused(governance.fault_findings())),
            };
            self.report.kafka_name = Some(name.clone());
            let namespace = &topic.metadata.namespace;
            if pin.is_none() {
                self.check_name(governance, &wish, false).await?;
            } else if naming::is_frozen(self.ledger.lock().territories(), namespace, name) {
                return Err(naming::frozen(name).into());
            }

            if self.ledger.lock().may_lag(name, self.effects.now()) && !self.options.dry_run {
                self.report.retry = Retry::After(METADATA_LAG);
            }
            let mut live = self.observe(name).await?;
            if live.is_none() && pin.is_some() {
                live = self.await_topic(name, Patience::Doubt, |_| true).await?;
            }
            if live.is_none() && wish.hinted {
                self.ledger.lock().set_hint_void(&topic, true);
                self.status.topic_name = None;
                continue;
            }
            // A pin covers its own topic. Making it anew, or taking another, needs the right to.
            if pin
                .zip(live.as_ref())
                .is_none_or(|(pin, live)| pin.id != live.id)
            {
                self.check_name(governance, &wish, live.is_some()).await?;
                self.name_peers(Some(name)).await;
            }
            self.report.live.clone_from(&live);
            return Ok((wish.clone(), name.clone(), live));
        }
    }

    async fn check_name(
        &self,
        gov: &Arc<Governance>,
        wish: &Wish,
        adopting: bool,
    ) -> Result<(), Stop> {
        let topic = self.topic();
        let name = wish.name.as_deref().unwrap_or_default();
        let refusal = {
            let ledger = self.ledger.lock();
            let namespace = &topic.metadata.namespace;
            let check = |name: &str| naming::check(ledger.territories(), namespace, name, adopting);
            let Err(fault) = check(name) else {
                return Ok(());
            };
            naming::refusal(&fault, &topic, wish, &gov.rules, |name| check(name).is_ok())
        };
        // The rest is reviewed too, so that one round of edits can mend everything.
        let review = self.review(topic, Arc::clone(gov), name, None).await;
        let mut findings = review.map(|review| review.findings).unwrap_or_default();
        findings.retain(|finding| finding.field != refusal.field);
        findings.insert(0, refusal);
        Err(Stop::Refused(findings))
    }

    async fn take(&mut self, owner: &Owner<'_>, to_change_it: bool) -> Result<(), Stop> {
        let topic = self.topic();
        if to_change_it {
            self.effects
                .confirm_policies(&topic.metadata.namespace)
                .await?;
        }
        let annotation = naming::annotation(&topic, owner.name, &owner.governance.rules);
        self.mark(self.uses_finalizers, annotation).await?;
        // The write can wait its turn for long, and the rules or the resource may have moved on.
        let current = self.ledger.lock().is_current(&self.report.topic);
        if current { Ok(()) } else { Err(CHANGED) }
    }

    fn pin(&mut self, name: &str, id: String) {
        self.status.topic_name = Some(name.into());
        self.status.topic_id = Some(id);
    }

    async fn create(&mut self, owner: &Owner<'_>) -> Result<(), Stop> {
        let (rules, effective) = (&owner.governance.rules, &owner.review.effective);
        let usage = self.admit_creation(rules, effective).await?;
        self.take(owner, true).await?;
        let new = plan::creation(effective, owner.spec, !rules.is_ungoverned());
        let created = self.apply(Change::Create(new)).await;
        let kind = created.as_ref().err().map(|error| error.kind);
        if matches!(kind, None | Some(KafkaErrorKind::Unavailable)) {
            let now = self.effects.now();
            self.ledger.lock().changed(owner.name, usage, now);
        }
        if kind != Some(KafkaErrorKind::AlreadyExists) {
            created?;
            (self.report.findings).extend(self.options.alterable.warnings(owner.spec));
            if self.options.dry_run {
                return Ok(());
            }
            if let Some(id) = self.await_id(owner.name).await? {
                self.pin(owner.name, id);
                self.status.replicas_change = None;
                return Ok(());
            }
        }
        // Whose topic that is, the next pass will see.
        self.report.retry = Retry::Backoff;
        Err(Stop::Wait("Kafka has the topic, but does not show it yet"))
    }

    async fn update(
        &mut self,
        owner: &Owner<'_>,
        live: &LiveTopic,
        running: bool,
    ) -> Result<(), Stop> {
        let (rules, effective) = (&owner.governance.rules, &owner.review.effective);
        if self.report.topic.pin().is_none() {
            self.admit_adoption(rules)?;
        }
        let as_under_strimzi = rules.is_ungoverned()
            && self.report.topic.annotation(NAME_ANNOTATION) != Some(owner.name);
        let config_rules = ConfigRules {
            alterable: &self.options.alterable,
            hold_retention: !rules.allow_shorter_retention && !as_under_strimzi,
        };
        let mut planning = Vec::new();
        let mut update = Update::between(live, effective, owner.spec, &config_rules, &mut planning);
        if running {
            let findings = update.obey(&owner.review.findings, effective);
            // With no verdict the defaults are unknown, so nothing can be said of retention.
            let no_verdict = |f: &Finding| f.refuses() && f.reason == Reason::PolicyError;
            if owner.review.findings.iter().any(no_verdict) {
                planning.retain(|finding| finding.reason != Reason::RetentionHeld);
            }
            self.report.findings.extend(findings);
        }
        self.report.findings.extend(planning);
        let unsupported = (update.replicas.take_if(|_| !self.options.cruise_control))
            .map(|wanted| plan::replicas_unsupported(live, wanted));

        let (before, after) = self
            .admit_update(rules, effective, live, &mut update)
            .await?;
        self.take(owner, update != Update::default()).await?;
        self.pin(owner.name, live.id.clone());
        if update != Update::default() {
            let now = self.effects.now();
            let done = self.alter(owner.name, live, &update).await;
            let usage = if done { after } else { before.max(after) };
            self.ledger.lock().changed(owner.name, usage, now);
        }
        self.report.findings.extend(unsupported);
        self.change_replicas(owner.name, update.replicas).await;
        Ok(())
    }

    async fn change_replicas(&mut self, name: &str, wanted: Option<u32>) {
        let earlier = self.status.replicas_change.take();
        let earlier = earlier.filter(|_| self.options.cruise_control);
        let task = earlier
            .as_ref()
            .and_then(|c| Some((c, c.session_id.as_ref()?)));
        let next = match (task, wanted) {
            (None, None) => return,
            (Some((change, id)), _) => change.polled(self.effects.replicas_progress(id).await),
            (None, Some(replicas)) => {
                let topic = name.to_owned();
                self.report
                    .changes
                    .push(Change::SetReplicas { topic, replicas });
                if self.options.dry_run {
                    return;
                }
                let answer = self.effects.request_replicas(name, replicas).await;
                Some(ReplicasChange::submitted(replicas, answer))
            }
        };
        self.report.retry = match &next {
            Some(change) if change.message.is_some() => Retry::Backoff,
            _ => Retry::After(REPLICAS_POLL),
        };
        self.status.replicas_change = next.map(Box::new);
    }
}
