//! Cruise Control for the reconciles. It has five slots for all its clients and its own liveness
//! probe, and every request, even a poll, keeps one for up to five seconds. So we go slowly.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;
use topickeeper_core::topic::TaskProgress;
use topickeeper_kafka::CruiseControl;

use crate::batcher::{Batcher, Batching};
use crate::leadership::Leadership;
use crate::metrics::Metrics;

/// Between two polls, and between two submissions.
const PACE: Duration = Duration::from_secs(5);
/// A resource that waits for a task asks at least twice a minute.
const FORGOTTEN: Duration = Duration::from_secs(120);
/// Their ids have to fit in a URL.
const MOST_POLLED: usize = 100;

pub(super) struct Replicas {
    client: Arc<CruiseControl>,
    /// Cruise Control runs one task at a time, so changes are asked for together.
    requests: Batcher<(String, u32), Result<String, String>>,
    tasks: Mutex<BTreeMap<String, Task>>,
    /// Held during a poll.
    next_poll: tokio::sync::Mutex<Instant>,
}

struct Task {
    asked: Instant,
    polled: Option<Instant>,
    progress: Result<TaskProgress, String>,
}

impl Replicas {
    pub(super) fn new(client: CruiseControl, batching: &Batching, leadership: Leadership) -> Self {
        let client = Arc::new(client);
        let submitter = Arc::clone(&client);
        let requests = Batcher::spawn(&batching.paced(PACE), move |changes: Vec<_>| {
            let (client, leadership) = (Arc::clone(&submitter), leadership.clone());
            async move { leadership.fence(client.submit(&changes)).await }
        });
        Self {
            client,
            requests,
            tasks: Mutex::default(),
            next_poll: Instant::now().into(),
        }
    }

    /// Gives the id of the task.
    pub(super) async fn request(&self, topic: &str, replicas: u32) -> Result<String, String> {
        let answer = self.requests.call((topic.to_owned(), replicas)).await;
        answer.ok_or("the request to Cruise Control was dropped")?
    }

    /// What the last poll said, which is one for all tasks. Until then a task counts as running.
    pub(super) async fn progress(
        &self,
        id: &str,
        metrics: &Metrics,
    ) -> Result<TaskProgress, String> {
        let asked = Instant::now();
        let new = Task {
            asked,
            polled: None,
            progress: Ok(TaskProgress::Running),
        };
        self.tasks.lock().entry(id.to_owned()).or_insert(new).asked = asked;
        if let Ok(mut next_poll) = self.next_poll.try_lock()
            && *next_poll <= asked
        {
            let ids = self.unfinished();
            if !ids.is_empty() {
                let answers = metrics
                    .timed("cruisecontrol_user_tasks", self.client.progress(&ids))
                    .await;
                *next_poll = Instant::now() + PACE;
                let mut tasks = self.tasks.lock();
                for (id, progress) in ids.iter().zip(answers) {
                    if let Some(task) = tasks.get_mut(id) {
                        (task.polled, task.progress) = (Some(asked), progress);
                    }
                }
            }
        }
        let tasks = self.tasks.lock();
        tasks
            .get(id)
            .map_or(Ok(TaskProgress::Running), |task| task.progress.clone())
    }

    /// Those that have waited longest for a poll.
    fn unfinished(&self) -> Vec<String> {
        let mut tasks = self.tasks.lock();
        tasks.retain(|_, task| task.asked.elapsed() < FORGOTTEN);
        let mut open: Vec<_> = tasks.iter().collect();
        open.retain(|(_, task)| matches!(task.progress, Ok(TaskProgress::Running) | Err(_)));
        open.sort_by_key(|(_, task)| task.polled);
        open.into_iter()
            .take(MOST_POLLED)
            .map(|(id, _)| id.clone())
            .collect()
    }
}
