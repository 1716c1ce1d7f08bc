//! How an object differs from what a round trip makes of it.

use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Value, json};
use topickeeper_yaml::limits::MAX_DEPTH;
use topickeeper_yaml::{Edit, FieldPath, Step};

/// The keys by which Kubernetes objects usually tell the items of a list apart.
const NAMING_KEYS: [&str; 3] = ["name", "alias", "id"];

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Difference {
    path: Vec<Hop>,
    /// How many of its parents the round trip drops along with it.
    #[serde(default, skip_serializing_if = "is_zero")]
    parents: usize,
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

/// A difference whose place has been found in an object.
pub(super) struct Undo<'a> {
    path: FieldPath,
    difference: &'a Difference,
}

fn is_zero(number: &usize) -> bool {
    *number == 0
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
        0,
        &mut differences,
    );
    differences
}

fn compare(
    returned: Option<&Value>,
    original: Option<&Value>,
    path: &mut Vec<Hop>,
    parents: usize,
    found: &mut Vec<Difference>,
) {
    let in_list = path.iter().any(|hop| matches!(hop, Hop::Item(..)));
    let mut descend = |hop, returned, original, parents| {
        path.push(hop);
        compare(returned, original, path, parents, found);
        path.pop();
    };
    match (returned, original) {
        _ if returned == original => {}
        (Some(Value::Object(returned)), Some(Value::Object(original))) => {
            // Sorted, so that the annotations do not depend on the order of keys.
            let keys: std::collections::BTreeSet<_> =
                returned.keys().chain(original.keys()).collect();
            for key in keys {
                descend(
                    Hop::Key(key.clone()),
                    returned.get(key),
                    original.get(key),
                    0,
                );
            }
        }
        // Server-side apply can take away any one of these fields, so each is kept alone.
        (None, Some(Value::Object(original))) if !original.is_empty() && !in_list => {
            for (key, field) in original
                .iter()
                .collect::<std::collections::BTreeMap<_, _>>()
            {
                descend(Hop::Key(key.clone()), None, Some(field), parents + 1);
            }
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
                    0,
                );
            }
        }
        _ => found.push(Difference {
            path: path.clone(),
            parents,
            expect: returned.map(fingerprint),
            was: original.map(sorted),
        }),
    }
}

impl Difference {
    /// The field that it is about, or the outermost list that holds that field.
    pub(super) fn field(&self) -> Value {
        let keys = self.path.iter().map_while(|hop| match hop {
            Hop::Key(key) => Some(key.as_str()),
            Hop::Item(..) => None,
        });
        keys.collect()
    }

    /// Finds its place, unless the field has changed since.
    pub(super) fn locate(&self, object: &Value) -> Option<Undo<'_>> {
        // Anybody who can write the object can write the annotations.
        let keys = self.field();
        let is_content = match keys[0].as_str()? {
            "metadata" => keys[1] == "labels" || keys[1] == "annotations",
            key => key != "apiVersion" && key != "kind",
        };
        if !is_content || self.path.len() > MAX_DEPTH {
            return None;
        }
        let mut path = FieldPath::default();
        for hop in &self.path {
            path.0.push(match hop {
                Hop::Key(key) => Step::Key(key.clone()),
                Hop::Item(index, length, print, known_as) => find_item(
                    path.get(object)?.as_array()?,
                    *index,
                    *length,
                    print,
                    known_as.as_ref(),
                )?
                .into(),
            });
        }
        let outermost = FieldPath(path.0[..path.0.len().checked_sub(self.parents)?].to_vec());
        (outermost.get(object).map(fingerprint) == self.expect).then_some(Undo {
            path,
            difference: self,
        })
    }
}

impl Undo<'_> {
    pub(super) fn removes(&self) -> bool {
        self.difference.was.is_none()
    }

    /// Brings the old value back, unless the place that held it is gone.
    pub(super) fn apply(&self, object: &mut Value) {
        let length = self.path.0.len();
        let parents = (length - self.difference.parents..length)
            .map(|end| FieldPath(self.path.0[..end].to_vec()));
        let mut edits: Vec<_> = parents
            .filter(|path| path.get(object).is_none())
            .map(|path| Edit::Set {
                path,
                value: json!({}),
            })
            .collect();
        let path = self.path.clone();
        edits.push(match self.difference.was.clone() {
            Some(value) => Edit::Set { path, value },
            None => Edit::Remove { path },
        });
        let _ = edits.iter().try_for_each(|edit| edit.apply(object));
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
pub(super) fn fingerprint(value: &Value) -> String {
    let mix = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3);
    format!(
        "{:016x}",
        sorted(value)
            .to_string()
            .bytes()
            .fold(0xcbf2_9ce4_8422_2325, mix)
    )
}
