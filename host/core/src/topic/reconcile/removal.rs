//! Taking a topic out of Kafka. [`delete`] is the only code that does.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};

use super::{Stop, Wait, with_topics};
use crate::effects::{ApiError, LastCheck, Reader, Sent, Writer};
use crate::index::{Context, SharedIndex};
use crate::kafka::{Identity, KafkaError, KafkaErrorKind, NewTopic, Pairs};
use crate::topic::{Pin, Topics};

/// How long what was read vouches for a deletion. One that waits longer starts again.
pub(super) const FRESH: SignedDuration = SignedDuration::from_secs(2);

/// With our own writes, which a broker that lags may not show: `None` for a topic that we deleted.
pub(crate) async fn identify(
    index: &SharedIndex,
    reader: &impl Reader,
    name: &str,
) -> Result<Option<Identity>, KafkaError> {
    let found = reader.identify(name).await?;
    Ok(with_topics(index, |topics, _| {
        let mut found = found.filter(|found| !topics.recent.is_gone(name, &found.id))?;
        found.partitions = found
            .partitions
            .max(topics.recent.partitions(name, &found.id));
        Some(found)
    }))
}

/// A broker that has not heard of a topic would have it left behind. The controller has heard.
pub(crate) async fn confirm_absence(writer: &impl Writer, name: &str) -> Result<(), Stop> {
    let namesake = NewTopic {
        name: name.to_owned(),
        partitions: Some(1),
        replicas: Some(1),
        config: Pairs::new(),
    };
    match writer.validate_create(&namesake).await {
        Err(error) if error.kind == KafkaErrorKind::AlreadyExists => Err(Wait::NotShown.into()),
        Err(error) if error.kind == KafkaErrorKind::Unavailable => Err(error.into()),
        _ => Ok(()),
    }
}

/// Deletes a topic if `check` holds as the request is sent, and what was read at `read_at` is fresh.
pub(crate) async fn delete(
    index: &SharedIndex,
    reader: &impl Reader,
    writer: Option<&impl Writer>,
    pin: Pin<'_>,
    read_at: Timestamp,
    check: impl Fn(&Topics, Context<'_>) -> bool + Send + Sync + 'static,
) -> Result<(), Stop> {
    if let Some(writer) = writer {
        let shared = Arc::clone(index);
        let check: LastCheck = Arc::new(move |now| {
            now.duration_since(read_at) < FRESH
                && with_topics(&shared, |t, context| check(t, context))
        });
        match writer.delete(pin.name, pin.id, check).await {
            Ok(Sent::Yes) => {}
            Ok(Sent::Withdrawn) => return Err(ApiError::Changed.into()),
            Err(error) if error.kind == KafkaErrorKind::UnknownTopic => {
                // The broker that showed it lags. Another topic may have its name by now.
                let now = reader.now();
                with_topics(index, |topics, _| topics.recent.gone(pin.name, pin.id, now));
                return Err(Wait::NotShown.into());
            }
            Err(error) => return Err(error.into()),
        }
    }
    let now = reader.now();
    with_topics(index, |topics, context| {
        topics.recent.gone(pin.name, pin.id, now);
        topics
            .quotas
            .record(context.tenancy.territories(), pin.name, None, now);
    });
    Ok(())
}
