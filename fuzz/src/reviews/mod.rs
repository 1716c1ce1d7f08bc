//! The webhook's routes, called in this process. The input is the body of a request or, since more
//! of its mutations can be read, YAML for one.

pub(crate) mod admission;
pub(crate) mod conversion;

use std::sync::LazyLock;

use axum::Router;
use axum::body::{Body, to_bytes};
use axum::http::{Request, StatusCode};
use serde_json::Value;
use tokio::runtime::Runtime;
use topickeeper_yaml::Document;
use tower::ServiceExt;

static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());

fn body(input: &[u8]) -> Option<Vec<u8>> {
    if input.starts_with(b"{") {
        return Some(input.to_vec());
    }
    let document = Document::parse(str::from_utf8(input).ok()?).ok()?;
    Some(document.value().to_string().into_bytes())
}

/// The `response` of the review that comes back, unless the body is turned away as no review.
fn post(routes: &Router, path: &str, body: &[u8]) -> Option<Value> {
    RUNTIME.block_on(async {
        let request = Request::post(path).body(Body::from(body.to_vec())).unwrap();
        let response = routes.clone().oneshot(request).await.unwrap();
        (response.status() != StatusCode::BAD_REQUEST).then_some(())?;
        assert_eq!(response.status(), StatusCode::OK);
        let bytes = to_bytes(response.into_body(), usize::MAX).await.unwrap();
        // An object that is nested too deeply to parse comes back as deep as it was.
        let mut review: Value = serde_json::from_slice(&bytes).ok()?;
        Some(review["response"].take())
    })
}
