//! A tenant's view: its own resources, with what its KafkaTenant and their statuses say in place
//! of the platform's policies, the trash and Kafka.

use std::collections::BTreeMap;

use topickeeper_core::object::{Finding, Key, Reason};
use topickeeper_core::tenancy::Mode;
use topickeeper_core::tenant::{Tenant, TopicUse};
use topickeeper_core::topic::{Report, State, Wait};
use topickeeper_terminal::count;

use crate::evaluator::{Inputs, Verdicts};
use crate::text::some;
use crate::view::View;

impl View<'_> {
    pub(crate) fn tenant(&self) -> Option<&Tenant> {
        self.operator.tenant.as_ref()
    }

    /// True for a policy that stands in for one of the platform's.
    pub(crate) fn is_excerpt(&self, policy: &Key) -> bool {
        let own = self.operator.tenants_namespace();
        own.is_some_and(|own| own != policy.namespace)
    }

    /// What the operator has reported of a topic.
    pub(crate) fn reported(&self, name: &str) -> Option<&TopicUse> {
        let topics = &self.tenant()?.status.usage.as_ref()?.by_topic;
        let at = topics.binary_search_by(|topic| topic.name.as_str().cmp(name));
        topics.get(at.ok()?)
    }

    /// The verdicts once something has changed. Where it changes nothing, the operator's word stands.
    pub(crate) async fn evaluate(&self, inputs: Inputs) -> Verdicts {
        let mut verdicts = self.evaluator.evaluate(inputs, &self.kafka).await;
        for (key, report) in &mut verdicts.reports {
            let is_as_before = self.guessed.get(key).is_some_and(|before| {
                (&before.topic, &before.state) == (&report.topic, &report.state)
                    && (&before.findings, &before.changes) == (&report.findings, &report.changes)
            });
            match self.now.reports.get(key).filter(|_| is_as_before) {
                Some(reported) => report.clone_from(reported),
                None => self.refuse_if_held_elsewhere(report),
            }
        }
        verdicts
    }

    /// Puts the operator's verdicts in place of those of a dry run that saw less than it does.
    pub(crate) fn believe_statuses(&mut self) {
        let Some(tenant) = &self.operator.tenant else {
            return;
        };
        let mut reports = BTreeMap::new();
        for (key, guess) in &self.now.reports {
            let mut report = guess.clone();
            self.refuse_if_held_elsewhere(&mut report);
            reports.insert(key.clone(), as_reported(tenant, report));
        }
        self.guessed = std::mem::replace(&mut self.now.reports, reports);
    }

    fn refuse_if_held_elsewhere(&self, report: &mut Report) {
        let wanted = report
            .kafka_name
            .as_deref()
            .and_then(|name| self.reported(name));
        if report.topic.pin().is_none() && wanted.is_some_and(|topic| topic.held_elsewhere) {
            let message = "Managed by a resource in another namespace";
            let conflict = Finding::refuse(Reason::ResourceConflict, "conflict", "spec", message);
            report.findings.insert(0, conflict);
            report.changes.clear();
            (report.state, report.binding) = (State::NotReady, None);
        }
    }

    pub(crate) fn tenants_gaps(&self, tenant: &Tenant) -> Vec<String> {
        let (status, mut gaps) = (&tenant.status, Vec::new());
        gaps.extend(self.outage.iter().map(|outage| {
            let topics = match &status.usage {
                Some(usage) => format!(
                    "topics as the operator reported them at {:.0}",
                    usage.reported_at
                ),
                None => "the operator has not yet reported the tenant's topics and use".into(),
            };
            format!(
                "{outage}. Verdicts are those in the statuses, and {topics}. Drift, last writes, \
                 consumer groups and the broker's defaults are unknown"
            )
        }));
        let modules: Vec<_> = tenant.unseen_modules().map(|module| &module.name).collect();
        if !modules.is_empty() {
            gaps.push(format!(
                "only the operator can run {} ({}), which may name, fill in or refuse a new or changed topic otherwise than is shown",
                count(modules.len(), "module"),
                some(&modules)
            ));
        }
        if let Some(usage) = &status.usage
            && let unnamed @ 1.. = (usage.topics as usize).saturating_sub(usage.by_topic.len())
        {
            gaps.push(format!(
                "the sums have {} that this namespace is not told of, so there may be less room than a plan finds",
                count(unnamed, "topic")
            ));
        }
        if !status.truncated.is_empty() {
            let lists = status.truncated.join(", ");
            gaps.push(format!("the KafkaTenant has only a part of {lists}"));
        }
        gaps
    }

    /// What a tenant's plan cannot foresee for the resources that it has no verdict of the operator's on.
    pub(crate) fn tenants_plan_gaps(&self, verdicts: &Verdicts) -> Vec<String> {
        if self.tenant().is_none() {
            return Vec::new();
        }
        let (mut unbound, mut astray) = (Vec::new(), Vec::new());
        for (key, report) in &verdicts.reports {
            let (topic, live) = (&report.topic, self.resources.topics.get(key));
            let is_edited = live.is_some_and(|live| live.spec != topic.spec);
            let held =
                |finding: &Finding| finding.refuses() || finding.reason == Reason::RetentionHeld;
            if topic.pin().is_none() && report.state == State::Ready {
                unbound.push(key.to_string());
            } else if is_edited && self.kafka.assumed && topic.status.findings().iter().any(held) {
                astray.push(key.to_string());
            }
        }
        let unbound = (!unbound.is_empty()).then(|| {
            format!(
                "other tenants cannot be seen from here, and one may have the name that {} asks for",
                some(&unbound)
            )
        });
        let astray = (!astray.is_empty()).then(|| {
            format!(
                "Kafka does not have all that {} asks for now, so what its status refuses or holds may remain",
                some(&astray)
            )
        });
        unbound.into_iter().chain(astray).collect()
    }
}

fn as_reported(tenant: &Tenant, mut report: Report) -> Report {
    let (topic, status) = (&report.topic, &report.topic.status);
    if topic.is_deleting() || !matches!(report.state, State::Ready | State::NotReady) {
        return report;
    }
    let is_current = status.observed_generation == Some(topic.metadata.generation);
    if !is_current || status.condition("Ready").is_none() {
        // Its topic is taken to be as it says, so the dry run sees nothing left to do.
        if topic.pin().is_some() && report.state == State::Ready && report.changes.is_empty() {
            report.state = State::Waiting(Wait::Changed);
        }
        return report;
    }
    let complete = |mut read: Finding| {
        // The dry run's own has its field, and knows whether its rule is audited.
        let same =
            |own: &&Finding| own.severity == read.severity && own.to_string() == read.to_string();
        report
            .findings
            .iter()
            .find(same)
            .cloned()
            .unwrap_or_else(|| {
                let policy = read.policy.as_ref().map(Key::to_string);
                let mut modules = tenant.unseen_modules();
                read.audited = !read.refuses()
                    && modules.any(|m| m.mode == Mode::Audit && Some(&m.policy) == policy.as_ref());
                read
            })
    };
    let findings = status.findings().into_iter().map(complete).collect();
    let may_be_named_otherwise = topic.pin().is_none()
        && topic.written_name().is_none()
        && tenant.unseen_modules().next().is_some();
    Report {
        state: if status.is_ready() {
            State::Ready
        } else {
            State::NotReady
        },
        kafka_name: report
            .kafka_name
            .clone()
            .filter(|_| !may_be_named_otherwise),
        findings,
        changes: Vec::new(),
        binding: None,
        ..report
    }
}
