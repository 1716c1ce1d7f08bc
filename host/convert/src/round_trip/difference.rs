//! How an object differs from what a round trip makes of it.

use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;
use topickeeper_manifest::{Edit, FieldPath};

/// The keys by which Kubernetes objects usually tell the items of a list apart.
const NAMING_KEYS: [&str; 3] = ["name", "alias", "id"];

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Difference {
    path: Vec<Hop>,
    /// The fingerprint of what the round trip gives. Anything else there is somebody's edit.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    expect: Option<String>,
    /// What was there.
    #[serde(
        default,
        skip_serializing_if = "Option::is_none",
        deserialize_with = "even_null"
    )]
    was: Option<Value>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
enum Hop {
    Key(String),
    /// An item, with enough to find it after its list is reordered: its index, the length of the
    /// list, its fingerprint and its name.
    Item(usize, usize, String, Option<Value>),
}

fn even_null<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(deserializer).map(Some)
}

pub(super) fn between(returned: &Value, original: &Value) -> Vec<Difference> {
    let mut differences = Vec::new();
    compare(
        Some(returned),
        Some(original),
        &mut Vec::new(),
        &mut differences,
    );
    differences
}

fn compare(
    returned: Option<&Value>,
    original: Option<&Value>,
    path: &mut Vec<Hop>,
    found: &mut Vec<Difference>,
) {
    let mut descend = |hop, returned, original| {
        path.push(hop);
        compare(returned, original, path, found);
        path.pop();
    };
    match (returned, original) {
        _ if returned == original => {}
        (Some(Value::Object(returned)), Some(Value::Object(original))) => {
            // Sorted, so that the annotation does not depend on the order of keys.
            let keys: std::collections::BTreeSet<_> =
                returned.keys().chain(original.keys()).collect();
            keys.into_iter().for_each(|key| {
                descend(Hop::Key(key.clone()), returned.get(key), original.get(key))
            });
        }
        (Some(Value::Array(returned)), Some(Value::Array(original)))
            if returned.len() == original.len() =>
        {
            for (index, (item, was)) in returned
                .iter()
                .zip(original)
                .enumerate()
                .filter(|(_, (item, was))| item != was)
            {
                descend(
                    Hop::Item(
                        index,
                        returned.len(),
                        fingerprint(item),
                        name(item).cloned(),
                    ),
                    Some(item),
                    Some(was),
                );
            }
        }
        _ => found.push(Difference {
            path: path.clone(),
            expect: returned.map(fingerprint),
            was: original.map(sorted),
        }),
    }
}

impl Difference {
    /// The edit that brings the old value back, unless the field has changed since.
    pub fn undo_in(&self, object: &Value) -> Option<Edit> {
        let mut path = FieldPath::default();
        for hop in &self.path {
            let parent = path.get(object)?;
            path = match hop {
                Hop::Key(key) => parent.is_object().then(|| path.child(key.as_str()))?,
                Hop::Item(index, length, print, known_as) => path.child(find_item(
                    parent.as_array()?,
                    *index,
                    *length,
                    print,
                    known_as.as_ref(),
                )?),
            };
        }
        // Anybody who can write the object can write the annotation.
        let keys: Vec<_> = path
            .0
            .iter()
            .take(2)
            .map(|step| FieldPath(vec![step.clone()]).to_string())
            .collect();
        let is_content = match keys
            .iter()
            .map(String::as_str)
            .collect::<Vec<_>>()
            .as_slice()
        {
            ["metadata", "labels" | "annotations"] => true,
            [] | ["apiVersion" | "kind" | "metadata", ..] => false,
            _ => true,
        };
        (is_content && path.get(object).map(fingerprint) == self.expect).then(|| {
            match self.was.clone() {
                Some(value) => Edit::Set { path, value },
                None => Edit::Remove { path },
            }
        })
    }
}

fn find_item(
    items: &[Value],
    index: usize,
    length: usize,
    print: &str,
    known_as: Option<&Value>,
) -> Option<usize> {
    let is_same = |item: &Value| fingerprint(item) == print;
    let only = |fits: &dyn Fn(&Value) -> bool| {
        let mut fitting = items.iter().enumerate().filter(|(_, item)| fits(item));
        fitting
            .next()
            .filter(|_| fitting.next().is_none())
            .map(|(index, _)| index)
    };
    match known_as {
        _ if items.get(index).is_some_and(is_same) => Some(index),
        Some(_) => only(&|item| name(item) == known_as),
        None => only(&is_same).or((items.len() == length).then_some(index)),
    }
}

fn name(item: &Value) -> Option<&Value> {
    NAMING_KEYS.iter().find_map(|key| item.get(key))
}

fn sorted(value: &Value) -> Value {
    let mut value = value.clone();
    value.sort_all_objects();
    value
}

/// FNV-1a. It is stored in objects, so it must never change.
fn fingerprint(value: &Value) -> String {
    let mix = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3);
    format!(
        "{:016x}",
        sorted(value)
            .to_string()
            .bytes()
            .fold(0xcbf2_9ce4_8422_2325, mix)
    )
}
