//! Kafka's users, listed once for all the reconciles that ask at about the same time.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Mutex;
use tokio::time::Instant;
use topickeeper_core::kafka::principal::Principals;
use topickeeper_core::kafka::{KafkaError, KafkaErrorKind};

use crate::kafka::Connection;

/// A listing serves for this many times what it took. So however many users there are, listing
/// them takes a small share of the time. Our own writes count at once all the same.
const REUSE: u32 = 20;
/// While new users keep coming, the pause between two listings is this many times what one took.
const REST: u32 = 2;
const LONGEST_REUSE: Duration = Duration::from_secs(20);

type Answer = Result<Arc<Principals>, KafkaError>;

#[derive(Default)]
pub(super) struct Listing(Mutex<Option<Listed>>);

struct Listed {
    answer: Answer,
    at: Instant,
    took: Duration,
    /// How many users had arrived before it was asked for.
    arrivals: u64,
}

impl Listed {
    fn serves(&self, called: Instant, arrivals: u64) -> bool {
        let reuse = match &self.answer {
            Ok(_) if arrivals > self.arrivals => return false,
            Ok(_) => (self.took * REUSE).min(LONGEST_REUSE),
            Err(error) if error.kind == KafkaErrorKind::Unavailable => Duration::ZERO,
            Err(_) => Duration::from_secs(1),
        };
        called < self.at + reuse
    }
}

impl Listing {
    /// `arrivals` gives the number of users that have arrived by now.
    pub(super) async fn get(
        &self,
        connection: &Arc<Connection>,
        arrivals: impl Fn() -> u64,
    ) -> Answer {
        let (called, needed) = (Instant::now(), arrivals());
        let mut last = self.0.lock().await;
        if let Some(last) = last.as_ref().filter(|last| last.serves(called, needed)) {
            return last.answer.clone();
        }
        if let Some(last) = last.take().filter(|last| last.answer.is_ok()) {
            tokio::time::sleep_until(last.at + (last.took * REST).min(LONGEST_REUSE)).await;
        }
        let (asked, arrivals) = (Instant::now(), arrivals());
        let answer = async { connection.open().await?.principals().await }.await;
        let listed = Listed {
            answer: answer.map(Arc::new),
            at: Instant::now(),
            took: asked.elapsed(),
            arrivals,
        };
        last.insert(listed).answer.clone()
    }
}
