//! The author's loop, outside the repository, in each language.

use std::path::{Path, PathBuf};

use topickeeper_tests::*;

use super::registry::Registry;
use super::{built, govern};
use topickeeper_tests::pki::file;

/// A command whose PATH starts with the binary under test and these tools.
fn with_tools(command: Cli, tools: &[&str]) -> Cli {
    let own = binary().parent().unwrap().to_owned();
    let tools = tools.iter().map(|name| tool(name).join("bin"));
    let inherited = std::env::var_os("PATH").unwrap();
    let path = [own]
        .into_iter()
        .chain(tools)
        .chain(std::env::split_paths(&inherited));
    command.env("PATH", std::env::join_paths(path).unwrap())
}

fn new_project(language: &str) -> PathBuf {
    let folder = scratch_dir("author").join("naming");
    cli(["policy", "new", "--lang", language])
        .args([&folder])
        .run()
        .ok();
    folder
}

/// The playground's tests run the same component in a browser.
fn keep_for_playground(project: &Path, language: &str) {
    let kept = Path::new(env!("CARGO_TARGET_TMPDIR")).join("fixtures/modules");
    std::fs::create_dir_all(&kept).unwrap();
    std::fs::copy(
        project.join("policy.wasm"),
        kept.join(format!("{language}.wasm")),
    )
    .unwrap();
}

fn shell(script: &str, folder: &Path) -> Cli {
    cli(["-euo", "pipefail", "-c", script])
        .program("bash")
        .limit(15 * DEADLINE)
        .dir(folder)
}

/// The tutorial's commands and edits, as one script.
fn tutorial() -> String {
    let page = std::fs::read_to_string(repository().join("docs/writing-a-policy.md")).unwrap();
    let steps =
        page.split("```")
            .skip(1)
            .step_by(2)
            .filter_map(|block| match block.split_once('\n')? {
                ("sh", commands) => Some(commands.to_owned()),
                ("diff", edit) => Some(format!("git apply --recount <<'EDIT'\n{edit}EDIT\n")),
                _ => None,
            });
    steps.collect()
}

#[test]
fn the_tutorial_leads_from_nothing_to_a_rust_policy_in_force() {
    let (rig, registry) = (Rig::new(), Registry::start());
    let team = rig.tenant("team");
    let _operator = rig.operator().watch(&[&team]).start();
    // The cases keep their own namespace, so only the cluster's names are replaced.
    let script = tutorial()
        .replace("registry.example", &registry.address())
        .replace("my-cluster", &rig.cluster)
        .replace("namespace: kafka", &format!("namespace: {}", rig.home.name))
        .replace("-n kafka", &format!("-n {}", rig.home.name))
        .replace("team-pay", &team.name);
    let folder = scratch_dir("tutorial");
    let command = with_tools(shell(&script, &folder), &["wasm-rust", "kubectl"])
        .env("KUBECONFIG", rig.kube.kubeconfig(&rig.home.name))
        .env(
            "CARGO_TARGET_DIR",
            Path::new(env!("CARGO_TARGET_TMPDIR")).join("tutorial"),
        );
    let run = registry.logged_in(command).run().ok();
    keep_for_playground(&folder.join("naming"), "rust");

    let name = team.prefixed("payments.orders.v1");
    run.stdout_has("5 passed, 0 failed")
        .stdout_has("test result: ok. 2 passed")
        .stdout_has(&name)
        .stdout_has("sha256: ");
    assert_eq!(rig.kafka.topic(&name).partitions, 3);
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

    // An edit is built without being asked for, and an exception is reported with its text.
    let source = std::fs::read_to_string(project.join("policy.js")).unwrap();
    let defaults = "export function configDefaults() { console.log('größe', {a: 1}); throw new Error('no luck'); }";
    std::fs::write(project.join("policy.js"), source + defaults).unwrap();
    run("topickeeper policy test")
        .exits(1)
        .stdout_has("+ error: the module returned an error: Error: no luck")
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
    let _operator = (rig.operator().watch(&[&team, &other]))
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
