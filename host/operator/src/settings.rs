//! The flags of `run`.

use std::net::SocketAddr;
use std::time::Duration;

use topickeeper_core::topic::{Alterable, Options};

use crate::cruise_control::CruiseControlSettings;
use crate::kafka_access::KafkaSettings;
use crate::kube_access::KubeSettings;
use crate::lease::LeaseSettings;
use crate::logging::LogSettings;
use crate::module_loader::ModuleSettings;
use crate::selection::Selection;
use crate::variables::{Setting, duration, positive};

#[derive(Debug, Clone, clap::Args)]
pub struct RunSettings {
    /// Where to serve /healthy, /ready and /metrics
    #[arg(long, value_name = "ADDR", default_value = "0.0.0.0:8080", value_parser = address, variables = [])]
    pub listen: SocketAddr,

    /// Write nothing to Kafka or Kubernetes, and log what would be done
    #[arg(long, switch = false, variables = [])]
    pub dry_run: bool,

    /// Also time each kind of request, in the series `strimzi_<request>_duration_seconds`
    #[arg(long, switch = false, variables = ["STRIMZI_ENABLE_ADDITIONAL_METRICS"])]
    pub additional_metrics: bool,

    #[command(flatten)]
    pub kube: KubeSettings,

    #[command(flatten)]
    pub log: LogSettings,

    #[command(flatten)]
    pub pace: Pace,

    #[command(flatten)]
    pub lease: LeaseSettings,

    #[command(flatten)]
    _unused: Unused,

    #[command(flatten)]
    pub operator: OperatorSettings,
}

/// What decides a verdict. Commands that stand in for the operator take these too.
#[derive(Debug, Clone, clap::Args)]
pub struct OperatorSettings {
    #[command(flatten)]
    pub selection: Selection,

    #[command(flatten)]
    pub reconciling: Reconciling,

    #[command(flatten)]
    pub modules: ModuleSettings,

    #[command(flatten)]
    pub kafka: KafkaSettings,

    #[command(flatten)]
    pub cruise_control: CruiseControlSettings,
}

#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = "Reconciling")]
pub struct Reconciling {
    /// Do nothing unless the Kafka cluster has this id
    #[arg(long, value_name = "ID", variables = [])]
    pub cluster_id: Option<String>,

    /// Hold deleted resources until their topic is dealt with. Only home can do without
    #[arg(long, switch = true, variables = ["STRIMZI_USE_FINALIZERS"])]
    pub use_finalizers: bool,

    /// The config keys that may change on a live topic: ALL, NONE or a comma list
    #[arg(long, value_name = "KEYS", default_value = "ALL", variables = ["STRIMZI_ALTERABLE_TOPIC_CONFIG"])]
    pub alterable_topic_config: Alterable,

    /// Never read broker configs, for a Kafka that forbids it
    #[arg(long, switch = false, variables = ["STRIMZI_SKIP_CLUSTER_CONFIG_REVIEW"])]
    pub skip_cluster_config_review: bool,
}

#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = "Pace")]
pub struct Pace {
    /// How often every topic is compared with Kafka
    #[arg(long, value_name = "TIME", default_value = "2m", value_parser = duration)]
    #[arg(variables = ["STRIMZI_FULL_RECONCILIATION_INTERVAL_MS"])]
    pub resync_interval: Duration,

    /// The most topics in one Kafka request. Above 1000 counts as 1000, and topics are described 100 at a time at most
    #[arg(long, value_name = "N", default_value = "400", value_parser = positive::<usize>)]
    #[arg(variables = ["STRIMZI_MAX_BATCH_SIZE"])]
    pub max_batch_size: usize,

    /// How long a Kafka request may wait to fill. An idle operator does not wait
    #[arg(long, value_name = "TIME", default_value = "100ms", value_parser = duration)]
    #[arg(variables = ["STRIMZI_MAX_BATCH_LINGER_MS"])]
    pub max_batch_linger: Duration,

    /// The most requests about single resources that the API server gets at once
    #[arg(long, value_name = "N", default_value = "32", value_parser = positive::<usize>, variables = [])]
    pub max_api_requests: usize,
}

/// Strimzi's settings that mean nothing here. A value that Strimzi would refuse is still refused,
/// so that it does not lie in wait for a roll-back.
#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = "Checked, and without effect")]
struct Unused {
    /// The queue holds one entry for each resource, and cannot overflow
    #[arg(long, hide = true, value_parser = positive::<u64>, allow_hyphen_values = true, variables = ["STRIMZI_MAX_QUEUE_SIZE"])]
    max_queue_size: Option<u64>,

    /// None of Strimzi's gates affects topics
    #[arg(long, hide = true, value_parser = feature_gates, allow_hyphen_values = true, variables = ["STRIMZI_FEATURE_GATES"])]
    feature_gates: Option<String>,
}

impl OperatorSettings {
    pub fn options(&self) -> Options {
        Options {
            finalizers: self.reconciling.use_finalizers,
            alterable: self.reconciling.alterable_topic_config.clone(),
            cruise_control: self.cruise_control.cruise_control,
            offline: false,
        }
    }
}

impl Pace {
    pub(crate) fn batch_size(&self) -> usize {
        self.max_batch_size.min(1000)
    }
}

/// `HOST:PORT`, or `:PORT` or `PORT` for every interface.
fn address(text: &str) -> Result<SocketAddr, String> {
    let port = text.strip_prefix(':').unwrap_or(text).parse::<u16>();
    let everywhere = port.map(|port| SocketAddr::from(([0, 0, 0, 0], port)));
    (everywhere.or_else(|_| text.parse()))
        .map_err(|_| "it takes an IP address and a port, such as 127.0.0.1:8080, or a port".into())
}

/// Any name passes, since each release of Strimzi has its own.
fn feature_gates(text: &str) -> Result<String, String> {
    let mut names = std::collections::BTreeSet::new();
    let is_new = |gate: &str| match gate.trim().strip_prefix(['+', '-']) {
        Some(name) => !name.is_empty() && names.insert(name.to_owned()),
        None => false,
    };
    let valid = text.trim().split_terminator(',').all(is_new);
    valid
        .then(|| text.to_owned())
        .ok_or_else(|| "it takes a comma list of +Name and -Name, with each name once".into())
}
