//! `topics`, `plan` and `doctor` for somebody who has only `edit` in one namespace.

use topickeeper_tests::*;

use super::{command, entry, list, stream};
use crate::common::{holding_data, platform_policy, resyncing, with_one_label, with_tools};
use crate::tenancy::reported::{kafka_tenant, wait_reported};

/// Runs a command with the rights that we add to `edit`, and with no settings.
fn developer(rig: &Rig, team: &Namespace) -> impl Fn(&[&str]) -> Cli + use<> {
    let roles = std::fs::read_to_string(repository().join("deploy/roles.yaml")).unwrap();
    let is_edit = |role: &Value| role["metadata"]["name"] == "topickeeper-edit";
    let mut role = documents(&roles).into_iter().find(is_edit).unwrap();
    let account = rig.kube.account(&team.name, "developer");
    account.grant(&team.name, role["rules"].take());
    let kubeconfig = account.kubeconfig(&team.name);
    move |args| cli(args).env("KUBECONFIG", &kubeconfig)
}

fn rows(inventory: &Value) -> Vec<Value> {
    let row = |row: &Value| {
        let fields = [
            "kafkaName",
            "owner",
            "state",
            "partitions",
            "sizeBytes",
            "audit",
        ];
        fields.iter().map(|field| row[field].clone()).collect()
    };
    list(&inventory["tenants"][0]["topics"])
        .iter()
        .map(row)
        .collect()
}

#[test]
fn a_tenant_gets_the_answers_that_the_platform_team_does() {
    let rig = Rig::new();
    let (team, other) = (rig.tenant("team"), rig.tenant("other"));
    let (prefix, legacy) = (format!("pay-{}.", team.name), unique("clickstream"));
    let naming = json!({"name": "naming", "source": "builtin:name-template", "settings": {"template": "{name}.v1", "allowTopicName": true}});
    let shared = json!({"namespaces": ["team-*", other.name], "maxPartitions": 2, "defaults": {"retention.bytes": 1 << 20}, "modules": [naming]});
    rig.home.policy("shared", shared);
    let own = json!({
        "topicNamePrefix": prefix, "ownedTopics": [legacy], "reservedPrefixes": [format!("{prefix}sys")],
        "maxPartitions": 4, "quota": {"partitions": 12, "bytes": "20Mi"},
    });
    platform_policy(&rig, "payments", &[&team], own);
    platform_policy(
        &rig,
        "trial",
        &[&team],
        json!({"mode": "Audit", "allowedConfigs": []}),
    );
    rig.kafka
        .create(&legacy, 2, &[("retention.bytes", "1048576")]);
    let _operator = resyncing(rig.operator().watch(&[&team, &other])).start();
    other.topic("orders", json!({})).wait_ready();
    let (orders, _) = holding_data(&rig, &team, "orders", json!({"partitions": 3}));
    let (cut, _) = holding_data(&rig, &team, "cut", json!({}));
    cut.patch_spec(json!({"config": {"retention.ms": 1_000_000}}))
        .wait_refused("ConfirmationNeeded");
    let (gone, _) = holding_data(&rig, &team, "gone", json!({}));
    gone.delete().wait_gone();
    team.topic("wide", json!({"partitions": 5}))
        .wait_refused("PolicyViolation");

    let tenant = developer(&rig, &team);
    let platform = |args: &[&str]| command(&rig, &[&team, &other], args).args(["-n", &team.name]);
    wait_reported(&kafka_tenant(&rig, &team), "/usage/bytes", "7Mi");
    let topics = ["topics", "-o", "json"];
    let truth = platform(&topics).run().ok().json();
    assert_eq!(rows(&truth).len(), 5);
    wait_eq("the tenant's rows", rows(&truth), || {
        rows(&tenant(&topics).run().ok().json())
    });
    let seen = tenant(&topics).args(["-n", &team.name]).run().ok().json();
    for field in ["prefix", "sums", "quota"] {
        assert_eq!(seen["tenants"][0][field], truth["tenants"][0][field]);
    }
    assert!(!seen.to_string().contains(&other.name));
    tenant(&["topics"])
        .run()
        .ok()
        .stdout_has("Quota: 7 of 12 partitions, 7Mi of 20Mi bytes")
        .stderr_has("last writes, consumer groups and the broker's defaults are unknown");
    tenant(&["topics", "cut"])
        .run()
        .ok()
        .stdout_has("topickeeper/confirm");
    tenant(&["topics", "-o", "csv"])
        .run()
        .ok()
        .stdout_has(&format!("{prefix},{},4,7,", team.name));
    tenant(&["topics", "--unused", "30d"]).run().exits(1);

    let outcome = |plan: Cli, files: &[Value]| {
        let plan = plan
            .args(["-o", "json", "-f", "-"])
            .stdin(stream(files))
            .run()
            .ok()
            .json();
        // Offline, the count of replicas is left to a default that is not known.
        let entries = list(&plan["topics"]).iter().map(|topic| {
            let changes = list(&topic["changes"])
                .iter()
                .map(|c| json!([c["action"], c["field"], c["from"], c["to"]]));
            let refusals = list(&topic["findings"])
                .iter()
                .filter(|f| f["severity"] == "refuse");
            let refusals = refusals.map(|finding| finding["message"].clone());
            json!([
                topic["name"],
                topic["kafkaName"],
                changes.collect::<Value>(),
                refusals.collect::<Value>()
            ])
        });
        entries.collect::<Vec<_>>()
    };
    let topic = |name, mut spec: Value| {
        spec["replicas"] = json!(1);
        team.topic_manifest(name, spec)
    };
    let files = [
        topic("new", json!({"partitions": 4})),
        topic("over-quota", json!({"partitions": 4})),
        topic("over-limit", json!({"partitions": 5})),
        topic("orders", json!({"partitions": 4})),
        topic("sys", json!({"partitions": 1})),
        topic("stolen", json!({"topicName": other.prefixed("orders.v1")})),
        topic("gone", json!({})),
        team.topic_manifest("cut", json!({"config": {"retention.ms": 1_000_000}})),
    ];
    let expected = outcome(platform(&["plan"]), &files);
    assert_eq!(expected.len(), files.len(), "{expected:#?}");
    assert_eq!(outcome(tenant(&["plan"]), &files), expected);
    tenant(&["plan", "--exit-code"])
        .run()
        .exits(1)
        .stdout_has("3 KafkaTopics: no changes in Kafka, 2 refused")
        .stdout_has("This plan is incomplete");
    let elsewhere = stream(&[other.topic_manifest("orders", json!({}))]);
    tenant(&["plan", "-f", "-"])
        .stdin(elsewhere)
        .run()
        .exits(1)
        .stderr_has("cannot be planned from here");
    assert_eq!(rig.kafka.topic(&format!("{prefix}orders.v1")).partitions, 3);
    orders.wait_ready();
}

#[test]
fn doctor_finds_a_tenants_own_faults_and_no_namespace_is_taken_for_home() {
    let rig = Rig::new();
    let team = rig.tenant("team");
    let tenant = developer(&rig, &team);
    let operator = resyncing(rig.operator().watch(&[&team])).start();
    for command in ["topics", "plan", "doctor", "import"] {
        let refused = tenant(&[command])
            .run()
            .exits(1)
            .stderr_has("has no KafkaTenant");
        assert_eq!(refused.stdout, "");
    }

    let orders = with_one_label(&rig, &team).topic("orders", json!({}));
    let reported = kafka_tenant(&rig, &team);
    wait_reported(&reported, "/admitted", true);
    let fix = |check: &str, level: &str| {
        let diagnosis = tenant(&["doctor", "-o", "json"]).run().json();
        let finding = entry(&diagnosis["findings"], "check", check).clone();
        assert_eq!(finding["level"], level, "{finding}");
        let line = tenant(&["-c", finding["fix"].as_str().unwrap()]);
        let shell = with_tools(line, &["kubectl"]).program("sh");
        shell.env("KUBECACHEDIR", scratch_dir("kubectl")).run().ok();
    };
    fix("labels", "warning");
    orders.wait_ready();
    tenant(&["doctor"])
        .run()
        .ok()
        .stdout_has("ok       labels")
        .stdout_has("skipped  rbac");

    let data = rig.kafka.seed(&team.prefixed("orders"));
    let _member = rig.kafka.consume(&data.topic);
    orders.delete().wait_gone();
    wait_reported(&reported, "/trash/0/inUse", true);
    fix("trash", "warning");
    orders.wait_ready();
    data.assert_intact();

    let lost = json!({"modules": [{"name": "lost", "source": "configmap:none/x.wasm", "settings": {"token": "hush"}}]});
    platform_policy(&rig, "broken", &[&team], lost);
    let status = wait_reported(&reported, "/conditions/0/reason", "PolicyError");
    assert!(!status.to_string().contains("hush"));
    tenant(&["doctor"])
        .run()
        .exits(1)
        .stdout_has("broken is not in force");
    tenant(&["plan"])
        .run()
        .ok()
        .stderr_has("only the operator can run 1 module (lost)");

    // An edit that the operator has not seen is not called Ready.
    rig.home
        .policy("broken", json!({"namespaces": [team.name]}));
    wait_reported(&reported, "/conditions/0/status", "True");
    operator.stop();
    orders.patch_spec(json!({"config": {"segment.ms": 600_000}}));
    let inventory = tenant(&["topics", "-o", "json"]).run().ok().json();
    assert_eq!(inventory["tenants"][0]["topics"][0]["state"], "Pending");
}
