//! One librdkafka client: its fixed settings, its log, and the threads that wait for it.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, anyhow};
use parking_lot::Mutex;
use rdkafka::ClientConfig;
use rdkafka::client::{Client, DefaultClientContext};
use rdkafka::config::RDKafkaLogLevel;
use rdkafka::error::KafkaError;
use rdkafka::types::RDKafkaType;
use tokio::sync::oneshot;

use crate::errors::{Failure, code};
use crate::ffi::{self, Notice};
use crate::routing::Routes;
use crate::tokens::{Bearer, Tokens};
use crate::wire::Wire;

/// The caller's properties override these.
const DEFAULTS: &[(&str, &str)] = &[
    ("client.software.name", "topickeeper"),
    ("client.software.version", env!("CARGO_PKG_VERSION")),
    ("enable.metrics.push", "false"),
    ("log.thread.name", "false"),
    // These make the client notice soon that a broker has gone, moved or come back.
    ("metadata.recovery.rebootstrap.trigger.ms", "30000"),
    ("socket.connection.setup.timeout.ms", "8000"),
    ("socket.keepalive.enable", "true"),
    ("topic.metadata.refresh.interval.ms", "10000"),
];

/// While every broker is down, librdkafka starts over after each attempt and so never backs off.
/// It then tries twice in `reconnect.backoff.ms`, which by its own default is 20 times a second.
/// It refuses a maximum below that, so the caller's choice of either overrides both.
const BACKOFF: [(&str, &str); 2] = [
    ("reconnect.backoff.ms", "1000"),
    ("reconnect.backoff.max.ms", "1000"),
];

/// librdkafka repeats a lasting connection error every 30 s.
const HANDSHAKE_MEMORY: Duration = Duration::from_secs(90);
const LOG_INTERVAL: Duration = Duration::from_secs(60);

pub struct Connection {
    client: Client,
    pub wire: Arc<Wire>,
    pub routes: Routes,
    pub tokens: Option<Arc<Tokens>>,
    /// The last refused handshake or login, which is why a request then times out.
    refusal: Mutex<Option<(Failure, Instant)>>,
}

impl Connection {
    pub fn open(
        properties: &BTreeMap<String, String>,
        bearer: Option<Bearer>,
    ) -> anyhow::Result<Arc<Self>> {
        let mut config = ClientConfig::new();
        for &(key, value) in DEFAULTS {
            config.set(key, value);
        }
        if !BACKOFF.iter().any(|&(key, _)| properties.contains_key(key)) {
            config.extend(BACKOFF.map(|(key, value)| (key.into(), value.into())));
        }
        config.extend(properties.clone());
        config.set("allow.auto.create.topics", "false");
        config.set_log_level(match properties.contains_key("debug") {
            true => RDKafkaLogLevel::Debug,
            false => RDKafkaLogLevel::Warning,
        });
        let client = config
            .create_native_config()
            .and_then(|native| {
                Client::new(
                    &config,
                    native,
                    RDKafkaType::RD_KAFKA_PRODUCER,
                    DefaultClientContext,
                )
            })
            .map_err(|error| match error {
                // The error's own text ends with the value, which may be a password.
                KafkaError::ClientConfig(_, problem, key, _) => {
                    anyhow!("Kafka client property {key}: {problem}")
                }
                KafkaError::ClientCreation(problem) => anyhow!("Kafka client: {problem}"),
                KafkaError::Nul(_) => anyhow!("a Kafka client property holds a NUL character"),
                other => anyhow!(other),
            })?;
        let tokens = bearer.map(Tokens::new);
        let connection = Arc::new(Self {
            client,
            wire: Arc::new(Wire::new(properties, tokens.clone())),
            tokens,
            routes: Routes::default(),
            refusal: Mutex::new(None),
        });
        let listener = Arc::clone(&connection);
        thread::Builder::new()
            .name("kafka-log".into())
            .spawn(move || listener.listen())
            .context("cannot start the Kafka client's thread")?;
        connection.supply_tokens()?;
        Ok(connection)
    }

    /// librdkafka also asks for tokens, and is not listened to: it would leave `wire` out, and
    /// read a rotated file too late.
    fn supply_tokens(self: &Arc<Self>) -> anyhow::Result<()> {
        let Some(tokens) = &self.tokens else {
            return Ok(());
        };
        let (watched, supplied) = (Arc::downgrade(self), Arc::downgrade(self));
        let extensions = tokens.bearer.extensions.clone();
        tokens.keep_fresh(
            move || watched.strong_count() > 0,
            move |token| match supplied.upgrade() {
                Some(connection) => ffi::set_token(&connection.client, token, &extensions)
                    .map_err(|_| "the Kafka client does not take the token".into()),
                None => Ok(()),
            },
        )
    }

    /// Runs a blocking request on a thread of its own. On tokio's blocking pool, a request to a
    /// dead broker would hold up the end of the process.
    pub async fn request<T: Send + 'static>(
        self: &Arc<Self>,
        request: impl FnOnce(&Client) -> Result<T, Failure> + Send + 'static,
    ) -> Result<T, Failure> {
        let (sender, receiver) = oneshot::channel();
        let connection = Arc::clone(self);
        let spawned = thread::Builder::new()
            .name("kafka-request".into())
            .spawn(move || {
                // The caller may have stopped waiting.
                let _ = sender.send(request(&connection.client));
            });
        if let Err(error) = spawned {
            tracing::error!(%error, "cannot start a thread for a Kafka request");
        }
        let outcome = receiver.await.unwrap_or(Err(Failure::no_answer()));
        let lacks_token = |tokens: &Arc<Tokens>| tokens.current().is_none();
        if outcome.as_ref().is_err_and(Failure::is_unavailable)
            && self.tokens.as_ref().is_some_and(lacks_token)
        {
            return Err(Failure::no_token());
        }
        let mut refusal = self.refusal.lock();
        match (&outcome, &*refusal) {
            (Ok(_), _) => *refusal = None,
            (Err(failure), Some((cause, at)))
                if failure.is_unavailable() && at.elapsed() < HANDSHAKE_MEMORY =>
            {
                return Err(cause.clone());
            }
            _ => {}
        }
        outcome
    }

    /// Holds the last reference, so that the slow shutdown of the client happens here too.
    fn listen(self: Arc<Self>) {
        let mut throttle = Throttle::default();
        while Arc::strong_count(&self) > 1 {
            match ffi::next_notice(&self.client, Duration::from_millis(500)) {
                Some(Notice::Error(failure))
                    if matches!(failure.code, code::LOCAL_SSL | code::LOCAL_AUTHENTICATION) =>
                {
                    if let (code::LOCAL_AUTHENTICATION, Some(tokens)) = (failure.code, &self.tokens)
                    {
                        tokens.refused();
                    }
                    *self.refusal.lock() = Some((failure, Instant::now()));
                }
                Some(Notice::Log {
                    level,
                    facility,
                    text,
                }) => {
                    if level > RDKafkaLogLevel::Warning as i32 {
                        // These come only when the `debug` property asks for them.
                        tracing::info!(target: "librdkafka", facility, "{text}");
                    } else if throttle.admits(&text, Instant::now()) {
                        tracing::warn!(target: "librdkafka", facility, "{text}");
                    }
                }
                // Other errors arrive as log lines too.
                Some(Notice::Error(_)) | None => {}
            }
        }
    }
}

/// Lets each kind of log line through once per interval.
#[derive(Default)]
struct Throttle {
    logged: HashMap<String, Instant>,
}

impl Throttle {
    fn admits(&mut self, line: &str, now: Instant) -> bool {
        self.logged.retain(|_, at| now - *at < LOG_INTERVAL);
        // Lines of a kind differ in broker numbers, and in the timings that follow " (after".
        let kind = line.split(" (after").next().unwrap_or(line);
        let kind = kind.replace(|c: char| c.is_ascii_digit(), "");
        let is_new = !self.logged.contains_key(&kind);
        self.logged.entry(kind).or_insert(now);
        is_new
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_repeated_complaint_is_logged_once_a_minute() {
        let (mut throttle, start) = (Throttle::default(), Instant::now());
        let mut admits = |line, second| throttle.admits(line, start + Duration::from_secs(second));
        assert!(admits(
            "b-0:9092/0: Connection refused (after 1ms in state CONNECT)",
            0
        ));
        assert!(!admits(
            "b-1:9092/1: Connection refused (after 20ms in state CONNECT, 3 suppressed)",
            59
        ));
        assert!(admits("b-1:9092/1: SSL handshake failed", 59));
        assert!(admits("b-0:9092/0: Connection refused", 60));
    }

    #[test]
    fn either_bound_of_the_back_off_can_be_set_alone() {
        for (key, value) in [
            ("reconnect.backoff.ms", "5000"),
            ("reconnect.backoff.max.ms", "200"),
        ] {
            Connection::open(&[(key.into(), value.into())].into(), None).unwrap();
        }
    }

    #[test]
    fn a_bad_property_is_named_without_its_value() {
        let properties = [("sasl.pasword".to_owned(), "hunter2".to_owned())];
        let error = Connection::open(&properties.into(), None)
            .err()
            .unwrap()
            .to_string();
        assert!(
            error.contains("sasl.pasword") && !error.contains("hunter2"),
            "{error}"
        );
    }
}
