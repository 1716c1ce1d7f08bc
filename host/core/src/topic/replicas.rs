//! Changing a topic's replica count through Cruise Control.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What Cruise Control says of a task.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TaskProgress {
    Running,
    Completed,
    Failed,
    /// It has no such task, because it restarted.
    Unknown,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ReplicasChange {
    /// pending until Cruise Control accepts the change, then ongoing.
    pub state: ChangeState,
    /// The replica count that was asked for.
    pub target_replicas: u32,
    /// Cruise Control's id for the task.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session_id: Option<String>,
    /// What went wrong, if anything did.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ChangeState {
    #[default]
    Pending,
    Ongoing,
}

impl ReplicasChange {
    /// The change after Cruise Control was asked for it, and gave a task id or an error.
    pub(crate) fn submitted(target_replicas: u32, answer: Result<String, String>) -> Self {
        Self {
            state: answer
                .as_ref()
                .map_or(ChangeState::Pending, |_| ChangeState::Ongoing),
            target_replicas,
            session_id: answer.clone().ok(),
            message: answer.err(),
        }
    }

    /// The change after its task was polled. `None` when it is over.
    pub(crate) fn polled(&self, answer: Result<TaskProgress, String>) -> Option<Self> {
        let pending = |message: Option<&str>| Self {
            target_replicas: self.target_replicas,
            message: message.map(String::from),
            ..Self::default()
        };
        let ongoing = |message| Self {
            message,
            ..self.clone()
        };
        match answer {
            Ok(TaskProgress::Completed) => None,
            Ok(TaskProgress::Running) => Some(ongoing(None)),
            Ok(TaskProgress::Failed) => {
                Some(pending(Some("Cruise Control's task ended in an error")))
            }
            Ok(TaskProgress::Unknown) => Some(pending(None)),
            Err(message) => Some(ongoing(Some(message))),
        }
    }
}
