//! Asks the API server whether the ledger has the policies that it has, before Kafka is changed.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use futures::{StreamExt, stream};
use kube::Client;
use parking_lot::Mutex;
use topickeeper_core::ledger::Ledger;
use topickeeper_core::policy::Policy;
use topickeeper_core::reconcile::ApiError;
use topickeeper_core::scope::{Scope, Watch};

use super::batcher::{Batcher, Batching};
use crate::api::Collection;
use crate::kube_access::explain;

const TIMEOUT: Duration = Duration::from_secs(10);
/// A request costs the API server about as much as this many more policies in an answer.
const POLICIES_PER_REQUEST: usize = 20;

type Listed = Result<Arc<Vec<Policy>>, String>;

pub(super) struct FreshPolicies {
    /// Those who ask at the same time share their requests.
    lists: Batcher<String, Listed>,
}

struct Lister {
    client: Client,
    may_list_all: bool,
    /// How long the last list of all policies was.
    all_policies: AtomicUsize,
}

impl FreshPolicies {
    pub(super) fn new(client: Client, scope: &Scope, batching: &Batching) -> Self {
        let lister = Arc::new(Lister {
            client,
            may_list_all: scope.watch == Watch::All,
            all_policies: AtomicUsize::new(0),
        });
        // A pass asks about two namespaces.
        let batching = batching.resized(2 * batching.size);
        let lists = Batcher::spawn(&batching, move |asked: Vec<String>| {
            let lister = Arc::clone(&lister);
            async move { lister.answer(&asked).await }
        });
        Self { lists }
    }

    /// Checks the namespace's own policies and the platform's.
    pub(super) async fn confirm(
        &self,
        ledger: &Mutex<Ledger>,
        namespace: &str,
    ) -> Result<(), ApiError> {
        let sources = ledger.lock().policy_sources(namespace);
        let compare = |namespace: String| async move {
            let listed = self.lists.call(namespace.clone()).await;
            let listed = listed.unwrap_or(Err("the list of policies was dropped".into()));
            let listed = listed.map_err(ApiError::Failed)?;
            let same = ledger.lock().has_policies(&namespace, &listed);
            same.then_some(()).ok_or(ApiError::Changed)
        };
        let compared = futures::future::try_join_all(sources.into_iter().map(compare));
        compared.await.map(drop)
    }
}

impl Lister {
    async fn answer(&self, asked: &[String]) -> Vec<Listed> {
        let distinct = BTreeSet::from_iter(asked.iter().cloned());
        let cost_of_all = 1 + self.all_policies.load(Ordering::Relaxed) / POLICIES_PER_REQUEST;
        if self.may_list_all && distinct.len() > cost_of_all {
            let listed = self.list(None).await;
            if let Ok(all) = &listed {
                self.all_policies.store(all.len(), Ordering::Relaxed);
            }
            return vec![listed; asked.len()];
        }
        let lists = stream::iter(distinct).map(|namespace| async move {
            let listed = self.list(Some(&namespace)).await;
            (namespace, listed)
        });
        let lists: BTreeMap<_, _> = lists.buffer_unordered(8).collect().await;
        asked.iter().map(|name| lists[name].clone()).collect()
    }

    async fn list(&self, namespace: Option<&str>) -> Listed {
        let request = Collection::POLICIES.list(&self.client, namespace);
        match tokio::time::timeout(TIMEOUT, request).await {
            Ok(Ok(objects)) => {
                let policies = objects.iter().filter_map(|o| Policy::from_json(o).ok());
                Ok(Arc::new(policies.collect()))
            }
            Ok(Err(error)) => Err(explain(&error)),
            Err(_) => Err("the API server did not list the policies in time".into()),
        }
    }
}
