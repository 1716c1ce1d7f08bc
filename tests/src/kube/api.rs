//! A small synchronous client that speaks JSON.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::{Value, json};

use super::object::{Object, condition};
use super::server::Servers;
use crate::paths::unique;
use crate::runtime::send;
use crate::wait::{wait_for, wait_until};

/// The API server as one user sees it.
#[derive(Clone)]
pub struct Api {
    pub(super) servers: Arc<Servers>,
    token: String,
}

#[derive(Debug)]
pub struct Response {
    pub code: u16,
    /// A string when the answer is not JSON.
    pub body: Value,
}

impl Response {
    pub fn is_ok(&self) -> bool {
        (200..300).contains(&self.code)
    }

    /// The body of a success.
    #[track_caller]
    pub fn ok(self) -> Value {
        assert!(
            self.is_ok(),
            "the API server answered {}: {}",
            self.code,
            self.body
        );
        self.body
    }

    /// The message of a failure.
    #[track_caller]
    pub fn refusal(self) -> String {
        assert!(!self.is_ok(), "the API server accepted it: {}", self.body);
        self.body["message"].as_str().unwrap_or_default().to_owned()
    }
}

/// The documents of a YAML or JSON text, without the empty ones.
#[track_caller]
pub fn documents(yaml: &str) -> Vec<Value> {
    let parsed: Result<Vec<Value>, _> = serde_saphyr::from_str_multiple(yaml);
    let mut documents = parsed.unwrap_or_else(|error| panic!("bad YAML: {error}"));
    documents.retain(|document| !document.is_null());
    documents
}

impl Api {
    pub(super) fn new(servers: Arc<Servers>, token: String) -> Api {
        Api { servers, token }
    }

    pub fn url(&self) -> &str {
        &self.servers.url
    }

    /// Writes a kubeconfig for this user, with `namespace` in its context.
    pub fn kubeconfig(&self, namespace: &str) -> PathBuf {
        self.kubeconfig_via(self.url(), namespace)
    }

    /// The same, with the address of a proxy in place of the server's.
    pub fn kubeconfig_via(&self, url: &str, namespace: &str) -> PathBuf {
        let authority = self.servers.dir.join("server.crt");
        let config = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "local",
            "contexts": [{"name": "local", "context": {"cluster": "local", "user": "local", "namespace": namespace}}],
            "clusters": [{"name": "local", "cluster": {"server": url, "certificate-authority": authority}}],
            "users": [{"name": "local", "user": {"token": self.token}}],
        });
        let path = self.servers.dir.join(unique("kubeconfig"));
        std::fs::write(&path, config.to_string()).expect("a scratch file");
        path
    }

    /// Any request. A PATCH is a JSON patch when the body is a list, else a merge patch.
    #[track_caller]
    pub fn request(&self, method: &str, path: &str, body: Option<&Value>) -> Response {
        self.try_request(method, path, body)
            .unwrap_or_else(|error| panic!("{method} {path}: {error}"))
    }

    /// Like [`Api::request`], for a server that may be down.
    pub fn try_request(
        &self,
        method: &str,
        path: &str,
        body: Option<&Value>,
    ) -> Result<Response, String> {
        let content_type = match (method, body) {
            ("PATCH", Some(Value::Array(_))) => "application/json-patch+json",
            ("PATCH", _) if path.contains("fieldManager=") => "application/apply-patch+yaml",
            ("PATCH", _) => "application/merge-patch+json",
            _ => "application/json",
        };
        let method = method.parse().expect("an HTTP method");
        let mut request = self
            .servers
            .http
            .request(method, format!("{}{path}", self.url()))
            .bearer_auth(&self.token);
        if let Some(body) = body {
            request = request
                .header("content-type", content_type)
                .body(body.to_string());
        }
        let (code, text) = send(request)?;
        Ok(Response {
            code,
            body: serde_json::from_str(&text).unwrap_or(Value::String(text)),
        })
    }

    /// A handle on an object that need not exist. `namespace` is empty for a cluster-scoped kind.
    pub fn object(&self, api_version: &str, kind: &str, namespace: &str, name: &str) -> Object {
        Object::new(
            self.clone(),
            collection(api_version, kind, namespace),
            namespace,
            name,
        )
    }

    /// A handle on the object that a manifest describes.
    pub fn object_for(&self, manifest: &Value) -> Object {
        let text = |pointer| {
            manifest
                .pointer(pointer)
                .and_then(Value::as_str)
                .unwrap_or_default()
        };
        self.object(
            text("/apiVersion"),
            text("/kind"),
            text("/metadata/namespace"),
            text("/metadata/name"),
        )
    }

    pub fn crd(&self, name: &str) -> Object {
        self.object(
            "apiextensions.k8s.io/v1",
            "CustomResourceDefinition",
            "",
            name,
        )
    }

    /// An empty `namespace` means all of them.
    #[track_caller]
    pub fn list(&self, api_version: &str, kind: &str, namespace: &str) -> Vec<Value> {
        let path = collection(api_version, kind, namespace);
        let answer = wait_for("the API server to fill its cache", || {
            match self.request("GET", &path, None) {
                refusal if refusal.code == 429 => Err(refusal.body.to_string()),
                answer => Ok(answer),
            }
        });
        let mut list = answer.ok();
        serde_json::from_value(list["items"].take()).unwrap_or_default()
    }

    /// Server-side apply, so a second apply removes the fields that it leaves out.
    #[track_caller]
    pub fn try_apply(&self, manifest: &Value) -> Response {
        self.try_apply_as("tests", manifest)
    }

    /// The same, as another field manager.
    pub fn try_apply_as(&self, manager: &str, manifest: &Value) -> Response {
        let path = format!(
            "{}?fieldManager={manager}&force=true",
            self.object_for(manifest).path()
        );
        self.request("PATCH", &path, Some(manifest))
    }

    /// Applies an object. For a CRD, it also waits until that is served.
    #[track_caller]
    pub fn apply(&self, manifest: &Value) -> Object {
        self.try_apply(manifest).ok();
        let object = self.object_for(manifest);
        if manifest["kind"] == "CustomResourceDefinition" {
            self.wait_served(&object);
        }
        object
    }

    #[track_caller]
    pub fn apply_yaml(&self, yaml: &str) -> Vec<Object> {
        documents(yaml)
            .iter()
            .map(|document| self.apply(document))
            .collect()
    }

    /// Applies a file, or a folder's own `.yaml` files in name order.
    #[track_caller]
    pub fn apply_path(&self, path: &Path) -> Vec<Object> {
        let Ok(entries) = path.read_dir() else {
            let yaml = std::fs::read_to_string(path)
                .unwrap_or_else(|error| panic!("{}: {error}", path.display()));
            return self.apply_yaml(&yaml);
        };
        let mut files: Vec<PathBuf> = entries.flatten().map(|entry| entry.path()).collect();
        files.retain(|file| {
            file.extension().is_some_and(|end| end == "yaml")
                && !file.ends_with("kustomization.yaml")
        });
        files.sort();
        files
            .iter()
            .flat_map(|file| self.apply_path(file))
            .collect()
    }

    #[track_caller]
    fn wait_served(&self, crd: &Object) {
        let crd = crd.wait_for("be established", |crd| {
            condition(crd, "Established")["status"] == "True"
        });
        let spec = &crd["spec"];
        for version in spec["versions"].as_array().into_iter().flatten() {
            let path = format!(
                "/apis/{}/{}",
                spec["group"].as_str().unwrap(),
                version["name"].as_str().unwrap()
            );
            wait_until(&format!("discovery of {path} to follow the CRD"), || {
                let found = self.request("GET", &path, None).body;
                let mut resources = found["resources"].as_array().into_iter().flatten();
                version["served"]
                    == resources.any(|resource| resource["name"] == spec["names"]["plural"])
            });
        }
    }
}

/// The path of a kind's objects. English plurals are right for every kind that tests use.
fn collection(api_version: &str, kind: &str, namespace: &str) -> String {
    let root = if api_version.contains('/') {
        "apis"
    } else {
        "api"
    };
    let singular = kind.to_lowercase();
    let plural = match singular.strip_suffix('y') {
        Some(stem) => format!("{stem}ies"),
        None if singular.ends_with('s') => format!("{singular}es"),
        None => format!("{singular}s"),
    };
    match namespace {
        "" => format!("/{root}/{api_version}/{plural}"),
        _ => format!("/{root}/{api_version}/namespaces/{namespace}/{plural}"),
    }
}
