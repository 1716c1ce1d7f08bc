//! What Kafka has on record for its users: ACLs, quotas and passwords.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::ops::Range;

use jiff::Timestamp;

use super::acl::{Acl, Permission};

/// Every principal of the type `User`, at one moment.
#[derive(Debug, Clone, Default)]
pub struct Principals {
    /// When Kafka was asked.
    pub taken: Timestamp,
    /// By name, without `User:`.
    pub by_name: BTreeMap<String, Principal>,
    /// What a user gets that has no quota of its own.
    pub default_quotas: ClientQuotas,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Principal {
    pub acls: BTreeSet<Acl>,
    pub quotas: ClientQuotas,
    pub password: Option<StoredPassword>,
}

/// Above the 4,096 of Kafka's tools and of Strimzi, so that a password that they set shows.
pub const OUR_ITERATIONS: Range<i32> = 4200..5000;
/// Kafka's controller walks all its ACLs for each one that is to go, and topics wait meanwhile.
const MOST_REMOVALS: usize = 100;

/// Kafka shows no password, but its number of iterations tells who set it, and which one it is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum StoredPassword {
    Ours { iterations: i32 },
    Foreign,
}

pub type ClientQuotas = BTreeMap<QuotaKey, f64>;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum QuotaKey {
    ProducerByteRate,
    ConsumerByteRate,
    RequestPercentage,
    ControllerMutationRate,
}

impl QuotaKey {
    pub const ALL: [Self; 4] = [
        Self::ProducerByteRate,
        Self::ConsumerByteRate,
        Self::RequestPercentage,
        Self::ControllerMutationRate,
    ];

    /// In a resource.
    pub fn field(self) -> &'static str {
        match self {
            Self::ProducerByteRate => "producerByteRate",
            Self::ConsumerByteRate => "consumerByteRate",
            Self::RequestPercentage => "requestPercentage",
            Self::ControllerMutationRate => "controllerMutationRate",
        }
    }

    pub fn in_kafka(self) -> &'static str {
        match self {
            Self::ProducerByteRate => "producer_byte_rate",
            Self::ConsumerByteRate => "consumer_byte_rate",
            Self::RequestPercentage => "request_percentage",
            Self::ControllerMutationRate => "controller_mutation_rate",
        }
    }
}

/// It never shows in a log.
#[derive(Clone, PartialEq, Eq)]
pub struct Password(pub String);

impl fmt::Debug for Password {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("********")
    }
}

/// One write to one principal.
#[derive(Debug, Clone, PartialEq)]
pub enum AccessChange {
    AddAcls(Vec<Acl>),
    RemoveAcls(Vec<Acl>),
    /// Kafka's controller finds them, so this also reaches those that no broker shows yet.
    RemoveEvery(Permission),
    /// `None` removes the quota.
    SetQuotas(BTreeMap<QuotaKey, Option<f64>>),
    /// For SCRAM-SHA-512, and no other. A dry run knows no password.
    SetPassword {
        password: Password,
        iterations: i32,
    },
    RemovePassword,
}

impl AccessChange {
    /// The same change, in parts that are each small enough for one request.
    pub(crate) fn in_parts(self) -> Vec<Self> {
        match self {
            Self::RemoveAcls(acls) => {
                let parts = acls.chunks(MOST_REMOVALS);
                parts.map(|part| Self::RemoveAcls(part.to_vec())).collect()
            }
            whole => vec![whole],
        }
    }

    /// One line for each thing that changes.
    pub fn lines(&self) -> Vec<String> {
        let quota = |(key, value): (&QuotaKey, &Option<f64>)| match value {
            Some(value) => format!("set {} to {value}", key.field()),
            None => format!("remove {}", key.field()),
        };
        match self {
            Self::AddAcls(acls) => acls.iter().map(|acl| format!("add: {acl}")).collect(),
            Self::RemoveAcls(acls) => acls.iter().map(|acl| format!("remove: {acl}")).collect(),
            Self::RemoveEvery(Permission::Allow) => vec!["remove every allow rule".into()],
            Self::RemoveEvery(Permission::Deny) => vec!["remove every deny rule".into()],
            Self::SetQuotas(quotas) => quotas.iter().map(quota).collect(),
            Self::SetPassword { .. } => vec!["set the password".into()],
            Self::RemovePassword => vec!["remove the password".into()],
        }
    }
}
