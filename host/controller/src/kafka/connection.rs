//! The way to Kafka, with what must hold before anything is sent along it.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::watch;
use topickeeper_core::kafka::{KafkaError, KafkaErrorKind};
use topickeeper_kafka::{Admin, KafkaAccess, Observer};
use topickeeper_settings::BadSetting;

use crate::leadership::Leadership;

const PROBE_INTERVAL: Duration = Duration::from_millis(500);

pub(crate) struct Connection {
    access: KafkaAccess,
    observer: Observer,
    cluster_id: Option<String>,
    pub leadership: Leadership,
    /// While set, calls fail at once, and only one probe at a time waits for a time-out.
    outage: Mutex<Option<KafkaError>>,
    /// Told when Kafka is back after an outage.
    pub recovered: watch::Sender<()>,
}

impl Connection {
    pub(crate) fn new(
        access: KafkaAccess,
        cluster_id: Option<String>,
        observer: Observer,
        leadership: Leadership,
    ) -> Arc<Self> {
        Arc::new(Self {
            access,
            observer,
            cluster_id,
            leadership,
            outage: Mutex::default(),
            recovered: watch::Sender::new(()),
        })
    }

    pub(crate) fn outage(&self) -> Option<KafkaError> {
        self.outage.lock().clone()
    }

    /// The client for one batch. The id is checked every time, as an address can be reused.
    pub(crate) async fn open(&self) -> Result<Arc<Admin>, KafkaError> {
        self.outage().map_or(Ok(()), Err)?;
        let admin = self.access.admin();
        if self.cluster_id.is_some() {
            self.identify(&admin).await?;
        }
        Ok(Arc::new(admin.observed(Arc::clone(&self.observer))))
    }

    /// With `--cluster-id`, waits until Kafka has said who it is.
    pub(crate) async fn confirm_cluster(&self) -> Result<(), BadSetting> {
        let mut reported = false;
        while self.cluster_id.is_some() {
            match self.access.admin().cluster_id().await {
                Ok(id) => return self.mismatch(&id).map(BadSetting).map_or(Ok(()), Err),
                Err(error) if !std::mem::replace(&mut reported, true) => {
                    tracing::warn!(%error, "nothing is done until Kafka confirms --cluster-id");
                }
                Err(_) => tokio::time::sleep(PROBE_INTERVAL).await,
            }
        }
        Ok(())
    }

    /// Starts an outage, which lasts until a probe gets an answer.
    pub(crate) fn failed(self: &Arc<Self>, error: &KafkaError) {
        if self.outage.lock().replace(error.clone()).is_some() {
            return;
        }
        tracing::warn!(%error, "Kafka cannot be reached");
        let connection = Arc::clone(self);
        tokio::spawn(async move {
            loop {
                tokio::time::sleep(PROBE_INTERVAL).await;
                match connection.identify(&connection.access.admin()).await {
                    Err(error) if error.kind == KafkaErrorKind::Unavailable => {}
                    _ => break,
                }
            }
            *connection.outage.lock() = None;
            tracing::info!("Kafka can be reached again");
            connection.recovered.send_replace(());
        });
    }

    async fn identify(&self, admin: &Admin) -> Result<(), KafkaError> {
        let wrong_cluster = |mismatch| KafkaError {
            kind: KafkaErrorKind::Unavailable,
            message: format!(
                "org.apache.kafka.common.errors.InconsistentClusterIdException: {mismatch}"
            ),
        };
        let mismatch = self.mismatch(&admin.cluster_id().await?);
        mismatch.map(wrong_cluster).map_or(Ok(()), Err)
    }

    fn mismatch(&self, actual: &str) -> Option<String> {
        let expected = self
            .cluster_id
            .as_ref()
            .filter(|expected| *expected != actual)?;
        Some(format!(
            "--cluster-id is {expected:?}, but this Kafka cluster's id is {actual:?}"
        ))
    }
}
