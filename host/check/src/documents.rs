//! Picks our resources out of the files, as the API server would store them.

use std::borrow::Cow;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use rayon::prelude::*;
use serde_json::{Map, Value, json};
use topickeeper_core::index::Object as Stored;
use topickeeper_core::object::{self, Key, Metadata};
use topickeeper_core::tenancy::Policy;
use topickeeper_core::tenancy::scope::CLUSTER_NAMESPACE_LABEL;
use topickeeper_yaml::{Diagnostic, Object, Source, Span};

use crate::files::{File, Unit};
use crate::kinds::{Kind, intended_kind};
use crate::remarks::Remark;
use crate::written::Written;
use crate::{Notes, fields};

pub(crate) struct Resource<'a> {
    pub written: Written<'a>,
    pub kind: Kind,
    /// Its namespace is empty while nothing gives it one.
    pub key: Key,
    pub unit: Unit<'a>,
    /// False when its own text has an error, whatever the policies say.
    pub is_sound: bool,
    /// Absent when it cannot be read at all.
    pub stored: Option<Stored>,
    /// What is wrong with the text of a KafkaUser, which matters only if it is a tenant's.
    pub withheld: Vec<Diagnostic>,
}

impl Resource<'_> {
    pub(crate) fn policy(&self) -> Option<&Policy> {
        match self.stored.as_ref()? {
            Stored::Policy(policy) => Some(policy),
            _ => None,
        }
    }

    pub(crate) fn metadata(&self) -> Option<&Metadata> {
        Some(self.stored.as_ref()?.metadata())
    }

    pub(crate) fn label(&self, key: &str) -> Option<&str> {
        self.metadata()?.labels.get(key).map(String::as_str)
    }

    /// True when it can be read, and has no namespace.
    pub(crate) fn is_homeless(&self) -> bool {
        self.stored.is_some() && self.key.namespace.is_empty()
    }

    /// Gives a homeless topic a namespace. Anything else is set aside, with the error returned.
    pub(crate) fn settle(&mut self, namespace: Option<&str>) -> Option<Diagnostic> {
        if let (Some(Stored::Topic(topic)), Some(namespace)) = (&mut self.stored, namespace) {
            Arc::make_mut(topic).metadata.namespace = namespace.into();
            self.key.namespace = namespace.into();
            return None;
        }
        (self.stored, self.is_sound) = (None, false);
        let message = format!(
            "{} has no namespace, and the verdict depends on it",
            self.key.name
        );
        let problem = self.written.error("no-namespace", "metadata", message);
        Some(problem.with_help("set metadata.namespace, or pass -n NAMESPACE"))
    }

    /// True for what only an operator with `--users` takes.
    fn speaks_of_users(&self) -> bool {
        match self.kind {
            Kind::Topic => false,
            Kind::Policy => self.policy().is_some_and(|p| p.spec.users.is_some()),
            Kind::User => self.label(CLUSTER_NAMESPACE_LABEL).is_some(),
            Kind::Grant => true,
        }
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
        unit: Unit<'a>,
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
                let mut remarks = fields::lint(&object, kind);
                remarks.extend(other_namespace(kind, &key, namespace));
                let stored = store(&object.value, kind, &key)
                    .map_err(|bad| remarks.push(*bad))
                    .ok();
                let mut written = Written::new(source, object, unit);
                let found = written.locate(remarks);
                if let Some(document) = document {
                    written.shelve(document);
                }
                let is_sound = !found.iter().any(Diagnostic::is_error);
                Self::Resource(
                    Resource {
                        written,
                        kind,
                        key,
                        unit,
                        is_sound,
                        stored,
                        withheld: Vec::new(),
                    },
                    found,
                )
            }
        })
    }
}

impl<'a> Documents<'a> {
    pub(crate) fn read(
        files: &'a [File],
        namespace: Option<&str>,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Self {
        let mut documents = Self::default();
        let read = |file: &'a File| {
            file.read_each(|object, document, unit| {
                Found::of(&file.source, object, document, unit, namespace)
            })
        };
        let files: Vec<_> = files.par_iter().map(read).collect();
        let mut of_resources = Vec::new();
        for (objects, of_file) in files {
            diagnostics.extend(of_file);
            for found in objects.into_iter().flatten() {
                match found {
                    Found::ConfigMap(object) => documents.config_maps.push(*object),
                    Found::Kafka(key) => documents.kafkas.push(key),
                    Found::Resource(mut user, found) if user.kind == Kind::User => {
                        user.withheld = found;
                        documents.resources.push(user);
                    }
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

    /// Says whether users are to be judged. If not, the KafkaUsers are Strimzi's, and are dropped.
    pub(crate) fn settle_users(&mut self, is_given: bool, notes: &mut Notes) -> bool {
        let resources = &mut self.resources;
        if !is_given && !resources.iter().any(Resource::speaks_of_users) {
            resources.retain(|resource| resource.kind != Kind::User);
            return false;
        }
        // Those of the cluster's own namespace often name none.
        resources.retain(|r| r.kind != Kind::User || !r.is_homeless() || r.speaks_of_users());
        if !is_given
            && resources
                .iter()
                .any(|r| matches!(r.kind, Kind::User | Kind::Grant))
        {
            notes.assume("the operator takes users and grants (--users)".into());
        }
        true
    }

    /// A ConfigMap that names no namespace, as kubectl prints one, is taken to be in any.
    pub(crate) fn binary_data(
        &self,
        namespace: &str,
        name: &str,
        key: &str,
    ) -> Result<Vec<u8>, String> {
        let place = format!("the ConfigMap {namespace}/{name}");
        let config_map = self
            .config_maps
            .iter()
            .rfind(|map| {
                map.name() == Some(name) && map.namespace().is_none_or(|own| own == namespace)
            })
            .ok_or_else(|| format!("cannot be read, because {place} is not among the files"))?;
        let encoded = config_map.value["binaryData"][key]
            .as_str()
            .ok_or_else(|| {
                format!("cannot be read, because {place} has no binaryData key {key}")
            })?;
        let decoded = BASE64_STANDARD.decode(encoded.replace(['\r', '\n'], ""));
        decoded.map_err(|error| format!("is not base64 in {place}: {error}"))
    }
}

/// A topic that names a namespace is judged as that namespace's, whoever wrote it.
fn other_namespace(kind: Kind, key: &Key, given: Option<&str>) -> Option<Remark> {
    let given = given.filter(|given| kind != Kind::Policy && *given != key.namespace)?;
    let message = format!(
        "{key}: it is in the namespace {}, not in {given}, and is judged by the rules there",
        key.namespace
    );
    let warning = Remark::warning("other-namespace", "metadata.namespace", message);
    Some(warning.with_help(format!(
        "`kubectl apply -n {given}` would refuse it; correct or remove its namespace"
    )))
}

/// The two served versions of a KafkaTopic have the same fields, so one reader takes both.
fn store(value: &Value, kind: Kind, key: &Key) -> Result<Stored, Box<Remark>> {
    let name = &value["metadata"]["name"];
    if name.is_null() || name == "" {
        return Err(Remark::error("invalid", "metadata", "metadata.name is missing").into());
    }
    let object = as_created(value, &key.namespace);
    let kind = match kind {
        Kind::Topic => object::Kind::Topic,
        Kind::Policy => object::Kind::Policy,
        Kind::User => object::Kind::User,
        Kind::Grant => object::Kind::Grant,
    };
    let stored = Stored::from_json(kind, &object);
    stored.map_err(|problem| {
        let remark = Remark::error("invalid", &*problem.field, problem.to_string());
        Box::new(match problem.message.ends_with("expected a string") {
            true => remark.with_help("put the value in quotes"),
            false => remark,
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
    let mut kept: Value = KEPT
        .into_iter()
        .map(|field| (field, metadata[field].clone()))
        .collect();
    if matches!(kept["namespace"], Value::Null | Value::String(_)) {
        kept["namespace"] = namespace.into();
    }
    Cow::Owned(json!({"metadata": kept, "spec": written["spec"]}))
}

#[cfg(test)]
mod tests {
    use topickeeper_core::topic::Topic;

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
            *field
                .split('.')
                .fold(&mut written, |parent, key| &mut parent[key]) = value;
            assert_eq!(read(&written), expected, "{written}");
        }
    }
}
