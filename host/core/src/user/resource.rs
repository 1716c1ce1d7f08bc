//! A KafkaUser, read from its JSON. The comments on its fields become the CRD's descriptions.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::kafka::acl::{Operation, PatternType, Permission, ResourceType};
use crate::object::{
    Condition, Key, Kind, Metadata, Problem, Resource, check_size, null_as_default, read_field,
};
use crate::tenancy::{Login, UserQuotas};
use crate::topic::PAUSE_ANNOTATION;

pub const USER_FINALIZER: &str = "topickeeper/user";
/// Each new value asks once for a new password or certificate.
pub const ROTATE_ANNOTATION: &str = "topickeeper/rotate";

const MOST_RULES: usize = 500;
/// Nothing revokes a certificate.
const MOST_VALIDITY_DAYS: u32 = 3650;

#[derive(Debug, Clone, PartialEq)]
pub struct User {
    /// As the cluster serves it, which an owner reference must match.
    pub api_version: String,
    pub metadata: Metadata,
    pub spec: Result<UserSpec, Problem>,
    pub status: UserStatus,
}

/// How the user logs in, and what it may do.
#[derive(Debug, Clone, Default, PartialEq, Deserialize, JsonSchema)]
pub struct UserSpec {
    /// Without it, the user gets no credentials.
    pub authentication: Option<Authentication>,
    /// Without it, the user may do nothing.
    pub authorization: Option<Authorization>,
    /// Limits on its traffic.
    pub quotas: Option<UserQuotas>,
    /// What to add to the user's Secret.
    pub template: Option<Template>,
}

#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Authentication {
    /// scram-sha-512 gives a password, and tls a certificate. A tls-external user brings its own.
    #[serde(rename = "type")]
    pub kind: AuthenticationType,
    /// For scram-sha-512: takes the password from a Secret, and follows it.
    pub password: Option<PasswordSource>,
    /// For tls: how long a certificate lasts. The default is 365.
    #[schemars(range(min = 1))]
    pub validity_days: Option<u32>,
    /// For tls: how long before its end a certificate is renewed. The default is 30.
    #[schemars(range(min = 1))]
    pub renewal_days: Option<u32>,
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum AuthenticationType {
    Tls,
    TlsExternal,
    #[serde(rename = "scram-sha-512")]
    ScramSha512,
}

#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PasswordSource {
    /// Where the password is.
    pub value_from: ValueFrom,
}

#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ValueFrom {
    /// An entry of a Secret in the user's namespace.
    pub secret_key_ref: SecretKeyRef,
}

#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
pub struct SecretKeyRef {
    /// The Secret's name.
    pub name: String,
    /// The entry's key.
    pub key: String,
    /// Has no effect.
    pub optional: Option<bool>,
}

#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
pub struct Authorization {
    /// Always simple.
    #[serde(rename = "type")]
    pub kind: AuthorizationType,
    /// Its rules, at most 500.
    pub acls: Vec<AclRule>,
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum AuthorizationType {
    Simple,
}

#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
pub struct AclRule {
    /// allow (the default) or deny.
    #[serde(rename = "type")]
    pub permission: Option<Permission>,
    /// What the rule is about.
    pub resource: AclResource,
    /// The client address that it holds for. The default is *, for any.
    pub host: Option<String>,
    /// What it allows or denies.
    pub operations: Vec<Operation>,
}

#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AclResource {
    /// topic, group, transactionalId or cluster.
    #[serde(rename = "type")]
    pub kind: ResourceType,
    /// The exact name in Kafka, prefix included. A cluster needs none.
    pub name: Option<String>,
    /// literal (the default), or prefix for every name that starts so.
    pub pattern_type: Option<PatternType>,
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize, JsonSchema)]
pub struct Template {
    /// The user's Secret.
    pub secret: Option<SecretTemplate>,
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize, JsonSchema)]
pub struct SecretTemplate {
    /// Its labels and annotations.
    pub metadata: Option<TemplateMetadata>,
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct TemplateMetadata {
    /// Labels to add.
    #[serde(deserialize_with = "null_as_default")]
    pub labels: BTreeMap<String, String>,
    /// Annotations to add.
    #[serde(deserialize_with = "null_as_default")]
    pub annotations: BTreeMap<String, String>,
}

/// What the operator made of the resource.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct UserStatus {
    /// Ready or ReconciliationPaused first, then warnings.
    pub conditions: Vec<Condition>,
    /// The generation that this status describes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,
    /// Its name in Kafka.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub username: Option<String>,
    /// The Secret that holds its credentials.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub secret: Option<String>,
}

impl Resource for User {
    const KIND: Kind = Kind::User;
    type Status = UserStatus;

    /// Only unusable metadata is an error.
    fn from_json(object: &Value) -> Result<Self, Problem> {
        let (metadata, excess) = Metadata::from_object(object)?;
        Ok(Self {
            api_version: object["apiVersion"].as_str().unwrap_or_default().into(),
            metadata,
            spec: excess.map_or_else(|| UserSpec::read(&object["spec"]), Err),
            status: read_field(&object["status"], "status").unwrap_or_default(),
        })
    }

    fn metadata(&self) -> &Metadata {
        &self.metadata
    }

    fn status(&self) -> &UserStatus {
        &self.status
    }
}

impl User {
    pub fn key(&self) -> Key {
        self.metadata.key()
    }

    pub fn is_deleting(&self) -> bool {
        self.metadata.deletion_timestamp.is_some()
    }

    pub fn has_finalizer(&self) -> bool {
        self.metadata.finalizers.iter().any(|f| f == USER_FINALIZER)
    }

    pub fn is_paused(&self) -> bool {
        self.metadata.says(PAUSE_ANNOTATION, "true") == Some(true)
    }

    /// Its name in Kafka, without `User:`.
    pub fn principal(&self) -> Option<String> {
        let login = self.spec.as_ref().ok()?.login();
        Some(principal(&self.key(), login.is_by_certificate()))
    }

    /// The names and prefixes in its rules for topics.
    pub fn topic_names(&self) -> Vec<String> {
        let resources = self
            .spec
            .iter()
            .flat_map(UserSpec::rules)
            .map(|rule| &rule.resource);
        let topics = resources.filter(|resource| resource.kind == ResourceType::Topic);
        topics
            .filter_map(|resource| resource.name.clone())
            .collect()
    }

    /// True when the two differ at most in their status and resource version.
    pub(super) fn asks_the_same(&self, other: &Self) -> bool {
        self.spec == other.spec && self.metadata.is_same_but_for_version(&other.metadata)
    }
}

impl UserSpec {
    fn read(spec: &Value) -> Result<Self, Problem> {
        if spec.is_null() {
            return Err(Problem::new("spec", "is missing"));
        }
        check_size(spec, "spec")?;
        let spec: Self = read_field(spec, "spec")?;
        if spec.rules().len() > MOST_RULES {
            let message = format!("may list at most {MOST_RULES} rules");
            return Err(Problem::new("spec.authorization.acls", message));
        }
        let Some(authentication) = &spec.authentication else {
            return Ok(spec);
        };
        let (field, message) = match (authentication.validity_days, authentication.renewal_days) {
            _ if authentication.password.is_some() && spec.login() != Login::ScramSha512 => {
                ("password", "is only for the type scram-sha-512".to_owned())
            }
            (None, None) => return Ok(spec),
            (Some(validity), _) if validity > MOST_VALIDITY_DAYS => (
                "validityDays",
                format!("may be at most {MOST_VALIDITY_DAYS}"),
            ),
            (Some(validity), Some(renewal)) if (1..validity).contains(&renewal) => return Ok(spec),
            _ => (
                "renewalDays",
                "goes with validityDays, and must be at least 1 and less than that".to_owned(),
            ),
        };
        Err(Problem::new(
            format!("spec.authentication.{field}"),
            message,
        ))
    }

    pub fn login(&self) -> Login {
        match self.authentication.as_ref().map(|a| a.kind) {
            Some(AuthenticationType::ScramSha512) => Login::ScramSha512,
            Some(AuthenticationType::Tls) => Login::Tls,
            Some(AuthenticationType::TlsExternal) => Login::TlsExternal,
            None => Login::None,
        }
    }

    pub(super) fn rules(&self) -> &[AclRule] {
        self.authorization.as_ref().map_or(&[], |a| &a.acls)
    }

    pub(super) fn password_source(&self) -> Option<&SecretKeyRef> {
        let source = self.authentication.as_ref()?.password.as_ref()?;
        Some(&source.value_from.secret_key_ref)
    }

    /// How long a certificate lasts, and how long before its end it is renewed.
    pub(super) fn certificate_days(&self) -> (u32, u32) {
        let given = self.authentication.as_ref();
        let given = given.and_then(|a| a.validity_days.zip(a.renewal_days));
        given.unwrap_or((365, 30))
    }

    pub(super) fn secret_template(&self) -> Option<&TemplateMetadata> {
        self.template.as_ref()?.secret.as_ref()?.metadata.as_ref()
    }
}

/// No namespace has a dot in its name, so no two resources share a principal.
pub(super) fn principal(key: &Key, by_certificate: bool) -> String {
    let subject = if by_certificate { "CN=" } else { "" };
    format!("{subject}{}.{}", key.namespace, key.name)
}

/// Both names that a resource can have in Kafka.
pub(super) fn principals(key: &Key) -> [String; 2] {
    [false, true].map(|by_certificate| principal(key, by_certificate))
}

/// The resource that would have this principal.
pub(super) fn key_of(principal: &str) -> Option<Key> {
    let name = principal.strip_prefix("CN=").unwrap_or(principal);
    let (namespace, name) = name.split_once('.')?;
    Some(Key::new(namespace, name))
}
