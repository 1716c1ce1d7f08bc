//! The settings of `run`.

use std::net::SocketAddr;
use std::time::Duration;

use topickeeper_core::kafka::throttle::LISTS;
use topickeeper_core::topic::{Alterable, MoveLimits, Options};
use tracing::level_filters::LevelFilter;

use crate::value::{LogFormat, Value};
use crate::{
    CruiseControlSettings, Group, KafkaSettings, ModuleSettings, MoveSettings, Rejected, Selection,
    UserSettings, Variables,
};

group! {
    pub struct RunSettings {
        /// Where to serve /healthy, /ready and /metrics. `[::]` is every address, of IPv4 too
        listen: SocketAddr { value: "ADDR", default: "[::]:8080" },

        /// Write nothing to Kafka or Kubernetes, and log what would be done
        dry_run: bool {},

        /// Also time each kind of request, in the series `strimzi_<request>_duration_seconds`
        additional_metrics: bool { strimzi: "STRIMZI_ENABLE_ADDITIONAL_METRICS" },

        ..kube: KubeSettings,
        ..log: LogSettings,
        ..pace: Pace,
        ..lease: LeaseSettings,
        ..operator: OperatorSettings,
    }
}

group! {
    /// What decides a verdict. Commands that stand in for the operator take these too.
    pub struct OperatorSettings {
        ..selection: Selection,
        ..reconciling: Reconciling,
        ..users: UserSettings,
        ..modules: ModuleSettings,
        ..kafka: KafkaSettings,
        ..moves: MoveSettings,
        ..cruise_control: CruiseControlSettings,
    }
}

group! {
    pub struct Reconciling under "Reconciling" {
        /// Do nothing unless the Kafka cluster has this id
        cluster_id: Option<String> { value: "ID" },

        /// Hold deleted resources until their topic is dealt with. Only home can do without
        use_finalizers: bool { default: "true", strimzi: "STRIMZI_USE_FINALIZERS" },

        /// The config keys that may change on a live topic: ALL, NONE or a comma list
        alterable_topic_config: Alterable {
            value: "KEYS",
            default: "ALL",
            strimzi: "STRIMZI_ALTERABLE_TOPIC_CONFIG",
        },

        /// Never read broker configs, for a Kafka that forbids it
        skip_cluster_config_review: bool { strimzi: "STRIMZI_SKIP_CLUSTER_CONFIG_REVIEW" },
    }
}

group! {
    pub struct Pace under "Pace" {
        /// How often every topic is compared with Kafka
        resync_interval: Duration {
            value: "TIME",
            default: "2m",
            strimzi: "STRIMZI_FULL_RECONCILIATION_INTERVAL_MS",
        },

        /// The most topics in one Kafka request. Above 1000 counts as 1000, and topics are described 100 at a time at most
        max_batch_size: usize { value: "N", default: "400", strimzi: "STRIMZI_MAX_BATCH_SIZE" },

        /// How long a Kafka request may wait to fill. An idle operator does not wait
        max_batch_linger: Duration {
            value: "TIME",
            default: "100ms",
            strimzi: "STRIMZI_MAX_BATCH_LINGER_MS",
        },

        /// The most requests about single resources that the API server gets at once
        max_api_requests: usize { value: "N", default: "32" },
    }
}

group! {
    pub struct KubeSettings {
        /// The kubeconfig context to use, in place of the current one
        context: Option<String> { value: "NAME" },
    }
}

group! {
    pub struct LogSettings {
        /// OFF, ERROR, WARN, INFO, DEBUG or TRACE
        log_level: LevelFilter { value: "LEVEL", default: "INFO", strimzi: "STRIMZI_LOG_LEVEL" },

        /// The form of each log line
        log_format: LogFormat { value: "FORMAT", default: "text", choices: &["text", "json"] },
    }
}

group! {
    pub struct LeaseSettings under "High availability" {
        /// Act only while holding a Lease in the operator's namespace. Other replicas stand by
        leader_elect: bool {},

        /// The Lease's name. Operators in one namespace that do different work need different ones
        lease_name: String { value: "NAME", default: "topickeeper" },

        /// How long a standby waits for a silent leader, in whole seconds
        lease_duration: Duration { value: "DURATION", default: "15s", check: whole_seconds },
    }
}

group! {
    /// Which installed operator a command stands in for.
    pub struct InstalledSettings under "Which operator" {
        /// The Deployment to take settings from. Flags override them. With its namespace, you also
        /// trust it with your credentials
        operator: Option<String> { value: "[NAMESPACE/]NAME" },
    }
}

impl RunSettings {
    /// As the operator reads them in a container with these variables and arguments.
    pub fn of_container(variables: &Variables, arguments: &[&str]) -> (Self, Vec<Rejected>) {
        let parser = clap::Command::new("run")
            .no_binary_name(true)
            .ignore_errors(true);
        let parser = parser.args(Self::settings().into_iter().map(crate::flags::flag));
        let flags = arguments
            .iter()
            .skip_while(|argument| !argument.starts_with('-'));
        let mut variables = variables.clone();
        if let Ok(matches) = parser.try_get_matches_from(flags) {
            variables.extend(crate::flags::given(Self::settings(), &matches));
        }
        let mut settings = Self::default();
        let rejected = settings.read(&variables);
        (settings, rejected)
    }

    /// Lays what a user gave over earlier settings. A new watch replaces the old one.
    pub fn override_with(&mut self, given: &Variables) {
        let mut new = Selection::default();
        new.read(given);
        if let Some(watch) = new.watch.or(new.strimzi_namespace) {
            self.operator.selection.forget_watched(&watch);
        }
        self.read(given);
    }
}

impl OperatorSettings {
    pub fn options(&self) -> Options {
        Options {
            finalizers: self.reconciling.use_finalizers,
            alterable: self.reconciling.alterable_topic_config.clone(),
            cruise_control: self.cruise_control.cruise_control,
            users: self.users.options(),
            moves_lack: self.moves_lack(),
            ..Options::default()
        }
    }

    /// The limits on moves, with no throttle where these settings forbid one.
    pub fn move_limits(&self) -> MoveLimits {
        let mut limits = self.moves.limits();
        limits.rate.take_if(|_| !self.may_throttle());
        limits
    }

    fn may_throttle(&self) -> bool {
        let reconciling = &self.reconciling;
        !reconciling.skip_cluster_config_review
            && reconciling.alterable_topic_config.allows(LISTS[0])
    }

    fn moves_lack(&self) -> Option<&'static str> {
        if !self.moves.move_replicas {
            Some("--move-replicas or Cruise Control")
        } else if self.moves.limits().rate.is_some() && !self.may_throttle() {
            Some(
                "--move-rate 0, as the operator may not read broker configs or change topic \
                 configs to set a throttle",
            )
        } else {
            None
        }
    }
}

impl Pace {
    pub fn batch_size(&self) -> usize {
        self.max_batch_size.min(1000)
    }
}

fn whole_seconds(text: &str) -> Result<String, String> {
    let fits =
        |length: Duration| length.subsec_nanos() == 0 && (2..=3600).contains(&length.as_secs());
    match Duration::parse(text).is_ok_and(fits) {
        true => Ok(text.to_owned()),
        false => Err("it takes whole seconds, from 2s to 1h".into()),
    }
}
