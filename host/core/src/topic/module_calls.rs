//! Calling a namespace's modules about one topic, and turning their answers into findings.

use std::sync::Arc;

use super::{Topic, TopicSpec};
use crate::kafka::config_value;
use crate::modules::{Fuel, ModuleError, ModuleFinding, PolicyModule, Request, TopicView};
use crate::object::{Finding, Reason};
use crate::tenancy::{LoadedRules, Mode, Step};

/// The calls that name one topic, or those that review it.
pub(crate) struct Calls<'a> {
    pub loaded: &'a LoadedRules,
    pub request: Request,
    /// For the namespace's own policies together.
    pub fuel: Fuel,
}

impl<'a> Calls<'a> {
    pub(crate) fn new(
        loaded: &'a LoadedRules,
        topic: &Topic,
        spec: &TopicSpec,
        offline: bool,
    ) -> Self {
        let config = spec.config.iter();
        let texts = config.filter_map(|(k, v)| Some((k.clone(), config_value::text(v).ok()?)));
        let request = Request {
            topic: TopicView {
                namespace: topic.metadata.namespace.clone(),
                name: topic.metadata.name.clone(),
                labels: topic.metadata.labels.clone(),
                annotations: topic.metadata.annotations.clone(),
                topic_name: spec.topic_name.clone(),
                partitions: spec.partitions,
                replicas: spec.replicas,
                config: texts.collect(),
            },
            prefix: loaded.rules.prefix.clone(),
            offline,
            ..Request::default()
        };
        Self {
            loaded,
            request,
            fuel: Fuel::full(),
        }
    }

    /// Makes a call with a step's settings, or with none.
    pub(crate) fn call<T>(
        &mut self,
        step: Option<&Step>,
        call: impl FnOnce(&Request) -> Result<T, ModuleError>,
    ) -> Result<T, ModuleError> {
        let is_own = step.is_some_and(|step| !step.from_platform);
        if is_own && self.fuel.left() == 0 {
            return Err(Fuel::exhausted());
        }
        self.request.settings = step.map_or("{}", |step| &step.module.settings).to_owned();
        self.request.fuel = is_own.then(|| self.fuel.clone());
        call(&self.request)
    }
}

impl LoadedRules {
    pub(crate) fn steps(&self) -> impl Iterator<Item = (&Step, &dyn PolicyModule)> {
        let modules = self.modules.iter().map(Arc::as_ref);
        self.rules.steps.iter().zip(modules)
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
        let mut finding = finding.under(Some(&self.policy));
        finding.module.clone_from(&self.name);
        match self.mode {
            Mode::Enforce => finding,
            Mode::Audit => finding.only_audited(),
        }
    }
}

pub(crate) fn module_failure(name: Option<&str>, error: &ModuleError) -> Finding {
    let message = format!("the module {:?} {error}", name.unwrap_or("standard"));
    // The wall clock also runs out on a starved machine, so that is worth another try.
    Finding::refuse(Reason::PolicyError, "module-failed", "spec", message)
        .transient(matches!(error, ModuleError::Exhausted(_)))
}
