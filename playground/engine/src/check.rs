//! What `topickeeper check` does.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use serde_json::json;
use topickeeper_check::{Check, File, Settings, Verdicts};
use topickeeper_core::modules::{LoadedModule, ModuleSpec, STANDARD};
use topickeeper_guest_replies::{MAX_MESSAGE, clean, verify};
use topickeeper_yaml::Source;

use crate::guests::{Guest, Policy};
use crate::worker;

#[derive(Deserialize)]
pub(crate) struct Task {
    policies: String,
    topics: String,
    /// For resources that name none.
    namespace: Option<String>,
}

impl Task {
    pub(crate) fn perform(self) -> Result<Verdicts, String> {
        let sources = [
            Source::new("policies.yaml", self.policies),
            Source::new("topics.yaml", self.topics),
        ]
        .map(File::from);
        let settings = Settings {
            namespace: self.namespace,
            ..Settings::default()
        };
        let standard = load(&format!("builtin:{STANDARD}"), None, None)?;
        let check =
            Check::new(&sources, &settings, standard.module).map_err(|bad| bad.to_string())?;
        for spec in check.wanted_modules() {
            check.provide(&spec, &load_wanted(&check, &spec));
        }
        Ok(check.finish())
    }
}

fn load_wanted(check: &Check, spec: &ModuleSpec) -> Result<LoadedModule, String> {
    let embedded = check.config_map_module(spec).transpose()?;
    let embedded = embedded.map(|bytes| BASE64_STANDARD.encode(bytes));
    load(&spec.source.to_string(), spec.sha256.as_deref(), embedded)
}

fn load(source: &str, pin: Option<&str>, embedded: Option<String>) -> Result<LoadedModule, String> {
    let request = json!({"type": "find", "source": source, "pin": pin, "embedded": embedded});
    let found: Result<String, String> = worker::ask(&request)?;
    let digest = found.map_err(|cause| clean(&cause, MAX_MESSAGE))?;
    verify(&digest, pin)?;
    Ok(LoadedModule {
        module: Arc::new(Policy(Guest::new(&digest))),
        digest,
    })
}
