//! Asks the API server whether the index has the policies that it has, before Kafka is changed.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use futures::{StreamExt, stream};
use parking_lot::Mutex;
use topickeeper_core::effects::ApiError;
use topickeeper_core::index::Index;
use topickeeper_core::tenancy::Policy;
use topickeeper_kube::{Client, Collection};

use super::batcher::{Batcher, Batching};

const TIMEOUT: Duration = Duration::from_secs(10);

type Listed = Result<Arc<Vec<Policy>>, String>;

pub(super) struct FreshPolicies {
    /// Those who ask at the same time share their requests.
    lists: Batcher<String, Listed>,
}

impl FreshPolicies {
    pub(super) fn new(client: Client, batching: &Batching) -> Self {
        let lists = Batcher::spawn(batching, move |asked| answer(client.clone(), asked));
        Self { lists }
    }

    /// Checks the namespace's own policies and the platform's.
    pub(super) async fn confirm(
        &self,
        index: &Mutex<Index>,
        namespace: &str,
    ) -> Result<(), ApiError> {
        let sources = index.lock().watches().policy_sources(namespace);
        let compare = |namespace: String| async move {
            let listed = self.lists.call(namespace.clone()).await;
            let listed = listed.unwrap_or(Err("the list of policies was dropped".into()));
            let listed = listed.map_err(ApiError::Failed)?;
            let same = index.lock().tenancy().has_policies(&namespace, &listed);
            same.then_some(()).ok_or(ApiError::Changed)
        };
        let compared = futures::future::try_join_all(sources.into_iter().map(compare));
        compared.await.map(drop)
    }
}

async fn answer(client: Client, asked: Vec<String>) -> Vec<Listed> {
    let distinct: BTreeSet<_> = asked.iter().cloned().collect();
    let lists = stream::iter(distinct).map(|namespace| list(client.clone(), namespace));
    let lists: BTreeMap<_, _> = lists.buffer_unordered(16).collect().await;
    asked.iter().map(|name| lists[name].clone()).collect()
}

async fn list(client: Client, namespace: String) -> (String, Listed) {
    let request = Collection::POLICIES.list(&client, Some(&namespace));
    let listed = match tokio::time::timeout(TIMEOUT, request).await {
        Ok(Ok(objects)) => {
            let policies = objects.iter().filter_map(|o| Policy::from_json(o).ok());
            Ok(Arc::new(policies.collect()))
        }
        Ok(Err(error)) => Err(error.message),
        Err(_) => Err("the API server did not list the policies in time".into()),
    };
    (namespace, listed)
}
