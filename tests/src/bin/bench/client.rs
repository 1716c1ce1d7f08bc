//! KafkaTopics over bare HTTP, many at once.

use std::time::{Duration, Instant};

use futures::{Stream, StreamExt, stream};
use reqwest::{Method, RequestBuilder, Response, StatusCode};
use topickeeper_tests::{Api, DEADLINE, Value};

pub struct Client {
    http: reqwest::Client,
    root: String,
    token: String,
    manager: &'static str,
}

pub fn text<'a>(object: &'a Value, pointer: &str) -> &'a str {
    let found = object.pointer(pointer).and_then(Value::as_str);
    found.unwrap_or_else(|| panic!("no {pointer} in {object}"))
}

/// An HTTP client that trusts one certificate.
fn trusting(pem: &[u8]) -> reqwest::Client {
    let root = reqwest::Certificate::from_pem(pem).expect("PEM");
    let builder = reqwest::Client::builder().no_proxy().tls_certs_only([root]);
    builder.build().expect("an HTTP client")
}

impl Client {
    /// With the rights of `api`, and no connection open yet. The API server keeps a record of each
    /// `manager`'s fields in the object, and an operator never shares a tenant's record.
    pub fn new(api: &Api, manager: &'static str) -> Self {
        let config = std::fs::read(api.kubeconfig("default")).expect("a kubeconfig");
        let config: Value = serde_json::from_slice(&config).expect("JSON");
        let authority = text(&config, "/clusters/0/cluster/certificate-authority");
        Self {
            http: trusting(&std::fs::read(authority).expect("a certificate")),
            root: format!("{}/apis/kafka.strimzi.io/v1", api.url()),
            token: text(&config, "/users/0/user/token").into(),
            manager,
        }
    }

    pub async fn create(&self, object: &Value) -> Value {
        let [namespace, kind] = ["/metadata/namespace", "/kind"].map(|part| text(object, part));
        let path = format!("/namespaces/{namespace}/{}s", kind.to_lowercase());
        json(self.request(Method::POST, &path).json(object)).await
    }

    /// `subresource` is empty or `/status`.
    pub async fn replace(&self, topic: &Value, subresource: &str) -> Value {
        let path = path(topic) + subresource;
        json(self.request(Method::PUT, &path).json(topic)).await
    }

    pub async fn delete_all(&self, namespace: &str) {
        send(self.request(Method::DELETE, &collection(namespace)))
            .await
            .bytes()
            .await
            .expect("an answer");
    }

    /// Those of every namespace, as the operator lists them: current, and in pages.
    pub async fn list(&self) -> Vec<Value> {
        let (mut topics, mut next) = (Vec::new(), String::new());
        loop {
            let path = format!("/kafkatopics?limit=500&continue={next}");
            let mut page = self.page(&path).await;
            topics.extend(items(&mut page));
            match page["metadata"]["continue"].as_str() {
                None | Some("") => return topics,
                Some(token) => next = token.into(),
            }
        }
    }

    /// The API server's own copies, which may be behind. A current list costs it more.
    pub async fn list_cached(&self) -> Vec<Value> {
        items(&mut self.page("/kafkatopics?resourceVersion=0").await)
    }

    /// Each new state of a namespace's topics.
    pub async fn watch(&self, namespace: &str) -> impl Stream<Item = Value> + use<> {
        let path = format!("{}?watch=true&resourceVersion=0", collection(namespace));
        let chunks = send(self.request(Method::GET, &path)).await.bytes_stream();
        let mut unfinished = Vec::new();
        chunks.flat_map(move |chunk| {
            unfinished.extend_from_slice(&chunk.expect("a watch that lasts"));
            let whole = unfinished.iter().rposition(|&byte| byte == b'\n');
            let lines: Vec<_> = unfinished
                .drain(..whole.map_or(0, |last| last + 1))
                .collect();
            let events = serde_json::Deserializer::from_slice(&lines).into_iter::<Value>();
            stream::iter(
                events
                    .map(|event| event.expect("JSON")["object"].take())
                    .collect::<Vec<_>>(),
            )
        })
    }

    /// A new API server answers a list with 429 while it fills its cache of the kind.
    async fn page(&self, path: &str) -> Value {
        let started = Instant::now();
        loop {
            let sent = self.request(Method::GET, path).send().await;
            let response = sent.expect("the API server answers");
            if response.status() != StatusCode::TOO_MANY_REQUESTS || started.elapsed() > DEADLINE {
                return succeeded(response).await.json().await.expect("JSON");
            }
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    }

    fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let url = format!("{}{path}", self.root);
        let request = self.http.request(method, url).bearer_auth(&self.token);
        request.header("user-agent", self.manager)
    }
}

fn items(list: &mut Value) -> Vec<Value> {
    match list["items"].take() {
        Value::Array(items) => items,
        other => panic!("not a list: {other}"),
    }
}

fn collection(namespace: &str) -> String {
    format!("/namespaces/{namespace}/kafkatopics")
}

fn path(topic: &Value) -> String {
    let collection = collection(text(topic, "/metadata/namespace"));
    format!("{collection}/{}", text(topic, "/metadata/name"))
}

async fn send(request: RequestBuilder) -> Response {
    succeeded(request.send().await.expect("the API server answers")).await
}

async fn succeeded(response: Response) -> Response {
    let status = response.status();
    assert!(status.is_success(), "{status}: {:?}", response.text().await);
    response
}

async fn json(request: RequestBuilder) -> Value {
    send(request).await.json().await.expect("JSON")
}
