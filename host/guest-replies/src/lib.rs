//! What the host accepts from a guest, wherever the guest ran.
//!
//! The sandbox and the playground both pass every answer through here, so that they cut, clean and
//! refuse the same things. Errors complete the sentence "The module ...".

#![warn(unreachable_pub)]

pub mod converter;
pub mod policy;
mod text;

pub use text::{MAX_MESSAGE, clean};

const MAX_RULE: usize = 64;

/// Holds a component's digest to the one that a policy pins, if it pins one.
pub fn verify(actual: &str, pin: Option<&str>) -> Result<(), String> {
    match pin.map(|pin| pin.strip_prefix("sha256:").unwrap_or(pin)) {
        Some(pin) if !pin.eq_ignore_ascii_case(actual) => Err(format!(
            "has the sha256 {actual}, and the policy asks for {pin}"
        )),
        _ => Ok(()),
    }
}
