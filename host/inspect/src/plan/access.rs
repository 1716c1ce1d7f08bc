//! The part of a plan that is about users and grants.

use jiff::Timestamp;
use serde::Serialize;
use topickeeper_core::object::{Finding, Key, Kind};

use super::{Overlay, Plan};
use crate::evaluator::Verdicts;
use crate::view::View;

#[derive(Serialize)]
pub(super) struct AccessEntry {
    kind: &'static str,
    #[serde(flatten)]
    key: Key,
    /// In Kafka. None of them shows a password.
    changes: Vec<String>,
    findings: Vec<Finding>,
}

impl AccessEntry {
    pub(super) fn lines(&self) -> impl Iterator<Item = String> {
        let Self { kind, key, .. } = self;
        let changes = self
            .changes
            .iter()
            .map(move |change| format!("access   {key}: {change}"));
        changes.chain(
            self.findings
                .iter()
                .map(move |finding| match finding.refuses() {
                    true => format!("refused  {kind} {key}: {finding}"),
                    false => format!("warning  {kind} {key}: {finding}"),
                }),
        )
    }
}

impl Plan {
    /// What files do to users in other namespaces is listed too, since that is what a grant is for.
    pub(super) fn add_access(
        &mut self,
        view: &View<'_>,
        verdicts: &Verdicts,
        overlay: Option<&Overlay>,
    ) {
        if overlay.is_some_and(|overlay| overlay.has_unjudged) {
            self.gaps.push(
                "the users and grants in the files are not judged, since that takes the right to \
                 list those of every tenant; their statuses will give the verdict"
                    .into(),
            );
        }
        if view.resources.access.is_none() {
            return;
        }
        let hidden = view.kafka.principals_hidden.as_ref();
        self.gaps
            .extend(hidden.map(|why| format!("changes to users are left out: {why}")));
        let sees_changes = hidden.is_none() && !view.kafka.assumed;
        let judge = |verdicts: &Verdicts| {
            verdicts
                .dry_run
                .run_access(&view.kafka.snapshot, Timestamp::now())
        };
        let (after, before) = (judge(verdicts), overlay.map(|_| judge(&view.now)));
        let users = after
            .users
            .iter()
            .map(|(key, report)| (Kind::User, key, report.lines()));
        let grants = after
            .grants
            .keys()
            .map(|key| (Kind::Grant, key, Vec::new()));
        for (kind, key, mut changes) in users.chain(grants) {
            let id = key.clone().of_kind(kind);
            let in_files = overlay.is_some_and(|overlay| overlay.access.contains(&id));
            let mut findings = after.findings(&id).to_vec();
            if let Some(before) = before.as_ref().filter(|_| !in_files) {
                let all = findings.len();
                findings.retain(|finding| !before.findings(&id).contains(finding));
                if view.shows(&key.namespace) {
                    self.summary.standing_findings += all - findings.len();
                } else if let Some(report) = before.users.get(key) {
                    let standing = report.lines();
                    changes.retain(|change| !standing.contains(change));
                }
            } else if !in_files && !view.shows(&key.namespace) {
                continue;
            }
            changes.retain(|_| sees_changes);
            let is_shown =
                view.shows(&key.namespace) && view.operator.scope.watches(&key.namespace);
            self.summary.users_and_grants += usize::from(in_files || is_shown);
            self.summary.change_access += usize::from(!changes.is_empty());
            self.summary.refused += usize::from(findings.iter().any(Finding::refuses));
            self.summary.warned += usize::from(!findings.iter().all(Finding::refuses));
            if !changes.is_empty() || !findings.is_empty() {
                self.access.push(AccessEntry {
                    kind: kind.name(),
                    key: key.clone(),
                    changes,
                    findings,
                });
            }
        }
    }
}
