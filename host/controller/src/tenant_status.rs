//! Keeps the KafkaTenants current. A namespace whose writes hang or fail holds up no other.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use tokio::task::JoinSet;
use tokio::time::Instant;
use topickeeper_core::effects::{ApiError, ApiWriter};
use topickeeper_core::tenant::{Tenant, TenantStatus, TenantWrite};

use super::Operator;

/// The least time between two rounds, so that a flood of changes costs few writes.
const REST: Duration = Duration::from_secs(1);
/// A round reads every tenant's share of the index, and may take this part of the time.
const ROUNDS_SHARE: u32 = 20;
const RETRY: Duration = Duration::from_secs(30);

/// What became of a namespace's last write.
enum Last {
    UnderWay,
    /// Until the watch shows it, the index asks for the same write again.
    Done {
        write: Box<TenantWrite>,
        version: Option<String>,
        at: Instant,
    },
    Failed(String, Instant),
}

impl Last {
    fn holds_back(&self, next: &TenantWrite) -> bool {
        let (write, version, at) = match self {
            Self::UnderWay => return true,
            Self::Failed(_, at) => return at.elapsed() < RETRY,
            Self::Done { write, version, at } => (&**write, version, at),
        };
        let is_lately = at.elapsed() < RETRY;
        match (write, next) {
            // An older CRD drops a field, and would be sent it for ever.
            (_, TenantWrite::Status(known, status))
                if version.as_ref() == Some(&known.metadata.resource_version) =>
            {
                status_of(write) == Some(status)
            }
            (TenantWrite::Create(old, _), TenantWrite::Create(new, _)) => is_lately && old == new,
            (TenantWrite::Create(..), TenantWrite::Status(known, _)) => {
                is_lately && version.is_some() && known.status == TenantStatus::default()
            }
            (TenantWrite::Status(old, _), TenantWrite::Status(new, _))
            | (TenantWrite::Delete(old), TenantWrite::Delete(new)) => is_lately && old == new,
            _ => false,
        }
    }
}

fn status_of(write: &TenantWrite) -> Option<&TenantStatus> {
    match write {
        TenantWrite::Create(_, status) | TenantWrite::Status(_, status) => Some(status),
        TenantWrite::Delete(_) => None,
    }
}

pub(super) async fn write(operator: Arc<Operator>) {
    operator.leadership.held().await;
    let mut last = HashMap::<String, Last>::new();
    let mut under_way = JoinSet::new();
    loop {
        while let Some(ended) = under_way.try_join_next() {
            let Ok((namespace, outcome)) = ended else {
                return;
            };
            last.insert(namespace, outcome);
        }
        let started = Instant::now();
        let writes = operator.index.lock().tenant_writes(Timestamp::now());
        let rest = REST.max(started.elapsed() * ROUNDS_SHARE);
        let writes: HashMap<_, _> = writes.into_iter().collect();
        last.retain(|name, last| matches!(last, Last::UnderWay) || writes.contains_key(name));
        for (namespace, write) in writes {
            if last.get(&namespace).is_some_and(|l| l.holds_back(&write)) {
                continue;
            }
            let before = last.insert(namespace.clone(), Last::UnderWay);
            let operator = Arc::clone(&operator);
            under_way.spawn(async move {
                let outcome = send(&operator, write).await;
                if let Last::Failed(error, _) = &outcome
                    && !matches!(before, Some(Last::Failed(same, _)) if same == *error)
                {
                    tracing::warn!(namespace, error, "cannot write a KafkaTenant");
                }
                operator.tenants_stale.notify_one();
                (namespace, outcome)
            });
        }
        tokio::time::sleep(rest).await;
        let patience = if last.is_empty() {
            Duration::MAX
        } else {
            RETRY
        };
        let _ = tokio::time::timeout(patience, operator.tenants_stale.notified()).await;
    }
}

async fn send(operator: &Operator, write: TenantWrite) -> Last {
    let written = async {
        match &write {
            TenantWrite::Create(object, status) => {
                let created: Tenant = operator.create_object(object).await?;
                operator.write_status(&created, status).await.map(Some)
            }
            TenantWrite::Status(known, status) => {
                operator.write_status(&**known, status).await.map(Some)
            }
            TenantWrite::Delete(known) => operator.delete_object(&**known).await.map(|()| None),
        }
    };
    let version = match written.await {
        Ok(tenant) => tenant.map(|tenant| tenant.metadata.resource_version),
        Err(ApiError::Changed) => None,
        Err(ApiError::Failed(cause)) => return Last::Failed(cause, Instant::now()),
    };
    let at = Instant::now();
    let write = Box::new(write);
    Last::Done { write, version, at }
}
