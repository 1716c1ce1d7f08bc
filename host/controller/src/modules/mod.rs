//! Loads the modules that policies name, and follows those that can change in place.

mod guard;

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};
use tokio_util::task::AbortOnDropHandle;
use topickeeper_core::modules::{LoadFailure, LoadedModule, ModuleSource, ModuleSpec};

pub(super) use self::guard::{Guarded, Lanes};
use super::Operator;

/// How often a ConfigMap or a file is read again.
const POLL: Duration = Duration::from_secs(5);
const RECHECK: Duration = Duration::from_secs(15);
const RETRIES: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_secs(2))
    .with_max_delay(Duration::from_secs(60))
    .without_max_times();

/// Keeps one task for each module that a policy wants.
pub(crate) async fn supply(operator: Arc<Operator>) {
    let mut tasks = HashMap::<ModuleSpec, (AbortOnDropHandle<()>, Arc<AtomicBool>)>::new();
    loop {
        operator.policies_changed.notified().await;
        let index = operator.index.lock();
        let wanted = index.tenancy().wanted_modules();
        // A policy that went and came back has made the index drop what was delivered.
        tasks.retain(|spec, (_, delivered)| {
            wanted.contains_key(spec)
                && (index.tenancy().has_module(spec) || !delivered.load(Ordering::SeqCst))
        });
        for (spec, users) in wanted {
            tasks.entry(spec.clone()).or_insert_with(|| {
                let delivered = Arc::new(AtomicBool::new(false));
                let namespace = users
                    .first()
                    .map(|user| user.namespace.clone())
                    .unwrap_or_default();
                let task = follow(
                    Arc::clone(&operator),
                    spec.clone(),
                    namespace,
                    Arc::clone(&delivered),
                );
                (AbortOnDropHandle::new(tokio::spawn(task)), delivered)
            });
        }
    }
}

/// Its settings are checked in the turn of `namespace`, which asked for it.
async fn follow(
    operator: Arc<Operator>,
    spec: ModuleSpec,
    namespace: String,
    delivered: Arc<AtomicBool>,
) {
    let can_change = matches!(
        spec.source,
        ModuleSource::ConfigMap { .. } | ModuleSource::File(_)
    );
    let (mut last, mut failures) = (None::<Result<String, String>>, 0);
    let (mut unchecked, mut retries) = (false, RETRIES.build());
    loop {
        let fetched = operator
            .loader
            .load(&spec.source, spec.sha256.as_deref())
            .await;
        let outcome = fetched
            .as_ref()
            .map(|m| m.digest().to_owned())
            .map_err(String::clone);
        failures = if fetched.is_ok() { 0 } else { failures + 1 };
        // One failed read of a module that works is more likely a blip than news.
        let is_blip = failures == 1 && matches!(last, Some(Ok(_)));
        if !is_blip && (unchecked || last.as_ref() != Some(&outcome)) {
            let result = match fetched {
                Ok(module) => check(&operator, &spec, &namespace, module).await,
                Err(message) => Err(LoadFailure {
                    message,
                    transient: !matches!(spec.source, ModuleSource::Builtin(_)),
                }),
            };
            // The check of its settings can run out of time on a starved machine.
            unchecked = outcome.is_ok() && result.as_ref().is_err_and(|failure| failure.transient);
            let source = &spec.source;
            match &result {
                Ok(loaded) => tracing::info!(%source, sha256 = loaded.digest, "loaded a module"),
                Err(failure) => {
                    tracing::warn!(%source, cause = ?failure.message, "cannot use a module")
                }
            }
            operator.update(|index| {
                index.module_loaded(&spec, result);
                delivered.store(true, Ordering::SeqCst);
            });
            operator.statuses_stale.notify_one();
            last = Some(outcome);
        }
        match &spec.source {
            _ if unchecked => tokio::time::sleep(RECHECK).await,
            _ if can_change => tokio::time::sleep(POLL).await,
            ModuleSource::Oci(_) if failures > 0 => {
                tokio::time::sleep(retries.next().unwrap_or(RECHECK)).await;
            }
            _ => return,
        }
    }
}

async fn check(
    operator: &Operator,
    spec: &ModuleSpec,
    namespace: &str,
    module: Arc<topickeeper_sandbox::CompiledPolicy>,
) -> Result<LoadedModule, LoadFailure> {
    let loaded = LoadedModule {
        digest: module.digest().to_owned(),
        module: Arc::new(Guarded::new(module, &operator.lanes, &operator.metrics)),
    };
    let settings = spec.settings.clone();
    operator
        .lanes
        .run(namespace, move || loaded.checked(&settings))
        .await
}
