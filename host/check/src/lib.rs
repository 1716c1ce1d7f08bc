//! The operator's verdict on files: documents in, Kafka names and located findings out.
//!
//! The verdicts come from the core's own reconcile path. This crate adds what the API server would
//! say, and what the operator would pass over in silence. It performs no I/O, so it also builds for
//! the browser; the caller loads the modules between [`Check::new`] and [`Check::finish`].

#![warn(unreachable_pub)]

mod clusters;
mod documents;
mod fields;
mod labels;
mod quota;
mod spelling;
mod verdicts;
mod written;

use std::collections::BTreeSet;
use std::sync::Arc;

use topickeeper_core::dry_run::DryRun;
use topickeeper_core::index::Object;
use topickeeper_core::modules::{LoadedModule, ModuleSource, ModuleSpec, PolicyModule};
use topickeeper_core::tenancy::scope::{BadScope, ScopeSettings};
use topickeeper_core::topic::Options;
use topickeeper_manifest::{Diagnostic, Source};

use crate::clusters::Cluster;
pub use crate::documents::intended_kind_name;
use crate::documents::{Documents, Kind};
pub use crate::quota::QuotaUse;
pub use crate::verdicts::{TopicVerdict, Verdict, Verdicts};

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
    /// One for each Kafka cluster that the files are meant for. Each has only the policies.
    forecasts: Vec<(Cluster, DryRun)>,
    diagnostics: Vec<Diagnostic>,
    assumptions: Vec<String>,
    allow_empty: bool,
}

impl<'a> Check<'a> {
    /// `standard` is the built-in component of that name.
    pub fn new(
        sources: &'a [Source],
        settings: &Settings,
        standard: Arc<dyn PolicyModule>,
    ) -> Result<Self, BadScope> {
        let mut diagnostics = Vec::new();
        let documents = Documents::read(sources, settings.namespace.as_deref(), &mut diagnostics);
        let (clusters, assumptions) =
            clusters::sort(&documents, &settings.scope, &mut diagnostics)?;
        let forecast = |cluster: Cluster| {
            let options = Options {
                offline: true,
                ..Options::default()
            };
            let policies = cluster.members_of(Kind::Policy);
            let policies = policies.filter_map(|index| documents.resources[index].policy());
            let topics = cluster.members_of(Kind::Topic);
            let topics = topics.filter_map(|index| documents.resources[index].topic());
            let forecast = DryRun::new(
                cluster.scope.clone(),
                options,
                standard.clone(),
                policies
                    .cloned()
                    .map(Object::from)
                    .chain(topics.cloned().map(Object::Topic)),
            );
            (cluster, forecast)
        };
        Ok(Self {
            forecasts: clusters.into_iter().map(forecast).collect(),
            documents,
            diagnostics,
            assumptions,
            allow_empty: settings.allow_empty,
        })
    }

    /// The modules to give to [`Self::provide`].
    pub fn wanted_modules(&self) -> BTreeSet<ModuleSpec> {
        let forecasts = self.forecasts.iter();
        forecasts
            .flat_map(|(_, forecast)| forecast.wanted_modules())
            .collect()
    }

    /// The bytes of a `configmap:` module, from a ConfigMap among the files. It is `None` for any
    /// other source. An error completes the sentence "The module ...".
    pub fn config_map_module(&self, spec: &ModuleSpec) -> Option<Result<Vec<u8>, String>> {
        let ModuleSource::ConfigMap { name, key } = &spec.source else {
            return None;
        };
        let mut forecasts = self.forecasts.iter();
        let (cluster, _) =
            forecasts.find(|(_, forecast)| forecast.wanted_modules().contains(spec))?;
        Some(
            self.documents
                .binary_data(&cluster.scope.operator_namespace, name, key),
        )
    }

    /// Takes a module, or the reason why there is none.
    pub fn provide(&self, spec: &ModuleSpec, module: &Result<LoadedModule, String>) {
        for (_, forecast) in &self.forecasts {
            if forecast.wanted_modules().contains(spec) {
                forecast.provide(spec, module.clone());
            }
        }
    }

    /// Call it once.
    pub fn finish(&self) -> Verdicts {
        verdicts::of(self)
    }
}
