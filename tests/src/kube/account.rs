//! ServiceAccounts, their tokens and their rights.

use std::ops::Deref;

use serde_json::{Value, json};

use super::api::Api;
use super::audit::{self, ApiRequest};
use super::server::Kube;
use crate::wait::wait_until;

const RBAC: &str = "rbac.authorization.k8s.io";

/// A ServiceAccount. It derefs to an [`Api`] with only that account's rights.
#[derive(Clone)]
pub struct Account {
    pub namespace: String,
    pub name: String,
    api: Api,
    kube: Kube,
}

impl Kube {
    /// The account of this name, which is created if it is missing.
    #[track_caller]
    pub fn account(&self, namespace: &str, name: &str) -> Account {
        let account = self.object("v1", "ServiceAccount", namespace, name);
        if !account.exists() {
            let metadata = json!({"name": name, "namespace": namespace});
            self.apply(
                &json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata}),
            );
        }
        let a_month = json!({"spec": {"expirationSeconds": 30 * 24 * 3600}});
        let issued = self
            .request("POST", &format!("{}/token", account.path()), Some(&a_month))
            .ok();
        let token = issued["status"]["token"]
            .as_str()
            .expect("a token")
            .to_owned();
        let api = Api::new(self.servers.clone(), token);
        Account {
            namespace: namespace.to_owned(),
            name: name.to_owned(),
            api,
            kube: self.clone(),
        }
    }
}

impl Account {
    pub fn user(&self) -> String {
        format!("system:serviceaccount:{}:{}", self.namespace, self.name)
    }

    /// Asks the authorizer. `resource` is as kubectl writes it: `kafkatopics.kafka.strimzi.io`,
    /// `kafkatopics.kafka.strimzi.io/status`, `secrets`. An empty `namespace` means cluster-wide.
    pub fn can(&self, verb: &str, resource: &str, namespace: &str) -> bool {
        self.can_by_name(verb, resource, namespace, "")
    }

    pub fn can_by_name(&self, verb: &str, resource: &str, namespace: &str, name: &str) -> bool {
        let (resource, subresource) = resource.split_once('/').unwrap_or((resource, ""));
        let (resource, group) = resource.split_once('.').unwrap_or((resource, ""));
        let review = json!({"spec": {
            "user": self.user(),
            "groups": ["system:authenticated", "system:serviceaccounts"],
            "resourceAttributes": {
                "verb": verb, "group": group, "resource": resource, "subresource": subresource,
                "namespace": namespace, "name": name,
            },
        }});
        let path = "/apis/authorization.k8s.io/v1/subjectaccessreviews";
        self.kube.request("POST", path, Some(&review)).ok()["status"]["allowed"] == true
    }

    /// Applies roles and bindings, and waits until the authorizer has seen them.
    #[track_caller]
    pub fn install(&self, objects: &[Value]) {
        for object in objects {
            self.kube.apply(object);
        }
        self.wait_for_roles(objects);
    }

    /// Waits until this account has the last right of each role among `objects`.
    #[track_caller]
    pub fn wait_for_roles(&self, objects: &[Value]) {
        for role in objects {
            let Some(rule) = role["rules"].as_array().and_then(|rules| rules.last()) else {
                continue;
            };
            let first = |key: &str| rule[key][0].as_str().unwrap_or_default();
            let (resource, subresource) = first("resources")
                .split_once('/')
                .unwrap_or((first("resources"), ""));
            let resource = format!("{resource}.{}/{subresource}", first("apiGroups"));
            let namespace = role["metadata"]["namespace"].as_str().unwrap_or_default();
            wait_until(
                &format!("{} to have the role {}", self.name, role["metadata"]),
                || self.can_by_name(first("verbs"), &resource, namespace, first("resourceNames")),
            );
        }
    }

    /// Adds a Role with these rules.
    #[track_caller]
    pub fn grant(&self, namespace: &str, rules: Value) {
        let name = crate::paths::unique("granted");
        let role = json!({
            "apiVersion": format!("{RBAC}/v1"), "kind": "Role",
            "metadata": {"name": name, "namespace": namespace}, "rules": rules,
        });
        self.install(&[role, self.binding(namespace, "Role", &name)]);
    }

    /// A RoleBinding of this account to a Role or ClusterRole.
    pub fn binding(&self, namespace: &str, kind: &str, role: &str) -> Value {
        json!({
            "apiVersion": format!("{RBAC}/v1"), "kind": "RoleBinding",
            "metadata": {"name": format!("{role}:{}:{}", self.namespace, self.name), "namespace": namespace},
            "roleRef": {"apiGroup": RBAC, "kind": kind, "name": role},
            "subjects": [{"kind": "ServiceAccount", "name": self.name, "namespace": self.namespace}],
        })
    }

    /// Deletes this account's RoleBindings in a namespace. Watches that are open stay open.
    #[track_caller]
    pub fn revoke(&self, namespace: &str) {
        let version = format!("{RBAC}/v1");
        for binding in self.kube.list(&version, "RoleBinding", namespace) {
            let subject = &binding["subjects"][0];
            if subject["name"] == self.name && subject["namespace"] == self.namespace {
                let name = binding["metadata"]["name"].as_str().expect("a name");
                self.kube
                    .object(&version, "RoleBinding", namespace, name)
                    .delete();
            }
        }
        wait_until("the rights to go", || {
            !self.can("list", "kafkatopics.kafka.strimzi.io", namespace)
        });
    }

    /// Every request so far, refused ones too. One shows a moment after its answer.
    pub fn requests(&self) -> Vec<ApiRequest> {
        audit::requests(&self.servers.dir, &self.user())
    }
}

impl Deref for Account {
    type Target = Api;

    fn deref(&self) -> &Api {
        &self.api
    }
}

/// The rules of the Role that Strimzi gives its Topic Operator.
pub(crate) fn strimzi_role() -> Value {
    let rule = |resource: &str, verbs: &[&str]| json!({"apiGroups": ["kafka.strimzi.io"], "resources": [resource], "verbs": verbs});
    json!([
        rule(
            "kafkatopics",
            &[
                "get", "list", "watch", "create", "patch", "update", "delete"
            ]
        ),
        rule("kafkatopics/status", &["get", "patch", "update"]),
        rule("kafkatopics/finalizers", &["update"]),
    ])
}
