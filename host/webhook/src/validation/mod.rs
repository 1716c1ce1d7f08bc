//! The route that answers an `AdmissionReview`. In doubt it admits, as the operator has the last word.

mod access;
mod brokers;
mod cache;
mod decision;
mod request;
mod reviewer;
mod trash;

use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::routing::post;
use axum::{Json, Router};
use serde_json::{Value, json};
use tokio::sync::OnceCell;
use topickeeper_inspect::OperatorArgs;

pub(crate) use self::decision::Decision;
use self::request::Request;
use self::reviewer::Reviewer;
use crate::Registration;
use crate::body::{Refusal, receive};

pub(crate) const PATH: &str = "/validate";
/// It admits everything. Registered with `Fail`, it stops writes while the webhook is down.
const AVAILABLE: &str = "/available";
const UNCHECKED: &str = "topickeeper's webhook checks nothing on /validate, where it cannot tell the API server from a tenant; see its --registration";
/// Two objects of the largest size that the API server takes, and the rest of a review.
const MAX_REVIEW_BYTES: usize = 7 << 20;
/// Within the API server's default of 10 seconds.
const DEADLINE: Duration = Duration::from_secs(8);

struct Admission {
    args: OperatorArgs,
    audience: Audience,
    reviewer: OnceCell<Arc<Reviewer>>,
}

/// Who is given verdicts. They tell which topics a namespace has, and what its policies allow.
#[derive(Clone)]
pub enum Audience {
    Anybody,
    /// Whoever knows the path in the registration.
    Registered(Arc<Registration>),
    Nobody,
}

/// With flags that name an operator it starts watching at once. With none it waits for the first
/// review, so that a webhook that only converts needs neither a cluster nor Kafka.
pub async fn routes(args: &OperatorArgs, audience: Audience) -> anyhow::Result<Router> {
    let admission = Admission {
        args: args.clone(),
        audience,
        reviewer: OnceCell::new(),
    };
    match (args.name_an_operator(), &admission.audience) {
        (true, Audience::Nobody) => tracing::warn!("{UNCHECKED}"),
        (true, _) => drop(admission.reviewer().await?),
        (false, _) => {}
    }
    let admit = async |body: Body| answer(body, async |_| Ok(Decision::default())).await;
    Ok(Router::new()
        .route(PATH, post(at_plain_path))
        .route(&format!("{PATH}/{{secret}}"), post(at_secret_path))
        .route(AVAILABLE, post(admit))
        .with_state(Arc::new(admission)))
}

async fn at_plain_path(
    State(admission): State<Arc<Admission>>,
    body: Body,
) -> Result<Json<Value>, Refusal> {
    answer(body, async |request| match admission.audience {
        Audience::Anybody => admission.decide(request).await,
        _ => Ok(Decision::warning(Some(UNCHECKED.into()))),
    })
    .await
}

async fn at_secret_path(
    State(admission): State<Arc<Admission>>,
    Path(secret): Path<String>,
    body: Body,
) -> Result<Json<Value>, Refusal> {
    match &admission.audience {
        Audience::Registered(own) if own.current().opens_with(&secret) => {
            answer(body, async |request| admission.decide(request).await).await
        }
        _ => Err((StatusCode::NOT_FOUND, String::new())),
    }
}

/// Reads an `AdmissionReview`, and answers it in time.
pub(crate) async fn answer(
    body: Body,
    decide: impl AsyncFnOnce(Request) -> anyhow::Result<Decision>,
) -> Result<Json<Value>, Refusal> {
    let body = receive(body, MAX_REVIEW_BYTES).await?;
    let (uid, request) = Request::read(&body.bytes).map_err(|error| {
        let message = format!("this is not an AdmissionReview: {error}\n");
        (StatusCode::BAD_REQUEST, message)
    })?;
    let decision = tokio::time::timeout(DEADLINE, async { decide(request?).await }).await;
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
