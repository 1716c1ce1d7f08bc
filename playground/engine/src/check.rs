//! What `topickeeper check` does.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};
use serde_json::json;
use topickeeper_check::{Check, Settings, Verdicts, arrange};
use topickeeper_core::modules::{LoadedModule, ModuleSource, ModuleSpec, STANDARD};
use topickeeper_core::tenancy::scope::{CLUSTER_LABEL, Scope, ScopeSettings, is_namespace_name};
use topickeeper_guest_replies::{MAX_MESSAGE, clean, verify};
use topickeeper_yaml::Diagnostic;

use crate::files::{self, TextFile};
use crate::guests::{Guest, Policy};
use crate::worker;

/// The settings are the command's flags.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Task {
    files: Vec<TextFile>,
    namespace: Option<String>,
    cluster_namespace: Option<String>,
    operator_namespace: Option<String>,
    watch: Option<String>,
    allow_empty: bool,
    users: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Outcome {
    verdicts: Verdicts,
    /// For each diagnostic.
    links: Vec<Links>,
    operators: BTreeSet<Operator>,
    /// The names of the `file:` modules that the policies ask for.
    wanted_files: BTreeSet<String>,
}

#[derive(Serialize)]
struct Links {
    /// The rows that it is about. The topics are counted first, then the users and grants.
    rows: BTreeSet<usize>,
    /// The file and line of its rule.
    origin: Option<Box<(String, usize)>>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
struct Operator {
    cluster: Option<String>,
    cluster_namespace: String,
    namespace: String,
    home: String,
}

impl Task {
    pub(crate) fn perform(self) -> Result<Outcome, String> {
        if let Some(bad) = self
            .namespace
            .as_ref()
            .filter(|name| !is_namespace_name(name))
        {
            return Err(format!("-n: {bad:?} is not the name of a namespace"));
        }
        let (inputs, folder) = files::gather(self.files);
        let (files, unread) = arrange(inputs, &folder, &|_| false);
        let settings = Settings {
            scope: ScopeSettings {
                watch: self.watch,
                users: self.users,
                cluster_namespace: self.cluster_namespace,
                operator_namespace: self.operator_namespace.unwrap_or_default(),
                ..ScopeSettings::default()
            },
            namespace: self.namespace,
            allow_empty: self.allow_empty,
        };
        let standard = load(&format!("builtin:{STANDARD}"), None, None)?;
        let check =
            Check::new(&files, &settings, standard.module).map_err(|bad| bad.to_string())?;
        let mut wanted_files = BTreeSet::new();
        for spec in check.wanted_modules() {
            check.provide(&spec, &load_wanted(&check, &spec));
            if let ModuleSource::File(name) = spec.source {
                wanted_files.insert(name);
            }
        }
        let mut verdicts = check.finish();
        verdicts.add_unread(unread);
        Ok(Outcome {
            links: links(&verdicts),
            operators: check.operators().map(operator).collect(),
            verdicts,
            wanted_files,
        })
    }
}

fn links(verdicts: &Verdicts) -> Vec<Links> {
    let topics = verdicts.topics.iter().map(|topic| topic.subject);
    let subjects = topics.chain(verdicts.access.iter().map(|one| one.subject));
    let rows: HashMap<_, _> = subjects.zip(0..).collect();
    let of = |found: &Diagnostic| Links {
        rows: verdicts
            .subjects(found)
            .filter_map(|subject| rows.get(&subject).copied())
            .collect(),
        origin: found.origin.clone(),
    };
    verdicts.diagnostics.iter().map(of).collect()
}

fn operator(scope: &Scope) -> Operator {
    Operator {
        cluster: scope.selector.get(CLUSTER_LABEL).cloned(),
        cluster_namespace: scope.cluster_namespace.clone(),
        namespace: scope.operator_namespace.clone(),
        home: scope.home.clone(),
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
