//! What the reconcile of a user gets from the real world.

use std::collections::BTreeSet;
use std::sync::Arc;

use openssl::error::ErrorStack;
use topickeeper_core::effects::{ApiError, TopicReader};
use topickeeper_core::kafka::principal::{AccessChange, Password, Principals};
use topickeeper_core::kafka::{KafkaError, NamePrefixes};
use topickeeper_core::object::{Key, Kind};
use topickeeper_core::user::{
    Authorities, Certificate, Issued, Secret, UserReader, UserWriter, Validity,
};
use topickeeper_kube::secrets;

use super::authorities::Signers;
use super::certificates;
use crate::Operator;

impl Operator {
    async fn signers(&self) -> Arc<Signers> {
        let mut signers = self.users.signers.subscribe();
        let read = signers.wait_for(Option::is_some).await.ok();
        read.and_then(|read| read.clone())
            .expect("the operator holds the sender")
    }
}

fn failed(error: ErrorStack) -> String {
    format!("OpenSSL cannot make the credentials: {error}")
}

impl UserReader for Operator {
    async fn principals(&self) -> Result<Arc<Principals>, KafkaError> {
        let arrivals = || self.index.lock().users().arrivals();
        Box::pin(self.users.listing.get(&self.kafka.connection, arrivals)).await
    }

    async fn topic_names(&self, prefixes: &NamePrefixes) -> Result<BTreeSet<String>, KafkaError> {
        let listing = self.list_usage(prefixes, false).await?;
        Ok(listing.topics.keys().cloned().collect())
    }
}

impl UserWriter for Operator {
    async fn change_access(
        &self,
        principal: &str,
        change: &AccessChange,
    ) -> Result<(), KafkaError> {
        let change = (principal.to_owned(), change.clone());
        self.kafka.call(&self.users.changes, change).await
    }

    async fn read_secret(&self, key: &Key) -> Result<Option<Secret>, ApiError> {
        let read = || secrets::read(&self.client, key);
        self.take_turn(Kind::User, &key.namespace, false, read)
            .await
    }

    async fn write_secret(&self, old: Option<&Secret>, new: &Secret) -> Result<Secret, ApiError> {
        let write = || secrets::write(&self.client, old, new);
        self.take_turn(Kind::User, &new.metadata.namespace, true, write)
            .await
    }

    async fn delete_secret(&self, known: &Secret) -> Result<(), ApiError> {
        let delete = || secrets::delete(&self.client, known);
        self.take_turn(Kind::User, &known.metadata.namespace, true, delete)
            .await
    }

    async fn authorities(&self) -> Arc<Authorities> {
        Arc::clone(&self.signers().await.authorities)
    }

    fn new_password(&self) -> Result<Password, String> {
        certificates::new_password().map_err(failed)
    }

    fn digest(&self, text: &str) -> String {
        openssl::base64::encode_block(&openssl::sha::sha256(text.as_bytes()))
    }

    async fn issue(&self, common_name: &str, days: u32) -> Result<Issued, String> {
        let (namespace, _) = common_name.split_once('.').unwrap_or_default();
        let _turn = self.users.key_making.enter(namespace).await;
        let (ca, name) = (self.signers().await.ca.clone()?, common_name.to_owned());
        let issued = tokio::task::spawn_blocking(move || ca.issue(&name, days)).await;
        issued.map_err(|error| error.to_string())?.map_err(failed)
    }

    fn validity(&self, certificate: &Certificate) -> Option<Validity> {
        certificates::validity(certificate)
    }

    fn key_store(
        &self,
        alias: &str,
        certificate: &Certificate,
        password: &Password,
    ) -> Result<Vec<u8>, String> {
        certificates::key_store(alias, certificate, password).map_err(failed)
    }
}
