//! The routes that answer a `ConversionReview`, and admit only what can be converted.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::body::Body;
use axum::extract::{Path, State};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use axum::{Json, Router};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};
use tokio::sync::Semaphore;
use topickeeper_convert::{Converters, serve};

use crate::body::{Refusal, receive};
use crate::oversize;
use crate::validation::{self, Decision};

pub const PATH: &str = "/convert";
/// After `PATH`, and before a segment for each version that the CRD serves.
pub const ADMISSION: &str = "/admit";
const MAX_VERSIONS: usize = 16;

/// A review holds a whole page of a list, and a list need not be paged.
const MAX_REVIEW_BYTES: usize = 128 << 20;
const MAX_REVIEWS_AT_ONCE: usize = 8;
/// A review of fewer objects stays on its own thread, where it never waits behind a large one.
const WORTH_SHARING: usize = 32;

pub fn routes(converters: Converters) -> Router {
    let turns = Arc::new(Semaphore::new(MAX_REVIEWS_AT_ONCE));
    Router::new()
        .route(PATH, post(handle))
        .route(&format!("{PATH}{ADMISSION}/{{*versions}}"), post(admit))
        .with_state((converters, turns))
}

#[derive(Deserialize)]
struct Review<'a> {
    #[serde(borrow)]
    request: Request<'a>,
}

#[derive(Deserialize)]
struct Request<'a> {
    uid: String,
    #[serde(rename = "desiredAPIVersion")]
    desired_api_version: String,
    #[serde(borrow)]
    objects: Vec<&'a RawValue>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Answer {
    uid: String,
    result: Value,
    converted_objects: Vec<Box<RawValue>>,
}

async fn handle(
    State((converters, turns)): State<(Converters, Arc<Semaphore>)>,
    body: Body,
) -> Response {
    let body = match receive(body, MAX_REVIEW_BYTES).await {
        Ok(body) => body,
        Err(refusal) => return refusal.into_response(),
    };
    // Only a whole review takes a turn.
    let turn = turns.acquire_owned().await;
    let work = move || {
        let (_turn, body) = (turn, body);
        let answer = answer(
            &converters,
            serde_json::from_slice::<Review>(&body.bytes)?.request,
        );
        let response = serde_json::to_string(&answer)?;
        Ok(format!(
            r#"{{"apiVersion":"apiextensions.k8s.io/v1","kind":"ConversionReview","response":{response}}}"#
        ))
    };
    match tokio::task::spawn_blocking::<_, serde_json::Result<_>>(work).await {
        Ok(Ok(review)) => ([(header::CONTENT_TYPE, "application/json")], review).into_response(),
        Ok(Err(error)) => (
            StatusCode::BAD_REQUEST,
            format!("this is not a ConversionReview: {error}\n"),
        )
            .into_response(),
        Err(_) => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
    }
}

/// Its answer follows from the review alone, so anybody may ask.
async fn admit(
    State((converters, turns)): State<(Converters, Arc<Semaphore>)>,
    Path(versions): Path<String>,
    body: Body,
) -> Result<Json<Value>, Refusal> {
    validation::answer(body, async |request| {
        let turn = turns.acquire_owned().await?;
        let work = move || {
            let _turn = turn;
            let versions: Vec<_> = versions.split('/').take(MAX_VERSIONS).collect();
            oversize::refusal(&converters, &request.object, &request.old_object, &versions)
        };
        Ok(Decision::refusal(tokio::task::spawn_blocking(work).await?))
    })
    .await
}

fn answer(converters: &Converters, request: Request) -> Answer {
    let one = |object: &&RawValue| convert(converters, object, &request.desired_api_version);
    let converted: anyhow::Result<_> = if request.objects.len() < WORTH_SHARING {
        request.objects.iter().map(one).collect()
    } else {
        request.objects.par_iter().map(one).collect()
    };
    let (result, converted_objects) = match converted {
        Ok(objects) => (json!({"status": "Success"}), objects),
        Err(error) => (
            json!({"status": "Failure", "message": error.to_string()}),
            Vec::new(),
        ),
    };
    Answer {
        uid: request.uid,
        result,
        converted_objects,
    }
}

fn convert(
    converters: &Converters,
    raw: &RawValue,
    api_version: &str,
) -> anyhow::Result<Box<RawValue>> {
    let Ok(object) = serde_json::from_str::<Value>(raw.get()) else {
        // Kubernetes stores deeper nesting than we parse, and one such object must not fail a list.
        tracing::warn!("an object is nested too deeply to convert, and is only relabelled");
        let version = to_raw_value(api_version)?;
        let mut fields: BTreeMap<String, &RawValue> = serde_json::from_str(raw.get())?;
        fields.insert("apiVersion".into(), &version);
        return Ok(to_raw_value(&fields)?);
    };
    let served = serve(converters, &object, api_version)?;
    if let Some(trouble) = served.trouble {
        let [kind, namespace, name] = [
            &object["kind"],
            &object["metadata"]["namespace"],
            &object["metadata"]["name"],
        ]
        .map(Value::as_str);
        tracing::warn!(
            kind,
            namespace,
            name,
            trouble,
            "an object is not fully converted"
        );
    }
    Ok(to_raw_value(&served.object)?)
}
