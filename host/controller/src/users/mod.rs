//! What the operator keeps up for KafkaUsers, under `--users`.

mod authorities;
mod certificates;
mod effects;
mod listing;
pub(crate) mod log;

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Notify, watch};
use tokio::task::JoinSet;
use topickeeper_core::kafka::principal::AccessChange;
use topickeeper_core::object::Kind;
use topickeeper_core::user::UserReader;
use topickeeper_kafka::Admin;
use topickeeper_kube::secrets::{self, SecretNews};
use topickeeper_settings::UserSettings;

use self::authorities::Signers;
use self::listing::Listing;
use crate::Operator;
use crate::batcher::Batching;
use crate::kafka::{Calls, Connection, batched};
use crate::turns::Gate;

const RETRY: Duration = Duration::from_secs(10);

pub(crate) struct Users {
    /// Apart from that of topics, so that a flood of users makes no topic linger.
    pub batching: Batching,
    /// Shares out, by namespace, the turns that users have at the API server.
    pub api_share: Gate,
    /// Told at each resync.
    pub orphans_stale: Notify,
    changes: Calls<(String, AccessChange)>,
    listing: Listing,
    /// `None` until the CAs have been read for the first time.
    signers: watch::Sender<Option<Arc<Signers>>>,
    /// Making a key takes a core for a while, and topics need one too.
    key_making: Gate,
}

impl Users {
    pub(crate) fn new(connection: &Arc<Connection>, batching: Batching, requests: usize) -> Self {
        let change =
            |admin: Arc<Admin>, changes: Vec<_>| async move { admin.change_access(&changes).await };
        Self {
            changes: batched(connection, &batching, change),
            batching,
            api_share: Gate::new(requests.div_ceil(2), requests - requests / 3),
            orphans_stale: Notify::new(),
            listing: Listing::default(),
            signers: watch::Sender::new(None),
            key_making: Gate::new(1, 1),
        }
    }
}

/// Puts the tasks for users into `tasks`. None of them ever ends.
pub(crate) fn start(operator: &Arc<Operator>, settings: &UserSettings, tasks: &mut JoinSet<()>) {
    if settings.scram_listener.is_none() && settings.tls_listener.is_none() {
        tracing::warn!("without --scram-listener or --tls-listener, users' Secrets name no broker");
    }
    let follower = Arc::clone(operator);
    tasks.spawn(async move { follower.discovery.follow(Kind::User, || {}).await });
    tasks.spawn(find_orphans(Arc::clone(operator)));
    if operator.dry_run {
        return;
    }
    tasks.spawn(authorities::follow(Arc::clone(operator), settings.clone()));
    let index = operator.index.lock();
    let watches = index
        .watches()
        .all()
        .filter(|watch| watch.kind == Kind::User);
    for namespace in watches.map(|watch| watch.namespace.clone()) {
        if namespace
            .as_ref()
            .is_none_or(|n| index.scope().has_users_in(n))
        {
            tasks.spawn(follow_secrets(Arc::clone(operator), namespace));
        }
    }
}

async fn follow_secrets(operator: Arc<Operator>, namespace: Option<String>) {
    let namespace = namespace.as_deref();
    let tell = |news| {
        operator.update(|index| match news {
            SecretNews::Changed(secret, version) => index.secret_seen(&secret, version),
            SecretNews::Lost => index.doubt_secrets(namespace),
            SecretNews::Listed => {
                index.doubt_secrets(namespace);
                index.enqueue_users(namespace);
            }
        });
    };
    secrets::follow(&operator.client, namespace, tell).await;
}

/// Only Kafka knows the principals whose resources went while nobody looked.
async fn find_orphans(operator: Arc<Operator>) {
    let mut reported = None;
    loop {
        match operator.principals().await {
            Ok(principals) => {
                operator.update(|index| index.principals_listed(&principals));
                reported = None;
                operator.users.orphans_stale.notified().await;
            }
            Err(error) => {
                if reported.replace(error.clone()).as_ref() != Some(&error) {
                    tracing::warn!(%error, "cannot list Kafka's users");
                }
                tokio::time::sleep(RETRY).await;
            }
        }
    }
}
