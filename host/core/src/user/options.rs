//! The settings that concern users.

use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;

use super::resource::key_of;
use crate::object::Key;
use crate::tenancy::scope::{Scope, is_namespace_name, is_subdomain};

#[derive(Debug, Clone, Default)]
pub struct UserOptions {
    /// As the broker's `super.users` has them, with or without `User:`.
    pub super_users: BTreeSet<String>,
    pub scram_listener: Option<Listener>,
    pub tls_listener: Option<Listener>,
}

impl UserOptions {
    /// True for a name that some KafkaUser could ask for, and would not be refused as a super user's.
    pub fn is_open_to_a_tenant(&self, scope: &Scope, name: &str) -> bool {
        let principal = name.strip_prefix("User:").unwrap_or(name);
        let is_possible = |key: Key| {
            is_namespace_name(&key.namespace)
                && is_subdomain(&key.name)
                && scope.has_users_in(&key.namespace)
        };
        key_of(principal).is_some_and(is_possible) && !self.is_super_user(principal)
    }

    pub(super) fn is_super_user(&self, principal: &str) -> bool {
        let mut names = self.super_users.iter();
        names.any(|name| name.strip_prefix("User:").unwrap_or(name) == principal)
    }
}

/// Where applications connect.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Listener {
    pub protocol: &'static str,
    /// `host:port`, or several with commas between.
    pub servers: String,
}

impl Listener {
    pub fn is_encrypted(&self) -> bool {
        self.protocol.ends_with("SSL")
    }
}

impl FromStr for Listener {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let is_server = |server: &str| {
            let (host, port) = server.rsplit_once(':').unwrap_or_default();
            let is_legal = |c: char| c.is_ascii_alphanumeric() || "-._:[]".contains(c);
            !host.is_empty() && host.chars().all(is_legal) && port.parse::<u16>().is_ok()
        };
        let (scheme, servers) = text.split_once("://").unwrap_or_default();
        let mut protocols = ["SASL_SSL", "SASL_PLAINTEXT", "SSL"].into_iter();
        match protocols.find(|protocol| protocol.eq_ignore_ascii_case(scheme)) {
            Some(protocol) if servers.split(',').all(is_server) => Ok(Self {
                protocol,
                servers: servers.to_owned(),
            }),
            _ => Err("it takes SASL_SSL, SASL_PLAINTEXT or SSL, then ://HOST:PORT".into()),
        }
    }
}

impl fmt::Display for Listener {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}://{}", self.protocol, self.servers)
    }
}
