//! `AdmissionReview`, with the built-in policies in the sandbox and a scripted API server.

use std::convert::Infallible;
use std::sync::LazyLock;

use axum::body::{Body, Bytes};
use axum::http::{StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use clap::{Args, Command, FromArgMatches};
use regex::Regex;
use serde_json::{Value, json};
use topickeeper_inspect::OperatorArgs;
use topickeeper_webhook::validation;
use topickeeper_yaml::Source;

use super::{RUNTIME, body, post};

const FLAGS: &str =
    "webhook --ignore-installed --without-kafka --watch=* --operator-namespace=kafka";

/// The tenant `b` shares the prefix of a tenant of which it must learn nothing.
const CLUSTER: &str = "
kind: KafkaTopicPolicy
metadata: {name: limits, namespace: kafka}
spec: {namespaces: ['*'], maxPartitions: 9, quota: {topics: 5, bytes: 1Gi}, defaults: {retention.bytes: 1000}}
---
kind: KafkaTopicPolicy
metadata: {name: shared, namespace: kafka}
spec: {namespaces: [b, hidden-tenant], topicNamePrefix: b.}
---
kind: KafkaTopic
metadata: {name: hidden-resource, namespace: hidden-tenant}
spec: {topicName: b.taken}
status: {topicName: b.taken, topicId: id}
";

static ROUTES: LazyLock<Router> = LazyLock::new(|| {
    let flags = OperatorArgs::augment_args(Command::new("")).mut_args(|flag| flag.env(None));
    let cache = std::env::current_exe()
        .unwrap()
        .with_file_name("fuzz-modules");
    let cache = format!("--module-cache-dir={}", cache.display());
    let matches = flags.get_matches_from(FLAGS.split(' ').chain([cache.as_str()]));
    let args = OperatorArgs::from_arg_matches(&matches).unwrap();
    RUNTIME.block_on(async {
        let client = kube::Client::new(Router::<()>::new().fallback(api_server), "kafka");
        validation::routes(&args.through(client.into()), validation::Audience::Anybody)
            .await
            .unwrap()
    })
});

pub(crate) fn check(input: &[u8]) -> Option<()> {
    let body = body(input)?;
    let mut response = post(&ROUTES, "/validate", &body)?;
    let review: Value = serde_json::from_slice(&body).ok()?;
    let request = &review["request"];
    request["operation"].as_str()?;
    (request["subResource"].is_null() || request["subResource"].is_string()).then_some(())?;

    // A review gives up on a module that is still being compiled, and a later one finds it ready.
    let is_unchecked = |response: &Value| {
        response["warnings"]
            .to_string()
            .contains("could not check this now")
    };
    let is_canonical = review.to_string().as_bytes() == body;
    for _ in 0..20 {
        if is_unchecked(&response) && is_canonical {
            response = post(&ROUTES, "/validate", &body)?;
        }
    }
    assert!(
        !is_unchecked(&response) || !is_canonical,
        "there is no verdict"
    );

    assert_eq!(response["uid"], request["uid"]);
    let allowed = response["allowed"].as_bool().unwrap();
    let reason = response["status"]["message"].as_str().unwrap_or_default();
    assert_eq!(allowed, reason.is_empty());
    let asks_for_nothing = match request["operation"].as_str()? {
        "CREATE" => false,
        "UPDATE" => request["object"] == request["oldObject"],
        _ => true,
    };
    assert!(allowed || !asks_for_nothing, "{reason}");

    let warnings = response["warnings"].as_array().unwrap().iter();
    let warnings: String = warnings.map(|text| text.as_str().unwrap()).collect();
    assert!(warnings.chars().count() <= 4096 && !warnings.contains(char::is_control));
    let may_know = request["object"]["metadata"]["namespace"] == "kafka"
        || request.to_string().contains("hidden");
    assert!(
        may_know || !response.to_string().contains("hidden"),
        "{response}"
    );
    Some(())
}

/// Panics on a request that the webhook has no business making, whatever a review says.
async fn api_server(uri: Uri) -> Response {
    static OURS: LazyLock<Regex> = LazyLock::new(|| {
        let lists = "/apis/kafka.strimzi.io/v1(?:/namespaces/([a-z0-9-]+))?/(kafkatopics|kafkatopicpolicies|deletedkafkatopics)";
        let modules = r"/api/v1/namespaces/kafka/configmaps/[\w-][\w.-]*";
        Regex::new(&format!("^(?:{lists}|{modules})$")).unwrap()
    });
    let list = |items: Vec<Value>| {
        Json(json!({"metadata": {"resourceVersion": "1"}, "items": items})).into_response()
    };
    match uri.path() {
        "/apis/apps/v1/deployments" => return list(Vec::new()),
        "/apis/kafka.strimzi.io/v1" => {
            let topics = json!({"name": "kafkatopics", "singularName": "", "kind": "KafkaTopic", "namespaced": true, "verbs": ["create"]});
            return Json(json!({"groupVersion": "kafka.strimzi.io/v1", "resources": [topics]}))
                .into_response();
        }
        _ if uri
            .query()
            .is_some_and(|query| query.contains("watch=true")) =>
        {
            let silence = futures::stream::pending::<Result<Bytes, Infallible>>();
            return Body::from_stream(silence).into_response();
        }
        _ => {}
    }
    let asked = OURS.captures(uri.path());
    let asked = asked.unwrap_or_else(|| panic!("a review made the webhook ask for {uri}"));
    let kind = match asked.get(2).map(|plural| plural.as_str()) {
        Some("kafkatopics") => "KafkaTopic",
        Some("deletedkafkatopics") => "DeletedKafkaTopic",
        Some(_) => "KafkaTopicPolicy",
        None => return StatusCode::NOT_FOUND.into_response(),
    };
    let objects = Source::new("", CLUSTER).read().objects.into_iter();
    let listed = objects.filter(|object| {
        object.kind() == Some(kind)
            && asked
                .get(1)
                .is_none_or(|namespace| object.namespace() == Some(namespace.as_str()))
    });
    list(listed.map(|object| object.value).collect())
}
