//! Modules in a real registry.

use topickeeper_tests::*;

use super::registry::Registry;
use super::{built, bytes_of, govern, sha256, wait_invalid, wait_running};
use topickeeper_tests::pki::file;

#[test]
fn a_push_is_in_the_cncf_layout_and_needs_the_ca_and_the_password() {
    let registry = Registry::start();
    let push = cli(["policy", "push", &registry.source("1.0")]).args([built("durability")]);
    let anonymous = push.clone().env("DOCKER_CONFIG", scratch_dir("no-logins"));
    anonymous.run().exits(1).stderr_has("--registry-ca-file");
    anonymous
        .env("TOPICKEEPER_REGISTRY_CA_FILE", &registry.ca_file)
        .run()
        .exits(1)
        .stderr_has("wants credentials");

    let digest = sha256(&bytes_of("durability"));
    let entry = json!({"name": "naming", "source": registry.source("1.0"), "sha256": digest, "settings": {}});
    assert_eq!(
        documents(&registry.logged_in(push).run().ok().stdout),
        [json!({"modules": [entry]})]
    );

    let folder = scratch_dir("pulled");
    let manifest = registry
        .oras(&["manifest", "fetch"], "1.0", &[], &folder)
        .json();
    assert_eq!(
        manifest["config"]["mediaType"],
        "application/vnd.wasm.config.v0+json"
    );
    assert_eq!(manifest["layers"][0]["mediaType"], "application/wasm");
    let config = registry
        .oras(&["manifest", "fetch-config"], "1.0", &[], &folder)
        .json();
    assert_eq!(
        config["component"]["exports"],
        json!(["topickeeper:policy/policy@1.0.0"])
    );
    registry.oras(&["pull"], "1.0", &[], &folder);
    assert!(std::fs::read(folder.join("policy.wasm")).unwrap() == bytes_of("durability"));

    let inspect = registry.logged_in(cli([
        "policy",
        "inspect",
        &registry.source("1.0"),
        "-o",
        "json",
    ]));
    assert_eq!(inspect.run().ok().json()["sha256"], digest);
}

#[test]
fn plain_http_is_used_only_where_it_is_asked_for() {
    let registry = Registry::without_tls();
    let push = registry.logged_in(cli([
        "policy",
        "push",
        &registry.source("1.0"),
        "builtin:durability",
    ]));
    push.run().exits(1).stderr_has("--plain-http-registries");
    push.args(["--plain-http-registries", &registry.address()])
        .run()
        .ok();
}

#[test]
fn an_index_gives_its_component_on_any_machine() {
    let (registry, folder) = (Registry::start(), scratch_dir("index"));
    let entry = |guest: &str, os: &str, architecture: &str| {
        let push = cli(["policy", "push", &registry.source(guest)]).args([built(guest)]);
        registry.logged_in(push).run().ok();
        let described = registry.oras(&["manifest", "fetch"], guest, &["--descriptor"], &folder);
        let mut entry = described.json();
        entry["platform"] = json!({"os": os, "architecture": architecture});
        entry
    };
    let inspect = |entries: Value| {
        let kind = "application/vnd.oci.image.index.v1+json";
        let index = json!({"schemaVersion": 2, "mediaType": kind, "manifests": entries});
        std::fs::write(folder.join("index.json"), index.to_string()).unwrap();
        registry.oras(&["manifest", "push"], "index", &["index.json"], &folder);
        let inspect = cli(["policy", "inspect", &registry.source("index"), "-o", "json"]);
        registry.logged_in(inspect).run()
    };
    let other = |os, architecture| entry("name-template", os, architecture);
    let wanted = |os, architecture| entry("durability", os, architecture);
    for entries in [
        json!([other("wasip1", "wasm"), wanted("wasip2", "wasm")]),
        json!([other("linux", "amd64"), wanted("wasi", "wasm")]),
        json!([other("unknown", "unknown"), wanted("linux", "s390x")]),
    ] {
        let found = inspect(entries).ok().json();
        assert_eq!(found["sha256"], sha256(&bytes_of("durability")));
    }
    inspect(json!([other("linux", "s390x"), other("linux", "riscv64")]))
        .exits(1)
        .stderr_has("no manifest for the architecture wasm");
}

#[test]
fn the_operator_pulls_verifies_and_outlives_the_registry() {
    let (rig, registry) = (Rig::new(), Registry::start());
    let bytes = bytes_of("name-template");
    let folder = file("policy.wasm", &bytes).parent().unwrap().to_owned();
    std::fs::File::create(folder.join("huge.wasm"))
        .unwrap()
        .set_len((64 << 20) + 1)
        .unwrap();
    for (tag, layer) in [
        ("plain", "policy.wasm"),
        (
            "older",
            "policy.wasm:application/vnd.wasm.content.layer.v1+wasm",
        ),
        ("huge", "huge.wasm:application/wasm"),
    ] {
        registry.oras(&["push"], tag, &[layer], &folder);
    }
    // As the kubelet reads them: a login that has ended, and the good one under a glob and a path.
    let (address, good) = (registry.address(), registry.login());
    let auths = json!({
        format!("{address}/policies/naming"): {"username": "author", "password": "ended"},
        address.replace("127", "*") + "/policies": good,
    });
    rig.home.apply(json!({
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": {"name": "pull"},
        "type": "kubernetes.io/dockerconfigjson",
        "stringData": {".dockerconfigjson": json!({"auths": auths}).to_string()},
    }));
    let team = rig.tenant("team");
    let mut operator = rig
        .operator()
        .watch(&[&team])
        .secret(&rig.home, "pull")
        .env("TOPICKEEPER_MODULE_PULL_SECRETS", "pull")
        .env("TOPICKEEPER_REGISTRY_CA_FILE", &registry.ca_file)
        .env("TOPICKEEPER_MODULE_CACHE_DIR", scratch_dir("module-cache"))
        .env("DOCKER_CONFIG", scratch_dir("no-logins"))
        .start();
    let ask_for = |tag: &str, digest: &str| {
        let settings = json!({"template": format!("{{name}}.{tag}")});
        govern(
            &rig,
            &team,
            json!([{"name": "naming", "source": registry.source(tag), "sha256": digest, "settings": settings}]),
        )
    };
    let name_of =
        |topic: &str| team.topic(topic, json!({})).wait_ready()["status"]["topicName"].clone();

    let digest = sha256(&bytes);
    wait_invalid(
        &ask_for("plain", &"0".repeat(64)),
        &format!("has the sha256 {digest}"),
    );
    wait_invalid(&ask_for("huge", &digest), "larger than the limit of 64 MiB");
    wait_invalid(&ask_for("absent", &digest), "manifest unknown");
    for tag in ["plain", "older"] {
        let policy = ask_for(tag, &digest);
        policy.wait_ready();
        wait_running(&policy, &bytes);
        assert_eq!(name_of(tag), team.prefixed(&format!("{tag}.{tag}")));
    }

    registry.stop();
    operator.restart();
    assert_eq!(name_of("cached"), team.prefixed("cached.older"));
    wait_invalid(
        &ask_for("uncached", &digest),
        &format!("no answer from {}", registry.address()),
    );
    assert!(!operator.log().contains("not-a-secret"));
}
