//! `topickeeper:policy`.

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use topickeeper_core::kafka::Pairs;
use topickeeper_core::modules::{
    EffectiveTopic, LiveView, ModuleError, ModuleFinding, Naming, PolicyModule, Request,
};
use topickeeper_guest_replies::policy as replies;

use super::{Guest, pairs};

pub(crate) struct Policy(pub Guest);

#[derive(Deserialize)]
#[serde(
    remote = "Naming",
    tag = "tag",
    content = "val",
    rename_all = "lowercase"
)]
enum NamingVariant {
    Pass,
    Named(String),
    Refused(Vec<ModuleFinding>),
}

#[derive(Deserialize)]
struct NamingAnswer(#[serde(with = "NamingVariant")] Naming);

impl Policy {
    fn call<T: DeserializeOwned>(&self, name: &str, arguments: Value) -> Result<T, ModuleError> {
        self.0.call(name, arguments)?.map_err(replies::error)
    }
}

impl PolicyModule for Policy {
    fn check_settings(&self, settings: &str) -> Result<Vec<String>, ModuleError> {
        let problems: Vec<String> = self.call("checkSettings", json!([settings]))?;
        Ok(replies::problems(&problems))
    }

    fn name_topic(&self, request: &Request) -> Result<Naming, ModuleError> {
        let NamingAnswer(naming) = self.call("nameTopic", json!([lower(request)]))?;
        replies::naming(naming)
    }

    fn config_defaults(&self, request: &Request) -> Result<Pairs, ModuleError> {
        replies::defaults(self.call("configDefaults", json!([lower(request)]))?)
    }

    fn review(
        &self,
        request: &Request,
        effective: &EffectiveTopic,
        live: Option<&LiveView>,
    ) -> Result<Vec<ModuleFinding>, ModuleError> {
        let config = effective.config.iter().map(
            |(key, config)| json!({"key": key, "value": config.value, "origin": config.origin}),
        );
        let effective = json!({
            "name": effective.name,
            "partitions": effective.partitions,
            "replicas": effective.replicas,
            "config": config.into_iter().collect::<Vec<_>>(),
            "extra": [],
        });
        let live = live.map(|live| {
            json!({
                "partitions": live.partitions,
                "replicas": live.replicas,
                "config": pairs(&live.config),
                "extra": [],
            })
        });
        replies::findings(self.call("review", json!([lower(request), effective, live]))?)
    }
}

fn lower(request: &Request) -> Value {
    let topic = &request.topic;
    json!({
        "settings": request.settings,
        "topic": {
            "namespace": topic.namespace,
            "name": topic.name,
            "labels": pairs(&topic.labels),
            "annotations": pairs(&topic.annotations),
            "topicName": topic.topic_name,
            "partitions": topic.partitions,
            "replicas": topic.replicas,
            "config": pairs(&topic.config),
        },
        "prefix": request.prefix,
        "offline": request.offline,
        "extra": [],
    })
}
