//! `convert-resource` and `crd-upgrade` when things go wrong, on the example converter's CRD.

use std::fs;

use topickeeper_tests::{Crds, Kube, Process, Value, documents, json, scratch_dir, wait_until};

use super::{BACKUPS, backup_crd, command, example_converter, object};

/// More than one page.
const MANY: usize = 505;

#[test]
fn an_upgrade_survives_conflicts_and_being_killed() {
    let kube = Kube::builder(Crds::None).without_audit().start();
    let crd = kube.apply(&backup_crd(&["v1alpha1", "v1"]));
    let backup =
        |name: &str, spec| kube.apply(&object("example.com/v1alpha1", "Backup", name, spec));
    let with_module = |args| command(&kube, args).args(["--module", &example_converter()]);
    (0..MANY).for_each(|number| drop(backup(&format!("a{number}"), json!({"retentionHours": 1}))));
    let busy = backup("busy", json!({"keepDays": 2}));
    busy.annotate("argocd.argoproj.io/tracking-id", "x");
    let unruled = backup(
        "unruled",
        json!({"retentionHours": 1, "forgotten": "precious"}),
    );

    with_module("crd-upgrade")
        .run()
        .exits(1)
        .stderr_has("spec.forgotten would be lost")
        .stderr_has("Backup default/busy");
    assert_eq!(crd.get()["metadata"]["generation"], 1);
    with_module("convert-resource --backup /nowhere/b.yaml")
        .run()
        .exits(1)
        .stderr_has("cannot write the backup");
    assert_eq!(busy.get()["spec"], json!({"keepDays": 2}));
    unruled.delete();

    // A pipe in place of the backup holds the command between its reading and its writing.
    let folder = scratch_dir("conflict");
    let pipe = folder.join("backup");
    nix::unistd::mkfifo(&pipe, nix::sys::stat::Mode::S_IRWXU).unwrap();
    let converting = Process::spawn(
        &mut with_module("convert-resource -a")
            .args(["--backup"])
            .args([&pipe])
            .command(),
        &folder.join("log"),
    );
    converting.wait_started(|| {
        converting
            .log()
            .contains("Argo CD manages")
            .then_some(())
            .ok_or("no warning yet".into())
    });
    busy.patch_spec(json!({"keepDays": 3}));
    let saved: Vec<_> = documents(&fs::read_to_string(&pipe).unwrap())
        .iter()
        .map(|object| object["spec"].clone())
        .collect();
    assert!(converting.wait_exit().success(), "{}", converting.log());
    assert_eq!(saved, [json!({"keepDays": 2}), json!({"keepDays": 3})]);
    assert_eq!(busy.get()["spec"], json!({"retentionHours": 72}));

    let stale = || {
        let is_old = |object: &&Value| {
            object["metadata"]["managedFields"]
                .to_string()
                .contains("v1alpha1")
        };
        kube.list("example.com/v1", "Backup", "")
            .iter()
            .filter(is_old)
            .count()
    };
    let upgrading = Process::spawn(
        &mut with_module("crd-upgrade").command(),
        &folder.join("log"),
    );
    wait_until("the storage version to change", || {
        crd.get()["spec"]["versions"][1]["storage"] == true
    });
    upgrading.kill();
    assert!(crd.status()["storedVersions"] != json!(["v1"]) || stale() == 0);
    with_module("crd-upgrade").run().ok();
    assert_eq!(
        (crd.status()["storedVersions"].clone(), stale()),
        (json!(["v1"]), 0)
    );

    // A client that still writes the old version leaves it in managedFields again.
    backup("a0", json!({"retentionHours": 2}));
    with_module("crd-upgrade --check")
        .run()
        .exits(1)
        .stdout_has("1 with another version in managedFields");

    // An object that is still stored at the old version could not be read after this.
    kube.apply(&backup_crd(&["v1"]));
    assert_eq!(kube.list("example.com/v1", "Backup", "").len(), MANY + 1);
    let reapplied = object(
        "example.com/v1",
        "Backup",
        "a0",
        json!({"retentionHours": 3}),
    );
    let dry_run = format!(
        "{}?fieldManager=tests&dryRun=All",
        kube.object_for(&reapplied).path()
    );
    wait_until("server-side apply to break", || {
        kube.request("PATCH", &dry_run, Some(&reapplied)).code == 500
    });
    with_module("crd-upgrade")
        .run()
        .ok()
        .stderr_has("rewrote 1 object");
    kube.try_apply(&reapplied).ok();
    with_module("crd-upgrade --check")
        .run()
        .ok()
        .stdout_has(&format!("{BACKUPS}: stored only as v1"));
}
