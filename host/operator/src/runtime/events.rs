//! Kubernetes Events, where RBAC allows them. They are a courtesy, and are dropped under load.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use k8s_openapi::api::core::v1::ObjectReference;
use kube::Client;
use kube::runtime::events::{Event, EventType, Recorder};
use tokio::sync::mpsc;
use topickeeper_core::resource::{GROUP, Topic};

use crate::kube_access::{explain, status_code};
use crate::leadership::Leadership;

const BACKLOG: usize = 128;
/// Twenty a second, so that Events never compete with the writes that matter.
const SPACING: Duration = Duration::from_millis(50);
/// While more come than are sent, most are dropped anyway.
const SPACING_IN_A_FLOOD: Duration = Duration::from_millis(250);
const MUTED_FOR: Duration = Duration::from_secs(600);
/// The API server's limit on an Event's note, in bytes.
const LONGEST_NOTE: usize = 1024;

pub(super) struct Events(mpsc::Sender<(ObjectReference, Event)>);

impl Events {
    pub(super) fn spawn(client: Client, leadership: Leadership) -> Self {
        let (sender, mut backlog) = mpsc::channel::<(ObjectReference, Event)>(BACKLOG);
        tokio::spawn(async move {
            let mut muted = HashMap::<Option<String>, Instant>::new();
            while let Some((object, event)) = backlog.recv().await {
                muted.retain(|_, since| since.elapsed() < MUTED_FOR);
                if muted.contains_key(&object.namespace) {
                    continue;
                }
                // A recorder that is kept folds Events of one reason together, and loses new notes.
                let recorder = Recorder::new(client.clone(), "topickeeper".into());
                if let Err(error) = leadership.fence(recorder.publish(&event, &object)).await {
                    tracing::debug!(error = explain(&error), "cannot record an Event");
                    if status_code(&error) == Some(403) {
                        muted.insert(object.namespace, Instant::now());
                    }
                }
                let is_flood = backlog.len() > BACKLOG / 2;
                tokio::time::sleep(if is_flood {
                    SPACING_IN_A_FLOOD
                } else {
                    SPACING
                })
                .await;
            }
        });
        Self(sender)
    }

    pub(super) fn record(
        &self,
        topic: &Topic,
        version: &str,
        kind: EventType,
        reason: &str,
        note: &str,
    ) {
        let object = ObjectReference {
            api_version: Some(format!("{GROUP}/{version}")),
            kind: Some("KafkaTopic".into()),
            namespace: Some(topic.metadata.namespace.clone()),
            name: Some(topic.metadata.name.clone()),
            uid: Some(topic.metadata.uid.clone()),
            ..ObjectReference::default()
        };
        let event = Event {
            type_: kind,
            reason: reason.into(),
            note: Some(note[..note.floor_char_boundary(LONGEST_NOTE)].into()),
            action: "Reconcile".into(),
            secondary: None,
        };
        let _ = self.0.try_send((object, event));
    }
}
