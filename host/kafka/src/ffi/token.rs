//! Hands librdkafka the token for its next logins.

use std::collections::BTreeMap;
use std::ptr::null_mut;
use std::time::UNIX_EPOCH;

use rdkafka::bindings as sys;
use rdkafka::client::Client;

use super::values::{accepted, c_string};
use crate::errors::Failure;
use crate::tokens::Token;

/// librdkafka's text for a refusal is not taken, as it can quote the token.
pub fn set_token(
    client: &Client,
    token: &Token,
    extensions: &BTreeMap<String, String>,
) -> Result<(), Failure> {
    let value = c_string(&token.value)?;
    // It serves only in librdkafka's log.
    let principal = c_string(token.subject.as_deref().unwrap_or("unknown"))?;
    let expires = token.expires.duration_since(UNIX_EPOCH).unwrap_or_default();
    let words = extensions.iter().flat_map(|(name, value)| [name, value]);
    let words = words.map(|word| c_string(word));
    let words = words.collect::<Result<Vec<_>, _>>()?;
    let mut pointers: Vec<_> = words.iter().map(|word| word.as_ptr()).collect();
    // SAFETY: the strings outlive the call. An error buffer of length 0 is never written to.
    accepted(unsafe {
        sys::rd_kafka_oauthbearer_set_token(
            client.native_ptr(),
            value.as_ptr(),
            expires.as_millis() as i64,
            principal.as_ptr(),
            pointers.as_mut_ptr(),
            pointers.len(),
            null_mut(),
            0,
        )
    })
}
