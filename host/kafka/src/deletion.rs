//! A deletion that reaches only the topic with its id, and can be withdrawn until it is sent.

use std::collections::BTreeMap;
use std::sync::{Arc, Once};

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use kafka_protocol::messages::DeleteTopicsRequest;
use kafka_protocol::messages::delete_topics_request::DeleteTopicState;
use rdkafka::client::Client;
use topickeeper_core::effects::Sent;
use uuid::Uuid;

use crate::batch::Item;
use crate::errors::{Failure, code};
use crate::ffi::{self, Answers};
use crate::routing::Controller;
use crate::wire::{self, Session, Trouble, Wire};

#[derive(Clone)]
pub struct Deletion {
    pub name: String,
    /// In the form of `status.topicId`. If no topic has it, the answer is an unknown topic.
    pub id: String,
    /// Asked after every queue, on the thread that sends the request.
    pub is_wanted: Arc<dyn Fn() -> bool + Send + Sync>,
}

impl Deletion {
    fn topic_id(&self) -> Result<Uuid, Failure> {
        let bytes = URL_SAFE_NO_PAD.decode(&self.id).unwrap_or_default();
        let id = Uuid::from_slice(&bytes).ok().filter(|id| !id.is_nil());
        id.ok_or_else(unknown_id)
    }
}

impl Item for Deletion {
    fn name(&self) -> &str {
        &self.name
    }
    fn check(&self) -> Result<(), Failure> {
        self.name.check().and(self.topic_id().map(drop))
    }
}

pub(crate) fn send(
    client: &Client,
    wire: &Wire,
    controller: &Controller,
    deletions: &[Deletion],
) -> Answers<Sent> {
    static SAID: Once = Once::new();
    let work = |session: &mut Session| by_id(session, deletions);
    match wire.with(&controller.address, work) {
        Ok(answers) => Ok(answers),
        Err(Trouble::Failed(failure)) => Err(failure),
        Err(Trouble::Unable(cause)) => {
            SAID.call_once(|| {
                tracing::warn!(cause, "topics cannot be deleted by id, so they go by name once every broker has confirmed the id");
            });
            by_name(client, controller, deletions)
        }
    }
}

/// A topic that is gone, or was replaced, gives `UNKNOWN_TOPIC_ID`.
fn by_id(
    session: &mut Session,
    deletions: &[Deletion],
) -> Result<BTreeMap<String, Result<Sent, Failure>>, Trouble> {
    let (mut answers, mut wanted) = (BTreeMap::new(), BTreeMap::new());
    for deletion in deletions {
        if (deletion.is_wanted)() {
            wanted.insert(deletion.topic_id()?, &deletion.name);
        } else {
            answers.insert(deletion.name.clone(), Ok(Sent::Withdrawn));
        }
    }
    if !wanted.is_empty() {
        // Kafka takes a name or an id, and never both.
        let topic = |&id| {
            DeleteTopicState::default()
                .with_topic_id(id)
                .with_name(None)
        };
        let request = DeleteTopicsRequest::default()
            .with_topics(wanted.keys().map(topic).collect())
            .with_timeout_ms(wire::TIMEOUT_MS);
        let sent = session.call_in(6..=6, &request)?.responses;
        answers.extend(sent.into_iter().filter_map(|topic| {
            let answer = wire::outcome(topic.error_code, topic.error_message.as_ref());
            let name = wanted.remove(&topic.topic_id)?.clone();
            Some((name, answer.map(|()| Sent::Yes)))
        }));
    }
    Ok(answers)
}

/// One broker that has caught up is enough to save a topic that was replaced.
fn by_name(client: &Client, controller: &Controller, deletions: &[Deletion]) -> Answers<Sent> {
    let names: Vec<_> = deletions
        .iter()
        .map(|deletion| deletion.name.clone())
        .collect();
    // The controller comes last, so that it is the one that has just answered.
    let others = controller.brokers.keys().filter(|&&id| id != controller.id);
    let views = others.chain([&controller.id]);
    let views = views.map(|&broker| ffi::describe_topics(client, Some(broker), &names));
    let views = views.collect::<Result<Vec<_>, _>>()?;

    let (mut answers, mut wanted) = (BTreeMap::new(), Vec::new());
    for Deletion {
        name,
        id,
        is_wanted,
    } in deletions
    {
        let shows_it = views.iter().map(|view| match view.get(name) {
            Some(Ok(layout)) => Ok(layout.id == *id),
            Some(Err(failure)) if failure.code == code::UNKNOWN_TOPIC => Ok(false),
            Some(Err(failure)) => Err(failure.clone()),
            None => Err(Failure::no_answer()),
        });
        let answer = match shows_it.collect::<Result<Vec<_>, _>>() {
            Err(failure) => Err(failure),
            Ok(shown) if !shown.contains(&true) => Err(unknown_id()),
            Ok(shown) if shown.contains(&false) => Err(Failure::new(
                code::INCONSISTENT_TOPIC_ID,
                "The brokers do not yet agree on which topic has this name.",
            )),
            Ok(_) if !is_wanted() => Ok(Sent::Withdrawn),
            Ok(_) => {
                wanted.push(name.clone());
                continue;
            }
        };
        answers.insert(name.clone(), answer);
    }
    if !wanted.is_empty() {
        let sent = ffi::delete_topics(client, controller.id, &wanted)?.into_iter();
        answers.extend(sent.map(|(name, answer)| (name, answer.map(|()| Sent::Yes))));
    }
    Ok(answers)
}

fn unknown_id() -> Failure {
    Failure::new(code::UNKNOWN_TOPIC_ID, "No topic has this id.")
}
