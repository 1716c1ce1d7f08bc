//! Runs the forecasts, and points each finding at the text that caused it.

use std::collections::BTreeMap;

use jiff::Timestamp;
use rayon::prelude::*;
use serde::Serialize;
use topickeeper_core::dry_run::{DryRun, Snapshot};
use topickeeper_core::modules::{EffectiveTopic, Origin};
use topickeeper_core::object::{Finding, Key};
use topickeeper_core::tenancy::scope::CLUSTER_LABEL;
use topickeeper_core::topic::{Report, State};
use topickeeper_manifest::{Diagnostic, Level};

use crate::Check;
use crate::clusters::Cluster;
use crate::documents::{Kind, Resource};
use crate::quota::{self, QuotaUse};

#[derive(Debug, Clone, Serialize)]
pub struct Verdicts {
    /// In the order of the files.
    pub topics: Vec<TopicVerdict>,
    /// How many policies an operator would take.
    pub policies: usize,
    /// Everything that was found, in the order of the files.
    pub diagnostics: Vec<Diagnostic>,
    /// What was taken for granted. Each completes the sentence "Assuming that ...".
    pub assumptions: Vec<String>,
}

#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct TopicVerdict {
    pub namespace: String,
    pub name: String,
    pub cluster: Option<String>,
    pub file: String,
    pub line: usize,
    pub verdict: Verdict,
    /// The name that it would have, or that it was refused.
    pub kafka_name: Option<String>,
    /// Absent when it is left to the broker.
    pub partitions: Option<u32>,
    pub replicas: Option<u32>,
    /// With the policies' defaults.
    pub config: BTreeMap<String, String>,
    /// The keys of `config` that a policy or a module filled in.
    pub defaulted: Vec<String>,
    /// Its tenant's quota, if it has one.
    pub quota: Vec<QuotaUse>,
    /// The operator's own findings, as its status would give them.
    pub findings: Vec<Finding>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Accepted,
    Refused,
    /// Its own text has an error, such as a misspelt field.
    Invalid,
    /// No operator would act on it.
    Ignored,
    Paused,
    Unmanaged,
}

impl Verdict {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Accepted => "accepted",
            Self::Refused => "refused",
            Self::Invalid => "invalid",
            Self::Ignored => "ignored",
            Self::Paused => "paused",
            Self::Unmanaged => "unmanaged",
        }
    }
}

impl Verdicts {
    pub fn has_errors(&self) -> bool {
        self.diagnostics.iter().any(Diagnostic::is_error)
    }
}

/// As much of a report as a verdict needs.
struct Gist {
    state: State,
    kafka_name: Option<String>,
    findings: Vec<Finding>,
    effective: EffectiveTopic,
    quota: Vec<QuotaUse>,
}

impl Gist {
    fn of(report: Report) -> Box<Self> {
        Box::new(Self {
            state: report.state,
            kafka_name: report.kafka_name,
            findings: report.findings,
            effective: report.review.unwrap_or_default().effective,
            quota: Vec::new(),
        })
    }
}

/// Each verdict, with the index of its resource.
fn judge(forecast: &DryRun, cluster: &Cluster) -> Vec<(usize, Box<Gist>)> {
    let gists = forecast.run(&Snapshot::default(), Timestamp::UNIX_EPOCH);
    let index = forecast.index();
    let metered = index.tenant_quotas();
    let placed = gists.into_iter().filter_map(|(key, report)| {
        let mut gist = Gist::of(report);
        if !metered.is_empty() {
            let territory = index.tenancy().territories().of(&key.namespace);
            let tenant = metered.get(territory.prefix());
            let tenant = tenant.filter(|tenant| tenant.territory == territory);
            gist.quota = tenant.map(quota::of).unwrap_or_default();
        }
        Some((*cluster.members.get(&(Kind::Topic, key))?, gist))
    });
    placed.collect()
}

pub(crate) fn of(check: &Check) -> Verdicts {
    let Check {
        documents,
        forecasts,
        diagnostics,
        assumptions,
        allow_empty,
    } = check;
    let (mut diagnostics, mut assumptions) = (diagnostics.clone(), assumptions.clone());
    let resources = &documents.resources;
    let mut reports = Vec::from_iter(resources.iter().map(|_| None));
    let mut policies = 0;
    for (cluster, forecast) in forecasts {
        let policy =
            |key: &Key| Some(&resources[*cluster.members.get(&(Kind::Policy, key.clone()))?]);
        let members = || cluster.members_of(Kind::Topic);
        for (index, report) in judge(forecast, cluster) {
            reports[index] = Some(report);
        }
        for index in members() {
            let (topic, Some(report)) = (&resources[index], &reports[index]) else {
                continue;
            };
            diagnostics.extend(
                report.findings.iter().map(|finding| {
                    locate(finding, topic, finding.policy.as_ref().and_then(policy))
                }),
            );
            diagnostics.extend(no_verdict(&report.state, topic));
        }
        for (key, faults) in forecast.index().tenancy().policy_faults() {
            let Some(policy) = policy(&key) else { continue };
            let problems = faults.iter().map(|fault| &fault.problem);
            diagnostics.extend(problems.map(|problem| {
                policy
                    .written
                    .error("invalid-policy", &problem.field, problem.to_string())
            }));
        }
        for taken in forecast.index().tenancy().policies() {
            policies += 1;
            let Some(policy) = policy(&taken.key()) else {
                continue;
            };
            // An unknown field has its own diagnostic.
            let is_known = |field: &str| {
                !taken
                    .unknown_fields
                    .iter()
                    .any(|name| field == format!("spec.{name}"))
            };
            let warnings = taken
                .warnings()
                .into_iter()
                .filter(|problem| is_known(&problem.field));
            diagnostics.extend(warnings.map(|problem| {
                policy.written.say(
                    Level::Warning,
                    "risky-policy",
                    &problem.field,
                    problem.to_string(),
                )
            }));
        }
    }

    let topics: Vec<_> = (resources.par_iter().zip(reports))
        .filter(|(resource, _)| resource.kind == Kind::Topic)
        .map(|(topic, report)| verdict(topic, report))
        .collect();
    if topics.iter().all(|topic| topic.verdict == Verdict::Ignored)
        && (topics.is_empty() || !diagnostics.iter().any(Diagnostic::is_error))
    {
        diagnostics.push(nothing_checked(topics.len(), *allow_empty));
    } else if policies == 0 && !forecasts.is_empty() {
        assumptions.push("no KafkaTopicPolicy applies, since the files hold none".into());
    }
    diagnostics.sort_by_key(|found| {
        (
            found.file.is_none(),
            found.file.clone(),
            found.position.map(|at| at.line),
        )
    });
    Verdicts {
        topics,
        policies,
        diagnostics,
        assumptions,
    }
}

fn locate(finding: &Finding, topic: &Resource, policy: Option<&Resource>) -> Diagnostic {
    let level = if finding.refuses() {
        Level::Error
    } else {
        Level::Warning
    };
    // A finding about the whole topic is best shown at its name.
    let field = if finding.field == "spec" {
        "metadata.name"
    } else {
        &finding.field
    };
    let diagnostic = topic.written.say(
        level,
        &finding.rule,
        field,
        format!("{}: {}", topic.key, finding.message),
    );
    match policy {
        Some(policy) => diagnostic.with_help(format!(
            "this comes from the policy {}, at {}",
            policy.key,
            policy.written.place()
        )),
        None => diagnostic,
    }
}

fn no_verdict(state: &State, topic: &Resource) -> Option<Diagnostic> {
    let why = match state {
        State::Waiting(why) => &why.to_string(),
        State::Failed(why) => why,
        _ => return None,
    };
    Some(topic.written.error(
        "no-verdict",
        "metadata.name",
        format!("{} got no verdict: {why}", topic.key),
    ))
}

fn nothing_checked(ignored: usize, allow_empty: bool) -> Diagnostic {
    let message = match ignored {
        0 => "the files hold no KafkaTopic",
        _ => "the operator would act on none of the KafkaTopics",
    };
    match allow_empty {
        true => Diagnostic::warning("no-topics", message),
        false => Diagnostic::error("no-topics", message)
            .with_help("pass --allow-empty if that is expected"),
    }
}

fn verdict(topic: &Resource, report: Option<Box<Gist>>) -> TopicVerdict {
    let verdict = match report.as_ref().map(|report| &report.state) {
        _ if !topic.is_sound => Verdict::Invalid,
        None | Some(State::NoSpec) => Verdict::Ignored,
        Some(State::Ready) => Verdict::Accepted,
        Some(State::Paused) => Verdict::Paused,
        Some(State::Unmanaged) => Verdict::Unmanaged,
        Some(_) => Verdict::Refused,
    };
    let (kafka_name, findings, effective, quota) = report
        .map(|gist| (gist.kafka_name, gist.findings, gist.effective, gist.quota))
        .unwrap_or_default();
    TopicVerdict {
        namespace: topic.key.namespace.clone(),
        name: topic.key.name.clone(),
        cluster: topic.label(CLUSTER_LABEL).map(Into::into),
        file: topic.written.source.name().into(),
        line: topic.written.line,
        verdict,
        kafka_name,
        partitions: effective.partitions,
        replicas: effective.replicas,
        defaulted: (effective.config.iter())
            .filter(|(_, config)| config.origin != Origin::Written)
            .map(|(key, _)| key.clone())
            .collect(),
        quota,
        config: effective
            .config
            .into_iter()
            .map(|(key, config)| (key, config.value))
            .collect(),
        findings,
    }
}
