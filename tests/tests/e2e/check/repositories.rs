//! `check` on repositories as people keep them.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use topickeeper_tests::*;

const POLICY: &str = "\
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopicPolicy
metadata:
  name: teams
  namespace: kafka
  labels: {strimzi.io/cluster: my-cluster}
spec: {namespaces: ['team-*'], maxPartitions: 12}
";

/// With no namespace and no labels.
const BARE: &str = "apiVersion: kafka.strimzi.io/v1\nkind: KafkaTopic\nmetadata: {name: orders}\nspec: {partitions: 1}\n";

fn repository_of(files: &[(&str, &str)]) -> PathBuf {
    let folder = scratch_dir("repository");
    for (name, text) in files {
        let path = folder.join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    folder
}

fn check(folder: &Path, arguments: &str) -> Cli {
    cli(["check"]).args(arguments.split(' ')).dir(folder)
}

/// `namespace kafka-name verdict` for each topic, then `level code file` for each diagnostic.
fn summary(run: Run) -> Vec<String> {
    let result = run.json();
    let lines = |list: &str, fields: [&str; 3]| -> Vec<String> {
        let line = |item: &Value| {
            fields
                .map(|field| item[field].as_str().unwrap_or("-"))
                .join(" ")
        };
        result[list].as_array().unwrap().iter().map(line).collect()
    };
    [
        lines("topics", ["namespace", "kafkaName", "verdict"]),
        lines("diagnostics", ["level", "code", "file"]),
    ]
    .concat()
}

fn chart(template: &str) -> [(&str, &str); 3] {
    [
        (
            "chart/Chart.yaml",
            "apiVersion: v2\nname: demo\nversion: 0.1.0\n",
        ),
        ("chart/values.yaml", "keepMs: 604800000\n"),
        ("chart/templates/topic.yaml", template),
    ]
}

#[test]
fn a_template_is_skipped_unless_it_holds_a_topic() {
    let sound = super::TOPIC.replace("99", "1");
    let account =
        "{{- if .Values.account }}\nkind: ServiceAccount\nmetadata: {name: strimzi}\n{{- end }}\n";
    let folder = repository_of(&[
        ("topics/a.yaml", &sound),
        ("chart/templates/account.yaml", account),
    ]);
    assert_eq!(
        summary(check(&folder, ". -n a -o json").run().ok()),
        ["a a.orders accepted"]
    );

    std::fs::write(
        folder.join("chart/t.yaml.j2"),
        sound.replace("orders", "{{ name }}"),
    )
    .unwrap();
    let rig = Rig::new();
    for command in [
        cli(["check"]),
        rig.cli(["plan", "--ignore-installed", "--watch", "*"]),
    ] {
        let run = command.args([".", "-n", "a"]).dir(&folder).run();
        run.exits(1)
            .stderr_has("chart/t.yaml.j2:2:1")
            .stderr_has("until it is rendered");
    }
    check(&folder, ". -n a --exclude chart").run().ok();
    check(&folder, "topics/a.yaml chart/t.yaml.j2 -n a --exclude *.j2")
        .run()
        .ok();
}

#[test]
fn a_base_is_judged_as_each_overlay_builds_it() {
    let overlay = |name: &str| {
        format!(
            "namespace: team-{name}\nnamePrefix: {name}-\nresources: [../../base]\npatches: [{{path: more.yaml}}]\n"
        )
    };
    let base = "resources: [topic.yaml]\nnamespace: unused\nlabels:\n- pairs: {strimzi.io/cluster: my-cluster, strimzi.io/cluster-namespace: kafka}\n";
    let patch = BARE.replace("partitions: 1", "replicas: 3");
    let folder = repository_of(&[
        ("base/kustomization.yaml", base),
        ("base/topic.yaml", BARE),
        ("envs/dev/kustomization.yaml", &overlay("dev")),
        ("envs/dev/more.yaml", &patch),
        ("envs/prod/Kustomization", &overlay("prod")),
        ("envs/prod/more.yaml", &patch),
    ]);
    let mut built = Vec::new();
    for overlay in ["envs/dev", "envs/prod"] {
        let output = cli(["build", overlay])
            .program(tool("kustomize").join("bin/kustomize"))
            .dir(&folder)
            .run()
            .ok();
        built.extend(summary(
            check(&folder, "- -o json").stdin(output.stdout).run().ok(),
        ));
    }
    assert_eq!(
        built,
        [
            "team-dev team-dev.dev-orders accepted",
            "team-prod team-prod.prod-orders accepted"
        ]
    );
    let whole = summary(check(&folder, ". -o json").run().ok());
    assert_eq!(whole[..2], built);
    assert_eq!(
        whole[2..],
        [
            "note patch ./envs/dev/more.yaml",
            "note patch ./envs/prod/more.yaml"
        ]
    );
    assert_eq!(
        summary(check(&folder, "envs/dev -o json").run().ok())[0],
        built[0]
    );

    std::fs::write(
        folder.join("envs/dev/more.yaml"),
        patch.replace("replicas: 3", "config: {retention.ms: 7d}"),
    )
    .unwrap();
    check(&folder, ".")
        .run()
        .exits(1)
        .stderr_has("did you mean 604800000?");
    std::fs::write(
        folder.join("base/kustomization.yaml"),
        "resources: [., topic.yaml]\nnamePrefix: a",
    )
    .unwrap();
    check(&folder, ".").run().exits(1).stderr_has("in a circle");
}

#[test]
fn policies_behind_a_link_count_and_a_link_to_nowhere_fails() {
    let folder = repository_of(&[
        ("team/topic.yaml", super::TOPIC),
        ("platform/policy.yaml", POLICY),
    ]);
    symlink(".", folder.join("team/loop")).unwrap();
    for (name, target) in [
        ("policy.yaml", "../platform/policy.yaml"),
        ("platform", "../platform"),
    ] {
        let link = folder.join("team").join(name);
        for (target, words) in [(target, "max-partitions"), ("../gone", "cannot read team/")] {
            symlink(target, &link).unwrap();
            check(&folder, "team -n team-a")
                .run()
                .exits(1)
                .stderr_has(words);
            std::fs::remove_file(&link).unwrap();
        }
    }
    check(&folder, "team -n team-a")
        .run()
        .ok()
        .stdout_has("accepted (no policy)");
}

#[test]
fn a_finding_in_helms_output_is_annotated_on_its_template() {
    let template = super::TOPIC.replace(
        "partitions: 99",
        "config:\n    retention.ms: {{ .Values.keepMs | quote }}",
    );
    let folder = repository_of(&chart(&template));
    let rendered = cli(["template", "chart"])
        .program(tool("helm").join("bin/helm"))
        .dir(&folder)
        .run()
        .ok();
    check(&folder, "- -n a -o github")
        .stdin(rendered.stdout)
        .run()
        .exits(1)
        .stdout_has("::error file=chart/templates/topic.yaml,title=config-value::a/orders: Invalid value \"6.048e+08\"")
        .stdout_has("did you mean 604800000?");
}

#[test]
fn no_name_starts_a_command_to_the_runner() {
    let topic = super::TOPIC.replace(
        "name: orders",
        "name: \"a\\n::error::b\\e[2J\"\n  namespace: '::error::c ##[error]'",
    );
    let folder = repository_of(&[("d\n::error::e.yaml", &format!("{topic}---\n{topic}"))]);
    symlink("gone", folder.join("f\n::error::g.yaml")).unwrap();
    let run = check(&folder, ".")
        .run()
        .exits(1)
        .stderr_has("illegal-name");
    for line in run.stdout.lines().chain(run.stderr.lines()) {
        assert!(
            !line.trim_start().starts_with("::")
                && !line.contains('\u{1b}')
                && !line.contains("##["),
            "{line}"
        );
    }
}

#[test]
fn a_full_stderr_changes_no_exit_code() {
    let folder = repository_of(&[("topic.yaml", super::TOPIC), ("policy.yaml", POLICY)]);
    for (arguments, code) in [
        ("check topic.yaml -n team-a", 0),
        ("check . -n team-a", 1),
        ("check . --watch a,*", 2),
        ("convert-file topic.yaml", 0),
    ] {
        let full = std::fs::File::create("/dev/full").unwrap();
        let mut command = cli(arguments.split(' ')).dir(&folder).command();
        assert_eq!(
            command.stderr(full).output().unwrap().status.code(),
            Some(code),
            "{arguments}"
        );
    }
}

#[test]
fn the_manuals_steps_for_ci_and_pre_commit_give_the_verdict() {
    let page = crate::manual::pages::Page::read("docs/guides/check.md");
    let file = |name: &str| {
        let block = page
            .blocks
            .iter()
            .find(|block| block.language.contains(name));
        documents(&block.unwrap().text).remove(0)
    };
    let hooks = std::fs::read_to_string(repository().join(".pre-commit-hooks.yaml")).unwrap();
    let (hook, used) = (
        &documents(&hooks)[0][0],
        &file("pre-commit")["repos"][0]["hooks"][0],
    );
    assert_eq!(hook["id"], used["id"]);
    let joined = |list: &Value, between: &str| {
        let items = list
            .as_array()
            .unwrap()
            .iter()
            .map(|item| item.as_str().unwrap());
        items.collect::<Vec<_>>().join(between)
    };
    let scripts = [
        file("github")["jobs"]["topics"]["steps"][1]["run"]
            .as_str()
            .unwrap()
            .to_owned(),
        joined(&file("gitlab")["topics"]["script"], "\n"),
        format!(
            "{} {}",
            hook["entry"].as_str().unwrap(),
            joined(&used["args"], " ")
        ),
    ];
    let folders = [binary(), tool("helm").join("bin/helm")]
        .map(|program| program.parent().unwrap().to_owned());
    for (partitions, code) in [("1", 0), ("99", 1)] {
        let topic = super::TOPIC.replace("99", partitions);
        let template = topic.replace("orders", "{{ .Chart.Name }}");
        let others = [("platform/policy.yaml", POLICY), ("topic.yaml", &topic)];
        let folder = repository_of(&[&chart(&template)[..], &others].concat());
        for script in &scripts {
            let shell = cli(["-eo", "pipefail", "-c", script])
                .program("/bin/bash")
                .dir(&folder);
            shell
                .env("PATH", std::env::join_paths(&folders).unwrap())
                .run()
                .exits(code)
                .stderr_has("under 1 policy");
        }
    }
}
