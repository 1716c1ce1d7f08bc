//! `ConversionReview`, with the built-in converter in the sandbox.

use std::sync::LazyLock;

use axum::Router;
use serde_json::{Value, json};
use topickeeper_convert::{Converters, KEPT_PREFIX};
use topickeeper_sandbox::Sandbox;
use topickeeper_webhook::conversion::{PATH, routes};

use super::{body, post};

static ROUTES: LazyLock<Router> = LazyLock::new(|| {
    let converter = Sandbox::new(None).unwrap().builtin_converter().unwrap();
    routes(Converters::new(vec![converter]))
});

pub(crate) fn check(input: &[u8]) -> Option<()> {
    let body = body(input)?;
    let response = post(&ROUTES, PATH, &body)?;
    let review: Value = serde_json::from_slice(&body).ok()?;
    let request = &review["request"];
    let objects = request["objects"].as_array()?;
    assert_eq!(response["uid"], request["uid"]);
    if response["result"]["status"] != "Success" {
        assert!(response["result"]["message"].is_string());
        return None;
    }
    let converted = response["convertedObjects"].as_array().unwrap();
    assert_eq!(converted.len(), objects.len());
    for (original, converted) in objects.iter().zip(converted) {
        assert_eq!(converted["apiVersion"], request["desiredAPIVersion"]);
        assert_eq!(identity(converted), identity(original));
        if could_be_stored(original) {
            let back = json!({"request": {"uid": "", "desiredAPIVersion": original["apiVersion"], "objects": [converted]}});
            let back = post(&ROUTES, PATH, back.to_string().as_bytes())?;
            assert_eq!(
                &back["convertedObjects"][0], original,
                "by way of {converted}"
            );
        }
    }
    Some(())
}

/// The API server refuses a conversion that changes any of it.
fn identity(object: &Value) -> [&Value; 4] {
    let metadata = &object["metadata"];
    [
        &object["kind"],
        &metadata["name"],
        &metadata["namespace"],
        &metadata["uid"],
    ]
}

/// With metadata as the API server writes it, and nothing kept from an earlier conversion.
fn could_be_stored(object: &Value) -> bool {
    let is_plain = |annotations: &Value| {
        let is_foreign =
            |(key, value): (&String, &Value)| value.is_string() && !key.starts_with(KEPT_PREFIX);
        annotations
            .as_object()
            .is_some_and(|all| !all.is_empty() && all.iter().all(is_foreign))
    };
    object["metadata"]["name"].is_string()
        && object["metadata"].get("annotations").is_none_or(is_plain)
}
