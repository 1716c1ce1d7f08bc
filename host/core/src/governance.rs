//! A namespace's rules with their modules loaded, ready to be called.

use std::sync::Arc;

use crate::config_value;
use crate::finding::{Finding, Reason};
use crate::ledger::LoadFailure;
use crate::module::{ModuleError, ModuleFinding, PolicyModule, Request, TopicView};
use crate::policy::{Mode, Rules, Step};
use crate::resource::{Topic, TopicSpec};

/// A module that passed `check-settings`.
#[derive(Clone)]
pub struct LoadedModule {
    pub module: Arc<dyn PolicyModule>,
    /// The SHA-256 of its bytes, in hex.
    pub digest: String,
}

pub(crate) struct Governance {
    /// Its faults include the modules that failed to load.
    pub rules: Rules,
    /// One for each step, or none at all when there are faults.
    pub modules: Vec<Arc<dyn PolicyModule>>,
    pub standard: Arc<dyn PolicyModule>,
    pub offline: bool,
}

impl LoadedModule {
    /// Accepts a module for an entry of `spec.modules` if it accepts that entry's settings.
    pub fn checked(self, settings: &str) -> Result<Self, LoadFailure> {
        let (message, transient) = match self.module.check_settings(settings) {
            Ok(problems) if problems.is_empty() => return Ok(self),
            Ok(problems) => (
                format!("refuses its settings: {}", problems.join("; ")),
                false,
            ),
            Err(error) => (
                format!("{error}, while checking its settings"),
                matches!(error, ModuleError::Exhausted(_)),
            ),
        };
        Err(LoadFailure { message, transient })
    }
}

impl Governance {
    pub(crate) fn calls(&self) -> impl Iterator<Item = (&Step, &dyn PolicyModule)> {
        (self.rules.steps.iter()).zip(self.modules.iter().map(Arc::as_ref))
    }

    /// A request with empty settings.
    pub(crate) fn request(&self, topic: &Topic, spec: &TopicSpec) -> Request {
        let config = spec.config.iter();
        let texts = config.filter_map(|(k, v)| Some((k.clone(), config_value::text(v).ok()?)));
        Request {
            settings: "{}".into(),
            topic: TopicView {
                namespace: topic.metadata.namespace.clone(),
                name: topic.metadata.name.clone(),
                labels: topic.metadata.labels.clone().into(),
                annotations: topic.metadata.annotations.clone().into(),
                topic_name: spec.topic_name.clone(),
                partitions: spec.partitions,
                replicas: spec.replicas,
                config: texts.collect(),
            },
            prefix: self.rules.prefix.clone(),
            offline: self.offline,
        }
    }

    pub(crate) fn fault_findings(&self) -> Vec<Finding> {
        let faults = self.rules.faults.iter();
        let findings = faults.map(|fault| {
            let message = format!("the policy is not valid: {}", fault.problem);
            Finding::refuse(Reason::PolicyError, "invalid-policy", "spec", message)
                .under(Some(&fault.policy))
                .transient(fault.transient)
        });
        findings.collect()
    }
}

impl Step {
    pub(crate) fn finding(&self, found: ModuleFinding) -> Finding {
        let field = if found.field.is_empty() {
            "spec"
        } else {
            &found.field
        };
        let mut finding =
            Finding::refuse(Reason::PolicyViolation, &found.rule, field, found.message);
        finding.severity = found.severity;
        self.own(finding)
    }

    pub(crate) fn failure(&self, error: &ModuleError) -> Finding {
        self.own(module_failure(self.name.as_deref(), error))
    }

    fn own(&self, finding: Finding) -> Finding {
        let finding = finding.under(Some(&self.policy));
        match self.mode {
            Mode::Enforce => finding,
            Mode::Audit => finding.into_warning(),
        }
    }
}

pub(crate) fn module_failure(name: Option<&str>, error: &ModuleError) -> Finding {
    let message = format!("the module {:?} {error}", name.unwrap_or("standard"));
    // The wall clock also runs out on a starved machine, so that is worth another try.
    Finding::refuse(Reason::PolicyError, "module-failed", "spec", message)
        .transient(matches!(error, ModuleError::Exhausted(_)))
}
