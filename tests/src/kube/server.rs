//! Starting and stopping a Kubernetes control plane.

use std::ops::Deref;
use std::path::PathBuf;
use std::process::Command;
use std::sync::{Arc, LazyLock};

use openssl::asn1::Asn1Time;
use openssl::ec::{EcGroup, EcKey};
use openssl::error::ErrorStack;
use openssl::hash::MessageDigest;
use openssl::nid::Nid;
use openssl::pkey::PKey;
use openssl::x509::extension::{BasicConstraints, SubjectAlternativeName};
use openssl::x509::{X509, X509Name};
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::api::Api;
use super::audit;
use crate::paths::{repository, scratch_dir, tool};
use crate::port::Port;
use crate::process::Process;
use crate::runtime::{http_client, http_get, send};

/// Which CRDs a new control plane starts with.
#[derive(Debug, Clone)]
pub enum Crds {
    /// Those in `crds/`.
    Ours,
    None,
    /// Files, or folders of them.
    Files(Vec<PathBuf>),
}

/// A control plane with RBAC on. It derefs to an [`Api`] with an administrator's rights.
#[derive(Clone)]
pub struct Kube {
    admin: Api,
}

#[must_use]
pub struct KubeBuilder {
    crds: Crds,
    audit: bool,
    flags: Vec<String>,
}

pub(super) struct Servers {
    pub dir: PathBuf,
    pub url: String,
    pub http: reqwest::Client,
    api_port: Port,
    etcd_ports: [Port; 2],
    flags: Vec<String>,
    controllers: Mutex<Option<Process>>,
    api_server: Mutex<Option<Process>>,
    etcd: Mutex<Option<Process>>,
}

impl Kube {
    /// The one that tests share. Leave its CRDs alone.
    pub fn shared() -> Kube {
        static SHARED: LazyLock<Kube> = LazyLock::new(|| Kube::start(Crds::Ours));
        SHARED.clone()
    }

    /// A private one, which costs some seconds of CPU. It ends with its last handle.
    pub fn start(crds: Crds) -> Kube {
        Kube::builder(crds).start()
    }

    pub fn builder(crds: Crds) -> KubeBuilder {
        KubeBuilder {
            crds,
            audit: true,
            flags: Vec::new(),
        }
    }

    pub fn etcd_url(&self) -> String {
        format!("http://{}", self.servers.etcd_ports[0].address())
    }

    /// Starts kube-controller-manager, once. Aggregated roles and garbage collection need it, and
    /// deleting a namespace calls this by itself.
    pub fn start_controllers(&self) {
        self.servers.start_controllers();
    }

    /// Kills the API server. Its data stays.
    pub fn stop(&self) {
        self.servers.api_server.lock().take();
    }

    /// Starts the API server again, on the same port.
    pub fn restart(&self) {
        self.restart_with(&[]);
    }

    /// The same, with more flags for this one run.
    pub fn restart_with(&self, flags: &[&str]) {
        self.stop();
        let servers = &self.servers;
        let mut command = self.api_server_command(&self.etcd_url(), &servers.api_port);
        command.args(flags);
        let process = Process::spawn(&mut command, &servers.dir.join("kube-apiserver.log"));
        process.wait_started(|| match self.try_request("GET", "/readyz", None)? {
            response if response.is_ok() => Ok(()),
            response => Err(response.body.to_string()),
        });
        *servers.api_server.lock() = Some(process);
    }

    pub(super) fn api_server_command(&self, etcd_url: &str, port: &Port) -> Command {
        let servers = &self.servers;
        let file = |name: &str| servers.dir.join(name).display().to_string();
        let mut command = Command::new(tool("kubernetes").join("bin/kube-apiserver"));
        command
            .args([
                "--etcd-servers",
                etcd_url,
                "--secure-port",
                &port.number.to_string(),
            ])
            .args([
                "--bind-address=127.0.0.1",
                "--advertise-address=127.0.0.1",
                "--endpoint-reconciler-type=none",
            ])
            .args([
                "--tls-cert-file",
                &file("server.crt"),
                "--tls-private-key-file",
                &file("server.key"),
            ])
            .args([
                "--token-auth-file",
                &file("tokens.csv"),
                "--authorization-mode=RBAC",
            ])
            .args(["--service-account-key-file", &file("server.key")])
            .args(["--service-account-signing-key-file", &file("server.key")])
            .args([
                "--service-account-issuer=https://kubernetes.default.svc",
                "--service-cluster-ip-range=10.0.0.0/24",
            ])
            .args(&servers.flags)
            // Memory is plentiful and CPU is not. In a virtual machine, taking back pages that were
            // given up can cost as much as the work.
            .envs([("GOGC", "300"), ("GODEBUG", "madvdontneed=0")]);
        command
    }

    /// Makes etcd forget every revision but the present one.
    #[track_caller]
    pub fn compact_etcd(&self) {
        let post = |path: &str, body: Value| {
            let url = format!("{}/v3/{path}", self.etcd_url());
            let (code, text) = send(self.servers.http.post(url).json(&body)).expect("etcd answers");
            // The API server compacts too, every five minutes.
            let done = code == 200 || text.contains("has been compacted");
            assert!(done, "etcd answered {code}: {text}");
            serde_json::from_str::<Value>(&text).expect("JSON")
        };
        let revision = &post("maintenance/status", json!({}))["header"]["revision"];
        post(
            "kv/compaction",
            json!({"revision": revision, "physical": true}),
        );
    }

    /// Kills etcd. Its data stays.
    pub fn stop_etcd(&self) {
        self.servers.etcd.lock().take();
    }

    /// Kills etcd, if it runs, and starts it on the same data.
    pub fn restart_etcd(&self) {
        let mut etcd = self.servers.etcd.lock();
        etcd.take();
        let (clients, peers) = (
            self.etcd_url(),
            format!("http://{}", self.servers.etcd_ports[1].address()),
        );
        let mut command = Command::new(tool("etcd").join("bin/etcd"));
        command
            .arg("--data-dir")
            .arg(self.servers.dir.join("etcd"))
            .args([
                "--listen-client-urls",
                &clients,
                "--advertise-client-urls",
                &clients,
            ])
            .args([
                "--listen-peer-urls",
                &peers,
                "--initial-advertise-peer-urls",
                &peers,
            ])
            .args([
                "--initial-cluster",
                &format!("default={peers}"),
                "--unsafe-no-fsync",
            ])
            // etcd 3.4 refuses to start on Arm without it.
            .env("ETCD_UNSUPPORTED_ARCH", "arm64");
        let process = Process::spawn(&mut command, &self.servers.dir.join("etcd.log"));
        process.wait_started(|| http_get(&format!("{clients}/version")).map(drop));
        *etcd = Some(process);
    }
}

impl Deref for Kube {
    type Target = Api;

    fn deref(&self) -> &Api {
        &self.admin
    }
}

impl KubeBuilder {
    /// Drops the audit log, which costs a benchmark CPU. Requests can then not be counted.
    pub fn without_audit(mut self) -> Self {
        self.audit = false;
        self
    }

    /// One more argument for kube-apiserver.
    pub fn flag(mut self, flag: &str) -> Self {
        self.flags.push(flag.to_owned());
        self
    }

    pub fn start(mut self) -> Kube {
        let dir = scratch_dir("kube");
        let write = |name: &str, content: &[u8]| {
            std::fs::write(dir.join(name), content).expect("a scratch file")
        };
        let (certificate, key) = self_signed().expect("OpenSSL makes a certificate");
        let token = format!("{:032x}", fastrand::u128(..));
        write("server.crt", &certificate);
        write("server.key", &key);
        write(
            "tokens.csv",
            format!("{token},admin,admin,system:masters\n").as_bytes(),
        );
        if self.audit {
            self.flags.extend(audit::flags(&dir));
        }
        let api_port = Port::free();
        let servers = Servers {
            url: format!("https://{}", api_port.address()),
            http: http_client(vec![
                reqwest::Certificate::from_pem(&certificate).expect("PEM"),
            ]),
            dir,
            api_port,
            etcd_ports: [Port::free(), Port::free()],
            flags: self.flags,
            controllers: Mutex::default(),
            api_server: Mutex::default(),
            etcd: Mutex::default(),
        };
        let kube = Kube {
            admin: Api::new(Arc::new(servers), token),
        };
        std::fs::copy(
            kube.kubeconfig("default"),
            kube.servers.dir.join("admin.kubeconfig"),
        )
        .expect("a scratch file");
        kube.restart_etcd();
        kube.restart();
        let paths = match self.crds {
            Crds::Ours => vec![repository().join("crds")],
            Crds::None => Vec::new(),
            Crds::Files(paths) => paths,
        };
        for path in paths {
            kube.apply_path(&path);
        }
        kube
    }
}

impl Servers {
    pub fn start_controllers(&self) {
        self.controllers.lock().get_or_insert_with(|| {
            let mut command = Command::new(tool("kubernetes").join("bin/kube-controller-manager"));
            command
                .arg("--kubeconfig")
                .arg(self.dir.join("admin.kubeconfig"))
                .args(["--controllers=namespace,garbagecollector,clusterrole-aggregation"])
                .args([
                    "--leader-elect=false",
                    "--secure-port=0",
                    "--kube-api-qps=200",
                    "--kube-api-burst=400",
                ]);
            Process::spawn(&mut command, &self.dir.join("kube-controller-manager.log"))
        });
    }
}

/// A self-signed certificate for 127.0.0.1 and ::1, and its key, as PEM.
pub fn self_signed() -> Result<(Vec<u8>, Vec<u8>), ErrorStack> {
    let curve = EcGroup::from_curve_name(Nid::X9_62_PRIME256V1)?;
    let ec_key = EcKey::generate(&curve)?;
    let key = PKey::from_ec_key(ec_key.clone())?;
    let mut name = X509Name::builder()?;
    name.append_entry_by_text("CN", "kube-apiserver")?;
    let name = name.build();
    let mut builder = X509::builder()?;
    builder.set_version(2)?;
    builder.set_subject_name(&name)?;
    builder.set_issuer_name(&name)?;
    builder.set_pubkey(&key)?;
    builder.set_not_before(Asn1Time::from_unix(0)?.as_ref())?;
    builder.set_not_after(Asn1Time::days_from_now(365)?.as_ref())?;
    builder.append_extension(BasicConstraints::new().critical().ca().build()?)?;
    let address = SubjectAlternativeName::new()
        .ip("127.0.0.1")
        .ip("::1")
        .build(&builder.x509v3_context(None, None))?;
    builder.append_extension(address)?;
    builder.sign(&key, MessageDigest::sha256())?;
    Ok((builder.build().to_pem()?, ec_key.private_key_to_pem()?))
}
