//! Reads and changes the configs of topics and brokers.

use std::collections::BTreeMap;
use std::ffi::c_int;
use std::ptr;

use rdkafka::bindings as sys;
use rdkafka::client::Client;
use sys::rd_kafka_AlterConfigOpType_t::{
    RD_KAFKA_ALTER_CONFIG_OP_TYPE_APPEND as APPEND, RD_KAFKA_ALTER_CONFIG_OP_TYPE_DELETE as DELETE,
    RD_KAFKA_ALTER_CONFIG_OP_TYPE_SET as SET, RD_KAFKA_ALTER_CONFIG_OP_TYPE_SUBTRACT as SUBTRACT,
};
use sys::rd_kafka_ResourceType_t::{RD_KAFKA_RESOURCE_BROKER, RD_KAFKA_RESOURCE_TOPIC};
use topickeeper_core::kafka::throttle::{ListEdit, ListEdits};
use topickeeper_core::kafka::{ConfigChanges, LiveConfig};

use super::Answers;
use super::call::{Manner, call_with};
use super::values::{Owned, accepted_unless, c_string, check, items, text};
use crate::errors::Failure;

/// Where a config's value comes from.
const TOPIC_OVERRIDE: c_int = 1;
const BROKER_OVERRIDE: c_int = 2;

// The bindings give these a Rust enum as their result, but a broker can send any number.
unsafe extern "C" {
    fn rd_kafka_ConfigResource_error(resource: *const sys::rd_kafka_ConfigResource_t) -> c_int;
    fn rd_kafka_ConfigEntry_source(entry: *const sys::rd_kafka_ConfigEntry_t) -> c_int;
}

pub type Configs = BTreeMap<String, LiveConfig>;

/// A key, what to do to it, and with which value.
type Operation<'a> = (&'a str, sys::rd_kafka_AlterConfigOpType_t, Option<&'a str>);

/// Changes the named keys and no others, which the older AlterConfigs would reset.
pub fn alter_incrementally(
    client: &Client,
    broker: i32,
    topics: &[(String, ConfigChanges)],
) -> Answers<()> {
    let topics = topics.iter().map(|(name, new)| (&**name, operations(new)));
    alter(client, broker, RD_KAFKA_RESOURCE_TOPIC, topics)
}

pub fn alter_broker(client: &Client, broker: i32, changes: &ConfigChanges) -> Answers<()> {
    let name = broker.to_string();
    let resources = std::iter::once((name.as_str(), operations(changes)));
    alter(client, broker, RD_KAFKA_RESOURCE_BROKER, resources)
}

pub fn edit_lists(client: &Client, broker: i32, topics: &[(String, ListEdits)]) -> Answers<()> {
    let topics = topics.iter().map(|(name, edits)| {
        let operations = edits.iter().map(|(&key, edit)| match edit {
            ListEdit::Append(entries) => (key, APPEND, Some(&**entries)),
            ListEdit::Subtract(entries) => (key, SUBTRACT, Some(&**entries)),
            ListEdit::Delete => (key, DELETE, None),
        });
        (&**name, operations.collect())
    });
    alter(client, broker, RD_KAFKA_RESOURCE_TOPIC, topics)
}

fn operations(changes: &ConfigChanges) -> Vec<Operation<'_>> {
    let operations = changes.iter().map(|(key, value)| match value {
        Some(value) => (&**key, SET, Some(&**value)),
        None => (&**key, DELETE, None),
    });
    operations.collect()
}

fn alter<'a>(
    client: &Client,
    broker: i32,
    kind: sys::rd_kafka_ResourceType_t,
    resources: impl Iterator<Item = (&'a str, Vec<Operation<'a>>)>,
) -> Answers<()> {
    // SAFETY: see the comment on `ffi`. The value may be null when the operation is a delete.
    unsafe {
        let mut owned = Vec::new();
        for (name, operations) in resources {
            let resource = config_resource(kind, name)?;
            for (key, operation, value) in operations {
                let (key, value) = (c_string(key)?, value.map(c_string).transpose()?);
                let value = value.as_ref().map_or(ptr::null(), |value| value.as_ptr());
                accepted_unless(sys::rd_kafka_ConfigResource_add_incremental_config(
                    resource.get(),
                    key.as_ptr(),
                    operation,
                    value,
                ))?;
            }
            owned.push(resource);
        }
        let event = call_with(
            client,
            Manner::Via(broker),
            &owned,
            sys::rd_kafka_IncrementalAlterConfigs,
        )?;
        let resources = items(
            event.get(),
            sys::rd_kafka_IncrementalAlterConfigs_result_resources,
        );
        Ok(resources
            .map(|resource| resource_result(resource, ()))
            .collect())
    }
}

pub fn topic_configs(client: &Client, broker: Option<i32>, names: &[String]) -> Answers<Configs> {
    let manner = broker.map_or(Manner::Usual, Manner::Via);
    describe_configs(client, manner, RD_KAFKA_RESOURCE_TOPIC, names)
}

pub fn broker_configs(client: &Client, broker: i32) -> Answers<Configs> {
    describe_configs(
        client,
        Manner::Usual,
        RD_KAFKA_RESOURCE_BROKER,
        &[broker.to_string()],
    )
}

fn describe_configs(
    client: &Client,
    manner: Manner,
    kind: sys::rd_kafka_ResourceType_t,
    names: &[String],
) -> Answers<Configs> {
    let own_source = match kind {
        RD_KAFKA_RESOURCE_BROKER => BROKER_OVERRIDE,
        _ => TOPIC_OVERRIDE,
    };
    let owned = names.iter().map(|name| config_resource(kind, name));
    let owned = owned.collect::<Result<Vec<_>, _>>()?;
    // SAFETY: see the comment on `ffi`.
    unsafe {
        let event = call_with(client, manner, &owned, sys::rd_kafka_DescribeConfigs)?;
        let resources = items(event.get(), sys::rd_kafka_DescribeConfigs_result_resources);
        let answers = resources.map(|resource| {
            let entries = items(resource, sys::rd_kafka_ConfigResource_configs);
            let configs = entries.filter_map(|entry| {
                // A key that is unset or secret has no value.
                let value = sys::rd_kafka_ConfigEntry_value(entry);
                let overridden = rd_kafka_ConfigEntry_source(entry) == own_source;
                (overridden || !value.is_null()).then(|| {
                    let config = LiveConfig {
                        value: text(value),
                        overridden,
                    };
                    (text(sys::rd_kafka_ConfigEntry_name(entry)), config)
                })
            });
            resource_result(resource, configs.collect())
        });
        Ok(answers.collect())
    }
}

fn config_resource(
    kind: sys::rd_kafka_ResourceType_t,
    name: &str,
) -> Result<Owned<sys::rd_kafka_ConfigResource_t>, Failure> {
    // SAFETY: the name is copied, and the new resource is ours alone.
    unsafe {
        let resource = sys::rd_kafka_ConfigResource_new(kind, c_string(name)?.as_ptr());
        Owned::new(resource, sys::rd_kafka_ConfigResource_destroy)
    }
}

unsafe fn resource_result<T>(
    resource: *const sys::rd_kafka_ConfigResource_t,
    value: T,
) -> (String, Result<T, Failure>) {
    // SAFETY: the caller keeps the event alive.
    unsafe {
        let outcome = check(
            rd_kafka_ConfigResource_error(resource),
            sys::rd_kafka_ConfigResource_error_string(resource),
        );
        (
            text(sys::rd_kafka_ConfigResource_name(resource)),
            outcome.map(|()| value),
        )
    }
}
