//! The route that answers an `AdmissionReview`. In doubt it admits, as the operator has the last word.

mod brokers;
mod known;
mod reviewer;
mod ruling;

use std::sync::Arc;
use std::time::Duration;

use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, State};
use axum::http::StatusCode;
use axum::routing::post;
use axum::{Json, Router};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::OnceCell;

use self::reviewer::Reviewer;
use self::ruling::Ruling;
use crate::operator::OperatorArgs;

const PATH: &str = "/validate";
/// Two objects of the largest size that the API server takes, and the rest of a review.
const MAX_REVIEW_BYTES: usize = 7 << 20;
/// Within the API server's default of 10 seconds.
const DEADLINE: Duration = Duration::from_secs(8);

struct Admission {
    args: OperatorArgs,
    reviewer: OnceCell<Arc<Reviewer>>,
}

#[derive(Deserialize)]
struct Review {
    request: Request,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Request {
    uid: String,
    operation: String,
    #[serde(default)]
    sub_resource: Option<String>,
    #[serde(default)]
    object: Value,
    #[serde(default)]
    old_object: Value,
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
    let (uid, ruling) = match serde_json::from_slice::<Review>(&body) {
        Ok(Review { request }) => {
            let uid = request.uid.clone();
            let ruling = tokio::time::timeout(DEADLINE, admission.rule(request)).await;
            (
                uid,
                ruling.unwrap_or_else(|_| Err(anyhow::anyhow!("no verdict came in time"))),
            )
        }
        // Kubernetes stores deeper nesting than we parse, and such an object must stay writable.
        Err(error) => match serde_json::from_slice::<Envelope>(&body) {
            Ok(envelope) => (envelope.request.uid, Err(error.into())),
            Err(_) => {
                return Err((
                    StatusCode::BAD_REQUEST,
                    format!("this is not an AdmissionReview: {error}\n"),
                ));
            }
        },
    };
    let ruling = ruling.unwrap_or_else(|error| {
        // The cause may name other namespaces, so it goes to the log alone.
        tracing::warn!(uid, "admitted a resource unchecked: {error:#}");
        Ruling::unchecked()
    });
    Ok(Json(
        json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": ruling.response(&uid)}),
    ))
}

#[derive(Deserialize)]
struct Envelope {
    request: Identified,
}

#[derive(Deserialize)]
struct Identified {
    uid: String,
}

impl Admission {
    async fn reviewer(&self) -> anyhow::Result<&Arc<Reviewer>> {
        self.reviewer
            .get_or_try_init(async || Reviewer::start(self.args.resolve().await?))
            .await
    }

    async fn rule(&self, request: Request) -> anyhow::Result<Ruling> {
        if !request.asks_for_something() {
            return Ok(Ruling::default());
        }
        self.reviewer()
            .await?
            .review(request.object, request.old_object)
            .await
    }
}

impl Request {
    /// False for a deletion, a status, and a write that changes nothing that a verdict rests on.
    fn asks_for_something(&self) -> bool {
        let grounds = |object: &Value| {
            let mut annotations = object["metadata"]["annotations"]
                .as_object()
                .cloned()
                .unwrap_or_default();
            // The operator writes this one with its finalizer.
            annotations.remove(topickeeper_core::resource::NAME_ANNOTATION);
            (
                object["spec"].clone(),
                object["metadata"]["labels"].clone(),
                annotations,
            )
        };
        self.sub_resource.as_deref().is_none_or(str::is_empty)
            && self.object["metadata"]["deletionTimestamp"].is_null()
            && match self.operation.as_str() {
                "CREATE" => true,
                "UPDATE" => grounds(&self.object) != grounds(&self.old_object),
                _ => false,
            }
    }
}
