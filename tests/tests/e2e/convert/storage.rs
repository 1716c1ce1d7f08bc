//! What `crd-upgrade` calls Ready, against the bytes in etcd and Helm's own records.

use std::fs;

use topickeeper_tests::{Crds, Kube, Process, Value, cli, json, scratch_dir, tool, wait_until};

use super::{BACKUPS, backup_crd, command, example_converter, object};

const KEYS: &str = "/registry/example.com/backups/";
const OLD: &str = "example.com/v1alpha1";
const NEW: &str = "example.com/v1";

#[test]
fn ready_means_that_the_old_version_can_go() {
    let kube = Kube::builder(Crds::None).without_audit().start();
    kube.apply(&backup_crd(&["v1alpha1", "v1"]));
    for name in ["a", "b", "c"] {
        kube.apply(&object(OLD, "Backup", name, json!({"retentionHours": 1})));
    }
    helm_upgrade(&kube, OLD);
    a_server_that_lags_is_waited_for(&kube);
    a_helm_release_is_waited_for(&kube);
    a_second_run_rewrites_what_was_left(&kube);
    what_was_left_too_long_has_a_way_out(&kube);
}

fn upgrade(kube: &Kube, flags: &str) -> topickeeper_tests::Cli {
    command(kube, format!("crd-upgrade {flags}").trim_end())
        .args(["--module", &example_converter()])
}

fn stored_versions(kube: &Kube) -> Vec<Value> {
    kube.stored(KEYS)
        .iter()
        .map(|object| object["apiVersion"].clone())
        .collect()
}

/// As a write through a handler that was behind left it.
fn leave_one_behind(kube: &Kube) {
    let mut first = kube.stored(KEYS).remove(0);
    first["apiVersion"] = OLD.into();
    kube.store(&format!("{KEYS}default/a"), &first);
}

fn helm_upgrade(kube: &Kube, api_version: &str) {
    let chart = scratch_dir("chart");
    let backup = object(
        api_version,
        "Backup",
        "helmed",
        json!({"retentionHours": 1}),
    );
    fs::create_dir(chart.join("templates")).unwrap();
    fs::write(
        chart.join("Chart.yaml"),
        "apiVersion: v2\nname: nightly\nversion: 0.1.0\n",
    )
    .unwrap();
    fs::write(chart.join("templates/backup.yaml"), backup.to_string()).unwrap();
    cli(["upgrade", "--install", "nightly", "."])
        .program(tool("helm").join("bin/helm"))
        .env("KUBECONFIG", kube.kubeconfig("default"))
        .dir(chart)
        .run()
        .ok();
}

fn a_server_that_lags_is_waited_for(kube: &Kube) {
    let (laggard, crd) = (kube.laggard(), kube.crd(BACKUPS));
    let mut expected = crd.get()["spec"].take();
    laggard.hold(true);
    let balanced = kube.kubeconfig_via(&laggard.url(), "default");
    let upgrading = Process::spawn(
        &mut upgrade(kube, "").env("KUBECONFIG", balanced).command(),
        &scratch_dir("upgrade").join("log"),
    );
    wait_until("every object to be written", || laggard.puts() >= 4);
    assert_eq!(stored_versions(kube), [OLD; 4]);
    assert_eq!(crd.status()["storedVersions"], json!(["v1alpha1", "v1"]));

    laggard.hold(false);
    assert!(upgrading.wait_exit().success(), "{}", upgrading.log());
    assert_eq!(stored_versions(kube), [NEW; 4]);
    assert_eq!(crd.status()["storedVersions"], json!(["v1"]));
    expected["versions"][0]["storage"] = false.into();
    expected["versions"][1]["storage"] = true.into();
    assert_eq!(crd.get()["spec"], expected);
}

fn a_helm_release_is_waited_for(kube: &Kube) {
    upgrade(kube, "--check")
        .run()
        .exits(1)
        .stderr_has("Helm release default/nightly")
        .stdout_has("Not ready");
    helm_upgrade(kube, NEW);
    upgrade(kube, "--check").run().ok().stdout_has("Ready");

    let reader = kube.account("default", "reader");
    let rbac = "rbac.authorization.k8s.io/v1";
    let rules = json!([{"apiGroups": ["example.com", "apiextensions.k8s.io"], "resources": ["backups", "customresourcedefinitions"], "verbs": ["get", "list"]}]);
    let mut binding = reader.binding("", "ClusterRole", "reader");
    binding["kind"] = "ClusterRoleBinding".into();
    reader.install(&[json!({"apiVersion": rbac, "kind": "ClusterRole", "metadata": {"name": "reader"}, "rules": rules}), binding]);
    let check = upgrade(kube, "--check").env("KUBECONFIG", reader.kubeconfig("default"));
    check
        .run()
        .exits(1)
        .stderr_has("may list Secrets in default");
    reader.grant(
        "default",
        json!([{"apiGroups": [""], "resources": ["secrets"], "verbs": ["list"]}]),
    );
    check.run().ok();
}

fn a_second_run_rewrites_what_was_left(kube: &Kube) {
    leave_one_behind(kube);
    upgrade(kube, "")
        .run()
        .ok()
        .stderr_has("rewrote 1 object that an earlier upgrade had left behind");
    assert_eq!(stored_versions(kube), [NEW; 4]);
}

fn what_was_left_too_long_has_a_way_out(kube: &Kube) {
    leave_one_behind(kube);
    kube.apply(&backup_crd(&["v1"]));
    wait_until("lists to fail", || {
        kube.request("GET", &format!("/apis/{NEW}/backups?limit=9"), None)
            .code
            == 500
    });
    upgrade(kube, "--check")
        .run()
        .exits(1)
        .stderr_has("still stored as v1alpha1");
    let said = upgrade(kube, "").run().exits(1).stderr;
    let way_out = said
        .lines()
        .find_map(|line| line.trim().strip_prefix("kubectl "))
        .unwrap();
    cli(shlex::split(way_out).unwrap())
        .program(tool("kubectl").join("bin/kubectl"))
        .env("KUBECONFIG", kube.kubeconfig("default"))
        .dir(scratch_dir("kubectl"))
        .run()
        .ok();
    wait_until("lists to work", || {
        kube.request("GET", &format!("/apis/{OLD}/backups?limit=9"), None)
            .is_ok()
    });
    upgrade(kube, "").run().ok().stdout_has("Ready");
    assert_eq!(stored_versions(kube), [NEW; 4]);
    kube.apply(&backup_crd(&["v1"]));
    assert_eq!(
        kube.list(NEW, "Backup", "")[0]["spec"],
        json!({"retentionHours": 1})
    );
}
