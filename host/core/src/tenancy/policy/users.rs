//! What a policy says of KafkaUsers.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::kafka::principal::{ClientQuotas, QuotaKey};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct UsersSpec {
    /// The most KafkaUsers that the tenant may have. Running ones are not affected.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max: Option<u32>,
    /// The ways in which they may log in. Unset allows all but tls-external.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub authentication: Option<Vec<Login>>,
    /// Lets them have Create and Delete on their topics, which get round policies and the trash.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub topic_admin: Option<bool>,
    /// Each user's default, and its most.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub quotas: Option<UserQuotas>,
}

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
pub enum Login {
    #[serde(rename = "scram-sha-512")]
    ScramSha512,
    Tls,
    TlsExternal,
    None,
}

impl Login {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::ScramSha512 => "scram-sha-512",
            Self::Tls => "tls",
            Self::TlsExternal => "tls-external",
            Self::None => "none",
        }
    }

    pub(crate) fn is_by_certificate(self) -> bool {
        matches!(self, Self::Tls | Self::TlsExternal)
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct UserQuotas {
    /// Bytes a second that it may send to each broker.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub producer_byte_rate: Option<u32>,
    /// Bytes a second that it may fetch from each broker.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub consumer_byte_rate: Option<u32>,
    /// Its share of a broker's threads, where 100 is one thread.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub request_percentage: Option<u32>,
    /// Partitions a second that it may create or delete.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub controller_mutation_rate: Option<f64>,
}

impl UserQuotas {
    pub(crate) fn get(&self, key: QuotaKey) -> Option<f64> {
        match key {
            QuotaKey::ProducerByteRate => self.producer_byte_rate.map(f64::from),
            QuotaKey::ConsumerByteRate => self.consumer_byte_rate.map(f64::from),
            QuotaKey::RequestPercentage => self.request_percentage.map(f64::from),
            QuotaKey::ControllerMutationRate => self.controller_mutation_rate,
        }
    }

    pub(crate) fn values(&self) -> ClientQuotas {
        let value = |key| Some((key, self.get(key)?));
        QuotaKey::ALL.into_iter().filter_map(value).collect()
    }
}
