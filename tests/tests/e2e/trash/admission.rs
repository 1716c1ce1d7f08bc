//! The webhook lets a resource come back for its topic, whatever the policies now say.

use super::*;
use crate::inspect::admission::Webhook;

#[test]
fn what_comes_back_is_admitted_even_without_kafka_or_with_a_watch_that_lags() {
    let rig = Rig::new();
    let team = rig.tenant("team");
    let operator = rig.operator().watch(&[&team]).start();
    let spec = json!({"partitions": 4, "topicName": team.prefixed("Orders")});
    let (named, named_data) = holding_data(&rig, &team, "named", spec.clone());
    let (plain, plain_data) = holding_data(&rig, &team, "plain", json!({"partitions": 4}));
    let mut newer = json!({});
    for policy in newer_policies() {
        newer
            .as_object_mut()
            .unwrap()
            .extend(policy.as_object().unwrap().clone());
    }
    in_force(platform_policy(&rig, "newer", &[&team], newer));

    // With the operator's account, as the chart runs it.
    let proxy = rig.kube.proxy(0);
    let kubeconfig = operator
        .account
        .kubeconfig_via(&proxy.url(), &rig.home.name);
    for flag in [None, Some("--without-kafka")] {
        let edit = |webhook: Cli| webhook.env("KUBECONFIG", &kubeconfig).args(flag);
        let _webhook = Webhook::start_with(&rig, &team, edit);
        for lags in [false, true] {
            if lags {
                let held = proxy.counts().held;
                proxy.make(ApiTrouble::HoldWatches);
                wait_until("its four watches to wait", || {
                    proxy.counts().held >= held + 4
                });
            }
            for (topic, data, spec) in [
                (&named, &named_data, &spec),
                (&plain, &plain_data, &json!({"partitions": 4})),
            ] {
                let manifest = team.topic_manifest(&topic.name, spec.clone());
                shell(&rig, "kubectl replace --force -f -")
                    .stdin(manifest.to_string())
                    .run()
                    .ok();
                assert_taken_back(&rig, topic, data);
            }
            let refusal = rig
                .kube
                .try_apply(&team.topic_manifest("new", json!({"partitions": 4})))
                .refusal();
            assert!(refusal.contains("max-partitions"), "{refusal}");
        }
        proxy.calm();

        // A refusal would leave the topic to become due, so the status gives this one.
        discard(&rig, &plain, &plain_data);
        team.topic("plain", json!({"partitions": 8}))
            .wait_refused("PolicyViolation");
        assert_taken_back(
            &rig,
            &team.topic("plain", json!({"partitions": 4})),
            &plain_data,
        );
    }
}
