//! `/healthy`, `/ready` and `/metrics`. Neither probe asks Kafka or the API server.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use axum::Router;
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use axum::routing::get;
use tokio::net::TcpListener;
use tokio::runtime::Builder;
use tokio::sync::oneshot;

use super::Operator;

/// How long the queue's loop may be silent before a restart is the better bet.
const STUCK: Duration = Duration::from_secs(120);

/// Serves on a thread of its own, so that no work of the operator's can delay an answer. It stops
/// when the result is dropped, and the result is ready only if it has failed.
pub(super) fn serve(
    operator: Arc<Operator>,
    listener: std::net::TcpListener,
) -> std::io::Result<impl Future<Output = ()>> {
    let runtime = Builder::new_current_thread().enable_all().build()?;
    let (mut serving, ended) = oneshot::channel::<()>();
    let serve = async move {
        tokio::select! {
            served = axum::serve(TcpListener::from_std(listener)?, router(operator)) => served,
            () = serving.closed() => Ok(()),
        }
    };
    let thread = std::thread::Builder::new().name("probes".into());
    thread.spawn(move || runtime.block_on(serve))?;
    Ok(async { drop(ended.await) })
}

fn router(operator: Arc<Operator>) -> Router {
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
    let text = tokio::task::spawn_blocking(move || operator.metrics.render(&operator.index));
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
