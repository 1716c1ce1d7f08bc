//! Files as they are in real repositories.

use serde_json::Value;
use topickeeper_convert::{Goal, Status};

use crate::{check_diff, convert_text, convert_texts, places};

#[test]
fn comments_travel_with_a_mirror_makers_clusters() {
    check_diff(
        r#"
 # Disaster recovery.
-apiVersion: "kafka.strimzi.io/v1beta2"   # pinned
+apiVersion: "kafka.strimzi.io/v1"   # pinned
 kind: KafkaMirrorMaker2
 metadata: {name: dr}
 spec:
   replicas: 2

-  connectCluster: west
-  clusters:
-  # The live site.
-  - alias: 'east'
-    bootstrapServers: east:9093 # behind the VPN
-    tls: &tls
-      trustedCertificates: []
-  - alias: west
-    tls: *tls
-    config:
-      # Never change this.
-      group.id: "dr"
-      config.storage.topic: c
-      status.storage.topic: s
-      offset.storage.topic: o
+  target:
+    alias: west
+    tls:
+      trustedCertificates: []
+    # Never change this.
+    groupId: "dr"
+    configStorageTopic: c
+    statusStorageTopic: s
+    offsetStorageTopic: o
   mirrors:
-  - sourceCluster: east
-    targetCluster: west
-    topicsBlacklistPattern: "tmp.*"  # scratch
+  # The live site.
+  - source:
+      alias: 'east'
+      bootstrapServers: east:9093 # behind the VPN
+      tls:
+        trustedCertificates: []
+    topicsExcludePattern: "tmp.*"  # scratch
 ---
 ---
 # Not ours, and oddly written.
 kind:    ConfigMap
 data: {a: 010,   b: 'x'}"#,
    );
}

#[test]
fn shared_rules_stay_shared() {
    let report = check_diff(
        "
-apiVersion: kafka.strimzi.io/v1alpha1
+apiVersion: kafka.strimzi.io/v1
 kind: KafkaUser
 spec:
     authorization:
         acls:
             - &read
               resource: {type: topic, name: a}
-              operation: Read
+              operations:
+                  - Read
             - <<: *read
               resource: {type: topic, name: b}
-            - {operation: 'Write', host: '*'}
+            - {operations: ['Write'], host: '*'}",
    );
    assert_eq!(places(&report), [""; 0]);
}

#[test]
fn lists_and_templates_are_opened() {
    check_diff(
        "
 apiVersion: template.openshift.io/v1
 kind: Template
 objects:
-- apiVersion: kafka.strimzi.io/v1beta2
+- apiVersion: kafka.strimzi.io/v1
   kind: KafkaConnector
   spec:
     tasksMax: ${TASKS}
-    pause: yes # until the migration
+    state: paused # until the migration
 ---
-apiVersion: kafka.strimzi.io/v1beta2
+apiVersion: kafka.strimzi.io/v1
 kind: KafkaTopicList
 items:
-- {apiVersion: kafka.strimzi.io/v1beta2, kind: KafkaTopic, spec: {}}
+- {apiVersion: kafka.strimzi.io/v1, kind: KafkaTopic, spec: {}}",
    );
}

#[test]
fn json_stays_json() {
    check_diff(
        r#"
 {
-    "apiVersion": "kafka.strimzi.io/v1beta2",
+    "apiVersion": "kafka.strimzi.io/v1",
     "kind": "KafkaBridge",
     "spec": {
         "bootstrapServers": "b",
-        "http": {"port": 8080},
-        "tracing": {"type": "jaeger"}
+        "replicas": 1,
+        "http": {"port": 8080}
     }
 }"#,
    );
    let bridge = r#"{"apiVersion":"kafka.strimzi.io/v1beta2","kind":"KafkaBridge","metadata":{"name":"b"},"spec":{"enableMetrics":true}}"#;
    for text in [
        bridge.to_owned(),
        format!(r#"{{"kind": "List", "items": [{bridge}]}}"#),
    ] {
        let list: Value = serde_json::from_str(&convert_text(&text).text.unwrap()).unwrap();
        assert_eq!(
            [&list["items"][0]["kind"], &list["items"][1]["kind"]],
            ["KafkaBridge", "ConfigMap"]
        );
    }
}

#[test]
fn a_kustomizations_patches_and_targets_follow_the_base() {
    let report = check_diff(
        "
 resources: [../base]
 patches:
   - patch: |-
-      apiVersion: kafka.strimzi.io/v1beta2
+      apiVersion: kafka.strimzi.io/v1
       kind: KafkaConnect
       spec:
         bootstrapServers: prod:9092 # no defaults may follow
-        config:
-          group.id: prod
+        groupId: prod
   - path: scale.json
     target:
       kind: KafkaUser
-      version: v1beta2
+      version: v1
   - target: {group: apps, version: v1beta2}",
    );
    assert_eq!(places(&report), ["10 warning unseen-patch"]);
}

#[test]
fn every_problem_is_placed_and_the_file_stays_as_it_was() {
    let report = convert_text(
        "apiVersion: kafka.strimzi.io/v1beta2
kind: KafkaTopic
spec: {}
---
apiVersion: kafka.strimzi.io/v1beta2
kind: KafkaConnect
spec:
  bootstrapServers: b
  externalConfiguration: {}
  authentication:
    type: oauth
---
a: b: c
---
apiVersion: kafka.strimzi.io/v1beta1
kind: Kafka
---
apiVersion: kafka.strimzi.io/v1beta2
kind: KafkaMirrorMaker
",
    );
    assert_eq!((report.status, &report.text), (Status::Refused, &None));
    let expected = [
        "9 error external-configuration",
        "10 error oauth",
        "13 error syntax",
        "15 error converter",
        "19 error unknown-kind",
    ];
    assert_eq!(places(&report), expected);
}

#[test]
fn a_kafka_keeps_its_size_until_a_node_pool_is_in_sight() {
    let kafka = "apiVersion: kafka.strimzi.io/v1beta2\nkind: Kafka\nmetadata: {name: main}\nspec:\n  kafka: {replicas: 5}\n";
    let pool = |labels: &str| {
        format!(
            "apiVersion: kafka.strimzi.io/v1\nkind: KafkaNodePool\nmetadata:\n  labels: {labels}\nspec: {{}}\n"
        )
    };
    for (other, expected) in [
        (String::new(), &["5 error no-node-pools"][..]),
        (
            pool("{strimzi.io/cluster: other}"),
            &["5 error no-node-pools"],
        ),
        (pool("{strimzi.io/cluster: main}"), &[]),
        (pool("{}"), &["5 warning no-node-pools"]),
        (pool("{{ toYaml .labels }}"), &["5 warning no-node-pools"]),
    ] {
        let report = convert_texts(&[kafka, &other], &Goal::default()).remove(0);
        assert_eq!(places(&report), expected, "{other}");
    }
    let help = convert_text(kafka).diagnostics.remove(0).help.unwrap();
    assert!(
        help.contains("kind: KafkaNodePool") && help.contains("replicas: 5"),
        "{help}"
    );
}

#[test]
fn a_teams_own_converter_edits_text_too() {
    check_diff(
        r#"
-apiVersion: example.com/v1alpha1
+apiVersion: example.com/v1
 kind: Backup
 spec:
-  # After the import.
-  cron: "30 3 * * *"
-  keepDays: 2 # enough
+  retentionHours: 48 # enough
+  schedule:
+    # After the import.
+    cron: "30 3 * * *""#,
    );
}
