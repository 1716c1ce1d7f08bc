//! Modules from built-ins, ConfigMaps and files, in a running operator.

use topickeeper_tests::*;

use super::{bytes_of, config_map, govern, sha256, wait_invalid, wait_running};

/// A guest with one word swapped for another of the same length.
fn replaced(guest: &[u8], from: &str, to: &str) -> Vec<u8> {
    let places = guest
        .windows(from.len())
        .enumerate()
        .filter(|(_, word)| *word == from.as_bytes());
    let mut edited = guest.to_vec();
    places.for_each(|(at, _)| edited[at..][..to.len()].copy_from_slice(to.as_bytes()));
    edited
}

#[test]
fn modules_run_in_order_per_tenant_and_audit_only_warns() {
    let rig = Rig::new();
    let (team, other) = (rig.tenant("team"), rig.tenant("other"));
    let naming = |name: &str| json!({"name": name, "source": "builtin:name-template", "settings": {"template": format!("{{name}}.{name}")}});
    let labels = json!({"name": "labels", "source": "builtin:required-labels", "mode": "Audit", "settings": {"labels": {"owner": {}}}});
    govern(
        &rig,
        &team,
        json!([naming("first"), naming("second"), labels]),
    );
    let bounds = json!({"configs": {"retention.ms": {"max": "1d"}}});
    other.policy("own", json!({"modules": [{"name": "retention", "source": "builtin:config-bounds", "settings": bounds}]}));
    let _operator = rig.operator().watch(&[&team, &other]).start();

    let orders = team.topic("orders", json!({}));
    assert_eq!(
        orders.wait_ready()["status"]["topicName"],
        team.prefixed("orders.first")
    );
    assert!(
        orders
            .wait_warning("PolicyViolation")
            .contains("the label owner is missing")
    );

    // The broker keeps a week, so writing nothing does not get past the bound.
    let orders = other.topic("orders", json!({}));
    assert!(
        orders
            .wait_refused("PolicyViolation")
            .contains("604800000, by the broker's default")
    );
    orders.patch_spec(json!({"config": {"retention.ms": 3_600_000}}));
    assert_eq!(
        orders.wait_ready()["status"]["topicName"],
        other.prefixed("orders")
    );
}

#[test]
fn a_new_version_replaces_the_old_without_a_restart() {
    let rig = Rig::new();
    let (mapped, filed) = (rig.tenant("mapped"), rig.tenant("filed"));
    let folder = scratch_dir("modules");
    let operator = rig
        .operator()
        .watch(&[&mapped, &filed])
        .env("TOPICKEEPER_MODULE_DIR", &folder)
        .start();
    // The fixture refuses every topic under these settings.
    let settings = json!({"act": "say", "text": "version one"});
    let policies = [
        (&mapped, "configmap:rules/policy.wasm"),
        (&filed, "file:policy.wasm"),
    ]
    .map(|(tenant, source)| {
        govern(
            &rig,
            tenant,
            json!([{"name": "rules", "source": source, "settings": settings}]),
        )
    });
    wait_invalid(&policies[0], "does not exist");
    wait_invalid(&policies[1], "cannot be read from");

    let first = bytes_of("unruly");
    // The same guest with another rule id, which shows in its findings.
    let second = replaced(&first, "unruly", "update");
    let topics = [&mapped, &filed].map(|tenant| tenant.topic("orders", json!({})));
    for (bytes, rule) in [(&first, "rule unruly"), (&second, "rule update")] {
        rig.home.apply(config_map("rules", bytes));
        std::fs::write(folder.join("next"), bytes).unwrap();
        std::fs::rename(folder.join("next"), folder.join("policy.wasm")).unwrap();
        for (policy, topic) in policies.iter().zip(&topics) {
            wait_running(policy, bytes);
            topic.wait_for(rule, |topic| {
                condition(topic, "Ready")["message"]
                    .as_str()
                    .is_some_and(|text| text.contains(rule))
            });
        }
    }
    assert_eq!(operator.exit_status(), None);
}

#[test]
fn a_module_that_cannot_be_loaded_holds_only_its_own_tenant() {
    let rig = Rig::new();
    let (team, other) = (rig.tenant("team"), rig.tenant("other"));
    let folder = scratch_dir("modules");
    let good = bytes_of("durability");
    let newer = replaced(&good, "@1.0.0", "@2.0.0");
    let files: [(&str, &[u8]); 5] = [
        ("good", &good),
        ("unruly", &bytes_of("unruly")),
        ("newer", &newer),
        ("truncated", &good[..good.len() / 2]),
        ("empty", b"\0asm\x0d\0\x01\0"),
    ];
    for (name, bytes) in files {
        std::fs::write(folder.join(name), bytes).unwrap();
    }
    let _operator = rig
        .operator()
        .watch(&[&team, &other])
        .env("TOPICKEEPER_MODULE_DIR", &folder)
        .start();
    let running = team.topic("running", json!({}));
    running.wait_ready();

    for (index, (mut entry, cause)) in [
        (
            json!({"source": "file:empty"}),
            "does not export topickeeper:policy/policy",
        ),
        (json!({"source": "file:newer"}), "policy@2.0.0"),
        (json!({"source": "file:truncated"}), "truncated or damaged"),
        // Were it compiled first, the cause would be the damage.
        (
            json!({"source": "file:truncated", "sha256": sha256(&good)}),
            "has the sha256",
        ),
        (
            json!({"source": "file:good", "settings": {"minReplica": 3}}),
            "unknown field `minReplica`",
        ),
        (
            json!({"source": "file:unruly", "settings": {"act": "loop-at-load"}}),
            "used up its fuel",
        ),
        (json!({"source": "builtin:durable"}), "the built-ins are"),
    ]
    .into_iter()
    .enumerate()
    {
        entry["name"] = json!("rules");
        wait_invalid(&govern(&rig, &team, json!([entry])), cause);
        let name = format!("new-{index}");
        let message = team.topic(&name, json!({})).wait_refused("PolicyError");
        assert!(message.contains(cause), "{message}");
        other.topic(&name, json!({})).wait_ready();
    }
    running.wait_warning("PolicyError");
    assert_eq!(
        rig.kafka.names(&team.prefixed("")),
        [team.prefixed("running")].into()
    );
}
