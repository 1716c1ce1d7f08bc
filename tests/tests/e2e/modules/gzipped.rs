//! A gzipped module is the same module, wherever it is read from.

use std::path::PathBuf;

use topickeeper_tests::pki::file;
use topickeeper_tests::*;

use super::registry::Registry;
use super::{built, bytes_of, config_map, govern, sha256, wait_running};

/// A file that holds what a pipeline prints. `$1` is a built guest.
fn made(pipeline: &str, guest: &str) -> PathBuf {
    let path = scratch_dir("gzipped").join("policy.wasm.gz");
    let script = format!("{pipeline} >\"$2\"");
    cli(["-c", &script, "sh"])
        .program("sh")
        .args([&built(guest), &path])
        .run()
        .ok();
    path
}

#[test]
fn every_source_and_every_command_takes_one_under_the_digest_of_its_wasm() {
    let (rig, registry) = (Rig::new(), Registry::start());
    let (plain, packed) = (bytes_of("durability"), made("gzip -c \"$1\"", "durability"));
    let (folder, digest) = (packed.parent().unwrap(), sha256(&plain));
    registry.oras(&["push"], "packed", &["policy.wasm.gz"], folder);
    let map = rig
        .home
        .apply(config_map("packed", &std::fs::read(&packed).unwrap()))
        .get();
    let team = rig.tenant("team");
    let _operator = rig
        .operator()
        .watch(&[&team])
        .command(|command| registry.logged_in(command))
        .env("TOPICKEEPER_MODULE_DIR", folder)
        .start();
    let entry = |source: &str| json!([{"name": "m", "source": source, "sha256": digest, "settings": {"minReplicas": 2}}]);
    for source in [
        &registry.source("packed"),
        "file:policy.wasm.gz",
        "configmap:packed/policy.wasm",
    ] {
        let policy = govern(&rig, &team, entry(source));
        policy.wait_ready();
        wait_running(&policy, &plain);
    }

    let policy =
        json!({"namespaces": [team.name], "modules": entry("configmap:packed/policy.wasm")});
    let files = [
        map,
        rig.home.policy_manifest("p", policy),
        team.topic_manifest("t", json!({"replicas": 1})),
    ];
    let files = file(
        "all.json",
        files.map(|manifest| manifest.to_string()).join("\n---\n"),
    );
    let checked = cli(["check", "-o", "json"]).args([files]).run().exits(1);
    checked.stdout_has("min-replicas");
    cli(["policy", "inspect"])
        .args([&packed])
        .run()
        .ok()
        .stdout_has(&digest);

    let converter = made("gzip -c \"$1\"", "example-converter");
    let pinned = format!(
        "{}#sha256={}",
        converter.display(),
        sha256(&bytes_of("example-converter"))
    );
    let sample = repository().join("guest-modules/converters/example/sample.yaml");
    let converted = cli(["convert-file", "--module", &pinned])
        .args([sample])
        .run()
        .ok();
    converted.stdout_has("example.com/v1\n");
}

#[test]
fn one_that_is_damaged_or_unpacks_to_too_much_is_refused_for_that() {
    for (pipeline, cause) in [
        (
            "gzip -c \"$1\" | head -c 5000",
            "is gzipped, and truncated or damaged",
        ),
        ("gzip -c \"$1\" | gzip", "is gzipped twice"),
        (
            "head -c 67108865 /dev/zero | gzip -1",
            "unpacks to more than the limit of 64 MiB",
        ),
    ] {
        let inspected = cli(["policy", "inspect"])
            .args([made(pipeline, "durability")])
            .run();
        inspected.exits(2).stderr_has(cause);
    }
}
