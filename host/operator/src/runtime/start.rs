//! Starting the operator, and stopping it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Context, bail};
use parking_lot::Mutex;
use tokio::net::TcpListener;
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::sync::{Notify, Semaphore};
use tokio::task::JoinSet;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;
use topickeeper_core::ledger::Ledger;
use topickeeper_core::module::STANDARD;
use topickeeper_core::scope::Scope;

use super::batcher::{Batcher, Batching, IN_FLIGHT};
use super::fresh_policies::FreshPolicies;
use super::kafka::{Kafka, Link};
use super::modules::{Guarded, Lanes};
use super::turns::Gate;
use super::watch_progress::WatchProgress;
use super::{
    Operator, Replicas, discovery, dispatch, events, journal, modules, policy_status, probes,
    resync, watches,
};
use crate::crd_skew;
use crate::cruise_control::CruiseControl;
use crate::kafka_access::KafkaAccess;
use crate::leadership::Leadership;
use crate::lease::Election;
use crate::metrics::Metrics;
use crate::module_loader::ModuleLoader;
use crate::settings::RunSettings;

/// Within the 30 seconds that Kubernetes gives a pod by default.
const GRACE: Duration = Duration::from_secs(25);

/// Runs the operator until SIGTERM or SIGINT, then finishes the work in flight.
pub async fn run(settings: RunSettings) -> anyhow::Result<()> {
    let mut signals = Signals::new()?;
    let stop = CancellationToken::new();
    let mut work = std::pin::pin!(operate(&settings, stop.clone()));
    tokio::select! {
        ended = &mut work => return ended,
        () = signals.next() => stop.cancel(),
    }
    tracing::info!("finishing the work in flight");
    tokio::select! {
        ended = work => ended.inspect(|()| tracing::info!("stopped")),
        () = signals.next() => bail!("a second signal cut the work in flight short"),
        () = tokio::time::sleep(GRACE) => bail!("the work in flight did not end in {GRACE:?}"),
    }
}

async fn operate(settings: &RunSettings, stop: CancellationToken) -> anyhow::Result<()> {
    let mut tasks = JoinSet::new();
    let Some(started) = stop.run_until_cancelled(start(settings, &mut tasks)).await else {
        return Ok(());
    };
    let operator = started?;
    let namespace = operator.ledger.lock().scope().operator_namespace.clone();
    let election = Election::start(
        &settings.lease,
        &operator.leadership,
        &operator.client,
        &namespace,
    );
    operator.dispatching.store(true, Ordering::Relaxed);
    let unready_on_stop = async {
        stop.cancelled().await;
        operator.dispatching.store(false, Ordering::Relaxed);
        std::future::pending().await
    };
    tokio::select! {
        ended = dispatch::run(Arc::clone(&operator), stop.clone()) => ended?,
        () = operator.leadership.lost() => bail!("this replica no longer holds the Lease"),
        Some(ended) = tasks.join_next() => {
            ended.context("a background task crashed")?;
            bail!("a background task ended")
        }
        never = unready_on_stop => never,
    }
    if let Some(election) = election {
        election.resign().await;
    }
    Ok(())
}

/// Puts every task but the queue's into `tasks`. None of them ever ends.
async fn start(settings: &RunSettings, tasks: &mut JoinSet<()>) -> anyhow::Result<Arc<Operator>> {
    let operator = Arc::new(assemble(settings).await?);
    let handle = || Arc::clone(&operator);

    let listener = TcpListener::bind(settings.listen).await;
    let listener =
        listener.with_context(|| format!("cannot listen on {} (--listen)", settings.listen))?;
    tracing::info!(address = %listener.local_addr()?, "serving /healthy, /ready and /metrics");
    tasks.spawn(probes::serve(handle(), listener)?);

    operator.kafka.link.confirm_cluster().await?;
    let reviewer = handle();
    tokio::spawn(async move { reviewer.kafka.review_cluster_config().await });

    tokio::spawn(crd_skew::warn_of_missing_fields(operator.client.clone()));

    tasks.spawn(discovery::follow(handle()));
    let feeds = operator.ledger.lock().feeds();
    for feed in feeds {
        tasks.spawn(watches::run(handle(), feed));
    }
    tasks.spawn(modules::supply(handle()));
    tasks.spawn(resync::run(handle(), settings.pace.resync_interval));
    tasks.spawn(policy_status::survey(handle()));
    if !settings.dry_run {
        tasks.spawn(policy_status::write(handle()));
    }
    Ok(operator)
}

async fn assemble(run: &RunSettings) -> anyhow::Result<Operator> {
    let settings = &run.operator;
    // Contradictory settings are reported even where there is no cluster to connect to.
    let client = match run.kube.connect().await {
        Ok(client) => client,
        Err(error) => {
            return Err(settings
                .selection
                .scope("default")
                .map_or_else(Into::into, |_| error));
        }
    };
    let scope = settings.selection.scope(client.default_namespace())?;
    announce(&scope, run);
    let access = KafkaAccess::open(
        &settings.kafka,
        Some(client.clone()),
        &scope.cluster_namespace,
    )
    .await?;
    let metrics = Arc::new(Metrics::new(&scope, run.additional_metrics));
    // A dry run shadows the leader, and must not take its place.
    let leadership = Leadership::new(run.lease.leader_elect && !run.dry_run);
    let link = Link::new(
        access,
        settings.reconciling.cluster_id.clone(),
        metrics.kafka_observer(),
        leadership.clone(),
    );
    let batching = Batching::new(run.pace.batch_size(), run.pace.max_batch_linger);

    let lanes = Arc::new(Lanes::new());
    let sandbox = settings.modules.sandbox()?;
    let standard = sandbox.builtin_policy(STANDARD)?;
    let standard = Arc::new(Guarded::new(standard, &lanes, &metrics));
    let requests = run.pace.max_api_requests;
    let ledger = Ledger::new(scope.clone(), settings.options(run.dry_run), standard);
    Ok(Operator {
        watch_progress: WatchProgress::new(client.clone(), ledger.feeds(), &batching),
        loader: ModuleLoader::new(
            &settings.modules,
            sandbox,
            Some(client.clone()),
            &scope.operator_namespace,
        ),
        ledger: Arc::new(Mutex::new(ledger)),
        dry_run: run.dry_run,
        metrics,
        told: journal::Told::default(),
        // A namespace whose requests hang, as behind a broken webhook, leaves the others a share.
        api_gate: Gate::new(requests - requests / 3, requests),
        fresh_policies: FreshPolicies::new(client.clone(), &scope, &batching),
        discovery: discovery::Discovery::new(client.clone(), &batching),
        events: events::Events::spawn(client.clone(), leadership.clone()),
        client,
        kafka: Kafka::new(
            link,
            &batching,
            !settings.reconciling.skip_cluster_config_review,
        ),
        cruise_control: CruiseControl::new(&settings.cruise_control)?
            .map(|c| replicas(c, &batching, leadership.clone())),
        leadership,
        lanes,
        woken: Notify::new(),
        policies_changed: Notify::new(),
        statuses_stale: Notify::new(),
        surveys_stale: Notify::new(),
        batching,
        working: AtomicBool::new(false),
        dispatching: AtomicBool::new(false),
        heartbeat: Mutex::new(Instant::now()),
    })
}

fn replicas(client: CruiseControl, batching: &Batching, leadership: Leadership) -> Replicas {
    let client = Arc::new(client);
    let submitter = Arc::clone(&client);
    // Cruise Control works on one task at a time, so both kinds of traffic share these.
    let turns = Arc::new(Semaphore::new(IN_FLIGHT));
    let requests = Batcher::spawn(batching, move |changes: Vec<(String, u32)>| {
        let (client, leadership) = (Arc::clone(&submitter), leadership.clone());
        let turn = Arc::clone(&turns).acquire_owned();
        async move {
            let _turn = turn.await;
            vec![leadership.fence(client.submit(&changes)).await; changes.len()]
        }
    });
    Replicas { client, requests }
}

fn announce(scope: &Scope, settings: &RunSettings) {
    tracing::info!(
        version = env!("CARGO_PKG_VERSION"),
        watch = scope.watch.to_string(), home = scope.home,
        cluster_namespace = scope.cluster_namespace,
        operator_namespace = scope.operator_namespace,
        selector = ?scope.selector,
        dry_run = settings.dry_run,
        "starting"
    );
    tracing::debug!(?settings, "all settings");
    if !settings.operator.reconciling.use_finalizers && !scope.watches_only_home() {
        tracing::warn!(
            "finalizers are off in the home namespace only; tenants' resources get them"
        );
    }
}

struct Signals([Signal; 2]);

impl Signals {
    fn new() -> std::io::Result<Self> {
        Ok(Self([
            signal(SignalKind::terminate())?,
            signal(SignalKind::interrupt())?,
        ]))
    }

    async fn next(&mut self) {
        let [terminate, interrupt] = &mut self.0;
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    }
}
