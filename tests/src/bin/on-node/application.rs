//! An application that is given nothing but a KafkaUser's Secret.

use topickeeper_tests::json;

use crate::kubernetes::TOOLS_IMAGE;
use crate::stage::{Stage, eventually, ready, text};

const SCRIPT: &str = r#"
cd /mnt/user
client() {
  kcat -X ssl.ca.location=ssl.truststore.crt -X sasl.username="$(busybox cat username)" \
    -X sasl.password="$(busybox cat password)" -X sasl.mechanism="$(busybox cat sasl.mechanism)" \
    -X security.protocol="$(busybox cat security.protocol)" -b "$(busybox cat bootstrap.servers)" -m 120 "$@"
}
echo "from a pod" | client -P -t shop.orders -p 0
client -C -t shop.orders -p 0 -o beginning -e -q
echo "from a pod" | client -P -t bank.accounts -p 0 || true
"#;

pub fn uses_its_secret(stage: &Stage) {
    let (kube, kafka) = (&stage.rig.kube, &stage.rig.kafka);
    let (shop, _) = stage.tenant("shop", json!({}));
    let (_, own) = stage.holding_data(&shop, "orders", json!({}));
    let (_, foreign) = stage.holding_data(&stage.rig.namespace("bank"), "accounts", json!({}));
    let topics = json!({"type": "topic", "name": "shop.", "patternType": "prefix"});
    let acls = json!([{"resource": topics, "operations": ["Read", "Write"]}]);
    let user = json!({"kind": "KafkaUser", "metadata": {"name": "checkout"}, "spec": {
        "authentication": {"type": "scram-sha-512"},
        "authorization": {"type": "simple", "acls": acls},
    }});
    ready(&shop.apply(user));
    let before = [&own, &foreign].map(|data| kafka.records(&data.topic));

    kube.account(&shop.name, "default");
    let pod = shop.apply(
        json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "checkout"}, "spec": {
            "restartPolicy": "Never",
            "containers": [{
                "name": "kcat",
                "image": TOOLS_IMAGE,
                "command": ["/usr/bin/busybox", "sh", "-ec", SCRIPT],
                "env": [{"name": "PATH", "value": "/usr/bin"}],
                "volumeMounts": [{"name": "user", "mountPath": "/mnt/user"}],
            }],
            "volumes": [{"name": "user", "secret": {"secretName": "checkout"}}],
        }}),
    );
    let ended = eventually(&pod, "end", |pod| {
        ["Succeeded", "Failed"].contains(&text(&pod["status"]["phase"]))
    });

    let log = kube.request("GET", &format!("{}/log", pod.path()), None);
    let log = text(&log.body);
    assert_eq!(ended["status"]["phase"], "Succeeded", "{log}");
    assert!(log.contains(&before[0][0]), "it read nothing: {log}");
    assert_eq!(kafka.records(&own.topic), [&*before[0][0], "from a pod"]);
    assert!(log.contains("Topic authorization failed"), "{log}");
    assert_eq!(kafka.records(&foreign.topic), before[1]);
}
