//! `topickeeper check`, and its agreement with the operator.

mod configs;
mod repositories;

use std::collections::BTreeSet;

use topickeeper_tests::*;

use crate::modules::{built, config_map};

const TOPIC: &str = "\
apiVersion: kafka.strimzi.io/v1beta2
kind: KafkaTopic
metadata:
  name: orders
  labels: {strimzi.io/cluster: my-cluster, strimzi.io/cluster-namespace: kafka}
spec:
  partitions: 99
";

#[test]
fn the_operator_and_check_give_the_same_verdicts() {
    let rig = Rig::new();
    let [limited, named, metered, broken] =
        ["limited", "named", "metered", "broken"].map(|label| rig.tenant(label));
    let platform = |tenant: &Namespace, mut spec: Value| {
        spec["namespaces"] = json!([tenant.name]);
        rig.home.policy_manifest(&tenant.name, spec)
    };
    let mut naming = config_map("naming", &std::fs::read(built("name-template")).unwrap());
    naming["metadata"]["namespace"] = json!(rig.home.name);
    let mut manifests = vec![
        naming,
        platform(&limited, json!({
            "maxPartitions": 4,
            "allowedConfigs": ["retention.ms"],
            "defaults": {"retention.ms": "3600000"},
            "reservedPrefixes": [limited.prefixed("system.")],
        })),
        limited.policy_manifest("own", json!({"modules": [
            {"name": "retention", "source": "builtin:config-bounds", "settings": {"configs": {"retention.ms": {"max": "1d"}}}},
        ]})),
        platform(&named, json!({"modules": [
            {"name": "naming", "source": "configmap:naming/policy.wasm", "settings": {"template": "{env}.{name}"}},
            {"name": "durable", "source": "builtin:durability", "mode": "Audit", "settings": {"minReplicas": 3}},
        ]})),
        platform(&metered, json!({"quota": {"partitions": 3}})),
        platform(&broken, json!({"modules": [{"name": "bad", "source": "builtin:durability", "settings": {"x": 1}}]})),
    ];
    let long_name = "n".repeat(249);
    // In name order within each namespace, which is how both break a tie of age.
    for (tenant, name, env, mut spec) in [
        (&limited, "a-plain", None, json!({})),
        (
            &limited,
            "b-rival",
            None,
            json!({"topicName": limited.prefixed("a-plain")}),
        ),
        (
            &limited,
            "c-big",
            None,
            json!({"partitions": 5, "config": {"segment.ms": 600_000}}),
        ),
        (
            &limited,
            "d-forever",
            None,
            json!({"config": {"retention.ms": -1}}),
        ),
        (
            &limited,
            "e-outside",
            None,
            json!({"topicName": named.prefixed("x")}),
        ),
        (
            &limited,
            "f-dots",
            None,
            json!({"topicName": limited.prefixed("x.y")}),
        ),
        (
            &limited,
            "g-underscores",
            None,
            json!({"topicName": limited.prefixed("x_y")}),
        ),
        (
            &limited,
            "h-illegal",
            None,
            json!({"topicName": limited.prefixed("a b")}),
        ),
        (&limited, &long_name, None, json!({})),
        (&limited, "system.log", None, json!({})),
        (&named, "labelled", Some("prod"), json!({})),
        (&named, "unlabelled", None, json!({})),
        (
            &named,
            "written",
            Some("prod"),
            json!({"topicName": named.prefixed("mine")}),
        ),
        (&metered, "a-fits", None, json!({"partitions": 2})),
        (&metered, "b-over", None, json!({"partitions": 2})),
        (&metered, "c-fits", None, json!({})),
        (&broken, "held", None, json!({})),
        (&rig.home, &unique("home"), None, json!({})),
    ] {
        // The broker's defaults are not known offline, so every case gives these two.
        spec["partitions"] = json!(spec["partitions"].as_u64().unwrap_or(1));
        spec["replicas"] = json!(1);
        let mut manifest = tenant.topic_manifest(name, spec);
        if let Some(env) = env {
            manifest["metadata"]["labels"]["env"] = json!(env);
        }
        manifests.push(manifest);
    }
    let list = json!({"apiVersion": "v1", "kind": "List", "items": manifests});
    let offline = cli(["check", "-", "-o", "json"])
        .stdin(list.to_string())
        .run()
        .exits(1)
        .json();

    let objects: Vec<_> = manifests
        .iter()
        .map(|manifest| rig.kube.apply(manifest))
        .collect();
    let _operator = rig
        .operator()
        .watch(&[&rig.home, &limited, &named, &metered, &broken])
        .start();
    let mut reasons = BTreeSet::new();
    let verdicts = offline["topics"].as_array().unwrap();
    assert_eq!(verdicts.len(), 18);
    for verdict in verdicts {
        let findings = verdict["findings"].as_array().unwrap();
        let is_it = |object: &&Object| {
            verdict["namespace"] == *object.namespace && verdict["name"] == *object.name
        };
        let resource = objects.iter().find(is_it).unwrap();
        let online = match findings
            .iter()
            .find(|finding| finding["severity"] == "refuse")
        {
            Some(refusal) => {
                assert_eq!(verdict["verdict"], "refused");
                reasons.insert(refusal["reason"].as_str().unwrap());
                resource.wait_refused(refusal["reason"].as_str().unwrap());
                resource.get()
            }
            None => {
                assert_eq!(verdict["verdict"], "accepted");
                let online = resource.wait_ready();
                assert_eq!(online["status"]["topicName"], verdict["kafkaName"]);
                assert_eq!(
                    json!(
                        rig.kafka
                            .topic(verdict["kafkaName"].as_str().unwrap())
                            .config
                    ),
                    verdict["config"]
                );
                online
            }
        };
        // Each finding is in the status, and the status cites no other rule.
        let conditions = online["status"]["conditions"].as_array().unwrap().iter();
        let conditions = conditions
            .filter(|condition| condition["type"] == "Ready" || condition["type"] == "Warning");
        let said: String = conditions
            .filter_map(|condition| condition["message"].as_str())
            .collect();
        for finding in findings {
            // Offline no resource has made its topic yet, and a quota's message counts those.
            let words = if finding["reason"] == "QuotaExceeded" {
                &finding["rule"]
            } else {
                &finding["message"]
            };
            assert!(said.contains(words.as_str().unwrap()), "{finding}\n{said}");
        }
        assert!(
            said.matches("[rule ").count() <= findings.len(),
            "{verdict}\n{said}"
        );
    }
    assert_eq!(
        reasons,
        [
            "PolicyError",
            "PolicyViolation",
            "QuotaExceeded",
            "ResourceConflict"
        ]
        .into()
    );
}

#[test]
fn a_finding_has_its_place_in_every_format() {
    let check = |format| {
        cli([
            "check",
            "-",
            "examples/10-platform-policy.yaml",
            "-n",
            "team-a",
            "-o",
            format,
        ])
        .stdin(TOPIC)
        .run()
        .exits(1)
    };
    check("text")
        .stdout_has("team-a     orders  team-a.orders  refused")
        .stderr_has("Assuming that the operator watches every namespace")
        .stderr_has("<stdin>:7:3")
        .stderr_has("7 |   partitions: 99");
    check("github").stdout_has(
        "::error file=<stdin>,line=7,col=3,title=max-partitions::team-a/orders: 99 partitions",
    );
    let diagnostic = check("json").json()["diagnostics"][0].clone();
    assert_eq!(
        (&diagnostic["code"], &diagnostic["line"]),
        (&json!("max-partitions"), &json!(7))
    );
}

#[test]
fn a_folder_may_hold_other_files_but_must_hold_a_topic() {
    let folder = scratch_dir("manifests");
    std::fs::write(folder.join("settings.json"), "{ not: json, ]").unwrap();
    let check = cli(["check", ".", "-n", "team-a"]).dir(&folder);
    check
        .run()
        .exits(1)
        .stderr_has("the files hold no KafkaTopic");
    check
        .clone()
        .args(["--allow-empty"])
        .run()
        .ok()
        .stderr_has("the files hold no KafkaTopic");

    let utf16: Vec<u8> = format!("\u{feff}{}", TOPIC.replace('\n', "\r\n"))
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    std::fs::write(folder.join("orders.YML"), utf16).unwrap();
    check.run().ok().stdout_has("team-a.orders  accepted");
    check
        .clone()
        .args(["absent.yaml"])
        .run()
        .exits(1)
        .stderr_has("cannot read absent.yaml");
    check.clone().args(["--watch", "a,*"]).run().exits(2);
    check
        .env("STRIMZI_NAMESPACE", "team-a")
        .run()
        .ok()
        .stdout_has("orders  orders      accepted");
}
