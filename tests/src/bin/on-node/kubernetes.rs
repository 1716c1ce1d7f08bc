//! What a cluster needs to run pods: a scheduler and controllers here, and a node in the machine.

use std::path::Path;
use std::process::Command;

use topickeeper_tests::pki::{Identity, file};
use topickeeper_tests::{Crds, Kube, Process, Value, condition, json, scratch_dir, tool};

use crate::brokers::KAFKA_HOST;
use crate::machine::{HOST, Machine, NODE, PODS, program};
use crate::stage::{eventually, patiently, text};

pub const TOOLS_IMAGE: &str = "localhost/tools:1";
/// The first address of the Services' range.
const KUBERNETES_SERVICE: &str = "10.0.0.1";
const CONTROLLERS: &str = "--controllers=deployment,replicaset,endpointslice,nodelifecycle,\
    serviceaccount,root-ca-cert-publisher,garbagecollector,clusterrole-aggregation";
const NODE_NAME: &str = "node";

pub struct ControlPlane {
    pub kube: Kube,
    ca: Identity,
    _controllers: [Process; 2],
}

impl ControlPlane {
    /// It has no CRDs, since the chart brings them.
    pub fn start() -> ControlPlane {
        let ca = Identity::root("kubernetes");
        let served = ca.issue_for("kube-apiserver", KUBERNETES_SERVICE);
        // A client that names no host gets the certificate of the address that it has reached.
        let for_the_node = format!(
            "--tls-sni-cert-key={},{}:{HOST}",
            file("tls.crt", served.chain_pem()).display(),
            file("tls.key", served.key_pem()).display()
        );
        let kube = Kube::builder(Crds::None)
            .without_audit()
            .flag("--bind-address=0.0.0.0")
            .flag(&format!("--advertise-address={HOST}"))
            .flag("--endpoint-reconciler-type=lease")
            .flag("--kubelet-preferred-address-types=InternalIP")
            .flag(&for_the_node)
            .start();
        let start = |name: &str, flags: &[&str]| {
            let mut command = Command::new(tool("kubernetes").join("bin").join(name));
            command
                .args(["--leader-elect=false", "--secure-port=0", "--kubeconfig"])
                .arg(kube.kubeconfig("default"))
                .args(flags);
            Process::spawn(&mut command, &scratch_dir(name).join("log"))
        };
        let root_ca = format!(
            "--root-ca-file={}",
            file("ca.crt", ca.chain_pem()).display()
        );
        let controllers = [
            start("kube-scheduler", &[]),
            start(
                "kube-controller-manager",
                &[&root_ca, CONTROLLERS, "--node-monitor-grace-period=10m"],
            ),
        ];
        ControlPlane {
            kube,
            ca,
            _controllers: controllers,
        }
    }

    /// Fills the folder that the machine has as /mnt.
    pub fn write_node_files(&self, dir: &Path) {
        let write = |name: &str, content: String| {
            std::fs::write(dir.join(name), content).expect("a scratch file");
        };
        for name in ["kubelet", "kube-proxy"] {
            let built = tool("kubernetes").join("bin").join(name);
            std::fs::copy(built, dir.join(name)).expect("a scratch file");
        }
        let url = self.kube.url().replace("127.0.0.1", HOST);
        let admin = std::fs::read(self.kube.kubeconfig("default")).expect("a kubeconfig");
        let mut kubeconfig: Value = serde_json::from_slice(&admin).expect("JSON");
        kubeconfig["clusters"][0]["cluster"] = json!({
            "server": url,
            "tls-server-name": KUBERNETES_SERVICE,
            "certificate-authority": "/mnt/ca.crt",
        });
        write("kubeconfig", kubeconfig.to_string());
        write("ca.crt", self.ca.chain_pem());
        let kubelet = json!({
            "apiVersion": "kubelet.config.k8s.io/v1beta1",
            "kind": "KubeletConfiguration",
            "cgroupDriver": "cgroupfs",
            "clusterDNS": [NODE],
            "clusterDomain": "cluster.local",
            "resolvConf": "",
            "authentication": {"anonymous": {"enabled": true}, "webhook": {"enabled": false}},
            "authorization": {"mode": "AlwaysAllow"},
            "runtimeRequestTimeout": "10m",
            // So that a changed Secret soon reaches its pods.
            "syncFrequency": "15s",
        });
        // containerd would take any .json in this folder for a network.
        write("kubelet.yaml", kubelet.to_string());
        let network = json!({"cniVersion": "1.0.0", "name": "pods", "plugins": [{
            "type": "bridge",
            "isDefaultGateway": true,
            "ipam": {"type": "host-local", "subnet": PODS},
        }]});
        write("pods.conflist", network.to_string());
        let containerd = format!(
            r#"version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "{TOOLS_IMAGE}"
cni = {{ bin_dir = "/usr/lib/cni", conf_dir = "/mnt" }}
"#
        );
        write("containerd.toml", containerd);
    }

    /// `images` are archives in `files`, each with the name that it is to have.
    pub fn join(&self, machine: &Machine, files: &Path, images: &[(&str, &str)]) {
        machine.wait_booted();
        machine.run(&format!("ip route add default via {HOST}"));
        machine.spawn("containerd", "containerd --config /mnt/containerd.toml");
        patiently("containerd to start", || {
            machine.try_run("grep 'successfully booted' /var/log/containerd.log")
        });
        let ctr = |line: &str| machine.run(&format!("ctr --namespace k8s.io images {line}"));
        ctr("import /mnt/tools.tar");
        for (archive, name) in images {
            // Two builds of one version come under the same name.
            let index = program("tar").args(["-xOf", archive, "index.json"]);
            let index = index.dir(files).run().ok().json();
            let own = text(&index["manifests"][0]["annotations"]["io.containerd.image.name"]);
            ctr(&format!("import /mnt/{archive}"));
            ctr(&format!("tag {own} {name}"));
        }
        let record = format!("--host-record={KAFKA_HOST}.cluster.local,{HOST}");
        machine.spawn(
            "dnsmasq",
            &format!("dnsmasq --no-daemon --no-resolv --local=/#/ {record}"),
        );
        let common = format!("--kubeconfig /mnt/kubeconfig --hostname-override {NODE_NAME}");
        machine.spawn(
            "kubelet",
            &format!("/mnt/kubelet {common} --config /mnt/kubelet.yaml --node-ip {NODE} --housekeeping-interval 1m"),
        );
        let node = self.kube.object("v1", "Node", "", NODE_NAME);
        eventually(&node, "be ready", |node| {
            condition(node, "Ready")["status"] == "True"
        });
        machine.spawn(
            "kube-proxy",
            &format!("/mnt/kube-proxy {common} --conntrack-max-per-core 0"),
        );
        patiently("kube-proxy to route the first Service", || {
            machine.try_run(&format!(
                "iptables-save | grep 'DNAT --to-destination {HOST}:'"
            ))
        });
    }
}
