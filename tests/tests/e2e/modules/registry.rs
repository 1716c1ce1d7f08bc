//! A real OCI registry on loopback, with a private CA and a password.

use std::net::TcpStream;
use std::path::{Path, PathBuf};
use std::process::Command;

use topickeeper_tests::*;

use topickeeper_tests::pki::{Identity, file};

const USER: &str = "author";
const PASSWORD: &str = "not-a-secret";
/// The bcrypt hash of the password, at the lowest cost.
const PASSWORD_HASH: &str = "$2b$04$QRvPVWe.vsEtevyELzqakedLIs5/Np1Sm3vQXyj4vpomZ4r6TCyB6";

pub struct Registry {
    pub ca_file: PathBuf,
    process: Process,
    port: Port,
}

impl Registry {
    pub fn start() -> Registry {
        Self::serve(true, Port::free())
    }

    pub fn without_tls() -> Registry {
        Self::serve(false, Port::free())
    }

    pub fn on_ipv6() -> Registry {
        Self::serve(true, Port::free().on_ipv6())
    }

    fn serve(tls: bool, port: Port) -> Registry {
        let folder = scratch_dir("registry");
        let authority = Identity::root("registry-ca");
        let server = authority.issue_for("registry", &port.host.to_string());
        let mut config = json!({
            "version": "0.1",
            "storage": {"filesystem": {"rootdirectory": folder.join("data")}},
            "auth": {"htpasswd": {"realm": "tests", "path": file("htpasswd", format!("{USER}:{PASSWORD_HASH}\n"))}},
            "http": {
                "addr": port.address(),
                "tls": {"certificate": file("tls.crt", server.chain_pem()), "key": file("tls.key", server.key_pem())},
            },
        });
        if !tls {
            config["http"] = json!({"addr": port.address()});
        }
        let mut command = Command::new(tool("registry").join("bin/docker-registry"));
        command
            .arg("serve")
            .arg(file("config.yaml", config.to_string()));
        let process = Process::spawn(&mut command, &folder.join("registry.log"));
        process.wait_started(|| {
            TcpStream::connect(port.address())
                .map(drop)
                .map_err(|error| error.to_string())
        });
        Registry {
            ca_file: file("ca.crt", authority.chain_pem()),
            process,
            port,
        }
    }

    pub fn address(&self) -> String {
        self.port.address()
    }

    pub fn source(&self, tag: &str) -> String {
        format!("oci://{}/policies/naming:{tag}", self.address())
    }

    /// What `docker login` would write.
    pub fn docker_config(&self) -> String {
        json!({"auths": {self.address(): self.login()}}).to_string()
    }

    pub fn login(&self) -> Value {
        json!({"auth": openssl::base64::encode_block(format!("{USER}:{PASSWORD}").as_bytes())})
    }

    /// Gives a command the CA and Docker's credentials.
    pub fn logged_in(&self, command: Cli) -> Cli {
        let config = file("config.json", self.docker_config());
        command
            .env("DOCKER_CONFIG", config.parent().unwrap())
            .env("TOPICKEEPER_REGISTRY_CA_FILE", &self.ca_file)
    }

    /// Runs `oras VERB... REFERENCE ARGUMENTS...` in `folder`.
    pub fn oras(&self, verb: &[&str], tag: &str, arguments: &[&str], folder: &Path) -> Run {
        let command = self.logged_in(cli(verb).program(tool("oras").join("bin/oras")));
        let reference = self.source(tag).replace("oci://", "");
        command
            .args([reference])
            .args(arguments)
            .args(["--ca-file".as_ref(), self.ca_file.as_path()])
            .dir(folder)
            .run()
            .ok()
    }

    pub fn stop(&self) {
        self.process.kill();
    }
}
