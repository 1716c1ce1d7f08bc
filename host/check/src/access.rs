//! The verdicts on users and grants.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::Serialize;
use topickeeper_core::dry_run::Snapshot;
use topickeeper_core::object::Finding;
use topickeeper_core::tenancy::scope::CLUSTER_LABEL;
use topickeeper_core::user::UserState;
use topickeeper_yaml::{Diagnostic, Subject};

use crate::documents::Resource;
use crate::{Check, Verdict, findings};

#[derive(Debug, Clone, Serialize)]
pub struct AccessVerdict {
    /// `KafkaUser` or `KafkaTopicGrant`.
    pub kind: &'static str,
    pub namespace: String,
    pub name: String,
    pub cluster: Option<String>,
    pub file: String,
    pub line: usize,
    /// That of the diagnostics which are about it.
    #[serde(skip)]
    pub subject: Subject,
    pub verdict: Verdict,
    /// A user's name in Kafka.
    pub principal: Option<String>,
    /// What a user would get in Kafka, even if some of its rules are refused.
    pub changes: Vec<String>,
    /// The operator's own findings, as its status would give them.
    pub findings: Vec<Finding>,
}

/// In the order of the files. Call it after the topics have been judged.
pub(crate) fn judge(check: &Check, diagnostics: &mut Vec<Diagnostic>) -> Vec<AccessVerdict> {
    let resources = &check.documents.resources;
    let mut verdicts = BTreeMap::<usize, AccessVerdict>::new();
    for (cluster, run) in &check.runs {
        let reports = run.run_access(&Snapshot::default(), Timestamp::UNIX_EPOCH);
        let users = reports.users.into_iter().filter_map(|(key, report)| {
            let index = *cluster.users.get(&key)?;
            let mut verdict = AccessVerdict::of(&resources[index], &report.findings);
            if report.state == UserState::Paused {
                verdict.verdict = Verdict::Paused;
            }
            verdict.principal = report.user.as_ref().and_then(|user| user.principal());
            verdict.changes = report.lines();
            Some((index, verdict))
        });
        let grants = reports.grants.into_iter().filter_map(|(key, report)| {
            let index = *cluster.grants.get(&key)?;
            Some((
                index,
                AccessVerdict::of(&resources[index], &report.findings),
            ))
        });
        for (index, verdict) in users.chain(grants) {
            let locate =
                |found| findings::of_resource(found, &resources[index], cluster, resources);
            diagnostics.extend(verdict.findings.iter().map(locate));
            // Where it is judged under several operators, each must accept it.
            if verdicts
                .get(&index)
                .is_none_or(|other| other.verdict == Verdict::Accepted)
            {
                verdicts.insert(index, verdict);
            }
        }
    }
    verdicts.into_values().collect()
}

impl AccessVerdict {
    fn of(resource: &Resource, findings: &[Finding]) -> Self {
        Self {
            kind: resource.kind.name(),
            namespace: resource.key.namespace.clone(),
            name: resource.key.name.clone(),
            cluster: resource.label(CLUSTER_LABEL).map(Into::into),
            file: resource.written.source.name().into(),
            line: resource.written.line,
            subject: resource.written.subject,
            verdict: match findings.iter().any(Finding::refuses) {
                _ if !resource.is_sound => Verdict::Invalid,
                true => Verdict::Refused,
                false => Verdict::Accepted,
            },
            principal: None,
            changes: Vec::new(),
            findings: findings.to_vec(),
        }
    }
}
