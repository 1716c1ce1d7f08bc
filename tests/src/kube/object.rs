//! A handle on one Kubernetes object.

use serde_json::{Value, json};

use super::api::{Api, Response};
use crate::wait::wait_for;

/// The first condition of this type, or `Null`.
pub fn condition<'a>(object: &'a Value, kind: &str) -> &'a Value {
    conditions(object)
        .find(|condition| condition["type"] == kind)
        .unwrap_or(&Value::Null)
}

fn conditions(object: &Value) -> impl Iterator<Item = &Value> {
    object["status"]["conditions"]
        .as_array()
        .into_iter()
        .flatten()
}

#[derive(Clone)]
pub struct Object {
    pub namespace: String,
    pub name: String,
    api: Api,
    collection: String,
}

impl Object {
    pub(super) fn new(api: Api, collection: String, namespace: &str, name: &str) -> Object {
        Object {
            api,
            collection,
            namespace: namespace.to_owned(),
            name: name.to_owned(),
        }
    }

    pub fn path(&self) -> String {
        format!("{}/{}", self.collection, self.name)
    }

    #[track_caller]
    pub fn try_get(&self) -> Option<Value> {
        let response = self.api.request("GET", &self.path(), None);
        (response.code != 404).then(|| response.ok())
    }

    #[track_caller]
    pub fn get(&self) -> Value {
        self.api.request("GET", &self.path(), None).ok()
    }

    #[track_caller]
    pub fn exists(&self) -> bool {
        self.try_get().is_some()
    }

    #[track_caller]
    pub fn status(&self) -> Value {
        self.get()["status"].take()
    }

    #[track_caller]
    pub fn finalizers(&self) -> Vec<String> {
        serde_json::from_value(self.get()["metadata"]["finalizers"].take()).unwrap_or_default()
    }

    /// A merge patch, in which `null` removes a key. A list is taken as a JSON patch.
    #[track_caller]
    pub fn try_patch(&self, patch: Value) -> Response {
        self.api.request("PATCH", &self.path(), Some(&patch))
    }

    #[track_caller]
    pub fn patch(&self, patch: Value) -> &Self {
        self.try_patch(patch).ok();
        self
    }

    #[track_caller]
    pub fn patch_spec(&self, spec: Value) -> &Self {
        self.patch(json!({"spec": spec}))
    }

    #[track_caller]
    pub fn patch_status(&self, status: Value) -> &Self {
        self.api
            .request(
                "PATCH",
                &format!("{}/status", self.path()),
                Some(&json!({"status": status})),
            )
            .ok();
        self
    }

    /// `Value::Null` removes the annotation.
    #[track_caller]
    pub fn annotate(&self, key: &str, value: impl Into<Value>) -> &Self {
        self.patch(json!({"metadata": {"annotations": {key: value.into()}}}))
    }

    /// `Value::Null` removes the label.
    #[track_caller]
    pub fn label(&self, key: &str, value: impl Into<Value>) -> &Self {
        self.patch(json!({"metadata": {"labels": {key: value.into()}}}))
    }

    /// Asks for deletion, and does not wait for finalizers.
    #[track_caller]
    pub fn delete(&self) -> &Self {
        if self.collection == "/api/v1/namespaces" {
            self.api.servers.start_controllers();
        }
        self.api.request("DELETE", &self.path(), None).ok();
        self
    }

    #[track_caller]
    pub fn wait_gone(&self) {
        wait_for(&format!("{} to go", self.path()), || {
            self.try_get().map_or(Ok(()), |object| Err(show(object)))
        });
    }

    /// Waits for the object to `what` (say, "have a finalizer"), and returns it.
    #[track_caller]
    pub fn wait_for(&self, what: &str, mut holds: impl FnMut(&Value) -> bool) -> Value {
        wait_for(&format!("{} to {what}", self.path()), || {
            match self.try_get() {
                Some(object) if holds(&object) => Ok(object),
                Some(object) => Err(show(object)),
                None => Err("no such object".to_owned()),
            }
        })
    }

    /// Waits for a status of the current generation with this condition, and returns the object.
    #[track_caller]
    pub fn wait_condition(&self, kind: &str, status: &str) -> Value {
        self.wait_for(&format!("have {kind}={status}"), |object| {
            is_current(object) && condition(object, kind)["status"] == status
        })
    }

    #[track_caller]
    pub fn wait_ready(&self) -> Value {
        self.wait_condition("Ready", "True")
    }

    /// Waits for `Ready=False` with this reason, and returns the message.
    #[track_caller]
    pub fn wait_refused(&self, reason: &str) -> String {
        self.wait_message("Ready", "False", reason)
    }

    /// Waits for a `Warning` with this reason, and returns the message.
    #[track_caller]
    pub fn wait_warning(&self, reason: &str) -> String {
        self.wait_message("Warning", "True", reason)
    }

    /// Waits for an Event with this reason about any object of this name, and returns its note.
    #[track_caller]
    pub fn wait_event(&self, reason: &str) -> String {
        let event = self.wait_event_where(reason, |event| event["reason"] == reason);
        event["note"].as_str().unwrap_or_default().to_owned()
    }

    #[track_caller]
    pub fn wait_event_where(&self, what: &str, holds: impl Fn(&Value) -> bool) -> Value {
        let show = |event: &Value| format!("\n{}: {}", event["reason"], event["note"]);
        wait_for(&format!("an Event of {}: {what}", self.path()), || {
            let events = self.events();
            let found = events.iter().find(|event| holds(event)).cloned();
            found.ok_or_else(|| events.iter().map(show).collect())
        })
    }

    /// The Events about any object of this name.
    #[track_caller]
    pub fn events(&self) -> Vec<Value> {
        let mut events = self.api.list("events.k8s.io/v1", "Event", &self.namespace);
        events.retain(|event| event["regarding"]["name"] == self.name);
        events
    }

    #[track_caller]
    fn wait_message(&self, kind: &str, status: &str, reason: &str) -> String {
        let wanted = |found: &&Value| {
            found["type"] == kind && found["status"] == status && found["reason"] == reason
        };
        let object = self.wait_for(&format!("have {kind}={status} for {reason}"), |object| {
            is_current(object) && conditions(object).any(|found| wanted(&found))
        });
        let messages: Vec<&str> = conditions(&object)
            .filter(wanted)
            .filter_map(|c| c["message"].as_str())
            .collect();
        messages.join("\n")
    }
}

/// A deletion raises the generation with no change to the spec, so it is not waited for.
fn is_current(object: &Value) -> bool {
    let (metadata, observed) = (&object["metadata"], &object["status"]["observedGeneration"]);
    observed.is_null()
        || *observed == metadata["generation"]
        || !metadata["deletionTimestamp"].is_null()
}

fn show(mut object: Value) -> String {
    if let Some(metadata) = object["metadata"].as_object_mut() {
        metadata.shift_remove("managedFields");
    }
    format!("{object:#}")
}
