//! Keeps a module that loops from using up the machine, or the turns of other tenants.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::runtime::{Builder, Runtime};
use topickeeper_core::kafka::Pairs;
use topickeeper_core::modules::{
    EffectiveTopic, LiveView, ModuleError, ModuleFinding, Naming, PolicyModule, Request,
};

use crate::metrics::Metrics;
use crate::turns::Gate;

/// After this many exhausted calls in a row for one namespace, calls fail without being made.
const STRIKES: u32 = 3;
/// For this long. Then one more is tried.
const REST: Duration = Duration::from_secs(30);

const NORMAL_LANES: usize = 4;

/// A thread for each lane. Under load tokio's shared pool grows to four times as many, and each
/// thread has a heap of its own.
static THREADS: LazyLock<Runtime> = LazyLock::new(|| {
    let mut builder = Builder::new_current_thread();
    let threads = builder
        .max_blocking_threads(NORMAL_LANES + 1)
        .thread_name("wasm-lane");
    threads
        .build()
        .expect("a runtime without drivers needs nothing from the system")
});

/// Where module calls run: on blocking threads, one at a time for each namespace.
pub(crate) struct Lanes {
    normal: Gate,
    /// For namespaces whose module ran out of fuel lately. They wait only for each other.
    slow: Gate,
    exhausted: Mutex<HashMap<String, Instant>>,
}

impl Lanes {
    pub(crate) fn new() -> Self {
        Self {
            normal: Gate::new(1, NORMAL_LANES),
            slow: Gate::new(1, 1),
            exhausted: Mutex::default(),
        }
    }

    pub(crate) async fn run<T: Send + 'static>(
        &self,
        namespace: &str,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> T {
        let is_slow = || {
            let mut exhausted = self.exhausted.lock();
            exhausted.retain(|_, at| at.elapsed() < 2 * REST);
            exhausted.contains_key(namespace)
        };
        let mut permit = None;
        if !is_slow() {
            permit = self.normal.enter(namespace).await;
        }
        // It may have turned slow while it waited.
        if is_slow() {
            drop(permit);
            permit = self.slow.enter(namespace).await;
        }
        let ran = THREADS.spawn_blocking(work).await;
        drop(permit);
        match ran {
            Ok(result) => result,
            Err(error) if error.is_panic() => std::panic::resume_unwind(error.into_panic()),
            // The runtime is shutting down, and drops this task next.
            Err(_) => std::future::pending().await,
        }
    }
}

/// A module whose calls are counted, and suspended for a namespace where they keep running out.
pub(crate) struct Guarded {
    module: Arc<dyn PolicyModule>,
    lanes: Arc<Lanes>,
    metrics: Arc<Metrics>,
    strikes: Mutex<HashMap<(String, &'static str), Strikes>>,
}

struct Strikes {
    count: u32,
    last: Instant,
    error: ModuleError,
}

impl Guarded {
    pub(crate) fn new(
        module: Arc<dyn PolicyModule>,
        lanes: &Arc<Lanes>,
        metrics: &Arc<Metrics>,
    ) -> Self {
        Self {
            module,
            lanes: Arc::clone(lanes),
            metrics: Arc::clone(metrics),
            strikes: Mutex::default(),
        }
    }

    fn call<T>(
        &self,
        function: &'static str,
        request: &Request,
        call: impl FnOnce() -> Result<T, ModuleError>,
    ) -> Result<T, ModuleError> {
        let key = (request.topic.namespace.clone(), function);
        if let Some(strikes) = self.strikes.lock().get(&key)
            && strikes.count >= STRIKES
            && strikes.last.elapsed() < REST
        {
            return Err(strikes.error.clone());
        }
        let result = call();
        self.metrics.policy_call(function, result.is_ok());
        let earlier = self.strikes.lock().remove(&key);
        if let Err(error @ ModuleError::Exhausted(_)) = &result {
            let strikes = Strikes {
                count: earlier.map_or(1, |earlier| earlier.count.saturating_add(1)),
                last: Instant::now(),
                error: error.clone(),
            };
            self.lanes
                .exhausted
                .lock()
                .insert(key.0.clone(), strikes.last);
            self.strikes.lock().insert(key, strikes);
        }
        result
    }
}

impl PolicyModule for Guarded {
    fn check_settings(&self, settings: &str) -> Result<Vec<String>, ModuleError> {
        self.module.check_settings(settings)
    }

    fn name_topic(&self, request: &Request) -> Result<Naming, ModuleError> {
        self.call("name-topic", request, || self.module.name_topic(request))
    }

    fn config_defaults(&self, request: &Request) -> Result<Pairs, ModuleError> {
        self.call("config-defaults", request, || {
            self.module.config_defaults(request)
        })
    }

    fn review(
        &self,
        request: &Request,
        effective: &EffectiveTopic,
        live: Option<&LiveView>,
    ) -> Result<Vec<ModuleFinding>, ModuleError> {
        self.call("review", request, || {
            self.module.review(request, effective, live)
        })
    }
}
