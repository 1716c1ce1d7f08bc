//! Components that the worker runs. Arguments and answers have the shapes that jco gives WIT types,
//! so the worker passes them on untouched.

mod converter;
mod policy;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use topickeeper_core::kafka::Pairs;
use topickeeper_core::modules::ModuleError;
use topickeeper_guest_replies::{MAX_MESSAGE, clean};

pub(crate) use self::converter::GuestConverter;
pub(crate) use self::policy::Policy;
use crate::worker;

pub(crate) struct Guest {
    digest: String,
}

/// How a call ended.
#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Ending<T> {
    Returned(T),
    /// The `err` of a WIT `result`.
    Error(String),
    Failed(String),
    Exhausted(String),
}

impl Guest {
    pub(crate) fn new(digest: &str) -> Self {
        Self {
            digest: digest.into(),
        }
    }

    fn call<T: DeserializeOwned>(
        &self,
        function: &str,
        arguments: Value,
    ) -> Result<Result<T, String>, ModuleError> {
        let call =
            json!({"type": "call", "digest": self.digest, "name": function, "values": arguments});
        let failed = |cause: &str| ModuleError::Failed(clean(cause, MAX_MESSAGE));
        match worker::ask(&call) {
            Ok(Ending::Returned(value)) => Ok(Ok(value)),
            Ok(Ending::Error(text)) => Ok(Err(text)),
            Ok(Ending::Failed(cause)) => Err(failed(&cause)),
            Ok(Ending::Exhausted(cause)) => Err(ModuleError::Exhausted(cause)),
            Err(cause) => Err(failed(&format!("does not match its interface: {cause}"))),
        }
    }
}

fn pairs(pairs: &Pairs) -> Value {
    pairs
        .iter()
        .map(|(key, value)| json!([key, value]))
        .collect()
}
