//! `topics NAME`: which policies and modules bear on one topic, and where each value came from.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use anyhow::bail;
use jiff::Timestamp;
use serde::Serialize;
use topickeeper_core::kafka::LiveTopic;
use topickeeper_core::modules::Origin;
use topickeeper_core::object::{Finding, Key, Reason};
use topickeeper_core::tenancy::Mode;
use topickeeper_core::topic::Report;
use topickeeper_core::user::Reach;

use super::traffic::{RealUse, Traffic};
use super::{Holdings, InTrash, cell, refusal_by_kafka, state};
use crate::plan::{Step, steps};
use crate::text::{one_line, some, table};
use crate::view::View;

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Explanation {
    /// What could not be seen.
    pub gaps: Vec<String>,
    kafka_name: Option<String>,
    topic_id: Option<String>,
    owner: Option<Key>,
    /// The owner's, or the one in whose territory an unowned topic lies.
    namespace: Option<String>,
    state: &'static str,
    prefix: Option<String>,
    partitions: Option<u32>,
    replicas: Option<u32>,
    #[serde(flatten)]
    real: RealUse,
    /// The recorded `Retain` or `deletionDelay`.
    deletion_policy: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    trash: Option<InTrash>,
    /// Who may read and write it. Absent where Kafka's ACLs were not read.
    #[serde(skip_serializing_if = "Option::is_none")]
    access: Option<Vec<Reach>>,
    policies: Vec<Applied>,
    config: BTreeMap<String, Setting>,
    findings: Vec<Finding>,
    changes: Vec<Step>,
}

#[derive(Serialize)]
struct Applied {
    #[serde(flatten)]
    key: Key,
    mode: Mode,
    modules: Vec<Module>,
}

#[derive(Serialize)]
struct Module {
    name: String,
    source: String,
    sha256: Option<String>,
    mode: Mode,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Setting {
    /// What the operator wants it to be.
    value: Option<String>,
    in_kafka: Option<String>,
    /// `resource`, `policy`, `module`, `broker`, or `kafka` for an override that nothing asks for.
    origin: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    policy: Option<Key>,
    #[serde(skip_serializing_if = "Option::is_none")]
    module: Option<String>,
}

impl Explanation {
    /// `name` is a Kafka name, a resource's name, or `NAMESPACE/NAME`.
    pub async fn of(view: &View<'_>, name: &str) -> anyhow::Result<Self> {
        let holdings = Holdings::of(view).await;
        let shown = || {
            view.now
                .reports
                .iter()
                .filter(|(key, _)| view.shows(&key.namespace))
        };
        let mut found: Vec<_> = shown()
            .filter(|(key, _)| holdings.owner(name) == Some(key) || key.to_string() == name)
            .collect();
        if found.is_empty() {
            found.extend(shown().filter(|(key, _)| key.name == name));
        }
        let unowned = holdings.unowned(view).find(|unowned| unowned.name == name);
        if found.is_empty() && unowned.is_none() {
            found.extend(shown().filter(|(_, report)| report.kafka_name.as_deref() == Some(name)));
        }
        let mut explanation = match (&found[..], unowned) {
            ([(key, report)], _) => {
                let name = report
                    .kafka_name
                    .as_ref()
                    .filter(|name| holdings.owner(name) == Some(key) && !view.kafka.assumed);
                Self::of_resource(
                    view,
                    key,
                    report,
                    name.and_then(|name| view.kafka.snapshot.topics.get(name)),
                )
            }
            ([], Some(unowned)) => Self {
                kafka_name: Some(name.to_owned()),
                owner: unowned.held_elsewhere.cloned(),
                namespace: unowned.namespace.map(String::from),
                state: unowned.state(),
                trash: unowned.entry.map(InTrash::of),
                ..Self::of_live(Some(unowned.live).filter(|_| !view.kafka.assumed), None)
            },
            ([], None) => bail!(
                "found no KafkaTopic {name:?} of this operator, and {}; `topickeeper topics` lists them all",
                view.outage.as_deref().unwrap_or("no such topic in Kafka")
            ),
            (several, _) => bail!(
                "{name:?} could mean {}; say which",
                some(
                    &several
                        .iter()
                        .map(|(key, _)| key.to_string())
                        .collect::<Vec<_>>()
                )
            ),
        };
        explanation.gaps = view.gaps(&view.now);
        let could_be_in_trash = explanation.state != "Ready";
        explanation.gaps.extend(view.trash_gap(could_be_in_trash));
        explanation.add_policies(view);
        explanation.add_access(view);
        explanation.add_use(view, &holdings).await;
        Ok(explanation)
    }

    fn add_access(&mut self, view: &View<'_>) {
        let is_asked = view.operator.scope.users && !view.kafka.assumed;
        match (
            self.kafka_name.as_ref().filter(|_| is_asked),
            &view.kafka.principals_hidden,
        ) {
            (None, _) => {}
            (Some(_), Some(why)) => self
                .gaps
                .push(format!("who may read and write it cannot be seen: {why}")),
            (Some(name), None) => {
                let principals = &view.kafka.snapshot.principals;
                self.access = Some(view.now.dry_run.index().reach(name, principals));
            }
        }
    }

    fn of_resource(view: &View<'_>, key: &Key, report: &Report, live: Option<&LiveTopic>) -> Self {
        let by_kafka = refusal_by_kafka(report)
            .map(|ready| Finding::refuse(Reason::KafkaError, "kafka", "spec", &ready.message));
        let recorded = report.topic.status.condition("DeletionPolicy");
        Self {
            kafka_name: report.kafka_name.clone(),
            owner: Some(key.clone()),
            namespace: Some(key.namespace.clone()),
            state: state(report),
            deletion_policy: recorded.map(|condition| condition.message.clone()),
            findings: report.findings.iter().cloned().chain(by_kafka).collect(),
            changes: steps(report, view.kafka.snapshot.sizes.as_deref()),
            ..Self::of_live(live, Some(report))
        }
    }

    fn of_live(live: Option<&LiveTopic>, report: Option<&Report>) -> Self {
        let review = report.and_then(|report| report.review.as_ref());
        let keys = review
            .iter()
            .flat_map(|review| review.effective.config.keys());
        let setting = |key: &String| {
            let wanted = review.and_then(|review| review.effective.config.get(key));
            let present = live.and_then(|live| live.config.get(key));
            let (policy, module) = review
                .and_then(|review| review.default_sources.get(key).cloned())
                .unzip();
            let module = module.flatten();
            let origin = match wanted.map(|wanted| wanted.origin) {
                Some(Origin::Written) => "resource",
                Some(Origin::Defaulted | Origin::Platform) if module.is_some() => "module",
                Some(Origin::Defaulted | Origin::Platform) => "policy",
                _ if present.is_some_and(|present| present.overridden) => "kafka",
                _ => "broker",
            };
            let (value, in_kafka) = (
                wanted.map(|wanted| wanted.value.clone()),
                present.map(|present| present.value.clone()),
            );
            (
                key.clone(),
                Setting {
                    value,
                    in_kafka,
                    origin,
                    policy,
                    module,
                },
            )
        };
        let keys: BTreeSet<_> = keys
            .chain(live.iter().flat_map(|live| live.config.keys()))
            .collect();
        Self {
            topic_id: live.map(|live| live.id.clone()),
            partitions: live.map(LiveTopic::partition_count),
            replicas: live.map(LiveTopic::replica_count),
            config: keys.into_iter().map(setting).collect(),
            ..Self::default()
        }
    }

    async fn add_use(&mut self, view: &View<'_>, holdings: &Holdings) {
        let is_its_own = |name: &&String| {
            let owner = self
                .owner
                .as_ref()
                .filter(|key| view.now.reports.contains_key(key));
            holdings.owner(name) == owner
        };
        let name = self.kafka_name.as_ref().filter(is_its_own);
        let Some((name, live)) = name.and_then(|name| Some((name, view.known(name)?))) else {
            return;
        };
        let traffic = Traffic::of(view, [name].into_iter()).await;
        self.real = traffic.real_use(view, name, live);
        self.topic_id = Some(live.id.clone()).filter(|id| !id.is_empty());
        self.partitions = Some(live.partition_count());
        self.replicas = Some(live.replica_count());
        self.gaps.extend(traffic.gaps(view));
    }

    fn add_policies(&mut self, view: &View<'_>) {
        let Some(namespace) = &self.namespace else {
            return;
        };
        let index = view.now.dry_run.index();
        let (rules, statuses) = (
            index.tenancy().rules(namespace),
            index.policy_statuses(Timestamp::now()),
        );
        for key in &rules.policies {
            let loaded = statuses.get(key).map_or(&[][..], |status| &status.modules);
            let modules = rules
                .steps
                .iter()
                .filter(|step| step.policy == *key)
                .filter_map(|step| {
                    let name = step.name.clone()?;
                    let sha256 = loaded
                        .iter()
                        .find(|module| module.name == name)
                        .map(|module| module.sha256.clone());
                    Some(Module {
                        name,
                        source: step.module.source.to_string(),
                        sha256,
                        mode: step.mode,
                    })
                });
            let unseen = view.tenant().into_iter().flat_map(|t| t.unseen_modules());
            let unseen = unseen.filter(|module| module.policy == key.to_string());
            let modules = modules.chain(unseen.map(|module| Module {
                name: module.name.clone(),
                source: module.source.clone(),
                sha256: None,
                mode: module.mode,
            }));
            let mode = view
                .resources
                .policies
                .get(key)
                .and_then(|policy| policy.spec.mode)
                .unwrap_or_default();
            self.policies.push(Applied {
                key: key.clone(),
                mode,
                modules: modules.collect(),
            });
        }
        self.prefix = Some(rules.prefix.clone());
    }
}

impl Setting {
    fn source(&self) -> String {
        match (&self.policy, &self.module, self.origin) {
            (Some(policy), Some(module), _) => format!("module {module} of policy {policy}"),
            (Some(policy), None, _) => format!("defaults of policy {policy}"),
            (None, _, "resource") => "the KafkaTopic".into(),
            (None, _, "kafka") => "set in Kafka only".into(),
            (None, ..) => "the broker's default".into(),
        }
    }
}

impl fmt::Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [size, last_write, groups] = match self.partitions {
            Some(_) => self.real.cells(Timestamp::now()),
            None => ["-", "-", "-"].map(String::from),
        };
        for (label, value) in [
            ("Kafka name", cell(self.kafka_name.as_ref())),
            ("Topic id", cell(self.topic_id.as_ref())),
            ("Owner", cell(self.owner.as_ref())),
            ("State", self.state.to_owned()),
            ("Namespace", cell(self.namespace.as_ref())),
            (
                "Prefix",
                cell(self.prefix.as_ref().map(|prefix| format!("{prefix:?}"))),
            ),
            ("Partitions", cell(self.partitions)),
            ("Replicas", cell(self.replicas)),
            ("Size", size),
            ("Last write", last_write),
            ("Groups", groups),
            ("Deletion", cell(self.deletion_policy.as_ref())),
        ] {
            writeln!(f, "{:12}{}", format!("{label}:"), one_line(&value))?;
        }
        if let Some(trash) = &self.trash {
            writeln!(f, "{:12}{}", "Trash:", one_line(&trash.to_string()))?;
        }
        if self.access.as_ref().is_some_and(Vec::is_empty) {
            writeln!(f, "{:12}no ACL lets anybody read or write it", "Access:")?;
        }
        for reach in self.access.iter().flatten() {
            writeln!(f, "{:12}{}", "Access:", one_line(&reach.to_string()))?;
        }
        let mut policies = Vec::new();
        for policy in &self.policies {
            policies.push([
                policy.key.to_string(),
                format!("{:?}", policy.mode),
                String::new(),
                String::new(),
                String::new(),
            ]);
            policies.extend(policy.modules.iter().map(|module| {
                let digest = cell(module.sha256.as_ref().and_then(|digest| digest.get(..12)));
                [
                    policy.key.to_string(),
                    format!("{:?}", module.mode),
                    module.name.clone(),
                    module.source.clone(),
                    digest,
                ]
            }));
        }
        // The broker sets dozens of keys. These decide how long data is kept.
        let telling = [
            "cleanup.policy",
            "min.insync.replicas",
            "retention.bytes",
            "retention.ms",
        ];
        let config = self
            .config
            .iter()
            .filter(|(key, setting)| setting.origin != "broker" || telling.contains(&key.as_str()));
        let config = config.map(|(key, setting)| {
            [
                key.clone(),
                cell(setting.value.as_ref()),
                cell(setting.in_kafka.as_ref()),
                setting.source(),
            ]
        });
        let findings = self.findings.iter().map(|finding| {
            [
                if finding.refuses() {
                    "refused"
                } else if finding.audited {
                    "audited"
                } else {
                    "warning"
                }
                .to_owned(),
                finding.to_string(),
            ]
        });
        let tables = [
            table(["POLICY", "MODE", "MODULE", "SOURCE", "SHA256"], &policies),
            table(
                ["CONFIG", "WANTED", "IN KAFKA", "FROM"],
                &config.into_iter().collect::<Vec<_>>(),
            ),
            table(
                ["FINDING", "MESSAGE"],
                &findings.into_iter().collect::<Vec<_>>(),
            ),
            table(
                ["PENDING", "FIELD", "FROM", "TO", "RISK"],
                &self.changes.iter().map(Step::cells).collect::<Vec<_>>(),
            ),
        ];
        tables
            .iter()
            .filter(|table| !table.is_empty())
            .try_for_each(|table| write!(f, "\n{table}"))
    }
}
