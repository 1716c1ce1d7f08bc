//! The config changes for a live topic, less those that would lose data or are not ours to make.

use std::collections::{BTreeMap, BTreeSet};

use super::Alterable;
use crate::config_value::{retention, same};
use crate::finding::{Finding, Reason, config_field, quoted};
use crate::kafka::{BrokerDefaults, ConfigChanges, LiveTopic};
use crate::module::{EffectiveTopic, Origin};
use crate::resource::TopicSpec;

/// A reassignment sets these, and removing them would let it run at full speed.
const THROTTLES: [&str; 2] = [
    "leader.replication.throttled.replicas",
    "follower.replication.throttled.replicas",
];

pub(crate) struct ConfigRules<'a> {
    pub alterable: &'a Alterable,
    pub hold_retention: bool,
}

pub(super) fn changes(
    live: &LiveTopic,
    effective: &EffectiveTopic,
    spec: &TopicSpec,
    rules: &ConfigRules<'_>,
    findings: &mut Vec<Finding>,
) -> ConfigChanges {
    let mut changes = ConfigChanges::new();
    // The other three dozen are left to the broker, and stay so.
    let overridden = live.config.iter().filter(|(_, present)| present.overridden);
    let mut wanted = BTreeMap::from_iter(overridden.map(|(key, _)| (key, None)));
    let chosen = (effective.config.iter()).filter(|(_, next)| next.origin != Origin::Broker);
    wanted.extend(chosen.map(|(key, next)| (key, Some(next))));
    wanted.retain(|key, _| rules.alterable.allows(key));
    for (key, chosen) in wanted {
        let (present, next) = (live.config.get(key), effective.config.get(key));
        let change = match chosen {
            Some(next) if present.is_some_and(|p| same(&next.value, &p.value)) => continue,
            Some(next) => Some(next.value.clone()),
            None if THROTTLES.contains(&key.as_str()) => continue,
            None => None,
        };
        let next_value = next.map(|next| next.value.as_str());
        match present {
            Some(present)
                if rules.hold_retention
                    && next.is_none_or(|next| next.origin != Origin::Written)
                    && shortens_retention(key, &present.value, next_value) =>
            {
                findings.push(held(key, &present.value, next_value));
            }
            _ => drop(changes.insert(key.clone(), change)),
        }
    }
    findings.extend(rules.alterable.warnings(spec));
    changes
}

/// A value that a key can have for a moment, on its way to being removed, and lose no record by.
pub(crate) fn stand_in(key: &str, live: &LiveTopic, defaults: &BrokerDefaults) -> Option<String> {
    let unlimited = matches!(key, "retention.ms" | "retention.bytes").then_some("-1");
    let default = defaults.config.get(key).map(String::as_str);
    default.or(unlimited).or(live.value(key)).map(String::from)
}

/// True when going from `present` to `next` may make Kafka discard records. `None` is unknown.
pub fn shortens_retention(key: &str, present: &str, next: Option<&str>) -> bool {
    match key {
        "retention.ms" | "retention.bytes" => {
            match (retention(present), next.and_then(retention)) {
                (Some(present), Some(next)) => next < present,
                _ => true,
            }
        }
        "cleanup.policy" => {
            let parts =
                |text: &str| BTreeSet::from_iter(text.split(',').map(|p| p.trim().to_owned()));
            next.is_none_or(|next| parts(next) != parts(present))
        }
        _ => false,
    }
}

fn held(key: &str, present: &str, next: Option<&str>) -> Finding {
    let next = next.map_or("the broker's default".to_owned(), quoted);
    let message = format!(
        "{key} stays {}, because a default or a dropped key may not take it to {next}; write the \
         value that you want in spec.config",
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
    fn allows(&self, key: &str) -> bool {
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
        let throttles = THROTTLES.iter().filter(|key| spec.config.contains_key(key));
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
            (defaults.config).extend(default.map(|value| (key.into(), value.into())));
            assert_eq!(stand_in(key, &live, &defaults).as_deref(), Some(expected));
        }
    }
}
