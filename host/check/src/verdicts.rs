//! Makes the dry runs, and gathers their verdicts.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use jiff::Timestamp;
use rayon::prelude::*;
use serde::Serialize;
use topickeeper_core::dry_run::{DryRun, Snapshot};
use topickeeper_core::modules::{EffectiveTopic, Origin};
use topickeeper_core::object::{Finding, Key};
use topickeeper_core::tenancy::scope::CLUSTER_LABEL;
use topickeeper_core::topic::State;
use topickeeper_yaml::{Diagnostic, Level, Subject};

use crate::clusters::Cluster;
use crate::documents::Resource;
use crate::kinds::Kind;
use crate::quota::{self, QuotaUse};
use crate::{AccessVerdict, Check, Notes, access, findings};

#[derive(Debug, Clone, Serialize)]
pub struct Verdicts {
    /// In the order of the files.
    pub topics: Vec<TopicVerdict>,
    /// The users and grants that an operator would take, in the order of the files.
    pub access: Vec<AccessVerdict>,
    /// How many policies an operator would take.
    pub policies: usize,
    /// An error hides a policy or a whole document, so a verdict may change when that is mended.
    pub provisional: bool,
    /// Everything that was found, in the order of the files.
    pub diagnostics: Vec<Diagnostic>,
    /// What was taken for granted. Each completes the sentence "Assuming that ...".
    pub assumptions: Vec<String>,
    /// The further subjects of a diagnostic that was found more than once, by its concise form.
    #[serde(skip)]
    shared: HashMap<String, Vec<Subject>>,
}

#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct TopicVerdict {
    pub namespace: String,
    pub name: String,
    pub cluster: Option<String>,
    pub file: String,
    pub line: usize,
    /// That of the diagnostics which are about it.
    #[serde(skip)]
    pub subject: Subject,
    pub verdict: Verdict,
    /// False when no policy applies to it, so that accepting it says little.
    pub governed: bool,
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
    /// The resources that a diagnostic is about. Several builds may share one, and one may come twice.
    pub fn subjects(&self, found: &Diagnostic) -> impl Iterator<Item = Subject> {
        let further = self.shared.get(&found.concise()).into_iter().flatten();
        found.subject.into_iter().chain(further.copied())
    }

    /// Adds what kept files from being read at all.
    pub fn add_unread(&mut self, problems: Vec<Diagnostic>) {
        self.provisional |= problems.iter().any(Diagnostic::is_error);
        self.diagnostics.splice(..0, problems);
    }

    pub fn has_errors(&self) -> bool {
        self.diagnostics.iter().any(Diagnostic::is_error)
    }
}

/// As much of a report as a verdict needs.
struct Gist {
    state: State,
    governed: bool,
    kafka_name: Option<String>,
    findings: Vec<Finding>,
    /// For each finding, or for none.
    advice: Vec<Option<String>>,
    effective: EffectiveTopic,
    quota: Vec<QuotaUse>,
}

/// Each verdict, with the index of its resource.
fn judge(run: &DryRun, cluster: &Cluster) -> Vec<(usize, Box<Gist>)> {
    let reports = run.run(&Snapshot::default(), Timestamp::UNIX_EPOCH);
    let index = run.index();
    let metered = index.tenant_quotas();
    let tenant_of = |key: &Key| {
        let rules = index.tenancy().rules(&key.namespace);
        let tenant = metered.get(rules.territory.prefix());
        tenant.filter(|tenant| tenant.territory == rules.territory)
    };
    let mut advice = quota::advise(&reports, tenant_of);
    let placed = reports.into_iter().filter_map(|(key, report)| {
        let (rules, tenant) = (index.tenancy().rules(&key.namespace), tenant_of(&key));
        let gist = Gist {
            state: report.state,
            governed: !rules.policies.is_empty(),
            kafka_name: report.kafka_name,
            findings: report.findings,
            advice: advice.remove(&key).unwrap_or_default(),
            effective: report.review.unwrap_or_default().effective,
            quota: tenant.map(quota::of).unwrap_or_default(),
        };
        Some((*cluster.topics.get(&key)?, Box::new(gist)))
    });
    placed.collect()
}

pub(crate) fn of(check: &Check) -> Verdicts {
    let Notes {
        mut diagnostics,
        mut assumptions,
    } = check.notes.clone();
    let resources = &check.documents.resources;
    let policies = check
        .runs
        .iter()
        .flat_map(|(cluster, _)| cluster.policies.values());
    let policies = policies.collect::<BTreeSet<_>>().len();
    let mut gists: Vec<Option<Box<Gist>>> = resources.iter().map(|_| None).collect();
    for (cluster, run) in &check.runs {
        let mut ungoverned = BTreeMap::new();
        for (index, gist) in judge(run, cluster) {
            let topic = &resources[index];
            for (number, found) in gist.findings.iter().enumerate() {
                let mut diagnostic = findings::of_resource(found, topic, cluster, resources);
                if let Some(Some(advice)) = gist.advice.get(number) {
                    let lines: Vec<_> = [advice]
                        .into_iter()
                        .chain(&diagnostic.help)
                        .cloned()
                        .collect();
                    diagnostic.help = Some(lines.join("\n"));
                }
                diagnostics.push(diagnostic);
            }
            diagnostics.extend(findings::no_verdict(&gist.state, topic));
            if !gist.governed && policies > 0 && topic.key.namespace != cluster.scope.home {
                ungoverned.entry(&topic.key.namespace).or_insert(topic);
            }
            // Where it is judged under several operators, each must accept it.
            if gists[index]
                .as_ref()
                .is_none_or(|other| other.state == State::Ready)
            {
                gists[index] = Some(gist);
            }
        }
        diagnostics.extend(ungoverned.into_values().map(no_policy));
        diagnostics.extend(findings::of_policies(
            run.index().tenancy(),
            cluster,
            resources,
        ));
    }

    let topics: Vec<_> = resources
        .par_iter()
        .zip(gists)
        .filter(|(resource, _)| resource.kind == Kind::Topic)
        .map(|(topic, gist)| verdict(topic, gist))
        .collect();
    let access = access::judge(check, &mut diagnostics);
    let provisional = hides_something(&diagnostics, resources);
    if topics.iter().all(|topic| topic.verdict == Verdict::Ignored)
        && access.is_empty()
        && !diagnostics.iter().any(Diagnostic::is_error)
    {
        diagnostics.push(nothing_checked(topics.len(), check.allow_empty));
    } else if policies == 0 && !check.runs.is_empty() {
        assumptions.push("no KafkaTopicPolicy applies, since the files hold none".into());
    }
    // What several builds or environments share is found in each.
    let (mut said, mut shared) = (HashSet::new(), HashMap::<_, Vec<_>>::new());
    diagnostics.retain(|found| {
        let is_new = said.insert(found.concise());
        if !is_new {
            shared
                .entry(found.concise())
                .or_default()
                .extend(found.subject);
        }
        is_new
    });
    diagnostics.sort_by_cached_key(|found| {
        (
            found.file.is_none(),
            found.file.clone(),
            found.position.map(|at| at.line),
        )
    });
    Verdicts {
        topics,
        access,
        policies,
        provisional,
        diagnostics,
        assumptions,
        shared,
    }
}

/// A policy that the operator finds invalid hides nothing, since its topics are refused for it.
fn hides_something(diagnostics: &[Diagnostic], resources: &[Resource]) -> bool {
    let policies = resources
        .iter()
        .filter(|resource| resource.kind == Kind::Policy);
    let policies: HashSet<_> = policies.map(|policy| policy.written.subject).collect();
    let mut errors = diagnostics
        .iter()
        .filter(|found| found.is_error() && found.code != "invalid-policy");
    errors.any(|found| {
        found
            .subject
            .is_none_or(|subject| policies.contains(&subject))
    })
}

fn no_policy(topic: &Resource) -> Diagnostic {
    let message = format!(
        "none of the policies in the files governs the namespace {}",
        topic.key.namespace
    );
    let warning = topic
        .written
        .say(Level::Warning, "no-policy", "metadata.namespace", message);
    warning
        .with_help("a policy applies where its labels are the topic's, and spec.namespaces matches")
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
    let governed = report.as_ref().is_some_and(|gist| gist.governed);
    let (kafka_name, findings, effective, quota) = report
        .map(|gist| (gist.kafka_name, gist.findings, gist.effective, gist.quota))
        .unwrap_or_default();
    TopicVerdict {
        namespace: topic.key.namespace.clone(),
        name: topic.key.name.clone(),
        cluster: topic.label(CLUSTER_LABEL).map(Into::into),
        file: topic.written.source.name().into(),
        line: topic.written.line,
        subject: topic.written.subject,
        verdict,
        governed,
        kafka_name,
        partitions: effective.partitions,
        replicas: effective.replicas,
        defaulted: effective
            .config
            .iter()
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
