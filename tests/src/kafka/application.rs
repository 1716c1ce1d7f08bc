//! A team's application, which knows nothing but its Secret.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use parking_lot::Mutex;
use rdkafka::client::ClientContext;
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::error::{KafkaError, RDKafkaErrorCode};
use rdkafka::producer::{FutureProducer, FutureRecord, Producer};
use rdkafka::{ClientConfig, Message};

use crate::kube::Object;
use crate::runtime::block_on;
use crate::wait::{DEADLINE, wait_for};

/// librdkafka's names for the Secret's keys.
const PROPERTIES: [(&str, &str); 8] = [
    ("bootstrap.servers", "bootstrap.servers"),
    ("security.protocol", "security.protocol"),
    ("sasl.mechanism", "sasl.mechanism"),
    ("username", "sasl.username"),
    ("password", "sasl.password"),
    ("ssl.truststore.crt", "ssl.ca.pem"),
    ("ssl.keystore.crt", "ssl.certificate.pem"),
    ("ssl.keystore.key", "ssl.key.pem"),
];

/// Its errors are librdkafka's codes, such as `TopicAuthorizationFailed`.
#[derive(Clone, PartialEq)]
pub struct Application {
    pub secret: BTreeMap<String, Vec<u8>>,
}

/// Keeps a refused login, which no call would return.
#[derive(Clone, Default)]
struct Refusal(Arc<Mutex<Option<String>>>);

impl ClientContext for Refusal {
    fn error(&self, error: KafkaError, _: &str) {
        use RDKafkaErrorCode::{Authentication, SSL};
        if matches!(error.rdkafka_error_code(), Some(Authentication | SSL)) {
            *self.0.lock() = Some(code(&error));
        }
    }
}

fn code(error: &KafkaError) -> String {
    let known = error.rdkafka_error_code();
    known.map_or_else(|| error.to_string(), |code| format!("{code:?}"))
}

impl Application {
    /// With the Secret as it is now.
    #[track_caller]
    pub fn of(secret: &Object) -> Application {
        let secret = secret.get();
        let entries = secret["data"].as_object().into_iter().flatten();
        let decode = |value: &serde_json::Value| STANDARD.decode(value.as_str().unwrap()).unwrap();
        Application {
            secret: entries
                .map(|(key, value)| (key.clone(), decode(value)))
                .collect(),
        }
    }

    #[track_caller]
    pub fn entry(&self, key: &str) -> &str {
        str::from_utf8(&self.secret[key]).expect("text")
    }

    pub fn config(&self) -> ClientConfig {
        let given = PROPERTIES
            .iter()
            .filter(|(key, _)| self.secret.contains_key(*key));
        given
            .map(|(key, property)| (property.to_string(), self.entry(key).to_owned()))
            .collect()
    }

    pub fn produce(&self, topic: &str, value: &str) -> Result<(), String> {
        self.send(self.config(), topic, value, false)
    }

    pub fn produce_in_transaction(&self, id: &str, topic: &str, value: &str) -> Result<(), String> {
        let mut config = self.config();
        config.set("transactional.id", id);
        self.send(config, topic, value, true)
    }

    fn send(
        &self,
        config: ClientConfig,
        topic: &str,
        value: &str,
        transacts: bool,
    ) -> Result<(), String> {
        let refusal = Refusal::default();
        let producer: FutureProducer<_> = config
            .create_with_context(refusal.clone())
            .expect("a producer");
        let failed = |error: KafkaError| code(&error);
        if transacts {
            producer.init_transactions(DEADLINE).map_err(failed)?;
            producer.begin_transaction().map_err(failed)?;
        }
        let record = FutureRecord::to(topic)
            .partition(0)
            .key("key")
            .payload(value);
        let refused = async {
            while refusal.0.lock().is_none() {
                tokio::time::sleep(Duration::from_millis(20)).await;
            }
            refusal.0.lock().take().unwrap_or_default()
        };
        block_on(async {
            tokio::select! {
                sent = producer.send(record, DEADLINE) => sent.map(drop).map_err(|(e, _)| failed(e)),
                refusal = refused => Err(refusal),
            }
        })?;
        match transacts {
            true => producer.commit_transaction(DEADLINE).map_err(failed),
            false => Ok(()),
        }
    }

    /// Joins the group, and gives the topic's first record. It commits nothing.
    pub fn consume(&self, group: &str, topic: &str) -> Result<String, String> {
        let mut config = self.config();
        config
            .set("group.id", group)
            .set("auto.offset.reset", "earliest");
        let consumer: BaseConsumer = config
            .set("enable.auto.commit", "false")
            .create()
            .expect("a consumer");
        consumer.subscribe(&[topic]).expect("a subscription");
        let started = Instant::now();
        while started.elapsed() < DEADLINE {
            match consumer.poll(Duration::from_millis(100)) {
                Some(Ok(record)) => {
                    return Ok(
                        String::from_utf8_lossy(record.payload().unwrap_or_default()).into(),
                    );
                }
                Some(Err(error)) => return Err(code(&error)),
                None => {}
            }
        }
        Err("no record came".into())
    }

    /// Brokers take up an ACL or a password a moment after the controller has it.
    #[track_caller]
    pub fn wait_produces(&self, topic: &str, value: &str) {
        wait_for(&format!("a write to {topic}"), || {
            self.produce(topic, value)
        });
    }

    /// Waits until a write fails with this error.
    #[track_caller]
    pub fn wait_cannot_produce(&self, topic: &str, error: &str) {
        wait_for(
            &format!("a write to {topic} to fail with {error}"),
            || match self.produce(topic, "too late") {
                Err(found) if found == error => Ok(()),
                other => Err(format!("{other:?}")),
            },
        );
    }
}
