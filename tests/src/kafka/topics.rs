//! Reading and changing topics behind the operator's back.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use rdkafka::ClientConfig;
use rdkafka::admin::{AdminClient, AdminOptions, ConfigSource, ResourceSpecifier};
use rdkafka::client::DefaultClientContext;
use rdkafka::metadata::Metadata;
use topickeeper_core::kafka::{KafkaError, NewTopic};
use topickeeper_kafka::Admin;

use super::server::Kafka;
use crate::runtime::block_on;
use crate::wait::{wait_eq, wait_for};

/// A topic as Kafka has it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TopicView {
    /// In the form of `status.topicId`.
    pub id: String,
    pub partitions: usize,
    /// Of partition 0.
    pub replicas: usize,
    /// Only what is set on the topic itself.
    pub config: BTreeMap<String, String>,
}

impl TopicView {
    /// The topic's own value for a key. `None` when it inherits the broker's.
    pub fn get(&self, key: &str) -> Option<&str> {
        self.config.get(key).map(String::as_str)
    }
}

pub(super) struct Clients {
    /// Plain rdkafka reads what it can, so that a bug in our client cannot hide itself.
    pub plain: AdminClient<DefaultClientContext>,
    /// Ours reads topic ids, and makes changes.
    ours: Arc<Admin>,
}

/// A request for a topic with the broker's number of replicas.
pub fn new_topic(name: &str, partitions: u32, config: &[(&str, &str)]) -> NewTopic {
    let config = config
        .iter()
        .map(|&(key, value)| (key.to_owned(), value.to_owned()))
        .collect();
    NewTopic {
        name: name.to_owned(),
        partitions: Some(partitions),
        replicas: None,
        config,
    }
}

impl Kafka {
    pub(super) fn client_config(&self) -> ClientConfig {
        let mut config = ClientConfig::new();
        config
            .set("bootstrap.servers", self.bootstrap())
            .set("allow.auto.create.topics", "false");
        config
    }

    pub(super) fn clients(&self) -> Arc<Clients> {
        let connect = || {
            let properties = BTreeMap::from([("bootstrap.servers".to_owned(), self.bootstrap())]);
            let plain = self.client_config().create().expect("an admin client");
            Arc::new(Clients {
                plain,
                ours: Arc::new(Admin::new(&properties).expect("an admin client")),
            })
        };
        self.cluster
            .clients
            .lock()
            .get_or_insert_with(connect)
            .clone()
    }

    /// Our own admin client, for batches. Call it with [`crate::block_on`].
    pub fn admin(&self) -> Arc<Admin> {
        self.clients().ours.clone()
    }

    /// It names no topic, so it cannot create one.
    #[track_caller]
    pub(super) fn metadata(&self) -> Metadata {
        let fetch = || {
            self.clients()
                .plain
                .inner()
                .fetch_metadata(None, Duration::from_secs(10))
        };
        wait_for("Kafka's metadata", || {
            fetch().map_err(|error| error.to_string())
        })
    }

    pub(super) fn wait_for_brokers(&self) {
        wait_eq("the number of brokers", self.cluster.brokers.len(), || {
            self.metadata().brokers().len()
        });
    }

    /// The names of the topics that start with `prefix`.
    #[track_caller]
    pub fn names(&self, prefix: &str) -> BTreeSet<String> {
        let metadata = self.metadata();
        let names = metadata.topics().iter().map(|topic| topic.name());
        names
            .filter(|name| name.starts_with(prefix))
            .map(str::to_owned)
            .collect()
    }

    #[track_caller]
    pub fn exists(&self, name: &str) -> bool {
        self.names(name).contains(name)
    }

    /// The topic as it is now, or `None`.
    #[track_caller]
    pub fn describe(&self, name: &str) -> Option<TopicView> {
        wait_for(&format!("a description of {name}"), || {
            self.try_describe(name)
        })
    }

    fn try_describe(&self, name: &str) -> Result<Option<TopicView>, String> {
        let clients = self.clients();
        let metadata = self.metadata();
        let Some(topic) = metadata.topics().iter().find(|topic| topic.name() == name) else {
            return Ok(None);
        };
        let configs = block_on(
            clients
                .plain
                .describe_configs(&[ResourceSpecifier::Topic(name)], &AdminOptions::new()),
        );
        let configs = configs
            .map_err(|error| error.to_string())?
            .remove(0)
            .map_err(|error| error.to_string())?;
        let live = block_on(clients.ours.describe(&[name.to_owned()]))
            .remove(0)
            .map_err(|error| error.message)?;
        // rdkafka reports a failed lookup as a topic with no configs.
        let (Some(live), Some(first), false) =
            (live, topic.partitions().first(), configs.entries.is_empty())
        else {
            return Err("it is coming or going".to_owned());
        };
        let overrides = configs
            .entries
            .into_iter()
            .filter(|entry| entry.source == ConfigSource::DynamicTopic);
        Ok(Some(TopicView {
            id: live.id,
            partitions: topic.partitions().len(),
            replicas: first.replicas().len(),
            config: overrides
                .map(|entry| (entry.name, entry.value.unwrap_or_default()))
                .collect(),
        }))
    }

    /// Waits for the topic to exist.
    #[track_caller]
    pub fn topic(&self, name: &str) -> TopicView {
        self.wait_topic(name, "exist", |_| true)
    }

    /// Waits for the topic to `what` (say, "have 6 partitions"). A broker may show a change a
    /// moment after acknowledging it, so prefer this to asserting on [`Kafka::topic`] after an edit.
    #[track_caller]
    pub fn wait_topic(
        &self,
        name: &str,
        what: &str,
        mut holds: impl FnMut(&TopicView) -> bool,
    ) -> TopicView {
        wait_for(&format!("the topic {name} to {what}"), || {
            match self.try_describe(name)? {
                Some(topic) if holds(&topic) => Ok(topic),
                seen => Err(format!("{seen:?}")),
            }
        })
    }

    /// Waits for the topic's own value of a key. `None` waits for it to be unset.
    #[track_caller]
    pub fn wait_config(&self, name: &str, key: &str, value: Option<&str>) -> TopicView {
        self.wait_topic(name, &format!("have {key}={value:?}"), |topic| {
            topic.get(key) == value
        })
    }

    #[track_caller]
    pub fn wait_gone(&self, name: &str) {
        wait_eq(&format!("the existence of the topic {name}"), false, || {
            self.exists(name)
        });
    }

    /// Creates a topic with the broker's number of replicas.
    #[track_caller]
    pub fn create(&self, name: &str, partitions: u32, config: &[(&str, &str)]) -> TopicView {
        let topic = new_topic(name, partitions, config);
        succeed(block_on(self.admin().create(&[topic])));
        self.topic(name)
    }

    /// Sets one key, or with `None` unsets it.
    #[track_caller]
    pub fn alter(&self, name: &str, key: &str, value: Option<&str>) {
        let changes = BTreeMap::from([(key.to_owned(), value.map(str::to_owned))]);
        succeed(block_on(self.admin().alter(&[(name.to_owned(), changes)])));
    }

    #[track_caller]
    pub fn add_partitions(&self, name: &str, total: u32) {
        succeed(block_on(
            self.admin().add_partitions(&[(name.to_owned(), total)]),
        ));
        self.wait_topic(name, "grow", |topic| topic.partitions >= total as usize);
    }

    /// Deletes a topic, and waits until it is gone or an operator has made it anew.
    #[track_caller]
    pub fn delete(&self, name: &str) {
        let id = self.topic(name).id;
        succeed(block_on(self.admin().delete(&[name.to_owned()])));
        wait_eq(&format!("the existence of {name} ({id})"), false, || {
            self.describe(name).is_some_and(|now| now.id == id)
        });
    }
}

#[track_caller]
fn succeed(answers: Vec<Result<(), KafkaError>>) {
    for answer in answers {
        answer.expect("Kafka accepts the change");
    }
}
