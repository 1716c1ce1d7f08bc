//! Finds the configs that some Kafka would refuse. What every Kafka refuses in a topic is left to
//! the operator's review.

use serde_json::{Map, Value};
use topickeeper_core::kafka::{config_value, limits, topic_config};
use topickeeper_core::object::nearest;
use topickeeper_yaml::Level;

use crate::kinds::Kind;
use crate::remarks::Remark;

pub(crate) fn lint(object: &Value, kind: Kind) -> Vec<Remark> {
    let mut found = Vec::new();
    for (field, key, value) in entries(object, kind) {
        found.extend(unknown(&field, key, Level::Error));
        if let Ok(text) = config_value::text(value)
            && let Some(why) = topic_config::outdated(key, &text)
        {
            found.push(Remark::warning("removed-config", &*field, why));
        }
    }
    let allowed = object["spec"]["allowedConfigs"]
        .as_array()
        .into_iter()
        .flatten();
    for (index, key) in allowed.enumerate().take(limits::MAX_KEYS) {
        let field = format!("spec.allowedConfigs[{index}]");
        found.extend(
            key.as_str()
                .and_then(|key| unknown(&field, key, Level::Warning)),
        );
    }
    if kind == Kind::Policy {
        found.extend(bad_values(object, kind));
    }
    found
}

/// For a policy or a patch, which no review reads as it stands.
pub(crate) fn bad_values(object: &Value, kind: Kind) -> impl Iterator<Item = Remark> {
    entries(object, kind).filter_map(|(field, key, value)| {
        let why = topic_config::check(key, &config_value::text(value).ok()?).err()?;
        Some(Remark::error("config-value", &*field, why))
    })
}

/// Each config with its field. There are none when there are too many, which is refused as a whole.
fn entries(object: &Value, kind: Kind) -> impl Iterator<Item = (String, &str, &Value)> {
    let holder = match kind {
        Kind::Topic | Kind::User | Kind::Grant => "config",
        Kind::Policy => "defaults",
    };
    let config = object["spec"][holder].as_object();
    let config = config.filter(|config| config.len() <= limits::MAX_KEYS);
    let entries = config.into_iter().flat_map(Map::iter);
    entries.map(move |(key, value)| (format!("spec.{holder}.{key}"), key.as_str(), value))
}

fn unknown(field: &str, key: &str, level_of_slip: Level) -> Option<Remark> {
    if topic_config::is_known(key) {
        return None;
    }
    let of_broker = key
        .strip_prefix("log.")
        .filter(|rest| topic_config::is_known(rest));
    // A key that resembles no other may come from a vendor or from a later Kafka.
    let (level, help) = match (nearest(key, topic_config::keys()), of_broker) {
        (Some(meant), _) => (level_of_slip, format!("did you mean {meant}?")),
        (None, Some(meant)) => (
            Level::Warning,
            format!("that is a broker's key; a topic's is {meant}"),
        ),
        (None, None) => (
            Level::Warning,
            "a broker refuses the keys that it does not know".into(),
        ),
    };
    let message = format!("{key} is not a topic config of Apache Kafka");
    Some(Remark::new(level, "unknown-config", field, message).with_help(help))
}
