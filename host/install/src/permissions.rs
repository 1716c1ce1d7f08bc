//! What the operator may do in Kubernetes. Every way of installing is made from this, or tested
//! equal to it, and the end-to-end tests run the operator with nothing more.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};
use topickeeper_core::object::{GROUP, Kind};
use topickeeper_core::tenancy::scope::Namespaces;

const RBAC: &str = "rbac.authorization.k8s.io";

/// One operator and what it needs.
#[derive(Debug, Clone)]
pub struct Access {
    /// The installation's name, which is unique within `namespace`.
    pub name: String,
    /// The operator's own namespace.
    pub namespace: String,
    pub service_account: String,
    pub watch: Namespaces,
    /// The Secrets that it reads: names by namespace.
    pub secrets: BTreeMap<String, BTreeSet<String>>,
    /// The Lease that it competes for, under `--leader-elect`.
    pub lease: Option<String>,
    /// Under `--users`, the namespaces that have none, since theirs stay with Strimzi.
    pub users: Option<BTreeSet<String>>,
}

impl Access {
    /// The roles and their bindings, each role before its binding.
    pub fn objects(&self) -> Vec<Value> {
        let mut objects = Vec::new();
        let mut grant = |purpose: &str, namespace: Option<&str>, rules: Vec<Value>| {
            objects.extend(self.role_and_binding(purpose, namespace, rules));
        };
        grant(
            "own",
            Some(&self.namespace),
            own_namespace_rules(self.lease.as_deref()),
        );
        match &self.watch {
            Namespaces::All => grant("watch", None, all_namespaces_rules()),
            Namespaces::Only(namespaces) => {
                for namespace in namespaces {
                    grant("watch", Some(namespace), watched_namespace_rules());
                }
            }
        }
        match (&self.users, &self.watch) {
            (None, _) => {}
            (Some(_), Namespaces::All) => grant("users", None, user_rules()),
            (Some(strimzis), Namespaces::Only(namespaces)) => {
                for namespace in namespaces {
                    let rules = match strimzis.contains(namespace) {
                        true => grant_rules(),
                        false => user_rules(),
                    };
                    grant("users", Some(namespace), rules);
                }
            }
        }
        for (namespace, names) in &self.secrets {
            // An empty list of names would mean every Secret.
            if !names.is_empty() {
                grant(
                    "secrets",
                    Some(namespace),
                    vec![named(rule("", "secrets", &["get"]), names)],
                );
            }
        }
        objects
    }

    fn role_and_binding(
        &self,
        purpose: &str,
        namespace: Option<&str>,
        rules: Vec<Value>,
    ) -> [Value; 2] {
        let name = role_prefix(&self.namespace, &self.name) + purpose;
        let (kind, metadata) = match namespace {
            Some(namespace) => ("Role", json!({"name": name, "namespace": namespace})),
            None => ("ClusterRole", json!({"name": name})),
        };
        let api_version = format!("{RBAC}/v1");
        [
            json!({"apiVersion": api_version, "kind": kind, "metadata": metadata, "rules": rules}),
            json!({
                "apiVersion": api_version,
                "kind": format!("{kind}Binding"),
                "metadata": metadata,
                "roleRef": {"apiGroup": RBAC, "kind": kind, "name": name},
                "subjects": [{"kind": "ServiceAccount", "name": self.service_account, "namespace": self.namespace}],
            }),
        ]
    }
}

/// No namespace or installation name holds a colon, so two installations never share a role.
pub(crate) fn role_prefix(namespace: &str, name: &str) -> String {
    format!("topickeeper:{namespace}:{name}:")
}

/// In every watched namespace. It can neither create nor delete a KafkaTopic.
pub fn watched_namespace_rules() -> Vec<Value> {
    let mut rules = vec![
        rule(
            GROUP,
            "kafkatopics",
            &["get", "list", "watch", "patch", "update"],
        ),
        rule(GROUP, "kafkatopics/status", &["get", "patch", "update"]),
        rule(GROUP, "kafkatopics/finalizers", &["update"]),
    ];
    rules.extend(policy_rules());
    rules.extend([
        rule(
            GROUP,
            "kafkatenants",
            &["list", "watch", "create", "delete"],
        ),
        rule(GROUP, "kafkatenants/status", &["patch"]),
    ]);
    rules.push(rule("events.k8s.io", "events", &["create", "patch"]));
    rules
}

/// Under `--users`, in every watched namespace. Strimzi's users are read so that no tenant takes one's name.
pub fn grant_rules() -> Vec<Value> {
    vec![
        rule(GROUP, "kafkausers", &["get", "list", "watch"]),
        rule(GROUP, "kafkatopicgrants", &["get", "list", "watch"]),
        rule(GROUP, "kafkatopicgrants/status", &["patch"]),
    ]
}

/// Under `--users`, in each tenant's namespace.
pub fn user_rules() -> Vec<Value> {
    let mut rules = grant_rules();
    let on_secrets = ["get", "list", "watch", "create", "patch", "delete"];
    rules.extend([
        rule(GROUP, "kafkausers", &["patch"]),
        rule(GROUP, "kafkausers/status", &["patch"]),
        rule(GROUP, "kafkausers/finalizers", &["update"]),
        rule("", "secrets", &on_secrets),
    ]);
    rules
}

/// The watched namespaces' rules, and what only a ClusterRole can give: reading our CRDs, to be
/// sure that the deletion of one is not what deletes a resource.
pub fn all_namespaces_rules() -> Vec<Value> {
    let kinds = [Kind::Topic, Kind::Policy, Kind::User, Kind::Grant];
    let names = kinds.map(|kind| format!("{}.{GROUP}", kind.plural()));
    let crds = rule(
        "apiextensions.k8s.io",
        "customresourcedefinitions",
        &["get"],
    );
    let mut rules = watched_namespace_rules();
    rules.push(named(crds, &names.into()));
    rules
}

/// In its own namespace: platform policies, the trash, the ConfigMaps that hold modules, and the Lease.
pub fn own_namespace_rules(lease: Option<&str>) -> Vec<Value> {
    let mut rules = policy_rules().to_vec();
    rules.extend(trash_rules());
    rules.push(rule("events.k8s.io", "events", &["create", "patch"]));
    rules.push(rule("", "configmaps", &["get"]));
    if let Some(lease) = lease {
        let leases = |verbs| rule("coordination.k8s.io", "leases", verbs);
        // Kubernetes cannot limit `create` to a name.
        rules.push(leases(&["create"]));
        rules.push(named(
            leases(&["get", "update"]),
            &BTreeSet::from([lease.to_owned()]),
        ));
    }
    rules
}

/// For whoever may view a namespace.
pub(crate) fn viewer_rules() -> Vec<Value> {
    ["kafkatopics", "kafkatopicpolicies", "kafkatenants"]
        .map(|resource| rule(GROUP, resource, &["get", "list", "watch"]))
        .to_vec()
}

/// For whoever may edit a namespace. Policies and KafkaTenants stay read-only, and status stays the operator's.
pub(crate) fn editor_rules() -> Vec<Value> {
    let mut rules = viewer_rules();
    rules.push(rule(
        GROUP,
        "kafkatopics",
        &["create", "update", "patch", "delete", "deletecollection"],
    ));
    rules
}

/// Under `--users`, for whoever may view a namespace, or may also edit it.
pub(crate) fn access_rules(may_edit: bool) -> Vec<Value> {
    let mut verbs = vec!["get", "list", "watch"];
    if may_edit {
        verbs.extend(["create", "update", "patch", "delete", "deletecollection"]);
    }
    let rules = ["kafkausers", "kafkatopicgrants"].map(|resource| rule(GROUP, resource, &verbs));
    rules.to_vec()
}

/// For a team that installs an operator of its own, beside `admin` in its namespace. Kubernetes
/// lets nobody grant a right that they lack.
pub(crate) fn installer_rules() -> Vec<Value> {
    let mut rules = watched_namespace_rules();
    rules.extend(trash_rules());
    rules.push(rule("", "configmaps", &["get"]));
    rules.push(rule(
        "coordination.k8s.io",
        "leases",
        &["create", "get", "update"],
    ));
    rules
}

fn trash_rules() -> [Value; 2] {
    let verbs = ["get", "list", "watch", "create", "patch", "delete"];
    [
        rule(GROUP, "deletedkafkatopics", &verbs),
        rule(GROUP, "deletedkafkatopics/status", &["patch"]),
    ]
}

fn policy_rules() -> [Value; 2] {
    [
        rule(GROUP, "kafkatopicpolicies", &["get", "list", "watch"]),
        rule(GROUP, "kafkatopicpolicies/status", &["patch"]),
    ]
}

fn rule(group: &str, resource: &str, verbs: &[&str]) -> Value {
    json!({"apiGroups": [group], "resources": [resource], "verbs": verbs})
}

fn named(mut rule: Value, names: &BTreeSet<String>) -> Value {
    rule["resourceNames"] = json!(names);
    rule
}
