//! The sandbox with real guests.

mod builtins;
mod loading;
mod released;
mod standard;
mod unruly;

use std::sync::LazyLock;

use topickeeper_core::modules::{
    ConfigValue, EffectiveTopic, Origin, PolicyModule, Request, TopicView,
};
use topickeeper_sandbox::Sandbox;

static SANDBOX: LazyLock<Sandbox> = LazyLock::new(|| Sandbox::new(None).unwrap());

/// A request about `team-a/orders`.
fn request(settings: serde_json::Value) -> Request {
    Request {
        settings: settings.to_string(),
        topic: TopicView {
            namespace: "team-a".into(),
            name: "orders".into(),
            ..TopicView::default()
        },
        prefix: "team-a.".into(),
        offline: false,
        fuel: None,
    }
}

fn effective(config: &[(&str, &str, Origin)]) -> EffectiveTopic {
    let entry = |&(key, value, origin): &(&str, &str, Origin)| {
        (
            key.into(),
            ConfigValue {
                value: value.into(),
                origin,
            },
        )
    };
    EffectiveTopic {
        name: "team-a.orders".into(),
        config: config.iter().map(entry).collect(),
        ..EffectiveTopic::default()
    }
}

/// A built-in's findings, a line each.
fn review(builtin: &str, request: &Request, topic: &EffectiveTopic) -> Vec<String> {
    let module = SANDBOX.builtin_policy(builtin).unwrap();
    assert_eq!(module.check_settings(&request.settings), Ok(vec![]));
    let findings = module.review(request, topic, None).unwrap();
    let lines = findings.iter();
    lines
        .map(|f| format!("{:?} {} {}: {}", f.severity, f.rule, f.field, f.message))
        .collect()
}
