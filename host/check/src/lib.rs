//! The operator's verdict on files: documents in, Kafka names and located findings out.
//!
//! The verdicts come from the core's own reconcile path. This crate adds what the API server would
//! say, and what the operator would pass over in silence. It performs no I/O, so it also builds for
//! the browser; the caller loads the modules between [`Check::new`] and [`Check::finish`].

#![warn(unreachable_pub)]

mod access;
mod clusters;
mod configs;
mod documents;
mod fields;
mod files;
mod findings;
mod hooks;
mod kinds;
mod labels;
mod operators;
mod quota;
mod remarks;
mod repository;
mod rule_lines;
mod templates;
mod verdicts;
mod vocabulary;
mod written;

use std::collections::BTreeSet;
use std::sync::Arc;

use topickeeper_core::dry_run::DryRun;
use topickeeper_core::modules::{LoadedModule, ModuleSource, ModuleSpec, PolicyModule};
use topickeeper_core::tenancy::scope::{BadScope, Scope, ScopeSettings};
use topickeeper_core::topic::Options;
use topickeeper_yaml::Diagnostic;

pub use crate::access::AccessVerdict;
use crate::clusters::Cluster;
use crate::documents::Documents;
pub use crate::fields::unknown_field;
pub use crate::files::{File, Placement, Unit};
pub use crate::kinds::intended_kind_name;
use crate::operators::Operators;
pub use crate::quota::QuotaUse;
pub use crate::repository::{ENDINGS, arrange};
pub use crate::verdicts::{TopicVerdict, Verdict, Verdicts};
pub use crate::vocabulary::vocabulary;

#[derive(Debug, Clone, Default)]
pub struct Settings {
    /// The operator's selection flags. What they leave out, an empty `operator_namespace` too, is
    /// inferred from the files.
    pub scope: ScopeSettings,
    /// For resources that name none.
    pub namespace: Option<String>,
    /// Finding no KafkaTopic to check is a warning and not an error.
    pub allow_empty: bool,
}

/// Files that have been read, waiting for their modules.
pub struct Check<'a> {
    documents: Documents<'a>,
    runs: Vec<(Cluster, DryRun)>,
    notes: Notes,
    allow_empty: bool,
}

/// What there is to say besides the verdicts.
#[derive(Clone, Default)]
struct Notes {
    diagnostics: Vec<Diagnostic>,
    assumptions: Vec<String>,
}

impl Notes {
    fn assume(&mut self, assumption: String) {
        self.assumptions.push(assumption);
    }
}

impl<'a> Check<'a> {
    /// `standard` is the built-in component of that name.
    pub fn new(
        files: &'a [File],
        settings: &Settings,
        standard: Arc<dyn PolicyModule>,
    ) -> Result<Self, BadScope> {
        let mut notes = Notes::default();
        let mut documents =
            Documents::read(files, settings.namespace.as_deref(), &mut notes.diagnostics);
        let scope = ScopeSettings {
            users: documents.settle_users(settings.scope.users, &mut notes),
            ..settings.scope.clone()
        };
        let operators = Operators::infer(&mut documents, &scope, &mut notes)?;
        let resources = &documents.resources;
        let clusters = clusters::sort(resources, &operators, &mut notes.diagnostics);
        let run = |cluster: Cluster| {
            let options = Options {
                offline: true,
                ..Options::default()
            };
            let members = [
                &cluster.policies,
                &cluster.topics,
                &cluster.users,
                &cluster.grants,
            ];
            let indexes = members.into_iter().flat_map(|members| members.values());
            let objects = indexes.filter_map(|&index| resources[index].stored.clone());
            let run = DryRun::new(cluster.scope.clone(), options, standard.clone(), objects);
            (cluster, run)
        };
        Ok(Self {
            runs: clusters.into_iter().map(run).collect(),
            documents,
            notes,
            allow_empty: settings.allow_empty,
        })
    }

    /// The modules to give to [`Self::provide`].
    pub fn wanted_modules(&self) -> BTreeSet<ModuleSpec> {
        self.runs
            .iter()
            .flat_map(|(_, run)| run.wanted_modules())
            .collect()
    }

    /// The bytes of a `configmap:` module, from a ConfigMap among the files. It is `None` for any
    /// other source. An error completes the sentence "The module ...".
    pub fn config_map_module(&self, spec: &ModuleSpec) -> Option<Result<Vec<u8>, String>> {
        let ModuleSource::ConfigMap { name, key } = &spec.source else {
            return None;
        };
        let (cluster, _) = self.wanting(spec).next()?;
        Some(
            self.documents
                .binary_data(&cluster.scope.operator_namespace, name, key),
        )
    }

    /// Takes a module, or the reason why there is none.
    pub fn provide(&self, spec: &ModuleSpec, module: &Result<LoadedModule, String>) {
        for (_, run) in self.wanting(spec) {
            run.provide(spec, module.clone());
        }
    }

    /// The operators that the files are judged under, as given or assumed. One may come twice.
    pub fn operators(&self) -> impl Iterator<Item = &Scope> {
        self.runs.iter().map(|(cluster, _)| &cluster.scope)
    }

    /// Call it once.
    pub fn finish(&self) -> Verdicts {
        verdicts::of(self)
    }

    fn wanting(&self, spec: &ModuleSpec) -> impl Iterator<Item = &(Cluster, DryRun)> {
        self.runs
            .iter()
            .filter(|(_, run)| run.index().tenancy().wanted_modules().contains_key(spec))
    }
}
