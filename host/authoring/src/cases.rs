//! The file that `policy test` reads, and what a module answers to one of its cases.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Map, Value};
use topickeeper_core::kafka::{Pairs, config_value};
use topickeeper_core::modules::{
    ConfigValue, EffectiveTopic, LiveView, ModuleError, ModuleFinding, Naming, Origin,
    PolicyModule, Request, TopicView,
};
use topickeeper_core::object::Severity;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Cases {
    /// Relative to the file. The default is the project in the file's folder.
    pub module: Option<String>,
    #[serde(default)]
    pub settings: Map<String, Value>,
    pub cases: Vec<Case>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Case {
    pub name: String,
    settings: Option<Map<String, Value>>,
    topic: Option<Topic>,
    prefix: Option<String>,
    #[serde(default)]
    offline: bool,
    /// The broker's defaults. What it leaves out is unknown.
    #[serde(default)]
    broker: Shape,
    live: Option<Shape>,
    #[serde(default)]
    pub expect: Expected,
}

/// A KafkaTopic. Its other fields are ignored, so that a real one can be pasted in.
#[derive(Deserialize)]
struct Topic {
    metadata: Metadata,
    #[serde(default)]
    spec: Spec,
}

#[derive(Deserialize)]
struct Metadata {
    name: String,
    namespace: Option<String>,
    #[serde(default)]
    labels: Pairs,
    #[serde(default)]
    annotations: Pairs,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
struct Spec {
    topic_name: Option<String>,
    partitions: Option<u32>,
    replicas: Option<u32>,
    config: Config,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Shape {
    partitions: Option<u32>,
    replicas: Option<u32>,
    config: Config,
}

/// Config values as Kafka would be sent them.
#[derive(Default, Deserialize)]
#[serde(try_from = "BTreeMap<String, Value>")]
pub(crate) struct Config(pub Pairs);

impl TryFrom<BTreeMap<String, Value>> for Config {
    type Error = String;

    fn try_from(values: BTreeMap<String, Value>) -> Result<Self, String> {
        let text = |(key, value): (String, Value)| match config_value::text(&value) {
            Ok(text) => Ok((key, text)),
            Err(_) => Err(format!(
                "{key} must be a string, a number, a boolean or a list of them"
            )),
        };
        values
            .into_iter()
            .map(text)
            .collect::<Result<_, _>>()
            .map(Self)
    }
}

/// `name` and `defaults` are compared when they are given. The rest must be absent unless given.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct Expected {
    pub name: Option<String>,
    pub defaults: Option<Config>,
    pub findings: Vec<ExpectedFinding>,
    pub settings_problems: Vec<String>,
    pub error: Option<String>,
}

/// What it leaves out matches anything, and `message` matches any part of the message.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ExpectedFinding {
    pub severity: Option<Severity>,
    pub rule: Option<String>,
    pub field: Option<String>,
    pub message: Option<String>,
}

#[derive(Default)]
pub(crate) struct Answer {
    pub name: Option<String>,
    pub defaults: Pairs,
    pub findings: Vec<ModuleFinding>,
    pub settings_problems: Vec<String>,
    pub error: Option<String>,
}

impl Case {
    /// Calls the module in the operator's order: settings, name, defaults, review.
    pub(crate) fn ask(
        &self,
        module: &dyn PolicyModule,
        shared_settings: &Map<String, Value>,
    ) -> Answer {
        let settings = Value::Object(self.settings.as_ref().unwrap_or(shared_settings).clone());
        let mut answer = Answer::default();
        let ended = self.fill(&mut answer, module, settings.to_string());
        answer.error = ended.err().map(|error| format!("the module {error}"));
        answer
    }

    /// The prefix in force.
    pub(crate) fn prefix(&self) -> String {
        self.prefix
            .clone()
            .unwrap_or_else(|| format!("{}.", self.namespace()))
    }

    fn namespace(&self) -> &str {
        let written = self
            .topic
            .as_ref()
            .and_then(|topic| topic.metadata.namespace.as_deref());
        written.unwrap_or("default")
    }

    fn fill(
        &self,
        answer: &mut Answer,
        module: &dyn PolicyModule,
        settings: String,
    ) -> Result<(), ModuleError> {
        answer.settings_problems = module.check_settings(&settings)?;
        let Some(topic) = self
            .topic
            .as_ref()
            .filter(|_| answer.settings_problems.is_empty())
        else {
            return Ok(());
        };
        let request = self.request(topic, settings);
        let name = match &topic.spec.topic_name {
            Some(written) => written.clone(),
            None => match module.name_topic(&request)? {
                Naming::Named(name) => name,
                Naming::Pass => {
                    let Request { prefix, topic, .. } = &request;
                    format!(
                        "{prefix}{}",
                        topic.name.strip_prefix(prefix).unwrap_or(&topic.name)
                    )
                }
                Naming::Refused(findings) => {
                    answer.findings = findings;
                    return Ok(());
                }
            },
        };
        answer.name = Some(name.clone());
        answer.defaults = module.config_defaults(&request)?;
        let live = self.live.as_ref().map(|live| LiveView {
            partitions: live.partitions.unwrap_or(1),
            replicas: live.replicas.unwrap_or(1),
            config: live.config.0.clone(),
        });
        let effective = self.effective(name, &topic.spec, &answer.defaults, live.as_ref());
        answer.findings = module.review(&request, &effective, live.as_ref())?;
        Ok(())
    }

    fn request(&self, Topic { metadata, spec }: &Topic, settings: String) -> Request {
        Request {
            settings,
            prefix: self.prefix(),
            offline: self.offline,
            fuel: None,
            topic: TopicView {
                namespace: self.namespace().into(),
                name: metadata.name.clone(),
                labels: metadata.labels.clone(),
                annotations: metadata.annotations.clone(),
                topic_name: spec.topic_name.clone(),
                partitions: spec.partitions,
                replicas: spec.replicas,
                config: spec.config.0.clone(),
            },
        }
    }

    fn effective(
        &self,
        name: String,
        spec: &Spec,
        defaults: &Pairs,
        live: Option<&LiveView>,
    ) -> EffectiveTopic {
        let layers = [
            (&self.broker.config.0, Origin::Broker),
            (defaults, Origin::Defaulted),
            (&spec.config.0, Origin::Written),
        ];
        let mut config = BTreeMap::new();
        for (values, origin) in layers {
            config.extend(
                values
                    .clone()
                    .into_iter()
                    .map(|(key, value)| (key, ConfigValue { value, origin })),
            );
        }
        EffectiveTopic {
            name,
            partitions: spec
                .partitions
                .or(live.map(|live| live.partitions))
                .or(self.broker.partitions),
            replicas: spec
                .replicas
                .or(live.map(|live| live.replicas))
                .or(self.broker.replicas),
            config,
        }
    }
}
