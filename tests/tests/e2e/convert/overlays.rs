//! What real Kustomize builds, before and after a conversion.

use std::path::{Path, PathBuf};

use topickeeper_tests::{Value, cli, documents, tool};

use super::files::{folder, read, run};

const BASE: &str = "\
apiVersion: kafka.strimzi.io/v1beta2
kind: KafkaConnect
metadata: {name: feeds}
spec:
  replicas: 1
  bootstrapServers: main:9092
  config:
    group.id: test
    key.converter.schemas.enable: false
---
apiVersion: kafka.strimzi.io/v1beta2
kind: KafkaConnect
metadata: {name: bare}
spec: {bootstrapServers: 'main:9092', config: {group.id: test}}
---
apiVersion: kafka.strimzi.io/v1beta2
kind: KafkaUser
metadata: {name: billing}
spec:
  authorization:
    type: simple
    acls: [{resource: {type: topic, name: a}, operation: Read}]
---
apiVersion: kafka.strimzi.io/v1beta2
kind: KafkaConnector
metadata: {name: sink}
spec: {pause: false}
---
apiVersion: kafka.strimzi.io/v1beta2
kind: KafkaMirrorMaker2
metadata: {name: standby}
spec:
  connectCluster: north
  clusters:
  - {alias: south, bootstrapServers: 'south:9092'}
  - {alias: north, bootstrapServers: 'north:9092', config: {group.id: test}}
  mirrors: [{sourceCluster: south, topicsBlacklistPattern: a}]
";

const SITE: &str = "configMapGenerator: [{name: site, literals: [word=live]}]";
const SOURCE: &str = "source: {kind: ConfigMap, name: site, fieldPath: data.word}";

/// `other` is the overlay's second file.
fn repository(kustomization: &str, other: &str) -> PathBuf {
    let [kustomization, other] = [kustomization, other].map(|text| text.replace("SOURCE", SOURCE));
    folder(&[
        ("base/kustomization.yaml", b"resources: [all.yaml]\n"),
        ("base/all.yaml", BASE.as_bytes()),
        (
            "live/kustomization.yaml",
            format!("resources: [../base]\n{SITE}\n{kustomization}\n").as_bytes(),
        ),
        ("live/other.yaml", other.as_bytes()),
    ])
}

fn build(root: &Path, overlay: &str) -> String {
    let kustomize = cli(["build", overlay]).program(tool("kustomize").join("bin/kustomize"));
    kustomize.dir(root).run().ok().stdout
}

fn specs(stream: &str) -> Vec<Value> {
    let objects = documents(stream).into_iter();
    objects
        .filter(|object| object["kind"] != "ConfigMap")
        .collect()
}

#[test]
#[rustfmt::skip]
fn an_overlay_builds_what_it_built_before() {
    for (kustomization, other) in [
        ("replacements:\n- SOURCE\n  targets:\n  - select: {kind: KafkaConnect, version: v1beta2}\n    reject: [{version: v1beta2, name: bare}]\n    fieldPaths: ['spec.config.[group.id]']\n    options: {create: true}", ""),
        ("replacements: [{path: other.yaml}]", "SOURCE\ntargets: [{select: {kind: KafkaMirrorMaker2}, fieldPaths: [spec.mirrors.*.topicsBlacklistPattern]}]"),
        ("replacements:\n- source: {kind: KafkaConnect, name: feeds, fieldPath: 'spec.config.[group.id]'}\n  targets: [{select: {kind: KafkaUser}, fieldPaths: [spec.authorization.acls.0.resource.name]}]", ""),
        ("patches:\n- target: {kind: KafkaUser}\n  patch: |-\n    - op: replace\n      path: /spec/authorization/acls/0/operation\n      value: Write\n    - op: add\n      path: /spec/authorization/acls/-\n      value: {resource: {type: cluster}, operation: Describe}", ""),
        ("patches: [{path: other.yaml, target: {kind: KafkaConnector, version: 'v1beta.*'}}]", r#"[{"op": "replace", "path": "/spec/pause", "value": true}]"#),
        ("patches: [{path: other.yaml, target: {kind: KafkaConnect}}]", "kind: any\nmetadata: {name: any}\nspec: {config: {group.id: live}}"),
        ("patches: [{path: other.yaml}]", "apiVersion: kafka.strimzi.io/v1beta2\nkind: KafkaConnect\nmetadata: {name: bare}\nspec: {config: {group.id: live, a: b}}"),
        ("transformers: [other.yaml]", "apiVersion: builtin\nkind: PatchTransformer\nmetadata: {name: p}\ntarget: {kind: KafkaConnect, version: v1beta2}\npatch: '[{\"op\": \"replace\", \"path\": \"/spec/config/group.id\", \"value\": \"live\"}]'"),
        ("transformers: [other.yaml]", "apiVersion: builtin\nkind: PrefixTransformer\nmetadata: {name: p}\nprefix: live-\nfieldSpecs:\n- {kind: KafkaConnect, version: v1beta2, path: spec/config/group.id}\n- {kind: KafkaMirrorMaker2, path: spec/mirrors/topicsBlacklistPattern}"),
    ] {
        let root = repository(kustomization, other);
        let before = build(&root, "live");
        assert_ne!(specs(&before), specs(&build(&root, "base")), "{kustomization}");
        let expected = cli(["convert-file", "-"]).stdin(before).run().ok().stdout;
        run(&root, "convert-file --in-place .").ok();
        assert_eq!(specs(&build(&root, "live")), specs(&expected), "{kustomization}");
        run(&root, "convert-file --check .").ok();
    }
}

#[test]
#[rustfmt::skip]
fn an_overlay_that_cannot_be_converted_is_named_in_every_run() {
    let patch = |kind: &str| format!("patches: [{{path: other.yaml, target: {{kind: {kind}}}}}]");
    let replacement = |kind: &str, path: &str| format!("replacements:\n- SOURCE\n  targets: [{{select: {{kind: {kind}}}, fieldPaths: ['{path}']}}]");
    for (kustomization, other, place) in [
        (patch("KafkaMirrorMaker2"), "- {op: replace, path: /spec/clusters/0/bootstrapServers, value: b}", "other.yaml:1"),
        (patch("KafkaConnect"), "- {op: remove, path: /spec/config/group.id}", "other.yaml:1"),
        (patch("KafkaConnect"), "- {op: replace, path: /spec/config, value: {a: b}}", "other.yaml:1"),
        (patch("KafkaConnect"), "- {op: add, path: /spec/config/a, value: b}", "other.yaml:1"),
        (patch("KafkaConnect"), "- {op: remove, path: /spec/replicas}", "other.yaml:1"),
        (patch("KafkaMirrorMaker2"), "kind: any\nspec:\n  connectCluster: north\n  clusters: [{alias: north}, {alias: south}]\n  mirrors: [{sourceCluster: south}]", "other.yaml:2"),
        (replacement("KafkaUser", "spec.authorization.acls.[operation=Read].resource.name"), "", "kustomization.yaml:5"),
        (replacement("KafkaConnector", "spec.pause"), "", "kustomization.yaml:5"),
        (replacement("KafkaConnect", "spec.config"), "", "kustomization.yaml:5"),
    ] {
        let root = repository(&kustomization, other);
        for flag in ["--in-place", "--check"] {
            run(&root, &format!("convert-file {flag} .")).exits(1).stderr_has(&format!("live/{place}:"));
        }
        assert_eq!(read(&root, "live/other.yaml"), other);
    }
}

#[test]
fn an_overlay_is_not_done_without_its_base() {
    let root = repository(
        "patches: [{path: other.yaml, target: {kind: KafkaUser, version: v1beta2}}]",
        "[]",
    );
    std::fs::rename(
        root.join("live/kustomization.yaml"),
        root.join("live/Kustomization"),
    )
    .unwrap();
    run(&root, "convert-file --in-place live")
        .exits(1)
        .stderr_has("all.yaml, which needs converting");
    run(&root, "convert-file --in-place .").ok();
    assert!(read(&root, "live/Kustomization").contains("version: v1}"));
}
