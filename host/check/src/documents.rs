//! Picks the KafkaTopics and policies out of the files, as the API server would store them.

use std::borrow::Cow;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use rayon::prelude::*;
use serde_json::{Map, Value, json};
use topickeeper_core::object::{GROUP, Key, Metadata};
use topickeeper_core::tenancy::Policy;
use topickeeper_core::topic::Topic;
use topickeeper_manifest::{Diagnostic, Object, Source, Span};

use crate::written::Written;
use crate::{fields, spelling};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Kind {
    Topic,
    Policy,
}

impl Kind {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Topic => "KafkaTopic",
            Self::Policy => "KafkaTopicPolicy",
        }
    }

    fn versions(self) -> &'static [&'static str] {
        match self {
            Self::Topic => &["v1", "v1beta2"],
            Self::Policy => &["v1"],
        }
    }
}

pub(crate) struct Resource<'a> {
    pub written: Written<'a>,
    pub kind: Kind,
    pub key: Key,
    /// False when its own text has an error, whatever the policies say.
    pub is_sound: bool,
    /// Absent when it cannot be read at all.
    stored: Option<Stored>,
}

enum Stored {
    Topic(Arc<Topic>),
    Policy(Box<Policy>),
}

impl Resource<'_> {
    pub(crate) fn topic(&self) -> Option<&Arc<Topic>> {
        match self.stored.as_ref()? {
            Stored::Topic(topic) => Some(topic),
            Stored::Policy(_) => None,
        }
    }

    pub(crate) fn policy(&self) -> Option<&Policy> {
        match self.stored.as_ref()? {
            Stored::Policy(policy) => Some(policy),
            Stored::Topic(_) => None,
        }
    }

    pub(crate) fn metadata(&self) -> Option<&Metadata> {
        Some(match self.stored.as_ref()? {
            Stored::Topic(topic) => &topic.metadata,
            Stored::Policy(policy) => &policy.metadata,
        })
    }

    pub(crate) fn label(&self, key: &str) -> Option<&str> {
        self.metadata()?.labels.get(key).map(String::as_str)
    }

    /// True for a policy with `spec.namespaces`.
    pub(crate) fn names_namespaces(&self) -> bool {
        self.policy()
            .is_some_and(|policy| policy.spec.namespaces.is_some())
    }
}

#[derive(Default)]
pub(crate) struct Documents<'a> {
    /// In the order of the files.
    pub resources: Vec<Resource<'a>>,
    /// Strimzi's Kafka resources, which tell where a cluster lives.
    pub kafkas: Vec<Key>,
    config_maps: Vec<Object>,
}

/// An object that matters to a check.
enum Found<'a> {
    ConfigMap(Box<Object>),
    Kafka(Key),
    Resource(Resource<'a>, Vec<Diagnostic>),
}

impl<'a> Found<'a> {
    fn of(
        source: &'a Source,
        object: Object,
        document: Option<Span>,
        namespace: Option<&str>,
    ) -> Option<Self> {
        let written_namespace = object.namespace().filter(|written| !written.is_empty());
        let key = Key::new(
            written_namespace.or(namespace).unwrap_or_default(),
            object.name().unwrap_or_default(),
        );
        Some(match object.kind() {
            Some("ConfigMap") => Self::ConfigMap(object.into()),
            Some("Kafka") if !key.namespace.is_empty() => Self::Kafka(key),
            _ => {
                let kind = intended_kind(&object)?;
                let (mut resource, found) = read_resource(Written::new(source, object), kind, key);
                if let Some(document) = document {
                    resource.written.shelve(document);
                }
                Self::Resource(resource, found)
            }
        })
    }
}

impl<'a> Documents<'a> {
    pub(crate) fn read(
        sources: &'a [Source],
        namespace: Option<&str>,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Self {
        let mut documents = Self::default();
        let read = |source: &'a Source| {
            source.read_each(|object, document| Found::of(source, object, document, namespace))
        };
        let files: Vec<_> = sources.par_iter().map(read).collect();
        let mut of_resources = Vec::new();
        for (objects, of_file) in files {
            diagnostics.extend(of_file);
            for found in objects.into_iter().flatten() {
                match found {
                    Found::ConfigMap(object) => documents.config_maps.push(*object),
                    Found::Kafka(key) => documents.kafkas.push(key),
                    Found::Resource(resource, found) => {
                        documents.resources.push(resource);
                        of_resources.extend(found);
                    }
                }
            }
        }
        diagnostics.extend(of_resources);
        documents
    }

    /// A ConfigMap that names no namespace, as kubectl prints one, is taken to be in any.
    pub(crate) fn binary_data(
        &self,
        namespace: &str,
        name: &str,
        key: &str,
    ) -> Result<Vec<u8>, String> {
        let place = format!("the ConfigMap {namespace}/{name}");
        let config_map = (self.config_maps.iter())
            .rfind(|map| {
                map.name() == Some(name) && map.namespace().is_none_or(|own| own == namespace)
            })
            .ok_or_else(|| format!("cannot be read, because {place} is not among the files"))?;
        let encoded = (config_map.value["binaryData"][key].as_str()).ok_or_else(|| {
            format!("cannot be read, because {place} has no binaryData key {key}")
        })?;
        let decoded = BASE64_STANDARD.decode(encoded.replace(['\r', '\n'], ""));
        decoded.map_err(|error| format!("is not base64 in {place}: {error}"))
    }
}

/// `KafkaTopic` or `KafkaTopicPolicy`, for an object that is one or was meant to be.
pub fn intended_kind_name(object: &Object) -> Option<&'static str> {
    intended_kind(object).map(Kind::name)
}

/// The kind that an object is meant to be. A slip in `kind` or `apiVersion` must not hide it.
fn intended_kind(object: &Object) -> Option<Kind> {
    let kinds = [Kind::Topic, Kind::Policy];
    let (written, names) = (object.kind()?, kinds.map(Kind::name));
    let exact = names.contains(&written).then_some(written);
    let meant = exact.or_else(|| spelling::nearest(written, names))?;
    // Other operators have a KafkaTopic too, in groups of their own.
    let group = object
        .api_version()
        .and_then(|version| version.split_once('/'));
    let is_ours = match group {
        Some((group, _)) => {
            group.contains("strimzi") || spelling::nearest(group, [GROUP]).is_some()
        }
        // A reference, such as the target of a patch, has a kind and no metadata.
        None => object.value["metadata"].is_object(),
    };
    kinds
        .into_iter()
        .find(|kind| is_ours && kind.name() == meant)
}

fn read_resource<'a>(
    written: Written<'a>,
    kind: Kind,
    key: Key,
) -> (Resource<'a>, Vec<Diagnostic>) {
    let mut found = Vec::from_iter(wrong_type(&written, kind));
    found.extend(fields::lint(&written, kind));
    let stored = store(&written, kind, &key)
        .map_err(|problem| found.push(*problem))
        .ok();
    let is_sound = !found.iter().any(Diagnostic::is_error);
    let resource = Resource {
        written,
        kind,
        key,
        is_sound,
        stored,
    };
    (resource, found)
}

fn wrong_type(written: &Written, kind: Kind) -> Option<Diagnostic> {
    if written.object().kind() != Some(kind.name()) {
        let message = format!("there is no such kind; did you mean {}?", kind.name());
        return Some(written.error("unknown-kind", "kind", message));
    }
    let (group, version) = (written
        .object()
        .api_version()
        .and_then(|text| text.split_once('/')))
    .unwrap_or_default();
    if group == GROUP && kind.versions().contains(&version) {
        return None;
    }
    let served = kind
        .versions()
        .iter()
        .map(|version| format!("{GROUP}/{version}"));
    let served = Vec::from_iter(served).join(" or ");
    let message = format!("the apiVersion of a {} is {served}", kind.name());
    Some(written.error("api-version", "apiVersion", message))
}

/// The two served versions of a KafkaTopic have the same fields, so one reader takes both.
fn store(written: &Written, kind: Kind, key: &Key) -> Result<Stored, Box<Diagnostic>> {
    let value = &written.object().value;
    let metadata = &value["metadata"];
    if metadata["name"].is_null() || metadata["name"] == "" {
        return Err(written
            .error("invalid", "metadata", "metadata.name is missing")
            .into());
    }
    if key.namespace.is_empty() && matches!(metadata["namespace"], Value::Null | Value::String(_)) {
        let message = format!(
            "{} has no namespace, and the verdict depends on it",
            key.name
        );
        let problem = written.error("no-namespace", "metadata", message);
        return Err(problem
            .with_help("set metadata.namespace, or pass -n NAMESPACE")
            .into());
    }
    let object = as_created(value, &key.namespace);
    let stored = match kind {
        Kind::Topic => Topic::from_json(&object).map(|topic| Stored::Topic(topic.into())),
        Kind::Policy => Policy::from_json(&object).map(|policy| Stored::Policy(policy.into())),
    };
    stored.map_err(|problem| {
        let diagnostic = written.error("invalid", &problem.field, problem.to_string());
        Box::new(match problem.message.ends_with("expected a string") {
            true => diagnostic.with_help("put the value in quotes"),
            false => diagnostic,
        })
    })
}

/// The API server drops the status of a new resource, and with it the pinned name. Most files have
/// nothing to drop or to fill in, and are not copied.
fn as_created<'v>(written: &'v Value, namespace: &str) -> Cow<'v, Value> {
    const KEPT: [&str; 5] = [
        "name",
        "namespace",
        "labels",
        "annotations",
        "creationTimestamp",
    ];
    let metadata = &written["metadata"];
    let mut fields = metadata.as_object().into_iter().flat_map(Map::keys);
    if fields.all(|field| KEPT.contains(&field.as_str()))
        && metadata["namespace"] == namespace
        && written["status"].is_null()
    {
        return Cow::Borrowed(written);
    }
    let mut kept = Value::from_iter(KEPT.map(|field| (field, metadata[field].clone())));
    if matches!(kept["namespace"], Value::Null | Value::String(_)) {
        kept["namespace"] = namespace.into();
    }
    Cow::Owned(json!({"metadata": kept, "spec": written["spec"]}))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_resource_has_its_namespace_and_nothing_that_the_server_sets() {
        let read = |written: &Value| Topic::from_json(&as_created(written, "a")).unwrap();
        let plain = json!({"metadata": {"name": "x", "namespace": "a"}, "spec": {"partitions": 2}});
        let expected = Topic::from_json(&plain).unwrap();
        assert_eq!(read(&plain), expected);
        for (field, value) in [
            ("metadata.namespace", json!(null)),
            ("metadata.namespace", json!("")),
            ("metadata.labels", json!(null)),
            ("metadata.finalizers", json!(["example.com/kept"])),
            ("metadata.deletionTimestamp", json!("2026-01-01T00:00:00Z")),
            ("status", json!({"topicName": "b.x", "topicId": "i"})),
        ] {
            let mut written = plain.clone();
            *(field.split('.')).fold(&mut written, |parent, key| &mut parent[key]) = value;
            assert_eq!(read(&written), expected, "{written}");
        }
    }
}
