//! What Kafka or its client would refuse, said beforehand and in Kafka's manner. So a dry run gives
//! the verdict that the operator would reach.

use super::review::{Review, Subject};
use crate::kafka::config_value::{self, BadValue};
use crate::kafka::{EXCEPTIONS, limits, topic_config};
use crate::modules::{ConfigValue, Origin};
use crate::object::{Finding, Reason, config_field, quoted};

const CONFIG_VALUE: &str = "config-value";

fn refusal(exception: &str, rule: &str, field: &str, why: &str) -> Finding {
    let message = format!("{EXCEPTIONS}{exception}Exception: {why}");
    Finding::refuse(Reason::KafkaError, rule, field, message)
}

fn bad_config(key: &str, why: &str) -> Finding {
    refusal(
        "InvalidConfiguration",
        CONFIG_VALUE,
        &config_field(key),
        why,
    )
}

/// Values that have no text, under the reasons that Strimzi gives them.
pub(super) fn textless(subject: &Subject<'_>) -> impl Iterator<Item = Finding> {
    subject.spec.config.iter().filter_map(|(key, value)| {
        let fault = config_value::text(value).err()?;
        let config = format!("the config {}", quoted(key));
        Some(match fault {
            BadValue::Null => bad_config(
                key,
                &format!("{config} is null; give it a value, or remove the key to get the default"),
            ),
            BadValue::Object => {
                let message =
                    format!("{config} is an object; give a string, a number, a boolean or a list");
                Finding::refuse(
                    Reason::InternalError,
                    CONFIG_VALUE,
                    &config_field(key),
                    message,
                )
            }
        })
    })
}

pub(super) fn counts(
    subject: &Subject<'_>,
    review: &Review,
) -> impl Iterator<Item = Finding> + use<> {
    let (spec, effective) = (subject.spec, &review.effective);
    let (partitions, replicas) = match subject.live {
        None => (
            effective
                .partitions
                .and_then(|count| limits::partitions(count).err()),
            effective
                .replicas
                .and_then(|count| limits::replicas(count).err()),
        ),
        Some(live) => {
            let grown = spec
                .partitions
                .filter(|count| *count > live.partition_count());
            (grown.and_then(|count| limits::new_total(count).err()), None)
        }
    };
    [
        partitions.map(|why| refusal("InvalidPartitions", "partitions", "spec.partitions", &why)),
        replicas.map(|why| {
            refusal(
                "InvalidReplicationFactor",
                "replicas",
                "spec.replicas",
                &why,
            )
        }),
    ]
    .into_iter()
    .flatten()
}

/// Only what would be sent is judged. So a value that a topic has already is left in peace,
/// whatever kind of Kafka took it.
pub(super) fn configs(subject: &Subject<'_>, review: &Review) -> Vec<Finding> {
    let is_sent = |key: &str, config: &ConfigValue| {
        config.origin != Origin::Broker
            && subject.live.is_none_or(|live| {
                let has_it = live
                    .value(key)
                    .is_some_and(|present| config_value::same(&config.value, present));
                !has_it && subject.alterable.allows(key)
            })
    };
    let sent = || {
        review
            .effective
            .config
            .iter()
            .filter(|(key, config)| is_sent(key, config))
    };
    let refuse = |key: &str, why: String| match review.default_sources.get(key) {
        Some((policy, _)) => bad_config(key, &format!("{why} (a default of the policy {policy})"))
            .under(Some(policy)),
        None => bad_config(key, &why),
    };
    let bad = sent().filter_map(|(key, config)| {
        Some(refuse(key, topic_config::check(key, &config.value).err()?))
    });
    let mut findings: Vec<_> = bad.collect();
    let value_of = |key: &str| {
        let config = review
            .effective
            .config
            .get(key)
            .filter(|config| is_sent(key, config))?;
        Some(config.value.as_str())
    };
    findings.extend(topic_config::conflict(value_of).map(|(key, why)| refuse(key, why)));
    let too_many = limits::key_count(sent().count()).err();
    findings.extend(
        too_many.map(|why| refusal("InvalidConfiguration", CONFIG_VALUE, "spec.config", &why)),
    );
    findings
}
