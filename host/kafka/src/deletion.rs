//! A deletion that can be withdrawn until the moment that it is sent.

use std::collections::BTreeMap;
use std::sync::Arc;

use rdkafka::client::Client;
use topickeeper_core::effects::Sent;

use crate::batch::Item;
use crate::errors::Failure;
use crate::ffi::{self, Answers};

#[derive(Clone)]
pub struct Deletion {
    pub name: String,
    /// Asked after every queue, on the thread that sends the request.
    pub is_wanted: Arc<dyn Fn() -> bool + Send + Sync>,
}

impl Item for Deletion {
    fn name(&self) -> &str {
        &self.name
    }
    fn check(&self) -> Result<(), Failure> {
        self.name.check()
    }
}

pub(crate) fn send(client: &Client, broker: i32, deletions: &[Deletion]) -> Answers<Sent> {
    let (mut answers, mut wanted) = (BTreeMap::new(), Vec::new());
    for Deletion { name, is_wanted } in deletions {
        if is_wanted() {
            wanted.push(name.clone());
        } else {
            answers.insert(name.clone(), Ok(Sent::Withdrawn));
        }
    }
    if !wanted.is_empty() {
        let sent = ffi::delete_topics(client, broker, &wanted)?.into_iter();
        answers.extend(sent.map(|(name, answer)| (name, answer.map(|()| Sent::Yes))));
    }
    Ok(answers)
}
