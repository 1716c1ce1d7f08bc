//! Reads a request's body, so that a caller who stalls holds nothing that another needs.

use std::time::Duration;

use axum::body::Body;
use axum::http::StatusCode;
use futures::StreamExt;
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::timeout;

/// The API server gives up after this long.
const TIMEOUT: Duration = Duration::from_secs(30);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);
/// Each body may have this much, whatever the others hold.
const OWN_BYTES: usize = 256 << 10;
/// What all bodies together may hold beyond that.
static SHARED_BYTES: Semaphore = Semaphore::const_new(256 << 20);

pub(crate) type Refusal = (StatusCode, String);

pub(crate) struct Received {
    pub bytes: Vec<u8>,
    shared: Option<SemaphorePermit<'static>>,
}

pub(crate) async fn receive(body: Body, limit: usize) -> Result<Received, Refusal> {
    let stalled = |_| (StatusCode::REQUEST_TIMEOUT, "the review stalled\n".into());
    let read = async {
        let mut chunks = body.into_data_stream();
        let mut received = Received {
            bytes: Vec::new(),
            shared: None,
        };
        while let Some(chunk) = timeout(LONGEST_PAUSE, chunks.next())
            .await
            .map_err(stalled)?
        {
            let cut_short = |_| (StatusCode::BAD_REQUEST, "the review is cut short\n".into());
            received.add(&chunk.map_err(cut_short)?, limit)?;
        }
        Ok(received)
    };
    timeout(TIMEOUT, read).await.map_err(stalled)?
}

impl Received {
    fn add(&mut self, chunk: &[u8], limit: usize) -> Result<(), Refusal> {
        let size = self.bytes.len() + chunk.len();
        if size > limit {
            let message = format!("the review is over the limit of {} MiB\n", limit >> 20);
            return Err((StatusCode::PAYLOAD_TOO_LARGE, message));
        }
        if size > OWN_BYTES {
            // Waiting here could deadlock, with each body holding a part of what it needs.
            let more = SHARED_BYTES
                .try_acquire_many(chunk.len() as u32)
                .map_err(|_| {
                    let message = "too many large reviews are under way\n";
                    (StatusCode::SERVICE_UNAVAILABLE, message.into())
                })?;
            match &mut self.shared {
                Some(held) => held.merge(more),
                None => self.shared = Some(more),
            }
        }
        self.bytes.extend_from_slice(chunk);
        Ok(())
    }
}
