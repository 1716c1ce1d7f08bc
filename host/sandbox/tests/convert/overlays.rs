//! What points at a resource from another tool's resources.

use topickeeper_convert::Status;

use crate::{check_diff, convert_text, places};

#[test]
fn argo_cds_patches_and_pointers_follow_their_fields() {
    let report = check_diff(
        r#"
 apiVersion: argoproj.io/v1alpha1
 kind: Application
 spec:
   sources:
   - kustomize:
       patches:
-      - target: {kind: KafkaConnector, version: v1beta2}
+      - target: {kind: KafkaConnector, version: v1}
         patch: |-
-          - op: replace
-            path: /spec/pause
-            value: true
+          - op: add
+            path: /spec/state
+            value: paused
   ignoreDifferences:
   - group: kafka.strimzi.io
     kind: KafkaConnect
-    jsonPointers: [/spec/replicas, /spec/config/group.id]
+    jsonPointers: [/spec/replicas, /spec/groupId]
     jqPathExpressions:
-    - .spec.config["offset.storage.topic"]
+    - ".spec.offsetStorageTopic""#,
    );
    assert_eq!(places(&report), [""; 0]);
}

#[test]
fn fluxs_patches_and_an_autoscalers_target_follow_too() {
    let report = check_diff(
        "
 apiVersion: helm.toolkit.fluxcd.io/v2beta1
 kind: HelmRelease
 spec:
   postRenderers:
   - kustomize:
       patchesStrategicMerge:
-      - apiVersion: kafka.strimzi.io/v1beta2
+      - apiVersion: kafka.strimzi.io/v1
         kind: KafkaConnector
-        spec: {pause: false}
+        spec: {state: running}
       patchesJson6902:
       - target: {kind: KafkaConnect}
         patch:
-        - {op: add, path: /spec/config/group.id, value: live}
+        - {op: add, path: /spec/groupId, value: live}
       - target: {kind: Deployment}
         patch:
         - {op: add, path: /spec/pause, value: true}
 ---
 apiVersion: autoscaling/v2
 kind: HorizontalPodAutoscaler
 spec:
-  scaleTargetRef: {apiVersion: kafka.strimzi.io/v1beta2, kind: KafkaBridge, name: b}
+  scaleTargetRef: {apiVersion: kafka.strimzi.io/v1, kind: KafkaBridge, name: b}",
    );
    assert_eq!(places(&report), [""; 0]);
}

#[test]
#[rustfmt::skip]
fn whatever_would_fail_and_cannot_be_converted_is_an_error() {
    let patch = |target: &str, operation: &str| format!("patches:\n- target: {{{target}}}\n  patch: '[{{{operation}}}]'");
    for (text, expected) in [
        (patch("kind: Kafka", "op: replace, path: /spec/zookeeper/replicas, value: 5"), "3 error pointer"),
        (patch("kind: Kafka", "op: add, path: /spec/kafka/listeners/-, value: {authentication: {type: oauth}}"), "3 error oauth"),
        (patch("kind: KafkaConnect", "op: add, path: /spec/config, value: {group.id: a, b: c}"), "3 error pointer"),
        (patch("name: any", "op: add, path: /spec/config/group.id, value: a"), "3 error pointer"),
        ("extraObjects:\n- apiVersion: kafka.strimzi.io/v1beta2\n  kind: KafkaTopic\n  spec: {}".into(), "2 error old-version"),
        ("rules:\n- apiGroups: [kafka.strimzi.io]\n  apiVersions: [v1beta2]".into(), "3 error old-version"),
        ("groupVersionKind:\n  group: kafka.strimzi.io\n  version: v1beta2".into(), "3 error old-version"),
        ("data:\n  config: |\n    - group: kafka.strimzi.io\n      version: v1beta2".into(), "2 error old-version"),
        ("apiVersion: kafka.strimzi.io/v1beta2\nkind: KafkaMirrorMaker".into(), "2 error unknown-kind"),
        ("apiVersion: kafka.strimzi.io/v1\nkind: KafkaMirrorMaker".into(), "2 error unknown-kind"),
    ] {
        let report = convert_text(&text);
        assert_eq!((places(&report), report.status), (vec![expected.to_owned()], Status::Incomplete), "{text}");
    }
    for text in [
        patch("kind: KafkaMirrorMaker2", "op: add, path: /spec/mirrors/0/sourceConnector/tasksMax, value: 2"),
        patch("kind: KafkaUser", "op: replace, path: /spec/authorization/acls/0/resource/name, value: a"),
        patch("name: any", "op: replace, path: /spec/template/spec/containers/0/image, value: a"),
        "rules: [{apiGroups: [kafka.strimzi.io], apiVersions: [v1beta2, v1]}]".into(),
        "description: It was written for kafka.strimzi.io/v1beta2.".into(),
        "a: 1 # apiVersion: kafka.strimzi.io/v1beta2".into(),
    ] {
        let report = convert_text(&text);
        assert_eq!(report.status, Status::Unchanged, "{text} {:?}", report.diagnostics);
    }
}
