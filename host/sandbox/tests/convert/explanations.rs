//! What is said beside a result: reasons, steps for a person, and suggestions that can be merged.

use topickeeper_convert::{FileReport, Goal, Status};
use topickeeper_yaml::Source;

use crate::{convert_text, convert_texts, places};

fn explained(text: &str) -> FileReport {
    let goal = Goal {
        explain: true,
        ..Goal::default()
    };
    convert_texts(&[text], &goal).remove(0)
}

fn old(kind: &str, spec: &str) -> String {
    format!(
        "apiVersion: kafka.strimzi.io/v1beta2\nkind: {kind}\nmetadata: {{name: a}}\nspec:\n{spec}"
    )
}

#[test]
fn a_change_has_its_values_only_when_they_are_asked_for() {
    let text = old("KafkaConnector", "  pause: true\n");
    let set = &explained(&text).objects[0].explained[1];
    assert_eq!(
        (&*set.path, set.new.as_deref()),
        ("spec.state", Some("\"paused\""))
    );
    assert!(set.reason.as_ref().unwrap().contains("`pause`"));
    assert!(convert_text(&text).objects[0].explained.is_empty());
}

#[test]
fn a_to_do_list_loses_no_setting() {
    for (kind, spec, steps) in [
        (
            "KafkaConnector",
            "  pause: {{ .paused }}\n",
            &[
                "move spec.pause to spec.state",
                "set spec.state to \"paused where {{ .paused }} is true",
            ][..],
        ),
        (
            "Kafka",
            "  entityOperator:\n    userOperator:\n      reconciliationIntervalSeconds: {{ .s }}\n",
            &["reconciliationIntervalMs to \"1000 times {{ .s }}"],
        ),
        (
            "KafkaBridge",
            "  bootstrapServers: b\n  authentication:\n    type: oauth\n    clientId: {{ .id }}\n",
            &["type: oauth"],
        ),
    ] {
        let report = convert_text(&old(kind, spec));
        let said: Vec<_> = report
            .diagnostics
            .iter()
            .map(|found| &*found.message)
            .collect();
        let said = said.join("\n");
        assert!(steps.iter().all(|step| said.contains(step)), "{said}");
        assert!(!said.contains(": remove "), "{said}");
    }
}

#[test]
fn a_misspelt_group_is_left_for_a_person_and_another_projects_is_not() {
    for (group, status) in [
        ("kafka.strimzi.oi", Status::Incomplete),
        ("kafka.strimzi.com", Status::Incomplete),
        ("strimzi.io", Status::Incomplete),
        ("kafka.banzaicloud.io", Status::Unchanged),
    ] {
        let report = convert_text(
            &old("KafkaTopic", "  partitions: 1\n").replace("kafka.strimzi.io", group),
        );
        assert_eq!(report.status, status, "{group}");
    }
}

#[test]
fn a_merged_suggestion_keeps_the_rest_and_is_not_done_until_its_marks_are_gone() {
    let kept = "  kafka:\n    listeners: [{name: plain, port: 9092}] # kept\n";
    let kafka = old(
        "Kafka",
        &format!("{kept}    authorization:\n      type: opa\n      url: http://opa\n"),
    );
    let text = format!("# first\n---\n{kafka}---\n# last\n");
    let merged = explained(&text).offers[0]
        .merged_into(&Source::new("f", &text))
        .unwrap();
    for part in [
        "# first\n---\n",
        kept,
        "opa.authorizer.url: ",
        "type: custom",
        "---\n# last\n",
    ] {
        assert!(merged.contains(part), "{part}: {merged}");
    }
    let report = convert_text(&merged);
    assert_eq!(report.status, Status::Incomplete);
    assert_eq!(places(&report), ["9 error undecided"]);

    let lines = merged.split_inclusive('\n');
    let settled: String = lines.filter(|line| !line.contains("TO DECIDE")).collect();
    assert_eq!(convert_text(&settled).status, Status::Converted);
}

#[test]
fn a_suggestion_for_another_resource_is_not_merged() {
    let text = old("Kafka", "  kafka:\n    resources: {limits: {cpu: 1}}\n");
    let offer = &explained(&text).offers[0];
    assert_eq!(offer.kind.as_deref(), Some("KafkaNodePool"));
    assert_eq!(offer.merged_into(&Source::new("f", &text)), None);
}
