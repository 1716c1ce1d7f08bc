//! What the reconcile of a user asks of the world, beyond the API server's resources.

// Whether these futures are `Send` is for each implementation to say.
#![allow(async_fn_in_trait)]

use std::collections::BTreeSet;
use std::sync::Arc;

use jiff::Timestamp;

use super::Secret;
use crate::effects::{ApiError, ApiReader, ApiWriter, Clock, Modules, NoWriter};
use crate::kafka::principal::{AccessChange, Password, Principals};
use crate::kafka::{KafkaError, NamePrefixes};
use crate::object::Key;

/// The certificates that go into users' Secrets, in PEM. An error says why there is none.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Authorities {
    /// Signs users' certificates.
    pub clients_ca: Result<Vec<u8>, String>,
    /// Verifies the brokers. `None` where applications trust them already.
    pub listener_ca: Result<Option<Vec<u8>>, String>,
}

/// A certificate and its key, in PEM.
#[derive(Clone, PartialEq, Eq)]
pub struct Certificate {
    pub certificate: Vec<u8>,
    pub key: Vec<u8>,
}

/// A new certificate, and the CA that signed it.
pub struct Issued {
    pub certificate: Certificate,
    pub ca: Vec<u8>,
}

/// Of a certificate that goes with its key.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Validity {
    pub common_name: String,
    pub until: Timestamp,
}

pub trait UserReader: Clock + Modules + ApiReader {
    /// As they were at most a moment ago, and since the last of [`super::Users::arrivals`], so
    /// that no principal is taken on old news. It fails on a cluster that has no authorizer.
    async fn principals(&self) -> Result<Arc<Principals>, KafkaError>;

    async fn topic_names(&self, prefixes: &NamePrefixes) -> Result<BTreeSet<String>, KafkaError>;
}

pub trait UserWriter: ApiWriter {
    async fn change_access(&self, principal: &str, change: &AccessChange)
    -> Result<(), KafkaError>;

    /// From the API server, and never from a cache.
    async fn read_secret(&self, key: &Key) -> Result<Option<Secret>, ApiError>;

    /// Creates it, or changes it if it is still as `old` has it.
    async fn write_secret(&self, old: Option<&Secret>, new: &Secret) -> Result<Secret, ApiError>;

    async fn delete_secret(&self, known: &Secret) -> Result<(), ApiError>;

    async fn authorities(&self) -> Arc<Authorities>;

    fn new_password(&self) -> Result<Password, String>;

    /// A digest of the text, from which a password in it cannot be read back.
    fn digest(&self, text: &str) -> String;

    async fn issue(&self, common_name: &str, days: u32) -> Result<Issued, String>;

    /// `None` unless both parts can be read, and belong together.
    fn validity(&self, certificate: &Certificate) -> Option<Validity>;

    /// In PKCS#12, with the certificate under `alias`.
    fn key_store(
        &self,
        alias: &str,
        certificate: &Certificate,
        password: &Password,
    ) -> Result<Vec<u8>, String>;
}

impl UserWriter for NoWriter {
    async fn change_access(&self, _: &str, _: &AccessChange) -> Result<(), KafkaError> {
        match *self {}
    }

    async fn read_secret(&self, _: &Key) -> Result<Option<Secret>, ApiError> {
        match *self {}
    }

    async fn write_secret(&self, _: Option<&Secret>, _: &Secret) -> Result<Secret, ApiError> {
        match *self {}
    }

    async fn delete_secret(&self, _: &Secret) -> Result<(), ApiError> {
        match *self {}
    }

    async fn authorities(&self) -> Arc<Authorities> {
        match *self {}
    }

    fn new_password(&self) -> Result<Password, String> {
        match *self {}
    }

    fn digest(&self, _: &str) -> String {
        match *self {}
    }

    async fn issue(&self, _: &str, _: u32) -> Result<Issued, String> {
        match *self {}
    }

    fn validity(&self, _: &Certificate) -> Option<Validity> {
        match *self {}
    }

    fn key_store(&self, _: &str, _: &Certificate, _: &Password) -> Result<Vec<u8>, String> {
        match *self {}
    }
}
