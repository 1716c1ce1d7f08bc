//! The author's loop, outside the repository, in JavaScript and Python. The manual's tutorial covers Rust.

use std::path::{Path, PathBuf};

use topickeeper_tests::*;

use super::{built, config_map, govern, keep_for_playground};
use crate::common::with_tools;
use topickeeper_tests::pki::file;

fn new_project(language: &str) -> PathBuf {
    let folder = scratch_dir("author").join("naming");
    cli(["policy", "new", "--lang", language])
        .args([&folder])
        .run()
        .ok();
    folder
}

fn shell(script: &str, folder: &Path) -> Cli {
    cli(["-euo", "pipefail", "-c", script])
        .program("bash")
        .limit(15 * DEADLINE)
        .dir(folder)
}

#[test]
fn a_javascript_policy_builds_and_passes_its_cases() {
    let project = new_project("js");
    let run = |script: &str| with_tools(shell(script, &project), &["nodejs"]).run();
    run("topickeeper policy test")
        .ok()
        .stdout_has("5 passed, 0 failed");
    run("npm test").ok().stdout_has("pass 1");
    keep_for_playground(&project, "js");
    run("gzip -k policy.wasm && topickeeper policy inspect policy.wasm.gz")
        .ok()
        .stdout_has("fits in a ConfigMap when gzipped");
    let packed = std::fs::read(project.join("policy.wasm.gz")).unwrap();
    Rig::new().home.apply(config_map("naming", &packed));

    // An edit is built without being asked for, and an exception is reported with its text.
    let source = std::fs::read_to_string(project.join("policy.js")).unwrap();
    let defaults = "export function configDefaults() { console.log('größe', {a: 1}); throw new Error('no luck'); }";
    let line = source.lines().count() + 1;
    std::fs::write(project.join("policy.js"), source + defaults).unwrap();
    run("topickeeper policy test")
        .exits(1)
        .stdout_has(&format!(
            "+ error: the module returned an error: Error: no luck (policy.js:{line})"
        ))
        .stdout_has(r#"log: größe {"a":1}"#);
}

#[test]
fn a_python_policy_builds_and_its_long_compile_holds_up_no_other_tenant() {
    let project = new_project("python");
    let cache = scratch_dir("module-cache");
    let run = |script: &str| {
        with_tools(shell(script, &project), &["python-lint"])
            .env("TOPICKEEPER_MODULE_CACHE_DIR", &cache)
            .run()
    };
    run("topickeeper policy build && python3 -m unittest")
        .ok()
        .stdout_has("Built policy.wasm");
    keep_for_playground(&project, "python");

    let rig = Rig::new();
    let (team, other) = (rig.tenant("team"), rig.tenant("other"));
    let _operator = rig
        .operator()
        .watch(&[&team, &other])
        .env("TOPICKEEPER_MODULE_DIR", &project)
        .env("TOPICKEEPER_MODULE_CACHE_DIR", &cache)
        .start();
    let slow = govern(
        &rig,
        &team,
        json!([{"name": "naming", "source": "file:policy.wasm", "settings": {"domains": ["search"]}}]),
    );
    govern(&rig, &other, json!([{"name": "quick", "source": "builtin:name-template", "settings": {"template": "{name}.v1"}}])).wait_ready();
    assert_eq!(
        other.topic("orders", json!({})).wait_ready()["status"]["topicName"],
        other.prefixed("orders.v1")
    );
    assert_ne!(
        condition(&slow.get(), "Ready")["status"],
        "True",
        "the compile ended first"
    );

    wait_within(10 * DEADLINE, "the compile", || {
        let ready = condition(&slow.get(), "Ready").clone();
        (ready["status"] == "True")
            .then_some(())
            .ok_or(ready.to_string())
    });
    let mut manifest = team.topic_manifest("orders", json!({}));
    manifest["metadata"]["labels"]["domain"] = json!("search");
    assert_eq!(
        team.apply(manifest).wait_ready()["status"]["topicName"],
        team.prefixed("search.orders")
    );

    // The operator's cache spares this a second compile.
    run("topickeeper policy test")
        .ok()
        .stdout_has("5 passed, 0 failed");
    run(".venv/bin/componentize-py -d sdk/wit/policy -w policy-module bindings .bindings && MYPYPATH=.bindings mypy --strict --follow-imports=silent *.py sdk").ok();
}

#[test]
fn a_failing_case_shows_its_place_and_a_diff() {
    let cases = "\
module: builtin:name-template
settings: {template: '{name}.v1', pattern: '[a-z0-9.]+'}
cases:
  - name: right
    topic: {metadata: {name: orders}}
    expect: {name: default.orders.v1}
  - name: wrong
    topic: {metadata: {name: my-orders}}
    expect: {name: default.my-orders}
";
    let test = |cases: &str| {
        cli(["policy", "test"])
            .args([file("cases.yaml", cases)])
            .run()
    };
    test(cases)
        .exits(1)
        .stdout_has("ok    right (fuel ")
        .stdout_has("cases.yaml:9: ")
        .stdout_has("- name: default.my-orders\n      + name: default.my-orders.v1\n")
        .stdout_has("+ finding: {severity: refuse, rule: name-pattern")
        .stdout_has("1 passed, 1 failed");
    test(&cases.replace("expect: {name: default.o", "expcet: {name: default.o"))
        .exits(2)
        .stderr_has("cases.yaml:6")
        .stderr_has("unknown field `expcet`");
    test("cases: []")
        .exits(2)
        .stderr_has("the list of cases is empty");
    test("# nothing").exits(2).stderr_has("holds no cases");
}

#[test]
fn the_cases_of_earlier_releases_still_pass() {
    let stored = "tests/tests/e2e/modules/stored/0.1.yaml";
    let report = cli(["policy", "test", stored, "-o", "json"])
        .run()
        .ok()
        .json();
    assert_eq!(
        (&report["passed"], &report["failed"]),
        (&json!(10), &json!(0))
    );
    assert_eq!(report["cases"][9]["name"], "no verdict");
}

#[test]
fn mistakes_at_the_command_line_are_named_and_lose_nothing() {
    let project = new_project("rust");
    std::fs::write(project.join("src/lib.rs"), "mine").unwrap();
    cli(["policy", "new"])
        .args([&project])
        .run()
        .exits(2)
        .stderr_has("is not an empty folder");
    assert_eq!(
        std::fs::read_to_string(project.join("src/lib.rs")).unwrap(),
        "mine"
    );

    let empty = scratch_dir("empty");
    cli(["policy", "new", "My Policy"])
        .dir(&empty)
        .run()
        .exits(2)
        .stderr_has("cannot name a module");
    cli(["policy", "build"])
        .dir(&empty)
        .run()
        .exits(2)
        .stderr_has("policy new");
    cli(["policy", "build"])
        .dir(&project)
        .env("PATH", &empty)
        .run()
        .exits(1)
        .stderr_has("install Rust");
    cli(["policy", "inspect", "README.md"])
        .dir(&project)
        .run()
        .exits(1)
        .stderr_has("is not a WebAssembly component");
    cli(["policy", "inspect"])
        .args([built("unruly")])
        .run()
        .ok()
        .stdout_has("topickeeper:policy/policy@1.0.0")
        .stdout_has("wasi:cli/stderr");
}
