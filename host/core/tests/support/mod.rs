//! What the core's tests share. The core cannot run WebAssembly, so they use a native module.

use std::sync::Arc;

use serde_json::Value;
use topickeeper_core::kafka::{BrokerDefaults, LiveConfig, LiveTopic, Pairs, Partition};
use topickeeper_core::modules::{
    EffectiveTopic, LiveView, LoadedModule, ModuleError, ModuleFinding, Naming, PolicyModule,
    Request,
};
use topickeeper_core::object::Severity;

/// Does as its settings say: `maxPartitions` and `defaults` as the built-in does, `name` to return
/// that name whatever the prefix, `refuse` to refuse a field, and `trap` to fail.
pub struct Scripted;

fn settings(request: &Request) -> Result<Value, ModuleError> {
    let settings: Value = serde_json::from_str(&request.settings).unwrap();
    match settings.get("trap") {
        Some(_) => Err(ModuleError::Failed("trapped".into())),
        None => Ok(settings),
    }
}

impl PolicyModule for Scripted {
    fn check_settings(&self, settings: &str) -> Result<Vec<String>, ModuleError> {
        Ok(settings
            .contains("bad")
            .then(|| "bad is no setting".into())
            .into_iter()
            .collect())
    }

    fn name_topic(&self, request: &Request) -> Result<Naming, ModuleError> {
        let name = &request.topic.name;
        Ok(match settings(request)?["name"].as_str() {
            Some(template) => Naming::Named(template.replace("{name}", name)),
            None if request.settings != "{}" => Naming::Pass,
            None if name.starts_with(&request.prefix) => Naming::Named(name.clone()),
            None => Naming::Named(format!("{}{name}", request.prefix)),
        })
    }

    fn config_defaults(&self, request: &Request) -> Result<Pairs, ModuleError> {
        Ok(serde_json::from_value(settings(request)?["defaults"].take()).unwrap_or_default())
    }

    fn review(
        &self,
        request: &Request,
        effective: &EffectiveTopic,
        _: Option<&LiveView>,
    ) -> Result<Vec<ModuleFinding>, ModuleError> {
        let settings = settings(request)?;
        let most = settings["maxPartitions"].as_u64().unwrap_or(u64::MAX);
        let too_many = effective.partitions.is_some_and(|n| u64::from(n) > most);
        let fields =
            (too_many.then_some("spec.partitions").into_iter()).chain(settings["refuse"].as_str());
        let refuse = |field: &str| ModuleFinding {
            severity: Severity::Refuse,
            rule: "scripted".into(),
            field: field.into(),
            message: format!("{field} is refused"),
        };
        Ok(fields.map(refuse).collect())
    }
}

pub fn loaded() -> LoadedModule {
    LoadedModule {
        module: Arc::new(Scripted),
        digest: "0".repeat(64),
    }
}

pub fn broker() -> BrokerDefaults {
    let config = [
        ("retention.ms", "1000"),
        ("retention.bytes", "-1"),
        ("cleanup.policy", "delete"),
        ("min.compaction.lag.ms", "0"),
        ("delete.retention.ms", "1000"),
        ("message.timestamp.type", "CreateTime"),
        ("remote.storage.enable", "false"),
        ("remote.log.delete.on.disable", "false"),
        ("min.insync.replicas", "1"),
    ];
    BrokerDefaults {
        partitions: Some(1),
        replicas: Some(1),
        config: config.map(|(k, v)| (k.into(), v.into())).into(),
    }
}

pub const PARTITION: Partition = Partition {
    replicas: 1,
    catching_up: 0,
};

pub fn live_topic(id: &str, partitions: u32, overrides: &Pairs) -> LiveTopic {
    let entry = |overridden| move |(key, value)| (key, LiveConfig { value, overridden });
    let inherited = broker().config.into_iter().map(entry(false));
    LiveTopic {
        id: id.into(),
        partitions: vec![PARTITION; partitions as usize],
        config: inherited
            .chain(overrides.clone().into_iter().map(entry(true)))
            .collect(),
    }
}
