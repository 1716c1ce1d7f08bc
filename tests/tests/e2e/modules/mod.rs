//! Policy modules of a platform team's own: written, shipped, loaded and kept in their place.

mod authoring;
mod gzipped;
mod oci;
pub mod registry;
mod sources;
mod unruly;

use std::path::{Path, PathBuf};

use topickeeper_tests::*;

pub fn built(guest: &str) -> PathBuf {
    repository().join(format!("guest-modules/built/{guest}.wasm"))
}

/// The playground's tests run the same component in a browser.
pub fn keep_for_playground(project: &Path, language: &str) {
    let kept = Path::new(env!("CARGO_TARGET_TMPDIR")).join("fixtures/modules");
    std::fs::create_dir_all(&kept).unwrap();
    std::fs::copy(
        project.join("policy.wasm"),
        kept.join(format!("{language}.wasm")),
    )
    .unwrap();
}

fn bytes_of(guest: &str) -> Vec<u8> {
    std::fs::read(built(guest)).unwrap()
}

fn sha256(bytes: &[u8]) -> String {
    openssl::sha::sha256(bytes)
        .map(|byte| format!("{byte:02x}"))
        .concat()
}

/// Applies a platform policy that runs `modules` for one tenant.
fn govern(rig: &Rig, tenant: &Namespace, modules: Value) -> Object {
    rig.home.policy(
        &tenant.name,
        json!({"namespaces": [tenant.name], "modules": modules}),
    )
}

/// Waits for a policy to be invalid for this cause.
#[track_caller]
fn wait_invalid(policy: &Object, cause: &str) {
    policy.wait_for(&format!("be invalid, because of {cause:?}"), |policy| {
        let ready = condition(policy, "Ready");
        ready["status"] == "False"
            && ready["message"]
                .as_str()
                .is_some_and(|message| message.contains(cause))
    });
}

/// Waits for a policy to run exactly these bytes as its first module.
#[track_caller]
fn wait_running(policy: &Object, bytes: &[u8]) {
    let digest = sha256(bytes);
    policy.wait_for(&format!("run {digest}"), |policy| {
        condition(policy, "Ready")["status"] == "True"
            && policy["status"]["modules"][0]["sha256"] == *digest
    });
}

pub fn config_map(name: &str, bytes: &[u8]) -> Value {
    json!({
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"name": name},
        "binaryData": {"policy.wasm": openssl::base64::encode_block(bytes)},
    })
}
