//! The config changes for a live topic, less those that would lose data or are not ours to make.

use std::collections::BTreeMap;

use super::{Alterable, Risk, Views, risk};
use crate::kafka::config_value::same;
use crate::kafka::throttle::{LISTS as THROTTLES, entries_of_others};
use crate::kafka::{BrokerDefaults, ConfigChanges, LiveTopic};
use crate::modules::{EffectiveTopic, Origin};
use crate::object::{Finding, Reason, config_field, quoted};
use crate::topic::TopicSpec;

pub(crate) struct ConfigRules<'a> {
    pub alterable: &'a Alterable,
    pub hold_retention: bool,
}

/// A written change that discards much.
pub(crate) struct Drastic {
    pub key: String,
    pub from: String,
    pub to: String,
}

pub(super) fn changes(
    views: &Views<'_>,
    effective: &EffectiveTopic,
    spec: &TopicSpec,
    rules: &ConfigRules<'_>,
    findings: &mut Vec<Finding>,
) -> ConfigChanges {
    // The other three dozen are left to the broker, and stay so.
    let overrides = views.iter().flat_map(|live| &live.config);
    // A reassignment sets the throttles, and removing them would let it run at full speed.
    let overrides =
        overrides.filter(|(key, present)| present.overridden && !THROTTLES.contains(&key.as_str()));
    let mut wanted: BTreeMap<_, _> = overrides.map(|(key, _)| (key, None)).collect();
    let chosen = effective
        .config
        .iter()
        .filter(|(_, next)| next.origin != Origin::Broker);
    wanted.extend(chosen.map(|(key, next)| (key, Some(&next.value))));
    wanted.retain(|key, _| rules.alterable.allows(key));

    let mut changes = ConfigChanges::new();
    for (key, chosen) in wanted {
        // An inherited value will not do even when it is equal, as the broker's can change.
        let has_it = |live: &LiveTopic| match (chosen, live.override_of(key)) {
            (Some(chosen), present) if THROTTLES.contains(&key.as_str()) => {
                entries_of_others(Some(chosen)) == entries_of_others(present)
            }
            (Some(chosen), Some(present)) => same(chosen, present),
            (chosen, present) => chosen.is_none() && present.is_none(),
        };
        if views.iter().all(has_it) {
            continue;
        }
        let next = effective.config.get(key);
        let is_written = next.is_some_and(|next| next.origin == Origin::Written);
        let next = next.map(|next| next.value.as_str());
        let mut present = views.iter().filter_map(|live| live.value(key));
        match present.find(|present| risk(key, present, next) > Risk::None) {
            Some(present) if rules.hold_retention && !is_written => {
                findings.push(held(key, present, next));
            }
            _ => drop(changes.insert(key.clone(), chosen.cloned())),
        }
    }
    findings.extend(rules.alterable.warnings(spec));
    changes
}

pub(super) fn drastic(changes: &ConfigChanges, views: &Views<'_>) -> Vec<Drastic> {
    let drastic = |(key, next): (&String, &Option<String>)| {
        let next = next.as_deref()?;
        let mut present = views.iter().filter_map(|live| live.value(key));
        let from = present.find(|present| risk(key, present, Some(next)) == Risk::Drastic)?;
        Some(Drastic {
            key: key.clone(),
            from: from.to_owned(),
            to: next.trim().to_owned(),
        })
    };
    changes.iter().filter_map(drastic).collect()
}

/// A value that a key can have for a moment, on its way to being removed, and lose no record by.
pub(crate) fn stand_in(key: &str, live: &LiveTopic, defaults: &BrokerDefaults) -> Option<String> {
    let unlimited = matches!(key, "retention.ms" | "retention.bytes").then_some("-1");
    let default = defaults.config.get(key).map(String::as_str);
    default.or(unlimited).or(live.value(key)).map(String::from)
}

fn held(key: &str, present: &str, next: Option<&str>) -> Finding {
    let next = next.map_or("the broker's default".to_owned(), quoted);
    let message = format!(
        "{key} stays {}, because only a value that is written in the resource may take it to \
         {next}; write the value that you want in spec.config",
        quoted(present)
    );
    Finding::warn(
        Reason::RetentionHeld,
        "retention",
        &config_field(key),
        message,
    )
}

impl Alterable {
    pub fn allows(&self, key: &str) -> bool {
        match self {
            Self::All => true,
            Self::Only(keys) if keys.is_empty() => false,
            Self::Only(keys) => THROTTLES.contains(&key) || keys.iter().any(|k| k == key),
        }
    }

    /// Strimzi's warnings, in its order: throttles, then the keys that may not change.
    pub(crate) fn warnings(&self, spec: &TopicSpec) -> Vec<Finding> {
        let warn = |rule, key: &str, text: &str| {
            let message = format!("The config {} {text}", quoted(key));
            Finding::warn(Reason::InvalidConfig, rule, &config_field(key), message)
        };
        let throttles = THROTTLES
            .iter()
            .filter(|key| spec.config.contains_key(**key));
        let fixed = spec.config.keys().filter(|key| !self.allows(key));
        let risky = "may conflict with throttled rebalances";
        let ignored = "is not changed on a live topic, as it is not an alterable config";
        (throttles.map(|key| warn("throttle", key, risky)))
            .chain(fixed.map(|key| warn("alterable", key, ignored)))
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kafka::LiveConfig;

    #[test]
    fn a_stand_in_is_the_default_or_else_discards_nothing_more() {
        for (key, default, expected) in [
            ("retention.ms", Some("900"), "900"),
            ("retention.ms", None, "-1"),
            ("retention.bytes", None, "-1"),
            ("segment.ms", Some("900"), "900"),
            ("segment.ms", None, "5"),
        ] {
            let shown = LiveConfig {
                value: "5".into(),
                overridden: true,
            };
            let live = LiveTopic {
                id: String::new(),
                partitions: Vec::new(),
                config: [(key.into(), shown)].into(),
            };
            let mut defaults = BrokerDefaults::default();
            defaults
                .config
                .extend(default.map(|value| (key.into(), value.into())));
            assert_eq!(stand_in(key, &live, &defaults).as_deref(), Some(expected));
        }
    }
}
