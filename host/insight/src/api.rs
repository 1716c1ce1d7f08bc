//! Reads from the API server, as JSON and with a time limit.

use std::pin::pin;
use std::time::Duration;

use futures::TryStreamExt;
use kube::Client;
use serde_json::Value;
use topickeeper_operator::api::pages;
use topickeeper_operator::kube_access::{explain, status_code};

const TIMEOUT: Duration = Duration::from_secs(60);

pub(crate) const UNREACHABLE: &str = "cannot reach the API server; check KUBECONFIG and --context";

#[derive(Debug, Clone, thiserror::Error)]
#[error("{message}")]
pub(crate) struct Refusal {
    /// Absent when the API server did not answer.
    pub code: Option<u16>,
    pub message: String,
}

fn unanswered(message: impl ToString) -> Refusal {
    Refusal {
        code: None,
        message: message.to_string(),
    }
}

pub(crate) async fn timed<T>(request: impl Future<Output = kube::Result<T>>) -> Result<T, Refusal> {
    let answer = tokio::time::timeout(TIMEOUT, request).await;
    let answer = answer
        .map_err(|_| unanswered(format!("the API server did not answer within {TIMEOUT:?}")))?;
    answer.map_err(|error| Refusal {
        code: status_code(&error),
        message: explain(&error),
    })
}

pub(crate) async fn get(client: &Client, path: &str) -> Result<Value, Refusal> {
    let request = http::Request::get(path)
        .body(Vec::new())
        .map_err(unanswered)?;
    timed(client.request(request)).await
}

/// For a review, which stores nothing.
pub(crate) async fn ask(client: &Client, path: &str, review: &Value) -> Result<Value, Refusal> {
    let request = http::Request::post(path).header("content-type", "application/json");
    let request = request
        .body(review.to_string().into_bytes())
        .map_err(unanswered)?;
    timed(client.request(request)).await
}

/// Every object at a path, in pages, of which `keep` takes what is needed.
pub(crate) async fn list<T, I: IntoIterator<Item = T>>(
    client: &Client,
    path: &str,
    keep: impl Fn(&Value) -> I,
) -> Result<Vec<T>, Refusal> {
    let (mut kept, mut pages) = (Vec::new(), pin!(pages(client, path)));
    while let Some(page) = timed(pages.try_next()).await? {
        kept.extend(page.iter().flat_map(&keep));
    }
    Ok(kept)
}
