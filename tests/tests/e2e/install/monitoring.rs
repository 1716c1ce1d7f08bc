//! The chart's alerts and dashboard.

use std::collections::BTreeSet;

use super::chart::rendered;
use super::*;
use crate::common::holding_data;
use crate::trash::{discard, make_due};

fn monitoring() -> Vec<Value> {
    rendered(json!({"monitoring": {"podMonitor": true, "alerts": true, "dashboard": true}}))
}

#[test]
fn promtool_accepts_the_alerts_and_the_dashboards_queries() {
    let promtool = |args: &[&str]| cli(args).program(tool("promtool").join("bin/promtool"));
    promtool(&["test", "rules", "deploy/alerts.test.yaml"])
        .run()
        .ok();

    let objects = monitoring();
    let mut rules = of_kind(&objects, "PrometheusRule")["spec"].clone();
    assert!(
        items(&rules["groups"][0]["rules"])
            .iter()
            .all(|rule| text(&rule["expr"]).contains(r#"job="ops/topickeeper""#))
    );
    let dashboard: Value = serde_json::from_str(text(
        &of_kind(&objects, "ConfigMap")["data"]["topickeeper.json"],
    ))
    .unwrap();
    let targets = items(&dashboard["panels"])
        .iter()
        .flat_map(|panel| items(&panel["targets"]));
    let as_rule = |target: &Value| json!({"record": "panel", "expr": text(&target["expr"]).replace("$__rate_interval", "5m")});
    rules["groups"]
        .as_array_mut()
        .unwrap()
        .push(json!({"name": "panels", "rules": targets.map(as_rule).collect::<Value>()}));
    let file = scratch_dir("rules").join("rules.json");
    std::fs::write(&file, rules.to_string()).unwrap();
    promtool(&["check", "rules", "--lint=none"])
        .args([file])
        .run()
        .ok();
}

#[test]
fn the_operator_serves_every_metric_that_they_use() {
    let rig = Rig::starting(Kube::shared, || Secured::shared().kafka.clone());
    let (tenant, closed) = (rig.tenant("tenant"), rig.tenant("closed"));
    rig.home.policy(
        "platform",
        json!({"namespaces": [tenant.name], "quota": {"topics": 5}, "deletionDelay": "1h"}),
    );
    // One namespace without a Role, and one topic that outlasts its due time, make the rarer series appear.
    let operator = Secured::shared()
        .operator(&rig)
        .watch(&[&tenant, &closed])
        .roles_in(&[&tenant])
        .spawn();
    reconciles(&rig, &tenant, &tenant.prefixed(""));
    let (topic, data) = holding_data(&rig, &tenant, "deleted", json!({}));
    make_due(&discard(&rig, &topic, &data));

    let [_, orphan] = ["kept", "orphan"].map(|name| {
        let user = tenant.user(name, json!({"authentication": {"type": "tls"}}));
        user.wait_ready();
        user
    });
    orphan.label("strimzi.io/cluster", Value::Null);

    let text = Value::from(monitoring()).to_string();
    let words = text.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
    let used: BTreeSet<&str> = words
        .filter(|word| word.starts_with("topickeeper_"))
        .collect();
    assert!(used.len() > 10);
    wait_eq("the missing metrics", [""; 0], || {
        let metrics = operator.metrics();
        used.iter()
            .copied()
            .filter(|name| metrics.get(name, &[]).is_none())
            .collect::<Vec<_>>()
    });
}
