//! Lays files over the live resources, as applying them would.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use topickeeper_check::{File, intended_kind_name, unknown_field};
use topickeeper_core::index::Object as Stored;
use topickeeper_core::modules::ModuleSource;
use topickeeper_core::object::{GROUP, Key, Kind, Metadata, ObjectKey, Problem};
use topickeeper_core::tenancy::Policy;
use topickeeper_core::tenancy::scope::{CLUSTER_NAMESPACE_LABEL, Scope, Selection, is_subdomain};
use topickeeper_core::topic::FINALIZER;
use topickeeper_kube::json::text;
use topickeeper_kube::{read_object, read_topic};
use topickeeper_yaml::{Diagnostic, Level, Object};

use crate::evaluator::Inputs;
use crate::resources::{Resources, Written};
use crate::view::View;

pub struct Overlay {
    /// With an error among them, the files cannot be applied as they are.
    pub diagnostics: Vec<Diagnostic>,
    pub(super) topics: BTreeSet<Key>,
    pub(super) policies: BTreeSet<Key>,
    pub(super) pruned_policies: Vec<Key>,
    /// Users and grants.
    pub(super) access: BTreeSet<ObjectKey>,
    /// The files hold users or grants that cannot be judged from here.
    pub(super) has_unjudged: bool,
    resources: Resources,
    modules: BTreeMap<ModuleSource, Result<Vec<u8>, String>>,
}

impl Overlay {
    pub fn read(view: &View<'_>, files: &[File]) -> Self {
        let mut overlay = Self {
            diagnostics: Vec::new(),
            topics: BTreeSet::new(),
            policies: BTreeSet::new(),
            pruned_policies: Vec::new(),
            access: BTreeSet::new(),
            has_unjudged: false,
            resources: view.resources.clone(),
            modules: BTreeMap::new(),
        };
        for file in files {
            let source = &file.source;
            let (objects, diagnostics) = file.read_each(|object, _, _| object);
            overlay.diagnostics.extend(diagnostics);
            for object in &objects {
                let (level, code, problem) = match overlay.lay(view, object) {
                    Ok(None) => continue,
                    Ok(Some(passed_over)) => (Level::Warning, "not-ours", passed_over),
                    Err(problem) => (Level::Error, "invalid", problem),
                };
                overlay.diagnostics.push(
                    Diagnostic::new(level, code, problem.to_string())
                        .at(source, object.span(&problem.field)),
                );
            }
        }
        let is_empty = overlay.topics.is_empty()
            && overlay.policies.is_empty()
            && overlay.modules.is_empty()
            && overlay.access.is_empty()
            && !overlay.has_unjudged;
        if is_empty && !overlay.diagnostics.iter().any(Diagnostic::is_error) {
            let message = "the files hold no KafkaTopic, no KafkaTopicPolicy, and no module in a ConfigMap of the operator's namespace";
            overlay
                .diagnostics
                .push(Diagnostic::error("empty", message));
        }
        overlay
    }

    /// Deletes what the files do not hold, in the namespaces of what they do hold and the one in focus.
    pub fn prune(&mut self, view: &View<'_>) {
        let held = self.topics.iter().chain(&self.policies);
        let held = held.chain(self.access.iter().map(|access| &access.key));
        let mut namespaces: BTreeSet<_> = held.map(|key| key.namespace.as_str()).collect();
        namespaces.extend(view.focus);
        let is_pruned = |key: &Key, held: &BTreeSet<Key>| {
            namespaces.contains(key.namespace.as_str()) && !held.contains(key)
        };
        for (key, topic) in &mut self.resources.topics {
            if is_pruned(key, &self.topics) && !topic.is_deleting() {
                topic.metadata.deletion_timestamp = Some(jiff::Timestamp::now());
                // Without finalizers the operator does the same, when the resource has gone.
                topic.metadata.finalizers = vec![FINALIZER.into()];
            }
        }
        let access = self
            .resources
            .access
            .iter_mut()
            .flat_map(|a| &mut a.objects);
        for (key, object) in access.filter(|(key, _)| !self.access.contains(key)) {
            if let Some(metadata) =
                metadata_of_access(object).filter(|_| namespaces.contains(&*key.key.namespace))
            {
                metadata.deletion_timestamp = Some(jiff::Timestamp::now());
            }
        }
        let index = view.now.dry_run.index();
        let ours = index.tenancy().policies().map(|policy| policy.key());
        self.pruned_policies = ours.filter(|key| is_pruned(key, &self.policies)).collect();
        for key in &self.pruned_policies {
            self.resources.policies.remove(key);
        }
    }

    pub(super) fn inputs(&self) -> Inputs {
        Inputs {
            substitutes: self.modules.clone(),
            ..self.resources.inputs()
        }
    }

    /// Gives the reason why the operator would pass the object over, if it would.
    fn lay(&mut self, view: &View<'_>, object: &Object) -> Result<Option<Problem>, Problem> {
        let scope = &view.operator.scope;
        let written = object.namespace().filter(|namespace| !namespace.is_empty());
        let namespace = written
            .or(view.focus)
            .unwrap_or(view.operator.client.default_namespace());
        let key = Key::new(namespace, object.name().unwrap_or_default());
        if object.kind() == Some("ConfigMap") && namespace == scope.operator_namespace {
            return self.lay_modules(&key.name, &object.value).map(|()| None);
        }
        let kind = match intended_kind_name(object) {
            None => return Ok(None),
            Some(meant) if object.kind() != Some(meant) => {
                let message = format!("there is no such kind; did you mean {meant}?");
                return Err(Problem::new("kind", message));
            }
            Some("KafkaUser") => return self.lay_access(view, Kind::User, &key, object),
            Some("KafkaTopicGrant") => return self.lay_access(view, Kind::Grant, &key, object),
            Some("KafkaTopic") => Written::Topic,
            Some(_) => Written::Policy,
        };
        if let Some(own) = view
            .operator
            .tenants_namespace()
            .filter(|own| *own != namespace)
        {
            let message = format!(
                "a KafkaTenant has the rules of {own} alone, so {key} cannot be planned from here"
            );
            return Err(Problem::new("metadata.namespace", message));
        }
        let stored = as_stored(&object.value, &key)?;
        let applied = self.resources.last_applied.get(&(kind, key.clone()));
        let applied = applied
            .and_then(|text| serde_json::from_str(text).ok())
            .unwrap_or(Value::Null);
        let selection = match kind {
            Written::Topic => {
                unknown_field(object).map_or(Ok(()), Err)?;
                let mut topic = read_topic(stored)?;
                if let Some(live) = view.resources.topics.get(&key) {
                    topic.metadata = merged(&live.metadata, topic.metadata, &applied);
                    topic.status = live.status.clone();
                }
                let selection = scope.select_topic(&topic.metadata);
                self.topics.insert(key.clone());
                self.resources.topics.insert(key.clone(), topic);
                selection
            }
            Written::Policy => {
                let mut policy = Policy::from_json(&stored)?;
                if let Some(live) = view.resources.policies.get(&key) {
                    policy.metadata = merged(&live.metadata, policy.metadata, &applied);
                }
                let selection =
                    scope.select_policy(&policy.metadata, policy.spec.namespaces.is_some());
                self.policies.insert(key.clone());
                self.resources.policies.insert(key.clone(), policy);
                selection
            }
        };
        Ok(passed_over(scope, &key, selection))
    }

    fn lay_access(
        &mut self,
        view: &View<'_>,
        kind: Kind,
        key: &Key,
        object: &Object,
    ) -> Result<Option<Problem>, Problem> {
        let scope = &view.operator.scope;
        let is_labelled = !object.value["metadata"]["labels"][CLUSTER_NAMESPACE_LABEL].is_null();
        let is_strimzis = [&scope.home, &scope.cluster_namespace].contains(&&key.namespace);
        if kind == Kind::User && (is_strimzis || !(scope.users || is_labelled)) {
            return Ok(None);
        }
        let Some(access) = &mut self.resources.access else {
            let is_off = !scope.users && view.operator.tenant.is_none();
            self.has_unjudged |= !is_off;
            let why =
                format!("the operator would pass {key} over, because it runs without --users");
            return Ok(is_off.then(|| Problem::new("kind", why)));
        };
        unknown_field(object).map_or(Ok(()), Err)?;
        let (id, mut new) = (
            key.clone().of_kind(kind),
            read_object(kind, as_stored(&object.value, key)?)?,
        );
        if let Some((live, written)) = access.objects.get(&id).zip(metadata_of_access(&mut new)) {
            let applied = access
                .last_applied
                .get(&id)
                .and_then(|text| serde_json::from_str(text).ok());
            *written = merged(
                live.metadata(),
                written.clone(),
                &applied.unwrap_or_default(),
            );
            if let (Stored::User(live), Stored::User(new)) = (live, &mut new) {
                Arc::make_mut(new).status = live.status.clone();
            }
        }
        let selection = new.selection(scope);
        access.objects.insert(id.clone(), new);
        self.access.insert(id);
        Ok(passed_over(scope, key, selection))
    }

    fn lay_modules(&mut self, name: &str, config_map: &Value) -> Result<(), Problem> {
        for (key, encoded) in config_map["binaryData"].as_object().into_iter().flatten() {
            let bytes = BASE64_STANDARD.decode(text(encoded).replace(['\r', '\n'], ""));
            let bytes = bytes.map_err(|error| {
                Problem::new(
                    format!("binaryData.{key}"),
                    format!("it is not base64: {error}"),
                )
            })?;
            self.modules.insert(
                ModuleSource::ConfigMap {
                    name: name.to_owned(),
                    key: key.clone(),
                },
                Ok(bytes),
            );
        }
        Ok(())
    }
}

fn passed_over(scope: &Scope, key: &Key, selection: Selection) -> Option<Problem> {
    let namespace = key.namespace.as_str();
    let (field, why) = match selection {
        Selection::Ours => return None,
        Selection::LacksClusterNamespace => (
            "metadata.labels",
            format!(
                "it lacks the label {CLUSTER_NAMESPACE_LABEL}={}",
                scope.cluster_namespace
            ),
        ),
        Selection::NotOurs
            if !scope.watches(namespace) && namespace != scope.operator_namespace =>
        {
            ("metadata.namespace", format!("{namespace} is not watched"))
        }
        Selection::NotOurs => (
            "metadata",
            "its namespace and labels are not those that the operator selects".to_owned(),
        ),
    };
    Some(Problem::new(
        field,
        format!("the operator would pass {key} over, because {why}"),
    ))
}

fn metadata_of_access(object: &mut Stored) -> Option<&mut Metadata> {
    match object {
        Stored::User(user) => Some(&mut Arc::make_mut(user).metadata),
        Stored::Grant(grant) => Some(&mut Arc::make_mut(grant).metadata),
        _ => None,
    }
}

/// The parts of a file's object that the API server takes from it.
fn as_stored(object: &Value, key: &Key) -> Result<Value, Problem> {
    if key.name.is_empty() {
        return Err(Problem::new(
            "metadata.name",
            "it is missing, or is not a string",
        ));
    }
    if !is_subdomain(&key.name) {
        return Err(Problem::new(
            "metadata.name",
            "Kubernetes takes up to 253 lower-case letters, digits, '-' and '.'; any other Kafka name goes in spec.topicName",
        ));
    }
    if !text(&object["apiVersion"]).starts_with(&format!("{GROUP}/v")) {
        return Err(Problem::new(
            "apiVersion",
            format!("it must be {GROUP}/v1, or an older version that is served"),
        ));
    }
    let [labels, annotations] = ["labels", "annotations"].map(|map| &object["metadata"][map]);
    let metadata = json!({"namespace": key.namespace, "name": key.name, "labels": labels, "annotations": annotations});
    Ok(json!({"apiVersion": object["apiVersion"], "metadata": metadata, "spec": object["spec"]}))
}

/// Labels and annotations that others wrote stay. Those that the last apply wrote give way.
fn merged(live: &Metadata, file: Metadata, last_applied: &Value) -> Metadata {
    let mut merged = live.clone();
    for (map, pairs, written) in [
        ("labels", &mut merged.labels, file.labels),
        ("annotations", &mut merged.annotations, file.annotations),
    ] {
        pairs.retain(|key, _| last_applied["metadata"][map][key].is_null());
        pairs.extend(written);
    }
    merged
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_removes_only_the_labels_that_the_last_apply_wrote() {
        let metadata = |labels: Value| {
            serde_json::from_value::<Metadata>(json!({"uid": "u", "labels": labels})).unwrap()
        };
        let live = metadata(json!({"dropped": "1", "changed": "1", "by-hand": "1"}));
        let applied = json!({"metadata": {"labels": {"dropped": "1", "changed": "1"}}});
        let file = metadata(json!({"changed": "2"}));
        assert_eq!(
            merged(&live, file, &applied),
            metadata(json!({"changed": "2", "by-hand": "1"}))
        );
    }
}
