//! Finds what Kafka's ACLs keep this client from doing, without doing it.

use rdkafka::client::Client;

use crate::errors::{Failure, code};
use crate::ffi::{self, Answers};

/// With their codes in the protocol.
const ON_EXISTING_TOPICS: [(&str, i32); 4] = [
    ("Delete", 6),
    ("Alter", 7),
    ("DescribeConfigs", 10),
    ("AlterConfigs", 11),
];

pub fn denied(
    client: &Client,
    unused: &str,
    existing: Option<&str>,
) -> Result<Vec<&'static str>, Failure> {
    let mut denied = Vec::new();
    if is_denied(ffi::describe_topics(client, None, &[unused.to_owned()]))? {
        denied.push("Describe");
    }
    // A right on the cluster allows it too, which a topic's list of operations does not show.
    if is_denied(ffi::validate_creation(client, unused))? {
        denied.push("Create");
    }
    if let Some(name) = existing {
        let layout = ffi::describe_rights(client, &[name.to_owned()])?.remove(name);
        if let Some(allowed) = layout.and_then(|layout| layout.ok()?.operations) {
            let lacking = ON_EXISTING_TOPICS
                .iter()
                .filter(|(_, code)| !allowed.contains(code));
            denied.extend(lacking.map(|(operation, _)| operation));
        }
    }
    Ok(denied)
}

fn is_denied<T>(answers: Answers<T>) -> Result<bool, Failure> {
    let mut failures = answers?.into_values().filter_map(Result::err);
    Ok(failures.any(|failure| failure.code == code::TOPIC_AUTHORIZATION))
}
