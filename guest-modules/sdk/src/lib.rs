//! Write a topickeeper policy module as plain functions over typed settings.
//!
//! Implement [`Policy`] for your settings and name the type in [`export!`]. Nothing here needs
//! WebAssembly, so unit tests run natively.
//!
//! ```
//! use topickeeper_policy::{Finding, Policy, Result, Review, field};
//!
//! #[derive(serde::Deserialize)]
//! struct Settings {
//!     label: String,
//! }
//!
//! impl Policy for Settings {
//!     fn review(&self, review: &Review) -> Result<Vec<Finding>> {
//!         if review.request.topic.labels.contains_key(&self.label) {
//!             return Ok(vec![]);
//!         }
//!         let message = format!("add the label {}", self.label);
//!         Ok(vec![Finding::refuse("label", field::label(&self.label), message)])
//!     }
//! }
//!
//! topickeeper_policy::export!(Settings);
//! ```

#![warn(missing_docs)]

#[cfg(target_arch = "wasm32")]
#[doc(hidden)]
pub mod component;
mod types;

use serde::de::DeserializeOwned;

pub use types::*;

/// An `Err` means that there is no verdict, and shows as `PolicyError`. To say no, return a
/// [`Finding`].
pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// A policy, implemented on the type that its `settings` deserialize into. Every method is optional.
#[allow(unused_variables)]
pub trait Policy: DeserializeOwned {
    /// Lists what is wrong with settings that did deserialize. Any entry makes the policy invalid.
    fn check(&self) -> Vec<String> {
        Vec::new()
    }

    /// Names a topic that has neither `spec.topicName` nor a pinned name.
    fn name(&self, request: &Request) -> Result<Naming> {
        Ok(Naming::Pass)
    }

    /// Gives config values for the keys that the KafkaTopic leaves out.
    fn config_defaults(&self, request: &Request) -> Result<Pairs> {
        Ok(Pairs::new())
    }

    /// Lists what is wrong with a topic.
    fn review(&self, review: &Review) -> Result<Vec<Finding>> {
        Ok(Vec::new())
    }
}

/// Reads and checks settings as the host has them checked when it loads a policy.
pub fn load<P: Policy>(json: &str) -> std::result::Result<P, Vec<String>> {
    let policy: P = parse(json).map_err(|problem| vec![problem])?;
    let problems = policy.check();
    if problems.is_empty() {
        Ok(policy)
    } else {
        Err(problems)
    }
}

fn parse<P: Policy>(json: &str) -> std::result::Result<P, String> {
    let mut reader = serde_json::Deserializer::from_str(json);
    serde_path_to_error::deserialize(&mut reader).map_err(|error| {
        // People write settings in YAML, so a position in the JSON would mislead them.
        let text = error.inner().to_string();
        let problem = text
            .rsplit_once(" at line ")
            .map_or(&*text, |(head, _)| head);
        match error.path().iter().next() {
            Some(_) => format!("{}: {problem}", error.path()),
            None => problem.to_owned(),
        }
    })
}

/// Makes the crate a `topickeeper:policy` component that runs the given [`Policy`].
#[macro_export]
macro_rules! export {
    ($policy:ty) => {
        #[cfg(target_arch = "wasm32")]
        const _: () = {
            type Exported = $crate::component::Component<$policy>;
    $crate::component::export_component!(Exported with_types_in $crate::component);
        };
        // Natively this keeps the policy in use, and checks that it is one.
        const _: fn(&str) -> bool = |json| $crate::load::<$policy>(json).is_ok();
    };
}
