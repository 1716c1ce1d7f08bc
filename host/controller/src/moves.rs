//! Carries out the rounds in which replicas are moved without Cruise Control.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use topickeeper_core::kafka::{KafkaError, KafkaErrorKind};
use topickeeper_core::topic::{Agenda, Round};
use topickeeper_kafka::Admin;

use super::Operator;

/// The pause after a round that wrote. It doubles with each round that has nothing to write.
const SHORTEST_PAUSE: Duration = Duration::from_millis(250);
/// The longest while a move of ours is under way, and while all wait for something else.
const WHILE_MOVING: Duration = Duration::from_secs(5);
const WHILE_HELD: Duration = Duration::from_secs(30);

pub(super) async fn run(operator: Arc<Operator>) {
    operator.leadership.held().await;
    let mut pause = SHORTEST_PAUSE;
    while let Err(error) = inherit(&operator).await {
        tracing::debug!(%error, "cannot look for throttles that were left behind");
        if error.kind != KafkaErrorKind::Unavailable {
            break;
        }
        tokio::time::sleep(pause).await;
        pause = WHILE_MOVING.min(2 * pause);
    }
    let mut last_error = None;
    loop {
        let agenda = operator.index.lock().moves().agenda(Timestamp::now());
        let Some(agenda) = agenda else {
            operator.wishes_changed.notified().await;
            pause = SHORTEST_PAUSE;
            continue;
        };
        let ended = operator.leadership.fence(round(&operator, &agenda)).await;
        if let Err(error) = &ended {
            operator.update(|index| index.moves().fail(agenda, error, Timestamp::now()));
            if last_error.as_ref() != Some(error) {
                tracing::warn!(%error, "replicas cannot be moved for now");
            }
        }
        last_error = ended.clone().err();
        pause = ended.unwrap_or(WHILE_MOVING).min(2 * pause);
        tokio::time::sleep(SHORTEST_PAUSE).await;
        let news = operator.wishes_changed.notified();
        let rest = pause.saturating_sub(SHORTEST_PAUSE);
        if tokio::time::timeout(rest, news).await.is_ok() {
            pause = SHORTEST_PAUSE;
        }
    }
}

/// An earlier process may have left throttles on a topic whose resource has gone since.
async fn inherit(operator: &Operator) -> Result<(), KafkaError> {
    if operator.move_limits.rate.is_none() {
        return Ok(());
    }
    let admin = operator.kafka.connection.open().await?;
    if admin.running_brokers().await? > 1 && admin.denied_for_moves(true).await?.is_empty() {
        let (topics, has_rates) = admin.own_throttles().await?;
        operator.index.lock().moves().inherit(&topics, has_rates);
    }
    Ok(())
}

/// Gives the longest that the next round may wait.
async fn round(operator: &Operator, agenda: &Agenda) -> Result<Duration, KafkaError> {
    let (admin, limits) = (
        operator.kafka.connection.open().await?,
        operator.move_limits,
    );
    let survey = admin.survey(&agenda.names(), limits.rate.is_some()).await?;
    let mut round = Round::plan(agenda.clone(), &survey, limits);
    operator.index.lock().moves().begin(&round);
    let mut failures = BTreeMap::new();
    write(operator, &admin, &mut round, &mut failures).await?;
    let pause = match (round.is_empty(), round.is_busy()) {
        (false, _) if failures.is_empty() => SHORTEST_PAUSE,
        (false, _) | (true, true) => WHILE_MOVING,
        (true, false) => WHILE_HELD,
    };
    operator.update(|index| index.moves().finish(round, &failures, Timestamp::now()));
    Ok(pause)
}

async fn write(
    operator: &Operator,
    admin: &Admin,
    round: &mut Round,
    failures: &mut BTreeMap<String, KafkaError>,
) -> Result<(), KafkaError> {
    admin.alter_brokers(&round.set_rates).await?;
    for (broker, _) in &round.set_rates {
        tracing::info!(broker, "set a replication throttle");
    }
    let answers = admin.edit_throttles(&round.throttle).await;
    failures.extend(failed(&round.throttle, answers));

    round.moves.retain(|(name, _)| !failures.contains_key(name));
    operator.index.lock().moves().start(round);
    let answers = admin.reassign(&round.moves).await;
    failures.extend(failed(&round.moves, answers));
    for (topic, targets) in &round.moves {
        match failures.get(topic) {
            None => tracing::info!(topic, ?targets, "reassigned partitions"),
            Some(error) => tracing::warn!(topic, ?targets, %error, "cannot reassign partitions"),
        }
    }

    let answers = admin.edit_throttles(&round.unthrottle).await;
    failures.extend(failed(&round.unthrottle, answers));
    if (round.unthrottle.iter()).all(|(name, _)| !failures.contains_key(name)) {
        admin.alter_brokers(&round.remove_rates).await?;
        for (broker, _) in &round.remove_rates {
            tracing::info!(broker, "removed a replication throttle");
        }
    }
    Ok(())
}

fn failed<T>(
    sent: &[(String, T)],
    answers: Vec<Result<(), KafkaError>>,
) -> impl Iterator<Item = (String, KafkaError)> {
    let answers = sent.iter().zip(answers);
    answers.filter_map(|((name, _), answer)| Some((name.clone(), answer.err()?)))
}
