//! One thing that stops a topic, or that its owner should know.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Condition, Key, Problem};
use crate::kafka::{KafkaError, KafkaErrorKind};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Refuse,
    Warn,
}

/// The reason of a `Ready=False` or `Warning` condition.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Reason {
    KafkaError,
    NotSupported,
    ResourceConflict,
    InternalError,
    InvalidConfig,
    PolicyViolation,
    PolicyError,
    QuotaExceeded,
    RetentionHeld,
    ConfirmationNeeded,
    TopicReplaced,
}

impl Reason {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::KafkaError => "KafkaError",
            Self::NotSupported => "NotSupported",
            Self::ResourceConflict => "ResourceConflict",
            Self::InternalError => "InternalError",
            Self::InvalidConfig => "InvalidConfig",
            Self::PolicyViolation => "PolicyViolation",
            Self::PolicyError => "PolicyError",
            Self::QuotaExceeded => "QuotaExceeded",
            Self::RetentionHeld => "RetentionHeld",
            Self::ConfirmationNeeded => "ConfirmationNeeded",
            Self::TopicReplaced => "TopicReplaced",
        }
    }

    /// Messages under Strimzi's reasons keep Strimzi's shape, since other software matches on it.
    fn is_strimzis(self) -> bool {
        self <= Self::InvalidConfig
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Finding {
    pub severity: Severity,
    pub reason: Reason,
    pub rule: String,
    /// A path such as `spec.config.retention.ms`. `spec` stands for the whole topic.
    pub field: String,
    pub message: String,
    /// The policy that asked for the rule.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub policy: Option<Key>,
    /// The entry of that policy's `spec.modules` that found it.
    #[serde(skip)]
    pub module: Option<String>,
    /// The item of `topickeeper/confirm` that it waits for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub confirm: Option<String>,
    /// True when trying again can cure it, with no edit by anybody.
    #[serde(skip)]
    pub transient: bool,
    /// True for a warning that would be a refusal, if the topic were not running already.
    #[serde(skip)]
    pub grandfathered: bool,
    /// True for a warning that would be a refusal, if its rule were not only audited.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub audited: bool,
}

impl Finding {
    pub fn refuse(reason: Reason, rule: &str, field: &str, message: impl Into<String>) -> Self {
        Self {
            severity: Severity::Refuse,
            reason,
            rule: rule.into(),
            field: field.into(),
            message: message.into(),
            policy: None,
            module: None,
            confirm: None,
            transient: false,
            grandfathered: false,
            audited: false,
        }
    }

    pub(crate) fn warn(reason: Reason, rule: &str, field: &str, text: impl Into<String>) -> Self {
        Self::refuse(reason, rule, field, text).into_warning()
    }

    pub(crate) fn unreadable(problem: &Problem) -> Self {
        let message = problem.to_string();
        Self::refuse(Reason::InvalidConfig, "unreadable", &problem.field, message)
    }

    pub(crate) fn kafka(error: &KafkaError) -> Self {
        // Kafka names the other topic in a collision, and that one may not be this tenant's.
        let message = match error.message.split_once(" collides with ") {
            Some((start, _)) => {
                format!("{start} collides with an existing topic: '.' and '_' count as the same")
            }
            None => error.message.clone(),
        };
        Self::refuse(Reason::KafkaError, "kafka", "spec", message)
            .transient(error.kind != KafkaErrorKind::Invalid)
    }

    pub(crate) fn into_warning(mut self) -> Self {
        self.severity = Severity::Warn;
        self
    }

    pub(crate) fn only_audited(mut self) -> Self {
        self.audited = self.refuses();
        self.into_warning()
    }

    /// The findings that a condition lists, as far as their words tell: with no field, and all
    /// under the condition's reason.
    pub(crate) fn read(condition: &Condition) -> Vec<Self> {
        let reason = serde_json::from_value(condition.reason.clone().into());
        let reason: Reason = reason.unwrap_or(Reason::InternalError);
        let read = |text: &str| {
            let text = text.strip_suffix("; ").unwrap_or(text);
            let parts = text.strip_suffix(']').filter(|_| !reason.is_strimzis());
            let Some((message, source)) = parts.and_then(|text| text.rsplit_once(" [rule ")) else {
                return Self::refuse(reason, "status", "spec", text);
            };
            let (rule, policy) = source.split_once(", policy ").unwrap_or((source, ""));
            let policy = policy
                .split_once('/')
                .map(|(space, name)| Key::new(space, name));
            Self::refuse(reason, rule, "spec", message).under(policy.as_ref())
        };
        let (mut findings, mut text) = (Vec::new(), String::new());
        for part in condition.message.split_inclusive("]; ") {
            text += part;
            if part.contains(" [rule ") {
                findings.push(read(&std::mem::take(&mut text)));
            }
        }
        findings.extend((!text.is_empty()).then(|| read(&text)));
        findings
    }

    pub(crate) fn under(mut self, policy: Option<&Key>) -> Self {
        self.policy = policy.cloned();
        self
    }

    pub(crate) fn transient(mut self, transient: bool) -> Self {
        self.transient = transient;
        self
    }

    pub fn refuses(&self) -> bool {
        self.severity == Severity::Refuse
    }
}

/// The words that the status uses.
impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.policy {
            _ if self.reason.is_strimzis() => write!(f, "{}", self.message),
            Some(policy) => write!(f, "{} [rule {}, policy {policy}]", self.message, self.rule),
            None => write!(f, "{} [rule {}]", self.message, self.rule),
        }
    }
}

pub(crate) fn config_field(key: &str) -> String {
    format!("spec.config.{key}")
}

/// Quotes a user's text for a message: escaped, and cut where it is longer than any legal name.
pub(crate) fn quoted(text: &str) -> String {
    const MOST: usize = 300;
    match text.char_indices().nth(MOST) {
        Some((end, _)) => format!("{:?}...", &text[..end]),
        None => format!("{text:?}"),
    }
}
