//! The cluster that the steps share, and waits that allow for an emulator.

use std::path::{Path, PathBuf};
use std::time::Duration;

use topickeeper_tests::pki::Identity;
use topickeeper_tests::{
    Namespace, Object, Rig, Seeded, Value, condition, json, scratch_dir, tool, wait_within,
};

use crate::kubernetes::ControlPlane;
use crate::machine::{self, Machine, program};
use crate::release::{CURRENT, PREVIOUS, REPOSITORY};
use crate::{Settings, brokers};

pub const PATIENCE: Duration = Duration::from_secs(600);

pub struct Stage {
    pub rig: Rig,
    /// The release's namespace, which holds the platform's policies.
    pub own: Namespace,
    /// Signs the broker's certificate, and those of its clients.
    pub kafka_ca: Identity,
    pub machine: Machine,
    /// The folder of the last release.
    pub previous: PathBuf,
    control_plane: ControlPlane,
    /// What the machine has in /mnt.
    files: PathBuf,
}

impl Stage {
    pub fn start(settings: &Settings) -> Stage {
        machine::make_network();
        let (control_plane, files) = (ControlPlane::start(), scratch_dir("node-files"));
        control_plane.write_node_files(&files);
        let copy = |from: &Path, name: &str| {
            let copied = std::fs::copy(from, files.join(name));
            copied.unwrap_or_else(|error| panic!("{}: {error}", from.display()));
        };
        copy(&settings.machine.join("tools.tar"), "tools.tar");
        copy(&settings.previous.join("image.tar"), "previous.tar");
        copy(&settings.image, "current.tar");

        let kafka_ca = Identity::root("cluster-ca");
        let kafka = brokers::start(&kafka_ca);
        let machine = Machine::boot(&settings.machine, &files);
        let rig = Rig::named(&control_plane.kube, &kafka, "my-cluster", "kafka");
        let own = rig.namespace("topickeeper");
        own.object()
            .label("pod-security.kubernetes.io/enforce", "restricted");
        Stage {
            rig,
            own,
            kafka_ca,
            machine,
            previous: settings.previous.clone(),
            control_plane,
            files,
        }
    }

    pub fn join_node(&self) {
        let [previous, current] = [PREVIOUS, CURRENT].map(|tag| format!("{REPOSITORY}:{tag}"));
        let images = [("previous.tar", &*previous), ("current.tar", &*current)];
        self.control_plane.join(&self.machine, &self.files, &images);
    }

    /// A namespace, once a platform policy with this spec is in force for it.
    #[track_caller]
    pub fn tenant(&self, name: &str, mut policy: Value) -> (Namespace, Object) {
        let namespace = self.rig.namespace(name);
        policy["namespaces"] = json!([name]);
        let policy = self.own.policy(name, policy);
        ready(&policy);
        (namespace, policy)
    }

    /// A `Ready` resource whose topic holds a record.
    #[track_caller]
    pub fn holding_data(&self, namespace: &Namespace, name: &str, spec: Value) -> (Object, Seeded) {
        let topic = namespace.topic(name, spec);
        let data = self
            .rig
            .kafka
            .seed(text(&ready(&topic)["status"]["topicName"]));
        (topic, data)
    }

    pub fn show_trouble(&self) {
        let kubectl = program(tool("kubectl").join("bin/kubectl"))
            .env("KUBECONFIG", self.rig.kube.kubeconfig(&self.own.name));
        for line in [
            "get nodes,pods --all-namespaces",
            "events --all-namespaces --types=Warning",
            "logs --selector=app.kubernetes.io/name=topickeeper --prefix --tail=20",
        ] {
            let run = kubectl.clone().args(line.split(' ')).run();
            println!("$ kubectl {line}\n{}{}", run.stdout, run.stderr);
        }
        let logs = self.machine.try_run("tail -n 8 /var/log/*.log");
        println!("{}", logs.unwrap_or_else(|problem| problem));
    }
}

/// Like `wait_for`, but longer, and with pauses that leave the emulator the processor.
#[track_caller]
pub fn patiently<T>(what: &str, mut probe: impl FnMut() -> Result<T, String>) -> T {
    let pause = |_: &String| std::thread::sleep(Duration::from_secs(1));
    wait_within(PATIENCE, what, || probe().inspect_err(pause))
}

/// Waits for an object to `what`, and returns it.
#[track_caller]
pub fn eventually(object: &Object, what: &str, holds: impl Fn(&Value) -> bool) -> Value {
    patiently(&format!("{} to {what}", object.path()), || {
        match object.try_get() {
            Some(found) if holds(&found) => Ok(found),
            Some(found) => Err(format!("{:#}", found["status"])),
            None => Err("no such object".to_owned()),
        }
    })
}

#[track_caller]
pub fn ready(object: &Object) -> Value {
    eventually(object, "be Ready", |found| {
        is_current(found) && condition(found, "Ready")["status"] == "True"
    })
}

pub fn is_current(object: &Value) -> bool {
    object["status"]["observedGeneration"] == object["metadata"]["generation"]
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn secret(namespace: &Namespace, name: &str, entries: Value) -> Object {
    namespace.apply(
        json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "stringData": entries}),
    )
}

/// Puts a component into a ConfigMap, and gives its source.
pub fn module_in_config_map(namespace: &Namespace, name: &str, component: &Path) -> String {
    let bytes = std::fs::read(component).expect("a built component");
    namespace.apply(json!({
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"name": name},
        "binaryData": {"policy.wasm": openssl::base64::encode_block(&bytes)},
    }));
    format!("configmap:{name}/policy.wasm")
}
