//! `plan`: what the operator would do, now or once some files are applied.

mod access;
mod overlay;
mod render;
mod steps;

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use topickeeper_core::dry_run::Snapshot;
use topickeeper_core::object::{Finding, Key, Problem, Severity};
use topickeeper_core::topic::{NAME_ANNOTATION, State, Status};

use self::access::AccessEntry;
pub use self::overlay::Overlay;
pub(crate) use self::steps::{Step, steps};
use crate::evaluator::{Inputs, Verdicts};
use crate::kafka::KafkaView;
use crate::view::View;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Plan {
    /// What could not be seen. With any, the operator may do otherwise.
    pub gaps: Vec<String>,
    summary: Summary,
    policies: Vec<PolicyEntry>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pruned_policies: Vec<Key>,
    topics: Vec<TopicEntry>,
    /// Users and grants.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    access: Vec<AccessEntry>,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Summary {
    resources: usize,
    users_and_grants: usize,
    create: usize,
    adopt: usize,
    restore: usize,
    change: usize,
    /// Users whose rights, quotas or password would change.
    change_access: usize,
    trash: usize,
    delete: usize,
    shorten_retention: usize,
    refused: usize,
    warned: usize,
    /// Running topics that the files would have refused, if they were new.
    grandfathered: usize,
    named_differently: usize,
    invalid_policies: usize,
    /// Findings that stand with or without the files, and are not listed.
    standing_findings: usize,
    /// The sum of the steps', which is unknown if one of them is.
    #[serde(skip_serializing_if = "Option::is_none")]
    bytes_to_move: Option<Option<u64>>,
}

#[derive(Serialize)]
struct PolicyEntry {
    #[serde(flatten)]
    key: Key,
    problems: Vec<Problem>,
    warnings: Vec<Problem>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct TopicEntry {
    #[serde(flatten)]
    key: Key,
    kafka_name: Option<String>,
    changes: Vec<Step>,
    findings: Vec<Finding>,
    #[serde(skip_serializing_if = "Option::is_none")]
    name_if_made_anew: Option<String>,
    /// Why there is no verdict, or why a deleted resource's topic stays.
    #[serde(skip_serializing_if = "Option::is_none")]
    note: Option<String>,
}

impl Plan {
    /// With files, findings and names are listed where the files are the cause or hold the resource.
    pub async fn make(view: &View<'_>, overlay: Option<&Overlay>) -> Self {
        let overlaid = match overlay {
            Some(overlay) => Some(view.evaluate(overlay.inputs()).await),
            None => None,
        };
        let verdicts = overlaid.as_ref().unwrap_or(&view.now);
        let inputs = overlay.map_or_else(|| view.resources.inputs(), Overlay::inputs);
        let mut anew = names_if_made_anew(view, inputs).await;
        anew.retain(|key, name| {
            let report = verdicts.reports.get(key);
            report.is_some_and(|report| report.kafka_name.as_ref() != Some(name))
        });
        if overlay.is_some() && !anew.is_empty() {
            let mut inputs = view.resources.inputs();
            inputs
                .topics
                .retain(|topic| anew.contains_key(&topic.key()));
            let before = names_if_made_anew(view, inputs).await;
            anew.retain(|key, name| before.get(key) != Some(name));
        }
        let mut plan = Self {
            gaps: view.gaps(verdicts),
            summary: Summary::default(),
            policies: Vec::new(),
            pruned_policies: overlay
                .map(|overlay| overlay.pruned_policies.clone())
                .unwrap_or_default(),
            topics: Vec::new(),
            access: Vec::new(),
        };
        plan.add_policies(view, verdicts, overlay);
        let mut any_is_new = false;
        for (key, report) in &verdicts.reports {
            let in_files = overlay.is_some_and(|overlay| overlay.topics.contains(key));
            if !in_files && !view.shows(&key.namespace) {
                continue;
            }
            let topic = &report.topic;
            any_is_new |= report.binding.is_some() || (topic.pin().is_none() && topic.is_managed());
            let standing = view
                .now
                .reports
                .get(key)
                .filter(|_| overlay.is_some() && !in_files);
            let mut findings = report.findings.clone();
            findings
                .retain(|finding| standing.is_none_or(|before| !before.findings.contains(finding)));
            let before = view
                .now
                .reports
                .get(key)
                .map_or(&[][..], |before| &before.findings);
            let is_newly_at_odds = |f: &Finding| f.grandfathered && !before.contains(f);
            plan.summary.grandfathered += usize::from(findings.iter().any(is_newly_at_odds));
            plan.summary.standing_findings += report.findings.len() - findings.len();
            plan.add(TopicEntry {
                key: key.clone(),
                kafka_name: report.kafka_name.clone(),
                changes: steps(report, view.kafka.snapshot.sizes.as_deref()),
                findings,
                name_if_made_anew: anew.remove(key),
                note: match &report.state {
                    State::Kept(why) => Some(format!(
                        "the resource goes and its topic stays, because {why}"
                    )),
                    State::Waiting(why) if !report.topic.is_deleting() => {
                        Some(format!("no verdict yet, because {why}"))
                    }
                    State::Failed(why) => Some(format!("no verdict: {why}")),
                    _ => None,
                },
            });
        }
        plan.add_access(view, verdicts, overlay);
        plan.gaps.extend(view.trash_gap(any_is_new));
        plan.gaps.extend(view.tenants_plan_gaps(verdicts));
        plan
    }

    /// True when Kafka would change, now or when a topic is due, something would be refused, or that cannot be told.
    pub fn needs_attention(&self) -> bool {
        let Summary {
            create,
            change,
            trash,
            delete,
            refused,
            grandfathered,
            invalid_policies,
            ..
        } = self.summary;
        create + change + trash + delete + refused + grandfathered + invalid_policies > 0
            || self.summary.change_access > 0
            || !self.gaps.is_empty()
    }

    fn add(&mut self, entry: TopicEntry) {
        use steps::Action::{Adopt, Create, Delete, Restore, Set, Trash, Unset};
        let does = |action| entry.changes.iter().any(|step| step.action == action);
        let found = |severity| {
            entry
                .findings
                .iter()
                .any(|finding| finding.severity == severity)
        };
        let summary = &mut self.summary;
        for bytes in entry.changes.iter().filter_map(|step| step.bytes_to_move) {
            let sum = summary.bytes_to_move.get_or_insert(Some(0));
            *sum = sum.zip(bytes).map(|(sum, bytes)| sum.saturating_add(bytes));
        }
        for (total, counts) in [
            (&mut summary.resources, true),
            (&mut summary.create, does(Create)),
            (&mut summary.adopt, does(Adopt)),
            (
                &mut summary.change,
                !does(Create) && (does(Set) || does(Unset)),
            ),
            (&mut summary.restore, does(Restore)),
            (&mut summary.trash, does(Trash)),
            (&mut summary.delete, does(Delete)),
            (
                &mut summary.shorten_retention,
                entry
                    .changes
                    .iter()
                    .any(|step| step.risk == Some(steps::Risk::ShortensRetention)),
            ),
            (&mut summary.refused, found(Severity::Refuse)),
            (&mut summary.warned, found(Severity::Warn)),
            (
                &mut summary.named_differently,
                entry.name_if_made_anew.is_some(),
            ),
        ] {
            *total += usize::from(counts);
        }
        if !entry.changes.is_empty()
            || !entry.findings.is_empty()
            || entry.name_if_made_anew.is_some()
            || entry.note.is_some()
        {
            self.topics.push(entry);
        }
    }

    fn add_policies(&mut self, view: &View<'_>, verdicts: &Verdicts, overlay: Option<&Overlay>) {
        let standing = view.now.dry_run.index().tenancy().policy_faults();
        let index = verdicts.dry_run.index();
        let mut faults = index.tenancy().policy_faults();
        let governing: BTreeSet<_> = view
            .focus
            .into_iter()
            .flat_map(|namespace| index.tenancy().rules(namespace).policies.clone())
            .collect();
        for policy in index.tenancy().policies() {
            let key = policy.key();
            let in_files = overlay.is_some_and(|overlay| overlay.policies.contains(&key));
            let (mut faults, mut warnings) = (
                faults.remove(&key).unwrap_or_default(),
                index.tenancy().policy_warnings(policy),
            );
            if !in_files && view.focus.is_some() && !governing.contains(&key) {
                continue;
            }
            if view.is_excerpt(&key) {
                warnings.clear();
            }
            if !in_files && overlay.is_some() {
                let all = faults.len() + warnings.len();
                faults.retain(|fault| {
                    standing
                        .get(&key)
                        .is_none_or(|before| !before.contains(fault))
                });
                warnings.clear();
                self.summary.standing_findings += all - faults.len();
            }
            self.summary.invalid_policies += usize::from(!faults.is_empty());
            if !faults.is_empty() || !warnings.is_empty() {
                let problems = faults.into_iter().map(|fault| fault.problem).collect();
                self.policies.push(PolicyEntry {
                    key,
                    problems,
                    warnings,
                });
            }
        }
    }
}

/// The names that running topics would get with no pin and no annotation, as in a restore from Git.
async fn names_if_made_anew(view: &View<'_>, mut inputs: Inputs) -> BTreeMap<Key, String> {
    if view
        .tenant()
        .is_some_and(|t| t.unseen_modules().next().is_some())
    {
        return BTreeMap::new();
    }
    let territories = view.now.dry_run.index().tenancy().territories().clone();
    inputs
        .namespaces
        .extend(territories.known_namespaces().map(String::from));
    inputs.topics.retain(|topic| {
        topic.pin().is_some()
            && topic.written_name().is_none()
            && view.shows(&topic.metadata.namespace)
    });
    inputs.entries.clear();
    inputs.access.clear();
    for topic in &mut inputs.topics {
        topic.status = Status::default();
        topic.metadata.annotations.remove(NAME_ANNOTATION);
    }
    let snapshot = Snapshot {
        defaults: view.kafka.snapshot.defaults.clone(),
        ..Snapshot::default()
    };
    let empty = KafkaView {
        snapshot,
        assumed: view.kafka.assumed,
        ..KafkaView::default()
    };
    let reports = view
        .evaluator
        .evaluate(inputs, &empty)
        .await
        .reports
        .into_iter();
    reports
        .filter_map(|(key, report)| Some((key, report.kafka_name?)))
        .collect()
}
