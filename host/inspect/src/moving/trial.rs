//! Runs the operator dry on the cluster as the move would leave it, and judges the result.

use std::collections::{BTreeMap, BTreeSet};

use topickeeper_core::object::{Finding, Key, Reason, join};
use topickeeper_core::tenancy::Deletion;
use topickeeper_core::topic::{Report, State, Topic};
use topickeeper_terminal::count;

use super::policies::Edits;
use super::{Move, Transfer, Wanted};
use crate::evaluator::Verdicts;
use crate::import::manifest::{changes_a_value, keep_present_values};
use crate::text::some;
use crate::view::View;

impl Move {
    pub(super) async fn try_out(
        &mut self,
        view: &View<'_>,
        edits: &mut Edits<'_>,
        wanted: &Wanted,
    ) -> anyhow::Result<()> {
        // The new namespace's defaults would reconfigure a topic, unless its present values are written.
        let first = self.outcome(view, edits).await?;
        for topic in &mut self.topics {
            if let Some((manifest, report)) =
                topic.manifest.as_mut().zip(first.reports.get(&topic.to))
            {
                keep_present_values(manifest, report);
            }
        }
        let mut after = self.outcome(view, edits).await?;
        if self.make_exceptions(view, &after, edits, wanted.exception.as_deref()) {
            after = self.outcome(view, edits).await?;
        }
        self.notes.extend(view.gaps(&after));
        self.judge_topics(view, &after);
        self.judge_bystanders(view, &after);
        self.note_side_effects(view, &after);
        Ok(())
    }

    async fn outcome(&self, view: &View<'_>, edits: &Edits<'_>) -> anyhow::Result<Verdicts> {
        let old = self.topics.iter().flat_map(|topic| &topic.from);
        let old: BTreeSet<_> = old.map(|topic| topic.key()).collect();
        let mut inputs = view.resources.inputs();
        inputs.policies = edits.policies();
        inputs.topics.retain(|topic| !old.contains(&topic.key()));
        for manifest in self
            .topics
            .iter()
            .filter_map(|topic| topic.manifest.as_ref())
        {
            inputs.topics.push(Topic::from_json(manifest)?);
        }
        Ok(view.evaluator.evaluate(inputs, &view.kafka).await)
    }

    fn on_their_way(&self) -> impl Iterator<Item = &Transfer> {
        self.topics.iter().filter(|topic| !topic.arrived)
    }

    /// An exception that a topic has travels with it. True when there are any.
    fn make_exceptions(
        &self,
        view: &View<'_>,
        after: &Verdicts,
        edits: &mut Edits<'_>,
        given: Option<&str>,
    ) -> bool {
        let mut exceptions = BTreeMap::<_, Vec<_>>::new();
        for topic in self.on_their_way() {
            let index = view.now.dry_run.index();
            let old = topic.from.first();
            let old = old.map(|old| index.tenancy().rules(&old.metadata.namespace));
            let findings = after
                .reports
                .get(&topic.to)
                .into_iter()
                .flat_map(|report| &report.findings);
            let mut by_reason = BTreeMap::<_, BTreeSet<_>>::new();
            for Finding { rule, .. } in findings.filter(|finding| can_be_lifted(finding)) {
                let standing = old
                    .as_ref()
                    .and_then(|rules| rules.excuse_for(&topic.kafka_name, rule));
                if let Some(reason) = standing.or(given) {
                    by_reason
                        .entry(reason.to_owned())
                        .or_default()
                        .insert(rule.clone());
                }
            }
            for group in by_reason {
                exceptions
                    .entry(group)
                    .or_default()
                    .push(topic.kafka_name.clone());
            }
        }
        for ((reason, rules), topics) in &exceptions {
            edits.except(topics, &Vec::from_iter(rules.iter().cloned()), reason);
        }
        !exceptions.is_empty()
    }

    fn judge_topics(&mut self, view: &View<'_>, after: &Verdicts) {
        let (mut problems, mut an_exception_helps) = (Vec::new(), false);
        for Transfer {
            kafka_name,
            from,
            to,
            ..
        } in self.on_their_way()
        {
            // If the operator made that change now, the new resource would undo it.
            let old = from
                .first()
                .and_then(|old| view.now.reports.get(&old.key()));
            if let Some(old) = old.filter(|old| changes_a_value(old)) {
                problems.push(format!(
                    "{kafka_name:?} cannot move, because {} asks for a change that Kafka does not have yet; wait for the operator, or take the change back",
                    old.topic.key()
                ));
                continue;
            }
            let Some(report) = after.reports.get(to) else {
                problems.push(format!(
                    "{kafka_name:?} cannot move, because the operator would not take {to}"
                ));
                continue;
            };
            let refusals: Vec<_> = report.findings.iter().filter(|f| f.refuses()).collect();
            an_exception_helps |= refusals.iter().any(|finding| can_be_lifted(finding));
            let why = match &report.state {
                _ if refusals
                    .iter()
                    .any(|f| f.reason == Reason::ResourceConflict) =>
                {
                    let index = after.dry_run.index();
                    let rivals = index
                        .topics()
                        .claimants(kafka_name)
                        .map(|rival| rival.key());
                    let rivals: Vec<_> = rivals
                        .filter(|key| key != to)
                        .map(|key| key.to_string())
                        .collect();
                    format!("would lose it to {}; remove that first", some(&rivals))
                }
                _ if !refusals.is_empty() => format!("would be refused: {}", join(&refusals)),
                State::Ready if changes_a_value(report) => {
                    format!(
                        "would change it in Kafka; `topickeeper topics {kafka_name}` shows its values"
                    )
                }
                State::Ready => continue,
                State::Paused => "is paused".to_owned(),
                State::Waiting(why) => format!("would get no verdict, because {why}"),
                _ => "would not be Ready".to_owned(),
            };
            problems.push(format!("{kafka_name:?} cannot move, because {to} {why}"));
        }
        self.problems.extend(problems);
        self.notes.extend(an_exception_helps.then(|| {
            "--exception REASON makes an exception from the rules that refuse these topics"
                .to_owned()
        }));
    }

    /// The resources that nobody has asked to move.
    fn judge_bystanders(&mut self, view: &View<'_>, after: &Verdicts) {
        let moved: BTreeSet<&Key> = self.topics.iter().map(|topic| &topic.to).collect();
        let mut stirred = Vec::new();
        for (key, report) in after.reports.iter().filter(|(key, _)| !moved.contains(key)) {
            let Some(before) = view.now.reports.get(key) else {
                continue;
            };
            let refusals: Vec<_> = report.findings.iter().filter(|f| f.refuses()).collect();
            if before.state == State::Ready && !refusals.is_empty() {
                self.problems.push(format!(
                    "{key} does not move, and would no longer be Ready: {}",
                    join(&refusals)
                ));
            } else if before.state != State::Ready && report.state == State::Ready {
                stirred.push(key.to_string());
            }
        }
        if !stirred.is_empty() {
            self.warnings.push(format!(
                "the move also lets in {} that the operator refuses now: {}",
                count(stirred.len(), "KafkaTopic"),
                some(&stirred)
            ));
        }
    }

    fn note_side_effects(&mut self, view: &View<'_>, after: &Verdicts) {
        let (now, index) = (view.now.dry_run.index(), after.dry_run.index());
        let (to, rules) = (self.to.clone(), index.tenancy().rules(&self.to));
        let (choice, delay) = rules.protection();
        let [mut overridden, mut pending, mut exposed] = [const { Vec::new() }; 3];
        for topic in self.on_their_way() {
            let name = &topic.kafka_name;
            let writes = |report: &Report| !report.changes.is_empty();
            overridden.extend(
                after
                    .reports
                    .get(&topic.to)
                    .filter(|r| writes(r))
                    .map(|_| name.clone()),
            );
            let Some(old) = topic.from.first() else {
                continue;
            };
            pending.extend((!old.unconfirmed().is_empty()).then(|| name.clone()));
            let old_rules = now.tenancy().rules(&old.metadata.namespace);
            let was_safer = old.protection(&old_rules) > (choice, delay);
            exposed.extend((was_safer && choice != Deletion::Retain).then(|| name.clone()));
        }
        let about = |names: Vec<String>, text: String| {
            (!names.is_empty()).then(|| format!("{text}: {}", some(&names)))
        };
        self.notes.extend(about(overridden, format!(
            "where the policies of {to} have a default, the value that a topic inherits from the broker is set on the topic"
        )));
        self.warnings.extend(about(pending, "the new resources have the values in Kafka, and not the changes that wait to be confirmed on the old ones".into()));
        self.warnings.extend(about(exposed, format!(
            "in {to}, a topic is deleted {delay} after its resource, and these are kept for longer now; set deletion or deletionDelay for {to} too"
        )));

        let tenants = index.tenant_quotas();
        let usage = tenants
            .get(rules.territory.prefix())
            .and_then(|tenant| tenant.usage);
        let exceeded = rules
            .quota
            .iter()
            .filter(|limit| usage.is_some_and(|usage| limit.is_exceeded_by(usage)));
        self.warnings.extend(exceeded.map(|limit| {
            format!("with these topics {to} is over its quota of {limit}, so it keeps what it has and cannot grow")
        }));
    }
}

/// True for a refusal by a rule. The host's limit on partitions is the one that needs no policy.
fn can_be_lifted(finding: &Finding) -> bool {
    finding.refuses()
        && matches!(
            finding.reason,
            Reason::PolicyViolation | Reason::QuotaExceeded
        )
        && (finding.policy.is_some() || finding.rule == "max-partitions")
}
