//! The real operator, under a ServiceAccount of its own.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::path::PathBuf;
use std::process::ExitStatus;
use std::time::Duration;

use nix::sys::signal::Signal;
use topickeeper_core::tenancy::scope::Namespaces;
use topickeeper_install::permissions::Access;

use crate::cli::Cli;
use crate::kafka::Gate;
use crate::kube::{Account, ApiRequest, strimzi_role};
use crate::metrics::Metrics;
use crate::paths::{scratch_dir, unique};
use crate::port::Port;
use crate::process::Process;
use crate::rig::{Namespace, Rig};
use crate::runtime::http_get;
use crate::wait::wait_for;

#[derive(Clone)]
enum Rights {
    Shipped,
    StrimzisRole(String),
    Given(Account),
}

/// The settings of an operator. Clone it to start the same one twice.
#[derive(Clone)]
#[must_use]
pub struct OperatorBuilder {
    rig: Rig,
    cli: Cli,
    access: Access,
    rights: Rights,
    api_proxy: Option<String>,
}

impl OperatorBuilder {
    pub(crate) fn new(rig: &Rig) -> Self {
        let access = Access {
            name: String::new(),
            namespace: rig.home.name.clone(),
            service_account: String::new(),
            watch: Namespaces::Only(BTreeSet::from([rig.home.name.clone()])),
            secrets: BTreeMap::new(),
            lease: None,
            users: None,
        };
        OperatorBuilder {
            rig: rig.clone(),
            cli: rig.cli(["run"]),
            access,
            rights: Rights::Shipped,
            api_proxy: None,
        }
    }

    /// Watches exactly these namespaces, with Roles only.
    pub fn watch(self, namespaces: &[&Namespace]) -> Self {
        let names: Vec<&str> = namespaces
            .iter()
            .map(|namespace| namespace.name.as_str())
            .collect();
        self.roles_in(namespaces)
            .env("TOPICKEEPER_WATCH", names.join(","))
    }

    /// Watches `*`, with the ClusterRole.
    pub fn watch_all(self) -> Self {
        self.cluster_role().env("TOPICKEEPER_WATCH", "*")
    }

    /// As Strimzi deploys it: `STRIMZI_NAMESPACE` and nothing but Strimzi's Role.
    pub fn as_strimzi(mut self, namespace: &Namespace) -> Self {
        self.rights = Rights::StrimzisRole(namespace.name.clone());
        self.env("STRIMZI_NAMESPACE", &namespace.name)
    }

    /// Gives Roles in just these namespaces, and leaves what it watches as it is.
    pub fn roles_in(mut self, namespaces: &[&Namespace]) -> Self {
        self.access.watch = Namespaces::Only(
            namespaces
                .iter()
                .map(|namespace| namespace.name.clone())
                .collect(),
        );
        self
    }

    /// Gives the ClusterRole, and leaves what it watches as it is.
    pub fn cluster_role(mut self) -> Self {
        self.access.watch = Namespaces::All;
        self
    }

    /// Lets it read one Secret.
    pub fn secret(mut self, namespace: &Namespace, name: &str) -> Self {
        self.access
            .secrets
            .entry(namespace.name.clone())
            .or_default()
            .insert(name.to_owned());
        self
    }

    /// Takes KafkaUsers too, with the right to, and to read the CAs that Strimzi would have made.
    pub fn users(mut self) -> Self {
        let (home, cluster) = (self.rig.home.clone(), self.rig.cluster.clone());
        self.access.users = Some([home.name.clone()].into());
        let names = ["clients-ca", "clients-ca-cert", "cluster-ca-cert"].into_iter();
        let reading = names.fold(self, |all, name| {
            all.secret(&home, &format!("{cluster}-{name}"))
        });
        reading.args(["--users"])
    }

    /// Competes for the Lease, with the right to.
    pub fn leader_elect(mut self) -> Self {
        self.access.lease = Some("topickeeper".to_owned());
        self.args(["--leader-elect"])
    }

    /// Runs under this account, and grants nothing.
    pub fn account(mut self, account: &Account) -> Self {
        self.rights = Rights::Given(account.clone());
        self
    }

    /// Reaches Kafka through a gate.
    pub fn through(self, gate: &Gate) -> Self {
        self.env("STRIMZI_KAFKA_BOOTSTRAP_SERVERS", gate.bootstrap())
    }

    /// Reaches the API server at another URL.
    pub fn api_proxy(mut self, url: &str) -> Self {
        self.api_proxy = Some(url.to_owned());
        self
    }

    pub fn resync(self, period: Duration) -> Self {
        self.env(
            "STRIMZI_FULL_RECONCILIATION_INTERVAL_MS",
            period.as_millis().to_string(),
        )
    }

    pub fn args<S: AsRef<OsStr>>(self, args: impl IntoIterator<Item = S>) -> Self {
        self.command(|cli| cli.args(args))
    }

    pub fn env(self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command(|cli| cli.env(name, value))
    }

    pub fn without_env(self, name: &str) -> Self {
        self.command(|cli| cli.without_env(name))
    }

    /// Edits or replaces the command. `KUBECONFIG` and `TOPICKEEPER_LISTEN` are set afterwards.
    pub fn command(mut self, edit: impl FnOnce(Cli) -> Cli) -> Self {
        self.cli = edit(self.cli);
        self
    }

    /// Starts it and waits for `/ready`.
    #[track_caller]
    pub fn start(self) -> Operator {
        let operator = self.spawn();
        operator.wait_ready();
        operator
    }

    /// Starts it and waits for nothing, for one that should exit or stay unready.
    #[track_caller]
    pub fn spawn(self) -> Operator {
        let account = self.make_account();
        let kubeconfig = account.kubeconfig_via(
            self.api_proxy.as_deref().unwrap_or(account.url()),
            &account.namespace,
        );
        let port = Port::free();
        let cli = self
            .cli
            .env("KUBECONFIG", kubeconfig)
            .env("TOPICKEEPER_LISTEN", port.address());
        let log = scratch_dir("operator").join("log");
        Operator {
            process: Process::spawn(&mut cli.command(), &log),
            account,
            cli,
            port,
            log,
        }
    }

    #[track_caller]
    fn make_account(&self) -> Account {
        let new_account = || {
            self.rig
                .kube
                .account(&self.access.namespace, &unique("operator"))
        };
        match &self.rights {
            Rights::Given(account) => account.clone(),
            Rights::StrimzisRole(namespace) => {
                let account = new_account();
                account.grant(namespace, strimzi_role());
                account
            }
            Rights::Shipped => {
                let account = new_account();
                let name = account.name.clone();
                account.install(
                    &Access {
                        service_account: name.clone(),
                        name,
                        ..self.access.clone()
                    }
                    .objects(),
                );
                account
            }
        }
    }
}

/// A running operator. Dropping it kills it, and prints its log if the test is failing.
#[must_use = "dropping an operator kills it"]
pub struct Operator {
    pub account: Account,
    process: Process,
    cli: Cli,
    port: Port,
    log: PathBuf,
}

impl Operator {
    pub fn pid(&self) -> u32 {
        self.process.pid()
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.port.address())
    }

    /// The status and body of one of its routes.
    pub fn http(&self, path: &str) -> Result<(u16, String), String> {
        http_get(&format!("{}{path}", self.url()))
    }

    pub fn is_ready(&self) -> bool {
        matches!(self.http("/ready"), Ok((200..300, _)))
    }

    #[track_caller]
    pub fn wait_ready(&self) {
        wait_for("the operator to be ready", || {
            assert_eq!(self.exit_status(), None, "the operator ended");
            match self.http("/ready")? {
                (200..300, _) => Ok(()),
                (code, body) => Err(format!("{code} {body}")),
            }
        });
    }

    #[track_caller]
    pub fn metrics(&self) -> Metrics {
        Metrics {
            text: wait_for("/metrics", || self.http("/metrics")).1,
        }
    }

    /// Its stdout and stderr, across restarts.
    pub fn log(&self) -> String {
        self.process.log()
    }

    pub fn log_path(&self) -> &std::path::Path {
        &self.log
    }

    /// Waits for a log line with this text, and returns the line.
    #[track_caller]
    pub fn wait_log(&self, text: &str) -> String {
        wait_for(&format!("the operator to log {text:?}"), || {
            self.log()
                .lines()
                .find(|line| line.contains(text))
                .map(str::to_owned)
                .ok_or_else(|| "no such line".to_owned())
        })
    }

    /// Its requests to the API server so far.
    pub fn requests(&self) -> Vec<ApiRequest> {
        self.account.requests()
    }

    /// Its writes to the API server so far, refused ones too. Those to KafkaTenants come at a pace
    /// of their own, and are in [`Self::tenant_writes`].
    pub fn writes(&self) -> Vec<ApiRequest> {
        let writes = self.requests().into_iter().filter(ApiRequest::is_write);
        writes
            .filter(|write| !write.resource.starts_with("kafkatenants"))
            .collect()
    }

    pub fn tenant_writes(&self) -> Vec<ApiRequest> {
        let writes = self.requests().into_iter().filter(ApiRequest::is_write);
        writes
            .filter(|write| write.resource.starts_with("kafkatenants"))
            .collect()
    }

    pub fn exit_status(&self) -> Option<ExitStatus> {
        self.process.exit_status()
    }

    #[track_caller]
    pub fn wait_exit(&self) -> ExitStatus {
        self.process.wait_exit()
    }

    /// SIGTERM, and waits for the end.
    #[track_caller]
    pub fn stop(&self) -> ExitStatus {
        self.process.signal(Signal::SIGTERM);
        self.wait_exit()
    }

    /// SIGKILL, and waits for the end.
    pub fn kill(&self) {
        self.process.kill();
    }

    /// SIGSTOP.
    pub fn freeze(&self) {
        self.process.signal(Signal::SIGSTOP);
    }

    /// SIGCONT.
    pub fn thaw(&self) {
        self.process.signal(Signal::SIGCONT);
    }

    /// Kills it if it runs, starts it with the same settings and account, and waits for `/ready`.
    #[track_caller]
    pub fn restart(&mut self) {
        self.respawn();
        self.wait_ready();
    }

    /// Like [`Operator::restart`], without the wait.
    pub fn respawn(&mut self) {
        self.kill();
        self.process = Process::spawn(&mut self.cli.command(), &self.log);
    }
}

impl Drop for Operator {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!(
                "--- the log of {} ---\n{}\n---",
                self.account.name,
                self.process.log_tail(80)
            );
        }
    }
}
