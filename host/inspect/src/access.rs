//! Asks the API server's authorizer what somebody may do.

use serde_json::{Value, json};
use topickeeper_core::object::Key;
use topickeeper_kube::json::text;
use topickeeper_kube::{Client, RequestError};

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Subject {
    Account(Key),
    User(String),
    Group(String),
}

/// An empty `namespace` is every namespace, and an empty `name` every object.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Right<'a> {
    pub verb: &'a str,
    pub group: &'a str,
    pub resource: &'a str,
    pub namespace: &'a str,
    pub name: &'a str,
}

impl Subject {
    /// One of a RoleBinding's subjects.
    pub(crate) fn read(subject: &Value, binding_namespace: &str) -> Self {
        let name = text(&subject["name"]);
        match text(&subject["kind"]) {
            "ServiceAccount" => Self::Account(Key::new(
                subject["namespace"].as_str().unwrap_or(binding_namespace),
                name,
            )),
            "Group" => Self::Group(name.to_owned()),
            _ => Self::User(name.to_owned()),
        }
    }

    pub(crate) async fn may(
        &self,
        client: &Client,
        right: Right<'_>,
    ) -> Result<bool, RequestError> {
        let mut groups = vec!["system:authenticated".to_owned()];
        let user = match self {
            Self::Account(Key { namespace, name }) => {
                groups.extend([
                    "system:serviceaccounts".to_owned(),
                    format!("system:serviceaccounts:{namespace}"),
                ]);
                format!("system:serviceaccount:{namespace}:{name}")
            }
            Self::User(name) => name.clone(),
            Self::Group(name) => {
                groups.push(name.clone());
                String::new()
            }
        };
        let (resource, subresource) = right
            .resource
            .split_once('/')
            .unwrap_or((right.resource, ""));
        let attributes = json!({
            "verb": right.verb, "group": right.group, "resource": resource, "subresource": subresource,
            "namespace": right.namespace, "name": right.name,
        });
        let review =
            json!({"spec": {"user": user, "groups": groups, "resourceAttributes": attributes}});
        let answer = client
            .post(
                "/apis/authorization.k8s.io/v1/subjectaccessreviews",
                &review,
            )
            .await?;
        Ok(answer["status"]["allowed"] == true)
    }
}

impl std::fmt::Display for Subject {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Account(key) => write!(f, "the ServiceAccount {key}"),
            Self::User(name) => write!(f, "the user {name}"),
            Self::Group(name) => write!(f, "the group {name}"),
        }
    }
}
