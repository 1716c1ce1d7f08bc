//! The Helm release, and its pods.

use std::path::{Path, PathBuf};

use topickeeper_tests::{Cli, Value, json, repository, tool};

use crate::brokers::{self, OPERATORS};
use crate::machine::program;
use crate::stage::{Stage, eventually, is_current, patiently, text};

pub const REPOSITORY: &str = "localhost/topickeeper";
pub const PREVIOUS: &str = "previous";
pub const CURRENT: &str = "current";
const NAME: &str = "topickeeper";

pub fn chart() -> PathBuf {
    repository().join("deploy/helm/topickeeper")
}

/// A pod of the release, with its one container.
#[derive(Debug)]
pub struct Pod {
    pub name: String,
    pub component: String,
    pub restarts: u64,
    /// The container's, on the node.
    pub cgroup: String,
    pub resources: Value,
}

impl Stage {
    /// Two replicas and the webhook, with no login yet.
    pub fn values(&self, tag: &str) -> Value {
        json!({
            "image": {"repository": REPOSITORY, "tag": tag},
            "cluster": self.rig.cluster,
            "clusterNamespace": self.rig.home.name,
            "kafka": {"bootstrapServers": brokers::address(&self.rig.kafka, OPERATORS)},
            "replicas": 2,
            "webhook": {"enabled": true},
            // On a busy machine, the emulator stands still for longer than the default allows.
            "env": [{"name": "TOPICKEEPER_LEASE_DURATION", "value": "60s"}],
        })
    }

    /// Installs or upgrades, and waits until only the new pods are left.
    #[track_caller]
    pub fn deploy(&self, chart: &Path, values: &Value) {
        let upgrade = self.helm(&["upgrade", "--install", "--values", "-", NAME]);
        upgrade.args([chart]).stdin(values.to_string()).run().ok();
        self.wait_rolled_out();
    }

    #[track_caller]
    pub fn uninstall(&self) {
        self.helm(&["uninstall", "--ignore-not-found", NAME])
            .run()
            .ok();
        patiently("the pods to go", || match self.pods() {
            pods if pods.is_empty() => Ok(()),
            pods => Err(format!("{pods:?}")),
        });
    }

    #[track_caller]
    pub fn wait_rolled_out(&self) {
        let (kube, mut wanted) = (&self.rig.kube, 0);
        for found in kube.list("apps/v1", "Deployment", &self.own.name) {
            let name = text(&found["metadata"]["name"]);
            let deployment = kube.object("apps/v1", "Deployment", &self.own.name, name);
            let replicas = &found["spec"]["replicas"];
            eventually(&deployment, "be rolled out", |now| {
                let counts = ["replicas", "updatedReplicas", "readyReplicas"];
                is_current(now) && counts.iter().all(|name| now["status"][name] == *replicas)
            });
            wanted += replicas.as_u64().expect("a number");
        }
        patiently("the old pods to go", || match self.pods() {
            pods if pods.len() as u64 == wanted => Ok(()),
            pods => Err(format!("{pods:?}")),
        });
    }

    pub fn pods(&self) -> Vec<Pod> {
        let pod = |pod: &Value| {
            let (metadata, status) = (&pod["metadata"], &pod["status"]["containerStatuses"][0]);
            Pod {
                name: text(&metadata["name"]).to_owned(),
                component: text(&metadata["labels"]["app.kubernetes.io/component"]).to_owned(),
                restarts: status["restartCount"].as_u64().unwrap_or(0),
                cgroup: format!(
                    "/sys/fs/cgroup/kubepods/burstable/pod{}/{}",
                    text(&metadata["uid"]),
                    text(&status["containerID"]).trim_start_matches("containerd://")
                ),
                resources: pod["spec"]["containers"][0]["resources"].clone(),
            }
        };
        let pods = self.rig.kube.list("v1", "Pod", &self.own.name);
        pods.iter().map(pod).collect()
    }

    /// Waits until one of the present pods holds the Lease.
    #[track_caller]
    pub fn leader(&self) -> Pod {
        let kube = &self.rig.kube;
        let lease = kube.object("coordination.k8s.io/v1", "Lease", &self.own.name, NAME);
        patiently("a leader", || {
            let lease = lease.try_get().unwrap_or_default();
            let holder = text(&lease["spec"]["holderIdentity"]);
            let holds = |pod: &Pod| holder.starts_with(&format!("{}_", pod.name));
            let leader = self.pods().into_iter().find(holds);
            leader.ok_or_else(|| format!("the Lease names {holder:?}"))
        })
    }

    fn helm(&self, args: &[&str]) -> Cli {
        program(tool("helm").join("bin/helm"))
            .env("KUBECONFIG", self.rig.kube.kubeconfig(&self.own.name))
            .args(args)
    }
}
