//! Starting the operator, and stopping it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Context, bail};
use parking_lot::Mutex;
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::sync::Notify;
use tokio::task::JoinSet;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;
use topickeeper_core::index::Index;
use topickeeper_core::modules::STANDARD;
use topickeeper_core::object::Kind;
use topickeeper_core::tenancy::scope::Scope;
use topickeeper_kafka::{CruiseControl, KafkaAccess};
use topickeeper_kube::{Client, Discovery, crd_skew, watch};
use topickeeper_sandbox::loader::ModuleLoader;
use topickeeper_settings::RunSettings;

use super::batcher::Batching;
use super::fresh_policies::FreshPolicies;
use super::kafka::{Connection, Kafka};
use super::modules::{Guarded, Lanes};
use super::replicas::Replicas;
use super::turns::Gate;
use super::{
    Operator, dispatch, events, log, modules, moves, policy_status, probes, resync, survey,
    tenant_status, users,
};
use crate::leadership::Leadership;
use crate::lease::Election;
use crate::metrics::Metrics;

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
    let namespace = operator.index.lock().scope().operator_namespace.clone();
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

    let listener = topickeeper_settings::listen(settings.listen);
    let listener =
        listener.with_context(|| format!("cannot listen on {} (--listen)", settings.listen))?;
    tracing::info!(address = %listener.local_addr()?, "serving /healthy, /ready and /metrics");
    tasks.spawn(probes::serve(handle(), listener)?);

    operator.kafka.connection.confirm_cluster().await?;
    let reviewer = handle();
    tokio::spawn(async move { reviewer.kafka.review_cluster_config().await });

    tokio::spawn(crd_skew::warn_of_missing_fields(operator.client.clone()));

    let follower = handle();
    tasks.spawn(async move {
        // Resources that were waiting out a deletionDelay get no event of their own.
        let on_withdrawn = || follower.update(Index::enqueue_all);
        follower.discovery.follow(Kind::Topic, on_withdrawn).await;
    });
    let watches: Vec<_> = operator.index.lock().watches().all().cloned().collect();
    for watch in watches {
        let operator = handle();
        tasks.spawn(async move {
            watch::follow(&operator.client, &operator.discovery, watch, &*operator).await;
        });
    }
    tasks.spawn(modules::supply(handle()));
    tasks.spawn(resync::run(handle(), settings.pace.resync_interval));
    tasks.spawn(policy_status::list_usage(handle()));
    if settings.operator.selection.users {
        users::start(&operator, &settings.operator.users, tasks);
    }
    if !settings.dry_run {
        tasks.spawn(policy_status::write(handle()));
        tasks.spawn(moves::run(handle()));
    }
    if !operator.index.lock().scope().watches_only_home() {
        tasks.spawn(survey::run(handle(), settings.pace.resync_interval));
        if !settings.dry_run {
            tasks.spawn(tenant_status::write(handle()));
        }
    }
    Ok(operator)
}

async fn assemble(run: &RunSettings) -> anyhow::Result<Operator> {
    let settings = &run.operator;
    // Contradictory settings are reported even where there is no cluster to connect to.
    let client = match Client::connect(&run.kube).await {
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
        Some(Arc::new(client.clone())),
        &scope.cluster_namespace,
    )
    .await?;
    let metrics = Arc::new(Metrics::new(&scope, run.additional_metrics));
    // A dry run shadows the leader, and must not take its place.
    let leadership = Leadership::new(run.lease.leader_elect && !run.dry_run);
    let connection = Connection::new(
        access,
        settings.reconciling.cluster_id.clone(),
        metrics.kafka_observer(),
        leadership.clone(),
    );
    let new_batching = || Batching::new(run.pace.batch_size(), run.pace.max_batch_linger);
    let batching = new_batching();

    let lanes = Arc::new(Lanes::new());
    let sandbox = topickeeper_sandbox::loader::sandbox(&settings.modules)?;
    let standard = sandbox.builtin_policy(STANDARD)?;
    let standard = Arc::new(Guarded::new(standard, &lanes, &metrics));
    let requests = run.pace.max_api_requests;
    let index = Index::new(scope.clone(), settings.options(), standard);
    Ok(Operator {
        loader: ModuleLoader::new(
            &settings.modules,
            sandbox,
            Some(Arc::new(client.clone())),
            &scope.operator_namespace,
        ),
        index: Arc::new(Mutex::new(index)),
        dry_run: run.dry_run,
        metrics,
        logged: log::Logged::default(),
        // A namespace whose requests hang, as behind a broken webhook, leaves the others a share.
        api_gate: Gate::new(requests - requests / 3, requests),
        fresh_policies: FreshPolicies::new(client.clone(), &batching),
        discovery: Discovery::new(client.clone()),
        events: events::Events::spawn(client.clone(), leadership.clone()),
        client,
        users: users::Users::new(&connection, new_batching(), requests),
        kafka: Kafka::new(
            connection,
            &batching,
            !settings.reconciling.skip_cluster_config_review,
        ),
        cruise_control: CruiseControl::new(&settings.cruise_control)?
            .map(|client| Replicas::new(client, &batching, leadership.clone())),
        move_limits: settings.move_limits(),
        leadership,
        lanes,
        enqueued: Notify::new(),
        access_enqueued: Notify::new(),
        policies_changed: Notify::new(),
        statuses_stale: Notify::new(),
        usage_stale: Notify::new(),
        survey_stale: Notify::new(),
        tenants_stale: Notify::new(),
        wishes_changed: Notify::new(),
        batching,
        working: AtomicBool::new(false),
        dispatching: AtomicBool::new(false),
        heartbeat: Mutex::new(Instant::now()),
    })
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
