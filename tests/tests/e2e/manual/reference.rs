//! What holds on every page, whether or not a test follows it.

use std::collections::BTreeSet;

use topickeeper_tests::*;

use super::pages::{Block, Page};
use crate::common::{in_force, platform_policy};

fn blocks(language: &str) -> Vec<Block> {
    let all = Page::all().into_iter().flat_map(|page| page.blocks);
    let found: Vec<_> = all.filter(|block| block.language == language).collect();
    assert!(!found.is_empty(), "the manual has no {language} block");
    found
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    for page in Page::all() {
        let own = repository().join(&page.path);
        for link in page.links.iter().filter(|link| !link.contains(':')) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = match file {
                "" => own.clone(),
                file => own.with_file_name(file),
            };
            let has_anchor = || {
                Page::read(target.to_str().unwrap())
                    .anchors
                    .contains(&anchor.into())
            };
            assert!(
                target.exists() && (anchor.is_empty() || has_anchor()),
                "{} links to {link}",
                page.path
            );
        }
    }
}

#[test]
fn the_readme_leads_to_every_page() {
    let links = Page::read("README.md").links;
    for Page { path, .. } in Page::all() {
        assert!(
            path == "README.md" || links.contains(&path),
            "the README leaves out {path}"
        );
    }
}

#[test]
fn every_manifest_is_valid_and_every_policy_comes_into_force() {
    let rig = Rig::new();
    let _operator = rig.operator().start();
    for mut manifest in blocks("yaml")
        .iter()
        .flat_map(|block| documents(&block.text))
    {
        // A connector's CRD is Strimzi's, and a walk converts it. The users' tests run the rules.
        if manifest["kind"] == "KafkaConnector" || manifest["acls"].is_array() {
            continue;
        }
        if manifest["apiVersion"] == "kafka.strimzi.io/v1" {
            manifest["metadata"]["namespace"] = json!(rig.home.name);
        }
        let path = rig.kube.object_for(&manifest).path();
        let (collection, _) = path.rsplit_once('/').unwrap();
        let dry_run = format!("{collection}?dryRun=All&fieldValidation=Strict");
        rig.kube.request("POST", &dry_run, Some(&manifest)).ok();

        // The registry that the examples name does not exist.
        if manifest["kind"] == "KafkaTopicPolicy" && !manifest.to_string().contains("oci://") {
            manifest["metadata"]["labels"] = json!({});
            let policy = rig.home.apply(manifest.clone());
            assert_eq!(policy.wait_ready()["spec"], manifest["spec"]);
            policy.delete().wait_gone();
        }
    }
}

/// The arguments of each of our commands in a span, which may leave out `topickeeper`.
fn commands_in(span: &str, known: &BTreeSet<&str>) -> Vec<Vec<String>> {
    let words = shlex::split(span).unwrap_or_default();
    let commands = words.split(|word| ["|", "<", ">", "--"].contains(&word.as_str()));
    let ours = commands.filter_map(|command| match command {
        [program, arguments @ ..] if program == "topickeeper" => Some(arguments),
        [first, _, ..] if known.contains(first.as_str()) => Some(command),
        _ => None,
    });
    // In lower case, a placeholder such as NAMESPACE is a legal value.
    let filled = |word: &String| match word.starts_with('-') || word == "topicId" {
        true => word.clone(),
        false => word.to_lowercase(),
    };
    ours.map(|command| command.iter().map(filled).collect())
        .collect()
}

#[test]
fn the_binary_reads_every_command_in_the_text() {
    let help = cli(["--help"]).run().ok().stdout;
    let listed = help
        .split("Commands:")
        .nth(1)
        .unwrap()
        .split("Options:")
        .next()
        .unwrap();
    let names = listed
        .lines()
        .filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    let known: BTreeSet<_> = names.into_iter().collect();
    let spans = Page::all().into_iter().flat_map(|page| page.spans);
    let commands: BTreeSet<_> = spans.flat_map(|span| commands_in(&span, &known)).collect();
    assert!(
        commands
            .iter()
            .any(|command| *command == ["crd-upgrade", "--to", "v1beta2"])
    );
    for command in commands {
        // The parser stops at the first mistake, and otherwise prints help in place of acting.
        cli(command).args(["--help"]).run().ok();
    }
}

#[test]
fn the_commands_that_no_test_can_run_parse_and_name_tasks_that_exist() {
    let blocks = blocks("sh").into_iter().filter(Block::is_not_run);
    let scripts: Vec<_> = blocks.map(|block| block.text).collect();
    for script in &scripts {
        cli(["-n", "-c", script]).program("bash").run().ok();
    }
    let spans = Page::all().into_iter().flat_map(|page| page.spans);
    for text in spans.chain(scripts) {
        for rest in text.split("./dev ").skip(1) {
            let task = rest.split_whitespace().next().unwrap();
            let file = repository().join(format!("scripts/commands/{task}.sh"));
            assert!(task == "help" || file.exists(), "there is no ./dev {task}");
        }
    }
}

#[test]
fn every_line_of_rust_is_from_the_example_converter() {
    let source = repository().join("guest-modules/converters/example/src/lib.rs");
    let source = std::fs::read_to_string(source).unwrap();
    for block in blocks("rust") {
        for line in block.text.lines() {
            assert!(source.contains(line.trim()), "the example lacks {line:?}");
        }
    }
}

#[test]
fn each_metric_that_is_served_has_the_type_and_labels_of_the_manual() {
    let rig = Rig::new();
    let team = rig.tenant("team");
    let operator = rig.operator().watch(&[&team]).start();
    let rules = json!({"quota": {"topics": 5}, "maxPartitions": 1, "mode": "Audit"});
    in_force(platform_policy(&rig, "rules", &[&team], rules));
    for name in ["kept", "deleted"] {
        team.topic(name, json!({"partitions": 2})).wait_ready();
    }
    rig.kafka.produce(&team.prefixed("deleted"), "a record");
    team.topic("deleted", json!({"partitions": 2}))
        .delete()
        .wait_gone();

    let page = std::fs::read_to_string(repository().join("docs/reference/metrics.md")).unwrap();
    let served = operator.metrics().text;
    let family = regex::Regex::new(r"# TYPE (topickeeper_\w+) (\w+)\n(topickeeper.*)").unwrap();
    let label = regex::Regex::new(r#"(\w+)=""#).unwrap();
    assert!(family.find_iter(&served).count() > 15, "{served}");
    for (_, [name, kind, sample]) in family.captures_iter(&served).map(|found| found.extract()) {
        let labels: Vec<_> = label
            .captures_iter(sample)
            .map(|l| format!("`{}`", &l[1]))
            .collect();
        let row = format!("| `{name}` | {kind} | {} |", labels.join(", "));
        assert!(page.contains(&row), "the manual lacks {row}");
    }
}
