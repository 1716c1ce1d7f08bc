//! A change of a topic's replica count, as its status shows it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::moves::Progress;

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
    /// pending until the change has begun, then ongoing.
    pub state: ChangeState,
    /// The replica count that was asked for.
    pub target_replicas: u32,
    /// Cruise Control's id for the task.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session_id: Option<String>,
    /// How far it has come, what it waits for, or what went wrong.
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
    /// A change that the operator makes itself. `earlier` stands until a round has seen the topic.
    pub(crate) fn moved(target: u32, progress: Option<&Progress>, earlier: Option<Self>) -> Self {
        let earlier = earlier.filter(|c| c.target_replicas == target && c.session_id.is_none());
        let mut change = earlier.unwrap_or_default();
        change.target_replicas = target;
        if let Some(progress) = progress {
            let Progress {
                done,
                moving,
                total,
                hold,
            } = progress;
            if *moving > 0 {
                change.state = ChangeState::Ongoing;
            }
            let counts = (*total > 0)
                .then(|| format!("partitions: {done} of {total} done, {moving} moving"));
            let parts = counts.into_iter().chain(hold.iter().map(|h| h.to_string()));
            change.message = Some(parts.collect::<Vec<_>>().join("; "));
        }
        change
    }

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
