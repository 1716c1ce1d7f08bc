use serde_json::json;
use topickeeper_core::modules::{Naming, PolicyModule};
use topickeeper_sandbox::{MAX_MODULE_BYTES, Sandbox, digest};

use crate::{SANDBOX, effective, request};

/// Built against `topickeeper:policy@1.0.0`, and never rebuilt.
const RELEASED: &[u8] = include_bytes!("../../../../guest-modules/released/policy-1.0.0.wasm");

/// The released guest with one name swapped for another of the same length.
fn renamed(from: &str, to: &str) -> Vec<u8> {
    let mut bytes = RELEASED.to_vec();
    for at in 0..bytes.len() {
        if bytes[at..].starts_with(from.as_bytes()) {
            bytes[at..][..to.len()].copy_from_slice(to.as_bytes());
        }
    }
    bytes
}

#[test]
fn a_guest_of_the_first_release_runs_and_so_does_a_later_minor_version() {
    for bytes in [RELEASED, &renamed("@1.0.0", "@1.7.0")] {
        let module = SANDBOX.load_policy(bytes).unwrap();
        let request = request(json!({"maxPartitions": 1, "defaults": {"a": "b"}}));
        assert_eq!(module.digest(), digest(bytes));
        assert_eq!(module.check_settings(&request.settings), Ok(vec![]));
        assert_eq!(
            module.name_topic(&request),
            Ok(Naming::Named("team-a.orders".into()))
        );
        assert_eq!(module.config_defaults(&request).unwrap()["a"], "b");
        assert_eq!(
            module.review(&request, &effective(&[]), None).unwrap()[0].rule,
            "max-partitions"
        );
    }
}

#[test]
fn what_is_not_a_policy_is_told_why() {
    for (bytes, cause) in [
        (&b""[..], "is not a WebAssembly component"),
        (b"<html>", "is not a WebAssembly component"),
        (b"\0asm\x01\0\0\0", "is a core WebAssembly module"),
        (b"\0asm\x0d\0\x01\0", "it exports nothing"),
        (&RELEASED[..RELEASED.len() / 2], "is truncated or damaged"),
        (
            &renamed("@1.0.0", "@2.0.0"),
            "policy@2.0.0, and this topickeeper runs only 1.x",
        ),
        (
            &renamed("policy/policy", "policy/polite"),
            "it exports topickeeper:policy/polite@1.0.0",
        ),
        (
            &renamed("name-topic", "name-topaz"),
            "does not match topickeeper:policy/policy",
        ),
        (&renamed("offline", "offside"), "offside"),
        (
            &vec![0; MAX_MODULE_BYTES + 1],
            "is larger than the limit of 64 MiB",
        ),
    ] {
        let error = SANDBOX.load_policy(bytes).expect_err(cause).to_string();
        assert!(error.contains(cause), "{cause}: {error}");
    }
    let error = SANDBOX.builtin_policy("durable").unwrap_err().to_string();
    assert!(
        error.contains("the built-ins are config-bounds, durability"),
        "{error}"
    );
}

#[test]
fn the_cache_is_filled_and_is_optional() {
    let folder = tempfile::tempdir().unwrap();
    Sandbox::new(Some(folder.path()))
        .unwrap()
        .load_policy(RELEASED)
        .unwrap();
    assert!(
        folder
            .path()
            .join("modules")
            .read_dir()
            .unwrap()
            .next()
            .is_some()
    );

    let file = tempfile::NamedTempFile::new().unwrap();
    Sandbox::new(Some(&file.path().join("cache")))
        .unwrap()
        .load_policy(RELEASED)
        .unwrap();
}
