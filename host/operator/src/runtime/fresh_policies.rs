//! Asks the API server whether the ledger has the policies that it has, before Kafka is changed.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use futures::{StreamExt, stream};
use kube::Client;
use parking_lot::Mutex;
use topickeeper_core::ledger::Ledger;
use topickeeper_core::policy::Policy;
use topickeeper_core::reconcile::ApiError;
use topickeeper_core::scope::Selection;

use super::batcher::{Batcher, Batching};
use crate::api::Collection;
use crate::kube_access::explain;

const TIMEOUT: Duration = Duration::from_secs(10);

type Listed = Result<Arc<Vec<Policy>>, String>;

pub struct FreshPolicies {
    /// Those who ask about a namespace at the same time share one request.
    lists: Batcher<String, Listed>,
    /// The namespaces whose policies the operator does without.
    waived: Mutex<BTreeSet<String>>,
}

impl FreshPolicies {
    pub fn new(client: Client, batching: &Batching) -> Self {
        let lists = Batcher::spawn(batching, move |asked: Vec<String>| {
            let client = client.clone();
            async move {
                let distinct = stream::iter(BTreeSet::from_iter(asked.clone()));
                let lists = distinct.map(|namespace| list(client.clone(), namespace));
                let lists: BTreeMap<_, _> = lists.buffer_unordered(8).collect().await;
                asked.iter().map(|name| lists[name].clone()).collect()
            }
        });
        Self {
            lists,
            waived: Mutex::default(),
        }
    }

    pub fn set_waived(&self, namespace: &str, waived: bool) {
        if waived {
            self.waived.lock().insert(namespace.to_owned());
        } else {
            self.waived.lock().remove(namespace);
        }
    }

    /// Checks the namespace's own policies and the platform's.
    pub async fn confirm(&self, ledger: &Mutex<Ledger>, namespace: &str) -> Result<(), ApiError> {
        let platform = ledger.lock().scope().operator_namespace.clone();
        let both = tokio::try_join!(
            self.compare(ledger, namespace),
            self.compare(ledger, &platform)
        );
        both.map(drop)
    }

    async fn compare(&self, ledger: &Mutex<Ledger>, namespace: &str) -> Result<(), ApiError> {
        if self.waived.lock().contains(namespace) {
            return Ok(());
        }
        let listed = self.lists.call(namespace.to_owned()).await;
        let listed = listed.unwrap_or(Err("the list of policies was dropped".into()));
        let listed = listed.map_err(ApiError::Failed)?;
        let ledger = ledger.lock();
        let ours = listed.iter().filter(|policy| {
            let names_namespaces = policy.spec.namespaces.is_some();
            ledger
                .scope()
                .select_policy(&policy.metadata, names_namespaces)
                == Selection::Ours
        });
        let known = ledger.policies_in(namespace).map(version);
        if BTreeSet::from_iter(ours.map(version)) == known.collect() {
            Ok(())
        } else {
            Err(ApiError::Changed)
        }
    }
}

/// Not the resource version, which our own status writes move.
fn version(policy: &Policy) -> (&str, i64) {
    (&policy.metadata.uid, policy.metadata.generation)
}

async fn list(client: Client, namespace: String) -> (String, Listed) {
    let request = Collection::POLICIES.list(&client, Some(&namespace));
    let listed = match tokio::time::timeout(TIMEOUT, request).await {
        Ok(Ok(objects)) => {
            let policies = objects.iter().filter_map(|o| Policy::from_json(o).ok());
            Ok(Arc::new(policies.collect()))
        }
        Ok(Err(error)) => Err(explain(&error)),
        Err(_) => Err("the API server did not list the policies in time".into()),
    };
    (namespace, listed)
}
