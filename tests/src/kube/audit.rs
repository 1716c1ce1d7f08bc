//! Who asked the API server for what, from its audit log.

use std::path::Path;

use serde_json::{Value, json};

/// One request of a ServiceAccount. A watch counts when it starts.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ApiRequest {
    /// As in RBAC: `get`, `list`, `watch`, `patch` and so on.
    pub verb: String,
    /// As in RBAC: `kafkatopics`, `kafkatopics/status`. Empty for discovery.
    pub resource: String,
    pub namespace: String,
    pub name: String,
    pub uri: String,
    pub code: u16,
}

impl ApiRequest {
    pub fn is_write(&self) -> bool {
        !["get", "list", "watch"].contains(&self.verb.as_str())
    }
}

/// Writes the audit policy, and returns the API server's flags for it.
pub(super) fn flags(dir: &Path) -> [String; 3] {
    let policy = json!({
        "apiVersion": "audit.k8s.io/v1",
        "kind": "Policy",
        "omitStages": ["RequestReceived"],
        "rules": [{"level": "Metadata", "userGroups": ["system:serviceaccounts"]}],
    });
    std::fs::write(dir.join("audit.json"), policy.to_string()).expect("a scratch file");
    [
        format!("--audit-policy-file={}", dir.join("audit.json").display()),
        format!("--audit-log-path={}", dir.join("audit.log").display()),
        "--audit-log-maxsize=100000".to_owned(),
    ]
}

pub(super) fn requests(dir: &Path, user: &str) -> Vec<ApiRequest> {
    assert!(
        dir.join("audit.json").exists(),
        "this API server keeps no audit log"
    );
    let log = std::fs::read_to_string(dir.join("audit.log")).unwrap_or_default();
    let by_user = format!("\"username\":\"{user}\"");
    // The last line may be half written.
    let events = log
        .lines()
        .filter(|line| line.contains(&by_user))
        .filter_map(|line| serde_json::from_str(line).ok());
    let mut seen = std::collections::HashSet::new();
    let request = |event: Value| {
        let text = |pointer| {
            event
                .pointer(pointer)
                .and_then(Value::as_str)
                .unwrap_or_default()
                .to_owned()
        };
        let resource = [text("/objectRef/resource"), text("/objectRef/subresource")].join("/");
        seen.insert(text("/auditID")).then(|| ApiRequest {
            verb: text("/verb"),
            resource: resource.trim_end_matches('/').to_owned(),
            namespace: text("/objectRef/namespace"),
            name: text("/objectRef/name"),
            uri: text("/requestURI"),
            code: serde_json::from_value(event["responseStatus"]["code"].clone()).unwrap_or(0),
        })
    };
    events.filter_map(request).collect()
}
