//! The route that answers an `AdmissionReview`. In doubt it admits, as the operator has the last word.

mod brokers;
mod cache;
mod decision;
mod request;
mod reviewer;
mod trash;

use std::sync::Arc;
use std::time::Duration;

use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, State};
use axum::http::StatusCode;
use axum::routing::post;
use axum::{Json, Router};
use serde_json::{Value, json};
use tokio::sync::OnceCell;
use topickeeper_inspect::OperatorArgs;

use self::decision::Decision;
use self::request::Request;
use self::reviewer::Reviewer;

const PATH: &str = "/validate";
/// Two objects of the largest size that the API server takes, and the rest of a review.
const MAX_REVIEW_BYTES: usize = 7 << 20;
/// Within the API server's default of 10 seconds.
const DEADLINE: Duration = Duration::from_secs(8);

struct Admission {
    args: OperatorArgs,
    reviewer: OnceCell<Arc<Reviewer>>,
}

/// With flags that name an operator it starts watching at once. With none it waits for the first
/// review, so that a webhook that only converts needs neither a cluster nor Kafka.
pub async fn routes(args: &OperatorArgs) -> anyhow::Result<Router> {
    let admission = Admission {
        args: args.clone(),
        reviewer: OnceCell::new(),
    };
    if args.name_an_operator() {
        admission.reviewer().await?;
    }
    let route = post(handle).layer(DefaultBodyLimit::max(MAX_REVIEW_BYTES));
    Ok(Router::new()
        .route(PATH, route)
        .with_state(Arc::new(admission)))
}

async fn handle(
    State(admission): State<Arc<Admission>>,
    body: Bytes,
) -> Result<Json<Value>, (StatusCode, String)> {
    let (uid, request) = Request::read(&body).map_err(|error| {
        let message = format!("this is not an AdmissionReview: {error}\n");
        (StatusCode::BAD_REQUEST, message)
    })?;
    let decision = tokio::time::timeout(DEADLINE, async { admission.decide(request?).await }).await;
    let decision = decision.unwrap_or_else(|_| Err(anyhow::anyhow!("no verdict came in time")));
    let decision = decision.unwrap_or_else(|error| {
        // The cause may name other namespaces, so it goes to the log alone.
        tracing::warn!(uid, "admitted a resource unchecked: {error:#}");
        Decision::unchecked()
    });
    Ok(Json(
        json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": decision.response(&uid)}),
    ))
}

impl Admission {
    async fn reviewer(&self) -> anyhow::Result<&Arc<Reviewer>> {
        self.reviewer
            .get_or_try_init(async || Reviewer::start(self.args.resolve().await?))
            .await
    }

    async fn decide(&self, request: Request) -> anyhow::Result<Decision> {
        if !request.asks_for_something() {
            return Ok(Decision::default());
        }
        self.reviewer()
            .await?
            .review(request.object, request.old_object)
            .await
    }
}
