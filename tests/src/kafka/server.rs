//! Starting and stopping Kafka in KRaft mode.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Command;
use std::sync::{Arc, LazyLock};

use base64::Engine;
use nix::sys::signal::Signal;
use parking_lot::Mutex;

use super::gate::Gate;
use super::topics::Clients;
use crate::paths::{scratch_dir, tool};
use crate::port::Port;
use crate::process::Process;
use crate::wait::{DEADLINE, wait_within};

/// What every test broker gets: few threads, small files, and no waiting for peers.
const SMALL_AND_QUICK: &[(&str, &str)] = &[
    ("auto.create.topics.enable", "true"),
    ("num.network.threads", "1"),
    ("num.io.threads", "4"),
    ("background.threads", "2"),
    ("log.index.size.max.bytes", "4096"),
    ("log.cleaner.dedupe.buffer.size", "2097152"),
    ("offsets.topic.num.partitions", "1"),
    ("offsets.topic.replication.factor", "1"),
    ("transaction.state.log.replication.factor", "1"),
    ("transaction.state.log.min.isr", "1"),
    ("share.coordinator.state.topic.replication.factor", "1"),
    ("group.initial.rebalance.delay.ms", "0"),
    ("controller.quorum.election.timeout.ms", "1000"),
    ("broker.heartbeat.interval.ms", "500"),
    ("initial.broker.registration.timeout.ms", "180000"),
];

/// A Kafka cluster. Broker 0 is also its controller.
#[derive(Clone)]
pub struct Kafka {
    pub(super) cluster: Arc<Cluster>,
}

pub(super) struct Cluster {
    id: String,
    pub brokers: Vec<Broker>,
    pub clients: Mutex<Option<Arc<Clients>>>,
    jvm_options: Vec<String>,
    _controller_port: Port,
}

pub(super) struct Broker {
    dir: PathBuf,
    /// By listener name.
    pub ports: BTreeMap<String, Port>,
    process: Mutex<Option<Process>>,
    /// Its way to the controller, unless it is the controller.
    relay: Option<Gate>,
}

#[must_use]
pub struct KafkaBuilder {
    brokers: usize,
    racks: Vec<&'static str>,
    protocols: BTreeMap<String, String>,
    ipv6_listeners: Vec<String>,
    /// The address to bind and the name to advertise, by listener.
    hosts: BTreeMap<String, [String; 2]>,
    properties: BTreeMap<String, String>,
    format_args: Vec<String>,
    jvm_options: Vec<String>,
}

impl Kafka {
    /// The one that tests share. It creates topics on demand, so that a stray request shows.
    pub fn shared() -> Kafka {
        static SHARED: LazyLock<Kafka> = LazyLock::new(|| Kafka::builder().start());
        SHARED.clone()
    }

    /// A private one, which costs some seconds of CPU for each broker. It ends with its last handle.
    pub fn builder() -> KafkaBuilder {
        // A short-lived JVM is quickest with only the first compiler and the simplest collector.
        let jvm_options = [
            "-Xms256m",
            "-Xmx1g",
            "-XX:TieredStopAtLevel=1",
            "-XX:+UseSerialGC",
            "-XX:-UsePerfData",
        ];
        KafkaBuilder {
            brokers: 1,
            racks: Vec::new(),
            protocols: BTreeMap::from([("PLAINTEXT".to_owned(), "PLAINTEXT".to_owned())]),
            hosts: BTreeMap::new(),
            properties: SMALL_AND_QUICK
                .iter()
                .map(|&(key, value)| (key.to_owned(), value.to_owned()))
                .collect(),
            ipv6_listeners: Vec::new(),
            format_args: Vec::new(),
            jvm_options: jvm_options.map(str::to_owned).to_vec(),
        }
    }

    /// The plaintext listener, which the harness itself uses as `User:ANONYMOUS`.
    pub fn bootstrap(&self) -> String {
        self.listener("PLAINTEXT")
    }

    /// The bootstrap servers of a listener.
    pub fn listener(&self, name: &str) -> String {
        let addresses: Vec<String> = self
            .cluster
            .brokers
            .iter()
            .map(|broker| broker.ports[name].address())
            .collect();
        addresses.join(",")
    }

    pub fn cluster_id(&self) -> &str {
        &self.cluster.id
    }

    /// One of Kafka's own tools, such as `org.apache.kafka.tools.AclCommand`.
    pub fn java(&self, class: &str) -> Command {
        let mut command = Command::new(tool("java").join("bin/java"));
        command
            .args(&self.cluster.jvm_options)
            .arg("-cp")
            .arg(tool("kafka").join("libs/*"))
            .arg(class);
        command
    }

    /// Kills every broker. Their data stays. On the shared cluster, use a [`super::Gate`].
    pub fn stop(&self) {
        for broker in &self.cluster.brokers {
            broker.process.lock().take();
        }
    }

    /// Keeps all news from a broker other than 0. Its heartbeats go on, so it is not fenced.
    pub fn lag(&self, id: usize) {
        const FETCH: i16 = 1;
        let relay = self.cluster.brokers[id].relay.as_ref();
        relay
            .expect("the controller cannot lag")
            .hold_answers_to(FETCH);
    }

    /// Stops a broker's process, with its connections left open.
    pub fn freeze(&self, id: usize) {
        let process = self.cluster.brokers[id].process.lock();
        process
            .as_ref()
            .expect("a running broker")
            .signal(Signal::SIGSTOP);
    }

    /// Ends every lag and freeze.
    pub fn heal(&self) {
        for broker in &self.cluster.brokers {
            if let Some(relay) = &broker.relay {
                relay.open();
            }
            if let Some(process) = &*broker.process.lock() {
                process.signal(Signal::SIGCONT);
            }
        }
    }

    /// Kills every broker, and starts them on the same ports and data.
    pub fn restart(&self) {
        self.stop();
        self.start_stopped();
    }

    /// Starts the brokers that are not running, and waits until they serve.
    pub fn start_stopped(&self) {
        let stopped = self
            .cluster
            .brokers
            .iter()
            .filter(|broker| broker.process.lock().is_none());
        let start = |broker: &Broker| {
            let log = broker.dir.join("kafka.log");
            // Starting is told by a line of the log, so an earlier run's must go.
            let _ = std::fs::rename(&log, broker.dir.join("kafka.previous.log"));
            Process::spawn(
                self.java("kafka.Kafka")
                    .arg(broker.dir.join("server.properties")),
                &log,
            )
        };
        let started: Vec<_> = stopped.map(|broker| (broker, start(broker))).collect();
        for (broker, process) in started {
            let serves = || process.log().contains("Kafka Server started");
            process.wait_started(|| serves().then_some(()).ok_or_else(String::new));
            *broker.process.lock() = Some(process);
        }
        // New clients connect at once, where old ones would be backing off.
        self.cluster.clients.lock().take();
        self.wait_for_brokers();
    }
}

impl KafkaBuilder {
    pub fn brokers(mut self, count: usize) -> Self {
        self.brokers = count;
        self
    }

    /// Each broker's rack.
    pub fn racks(mut self, racks: &[&'static str]) -> Self {
        self.racks = racks.to_vec();
        self
    }

    /// A broker property. With an authorizer, put `User:ANONYMOUS` in `super.users`.
    pub fn property(mut self, key: &str, value: impl ToString) -> Self {
        self.properties.insert(key.to_owned(), value.to_string());
        self
    }

    /// One more listener, on a free port: say, `("MTLS", "SSL")`.
    pub fn listener(mut self, name: &str, protocol: &str) -> Self {
        self.protocols.insert(name.to_owned(), protocol.to_owned());
        self
    }

    /// The same, on `::1`.
    pub fn ipv6_listener(mut self, name: &str, protocol: &str) -> Self {
        self.ipv6_listeners.push(name.to_owned());
        self.listener(name, protocol)
    }

    /// Moves a listener off loopback, for a test in a network namespace of its own.
    pub fn reached_at(mut self, listener: &str, address: &str, name: &str) -> Self {
        let hosts = [address, name].map(str::to_owned);
        self.hosts.insert(listener.to_owned(), hosts);
        self
    }

    /// More arguments for formatting the storage, such as `--add-scram`.
    pub fn format_args(mut self, args: &[&str]) -> Self {
        self.format_args
            .extend(args.iter().map(|&arg| arg.to_owned()));
        self
    }

    /// Replaces the JVM's options, which suit a broker that lives for a minute.
    pub fn jvm_options(mut self, options: &[&str]) -> Self {
        self.jvm_options = options.iter().map(|&option| option.to_owned()).collect();
        self
    }

    pub fn start(self) -> Kafka {
        let controller_port = Port::free();
        let brokers = (0..self.brokers)
            .map(|id| self.configure(id, &controller_port))
            .collect();
        // A leading `-` would read as a flag.
        let id = base64::engine::general_purpose::URL_SAFE_NO_PAD
            .encode((fastrand::u128(..) >> 1).to_be_bytes());
        let jvm_options = self.jvm_options;
        let cluster = Cluster {
            id,
            brokers,
            clients: Mutex::default(),
            jvm_options,
            _controller_port: controller_port,
        };
        let kafka = Kafka {
            cluster: Arc::new(cluster),
        };
        let format = |broker: &Broker| {
            let mut command = kafka.java("kafka.tools.StorageTool");
            command
                .args(["format", "-t", kafka.cluster_id(), "-c"])
                .arg(broker.dir.join("server.properties"));
            Process::spawn(
                command.args(&self.format_args),
                &broker.dir.join("format.log"),
            )
        };
        for process in kafka.cluster.brokers.iter().map(format).collect::<Vec<_>>() {
            // As for a server's start: other servers start beside it.
            let ended = wait_within(3 * DEADLINE, "Kafka's storage to be formatted", || {
                process.exit_status().ok_or_else(|| process.log_tail(20))
            });
            assert!(
                ended.success(),
                "cannot format Kafka's storage:\n{}",
                process.log()
            );
        }
        kafka.start_stopped();
        kafka
    }

    fn configure(&self, id: usize, controller: &Port) -> Broker {
        let dir = scratch_dir("kafka");
        let ports: BTreeMap<String, Port> = self
            .protocols
            .keys()
            .map(|name| match self.ipv6_listeners.contains(name) {
                true => (name.clone(), Port::free().on_ipv6()),
                false => (name.clone(), Port::free()),
            })
            .collect();
        let [bound, advertised] = [0, 1].map(|side| {
            let listener = |(name, port): (&String, &Port)| match self.hosts.get(name) {
                Some(hosts) => format!("{name}://{}:{}", hosts[side], port.number),
                None => format!("{name}://{}", port.address()),
            };
            ports.iter().map(listener).collect::<Vec<_>>().join(",")
        });
        let protocols: String = self
            .protocols
            .iter()
            .map(|(name, protocol)| format!(",{name}:{protocol}"))
            .collect();
        let (roles, listeners) = match id {
            0 => (
                "broker,controller",
                format!("{bound},CONTROLLER://{}", controller.address()),
            ),
            _ => ("broker", bound),
        };
        let relay = (id > 0).then(|| Gate::before(&[controller.number], None));
        let voter = relay.as_ref().map_or(controller.address(), Gate::bootstrap);
        let mut lines = vec![
            format!("node.id={id}"),
            format!("process.roles={roles}"),
            format!("listeners={listeners}"),
            format!("advertised.listeners={advertised}"),
            format!("listener.security.protocol.map=CONTROLLER:PLAINTEXT{protocols}"),
            format!("controller.quorum.voters=0@{voter}"),
            format!("log.dirs={}", dir.join("data").display()),
            "controller.listener.names=CONTROLLER".to_owned(),
            "inter.broker.listener.name=PLAINTEXT".to_owned(),
        ];
        lines.extend(self.racks.get(id).map(|rack| format!("broker.rack={rack}")));
        lines.extend(
            self.properties
                .iter()
                .map(|(key, value)| format!("{key}={}", value.replace('\n', "\\n"))),
        );
        std::fs::write(dir.join("server.properties"), lines.join("\n")).expect("a scratch file");
        Broker {
            dir,
            ports,
            process: Mutex::default(),
            relay,
        }
    }
}
