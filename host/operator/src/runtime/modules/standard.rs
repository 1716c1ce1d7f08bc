//! The standard module, which compiles while the watches list.

use std::sync::Arc;

use topickeeper_core::module::{
    EffectiveTopic, LiveView, ModuleError, ModuleFinding, Naming, Pairs, PolicyModule, Request,
    STANDARD,
};
use topickeeper_sandbox::{CompiledPolicy, Sandbox};

/// A call waits for the compiler. Passes never do, because they start after [`Self::compile`].
#[derive(Clone)]
pub(crate) struct Standard(pub Sandbox);

impl Standard {
    /// Starts at once, and not when it is awaited.
    pub(crate) fn compile(&self) -> impl Future<Output = anyhow::Result<()>> + use<> {
        let sandbox = self.0.clone();
        let compiling = tokio::task::spawn_blocking(move || sandbox.builtin_policy(STANDARD));
        async { Ok(compiling.await?.map(drop)?) }
    }

    fn compiled(&self) -> Result<Arc<CompiledPolicy>, ModuleError> {
        let compiled = self.0.builtin_policy(STANDARD);
        compiled.map_err(|error| ModuleError::Failed(error.to_string()))
    }
}

impl PolicyModule for Standard {
    fn check_settings(&self, settings: &str) -> Result<Vec<String>, ModuleError> {
        self.compiled()?.check_settings(settings)
    }

    fn name_topic(&self, request: &Request) -> Result<Naming, ModuleError> {
        self.compiled()?.name_topic(request)
    }

    fn config_defaults(&self, request: &Request) -> Result<Pairs, ModuleError> {
        self.compiled()?.config_defaults(request)
    }

    fn review(
        &self,
        request: &Request,
        effective: &EffectiveTopic,
        live: Option<&LiveView>,
    ) -> Result<Vec<ModuleFinding>, ModuleError> {
        self.compiled()?.review(request, effective, live)
    }
}
