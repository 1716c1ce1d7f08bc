//! `/healthy`, `/ready` and `/metrics`. Neither probe asks Kafka or the API server.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use axum::Router;
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use axum::routing::get;

use super::Operator;

/// How long the queue's loop may be silent before a restart is the better bet.
const STUCK: Duration = Duration::from_secs(120);

pub(crate) fn router(operator: Arc<Operator>) -> Router {
    Router::new()
        .route("/healthy", get(healthy))
        .route("/ready", get(ready))
        .route("/metrics", get(metrics))
        .with_state(operator)
}

async fn healthy(State(operator): State<Arc<Operator>>) -> impl IntoResponse {
    let dispatching = operator.dispatching.load(Ordering::Relaxed);
    verdict(!dispatching || operator.heartbeat.lock().elapsed() < STUCK)
}

async fn ready(State(operator): State<Arc<Operator>>) -> impl IntoResponse {
    let flags = [&operator.dispatching, &operator.working];
    verdict(flags.iter().all(|flag| flag.load(Ordering::Relaxed)))
}

async fn metrics(State(operator): State<Arc<Operator>>) -> impl IntoResponse {
    let text = tokio::task::spawn_blocking(move || operator.metrics.render(&operator.ledger));
    let format = "text/plain; version=0.0.4; charset=utf-8";
    (
        [(header::CONTENT_TYPE, format)],
        text.await.unwrap_or_default(),
    )
}

/// Strimzi's codes and bodies.
fn verdict(good: bool) -> impl IntoResponse {
    let (code, body) = match good {
        true => (StatusCode::OK, r#"{"status": "ok"}"#),
        false => (StatusCode::INTERNAL_SERVER_ERROR, r#"{"status": "not-ok"}"#),
    };
    (code, [(header::CONTENT_TYPE, "application/json")], body)
}
