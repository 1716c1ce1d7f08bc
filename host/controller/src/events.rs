//! Kubernetes Events, where RBAC allows them. Under load, the routine ones are dropped.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use k8s_openapi::api::core::v1::ObjectReference;
use kube::runtime::events::{Event, EventType, Recorder};
use tokio::sync::mpsc;
use topickeeper_core::object::{GROUP, Metadata};
use topickeeper_kube::{Client, Collection, explain, status_code};

use crate::leadership::Leadership;

const BACKLOG: usize = 128;
const BACKLOG_OF_RECORDS: usize = 10_000;
/// Twenty a second, so that Events never compete with the writes that matter.
const SPACING: Duration = Duration::from_millis(50);
/// While more come than are sent, most are dropped anyway.
const SPACING_IN_A_FLOOD: Duration = Duration::from_millis(250);
/// Events go one at a time, so one that is never answered would be the last.
const TIMEOUT: Duration = Duration::from_secs(15);
const MUTED_FOR: Duration = Duration::from_secs(600);
/// The API server's limit on an Event's note, in bytes.
const LONGEST_NOTE: usize = 1024;

type Backlog = mpsc::Sender<(ObjectReference, Event)>;

pub(super) struct Events {
    routine: Backlog,
    /// For what leaves no other trace on the resource, such as an adoption.
    records: Backlog,
}

impl Events {
    pub(super) fn spawn(client: Client, leadership: Leadership) -> Self {
        let (routine, mut backlog) = mpsc::channel::<(ObjectReference, Event)>(BACKLOG);
        let (records, mut first) = mpsc::channel(BACKLOG_OF_RECORDS);
        tokio::spawn(async move {
            let mut muted = HashMap::<Option<String>, Instant>::new();
            loop {
                let (object, event) = tokio::select! {
                    biased;
                    Some(record) = first.recv() => record,
                    Some(event) = backlog.recv() => event,
                    else => return,
                };
                muted.retain(|_, since| since.elapsed() < MUTED_FOR);
                if muted.contains_key(&object.namespace) {
                    continue;
                }
                // A recorder that is kept folds Events of one reason together, and loses new notes.
                let recorder = Recorder::new(client.inner().clone(), "topickeeper".into());
                let publish = leadership.fence(recorder.publish(&event, &object));
                match tokio::time::timeout(TIMEOUT, publish).await {
                    Ok(Ok(())) => {}
                    Ok(Err(error)) => {
                        tracing::debug!(error = explain(&error), "cannot record an Event");
                        if status_code(&error) == Some(403) {
                            muted.insert(object.namespace, Instant::now());
                        }
                    }
                    Err(_) => tracing::debug!("an Event was not recorded within {TIMEOUT:?}"),
                }
                let is_flood = first.is_empty() && backlog.len() > BACKLOG / 2;
                tokio::time::sleep(if is_flood {
                    SPACING_IN_A_FLOOD
                } else {
                    SPACING
                })
                .await;
            }
        });
        Self { routine, records }
    }

    pub(super) fn send(&self, collection: Collection, about: &Metadata, note: Note<'_>) {
        let object = ObjectReference {
            api_version: Some(format!("{GROUP}/{}", collection.version)),
            kind: Some(collection.kind.name().into()),
            namespace: Some(about.namespace.clone()),
            name: Some(about.name.clone()),
            uid: Some(about.uid.clone()),
            ..ObjectReference::default()
        };
        let event = Event {
            type_: note.kind,
            reason: note.reason.into(),
            note: Some(note.text[..note.text.floor_char_boundary(LONGEST_NOTE)].into()),
            action: "Reconcile".into(),
            secondary: None,
        };
        let backlog = if note.is_record {
            &self.records
        } else {
            &self.routine
        };
        let _ = backlog.try_send((object, event));
    }
}

pub(super) struct Note<'a> {
    kind: EventType,
    reason: &'a str,
    text: &'a str,
    is_record: bool,
}

impl<'a> Note<'a> {
    pub(super) fn new(kind: EventType, reason: &'a str, text: &'a str) -> Self {
        Self {
            kind,
            reason,
            text,
            is_record: false,
        }
    }

    /// Sends it ahead of the routine ones, and keeps it through a flood.
    pub(super) fn for_the_record(self) -> Self {
        Self {
            is_record: true,
            ..self
        }
    }
}
