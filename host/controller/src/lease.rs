//! Leader election on a Lease.
//!
//! No two clocks are compared. A standby takes over when it has seen the Lease unchanged for its
//! whole duration. The leader counts from before it sent its last renewal, and stops a third
//! earlier, which leaves time for requests that are on their way.

use std::time::{Duration, Instant};

use k8s_openapi::api::coordination::v1::{Lease, LeaseSpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{MicroTime, ObjectMeta};
use kube::Api;
use kube::api::PostParams;
use topickeeper_kube::{Client, explain, status_code};
use topickeeper_settings::LeaseSettings;

use crate::leadership::{Leadership, Moment};

/// The running election.
pub(crate) struct Election {
    leadership: Leadership,
    candidate: Candidate,
    task: tokio::task::JoinHandle<()>,
}

#[derive(Clone)]
struct Candidate {
    leases: Api<Lease>,
    name: String,
    identity: String,
    duration: Duration,
}

impl Election {
    /// `None` when this leadership needs no election.
    pub(crate) fn start(
        settings: &LeaseSettings,
        leadership: &Leadership,
        client: &Client,
        namespace: &str,
    ) -> Option<Election> {
        if leadership.holds() {
            return None;
        }
        let host = std::env::var("HOSTNAME").unwrap_or_else(|_| "topickeeper".to_owned());
        let candidate = Candidate {
            leases: Api::namespaced(client.inner().clone(), namespace),
            name: settings.lease_name.clone(),
            // A restarted container has the same host name, and none of its predecessor's rights.
            identity: format!("{host}_{:016x}", fastrand::u64(..)),
            duration: settings.lease_duration,
        };
        let task = tokio::spawn(candidate.clone().campaign(leadership.clone()));
        Some(Election {
            leadership: leadership.clone(),
            candidate,
            task,
        })
    }

    /// Hands the Lease over at once. Call it only when no write is under way.
    pub(crate) async fn resign(self) {
        let (candidate, task) = (self.candidate, self.task);
        task.abort();
        let _ = task.await;
        let held = self.leadership.holds();
        self.leadership.end();
        if held && let Err(problem) = candidate.in_time(candidate.vacate()).await {
            tracing::warn!("cannot give up the Lease, so a standby must wait it out: {problem}");
        }
    }
}

impl Candidate {
    /// How often it renews, or looks at the Lease.
    fn period(&self) -> Duration {
        (self.duration / 7).min(Duration::from_secs(2))
    }

    async fn in_time<T>(
        &self,
        request: impl Future<Output = kube::Result<T>>,
    ) -> Result<T, String> {
        let answer = tokio::time::timeout(self.duration / 3, request).await;
        answer
            .map_err(|_| "the API server did not answer in time".to_owned())?
            .map_err(|error| explain(&error))
    }

    async fn campaign(self, leadership: Leadership) {
        let good_for = self.duration * 2 / 3;
        let renewed = self.stand_by().await;
        leadership.begin(renewed, good_for);
        tracing::info!(
            lease = self.name,
            identity = self.identity,
            "this replica now leads"
        );
        loop {
            tokio::time::sleep(self.period()).await;
            if !leadership.holds() {
                break;
            }
            let renewed = Moment::now();
            match self.in_time(self.renew(&leadership)).await {
                Ok(true) if leadership.extend(renewed) => {}
                Ok(_) => break,
                Err(problem) => {
                    tracing::warn!(lease = self.name, "cannot renew the Lease: {problem}")
                }
            }
        }
        leadership.end();
    }

    /// Returns the moment before the request that won the Lease.
    async fn stand_by(&self) -> Moment {
        let mut seen = None;
        let mut last_problem = None;
        loop {
            let asked = Moment::now();
            match self.in_time(self.try_to_take(&mut seen)).await {
                Ok(true) => return asked,
                Ok(false) => last_problem = None,
                Err(problem) if last_problem.as_ref() == Some(&problem) => {}
                Err(problem) => {
                    tracing::warn!(lease = self.name, "cannot compete for the Lease: {problem}");
                    last_problem = Some(problem);
                }
            }
            tokio::time::sleep(self.period()).await;
        }
    }

    /// `seen` is the Lease as it was last read, and since when it has been so.
    async fn try_to_take(&self, seen: &mut Option<(LeaseSpec, Instant)>) -> kube::Result<bool> {
        let found = self.leases.get_opt(&self.name).await?;
        // A Lease that was deleted still has a leader, who has yet to notice.
        let spec = found
            .as_ref()
            .map(|lease| lease.spec.clone().unwrap_or_default());
        if let Some(spec) = spec.filter(|spec| seen.as_ref().is_none_or(|(known, _)| known != spec))
        {
            let before = seen.as_ref().and_then(|(known, _)| holder(known));
            if let Some(leader) = holder(&spec).filter(|leader| before != Some(leader)) {
                tracing::info!(lease = self.name, leader, "standing by");
            }
            *seen = Some((spec, Instant::now()));
        }
        if let Some((spec, since)) = seen {
            let length = spec
                .lease_duration_seconds
                .and_then(|seconds| seconds.try_into().ok());
            let held_by_another = holder(spec).is_some_and(|holder| holder != self.identity);
            if held_by_another
                && since.elapsed() < length.map_or(self.duration, Duration::from_secs)
            {
                return Ok(false);
            }
        }
        let transitions = seen.as_ref().map_or(0, |(spec, _)| {
            spec.lease_transitions.unwrap_or(0).saturating_add(1)
        });
        let spec = Some(LeaseSpec {
            holder_identity: Some(self.identity.clone()),
            lease_duration_seconds: self.duration.as_secs().try_into().ok(),
            acquire_time: Some(now()),
            renew_time: Some(now()),
            lease_transitions: Some(transitions),
            ..LeaseSpec::default()
        });
        let params = PostParams::default();
        let written = match found {
            Some(lease) => {
                self.leases
                    .replace(&self.name, &params, &Lease { spec, ..lease })
                    .await
            }
            None => {
                let metadata = ObjectMeta {
                    name: Some(self.name.clone()),
                    ..ObjectMeta::default()
                };
                self.leases.create(&params, &Lease { metadata, spec }).await
            }
        };
        match written {
            Err(error) if status_code(&error) == Some(409) => Ok(false),
            other => other.map(|_| true),
        }
    }

    /// False when the Lease is no longer ours.
    async fn renew(&self, leadership: &Leadership) -> kube::Result<bool> {
        let Some(mut lease) = self.read_if_ours().await?.filter(|_| leadership.holds()) else {
            return Ok(false);
        };
        lease.spec.get_or_insert_default().renew_time = Some(now());
        self.leases
            .replace(&self.name, &PostParams::default(), &lease)
            .await
            .map(|_| true)
    }

    async fn vacate(&self) -> kube::Result<()> {
        let Some(mut lease) = self.read_if_ours().await? else {
            return Ok(());
        };
        lease.spec.get_or_insert_default().holder_identity = None;
        self.leases
            .replace(&self.name, &PostParams::default(), &lease)
            .await
            .map(drop)
    }

    async fn read_if_ours(&self) -> kube::Result<Option<Lease>> {
        let lease = self.leases.get_opt(&self.name).await?;
        Ok(lease.filter(|lease| lease.spec.as_ref().and_then(holder) == Some(&self.identity)))
    }
}

fn holder(spec: &LeaseSpec) -> Option<&str> {
    spec.holder_identity
        .as_deref()
        .filter(|holder| !holder.is_empty())
}

fn now() -> MicroTime {
    MicroTime(jiff::Timestamp::now())
}
