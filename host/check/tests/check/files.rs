//! Templates, broken files and floods.

use topickeeper_check::File;

use super::*;

/// The findings when `text` lies in another folder than a sound topic.
fn beside_a_topic(text: &str) -> Vec<String> {
    let found = File {
        is_named: false,
        ..Source::new("other/b.yaml", text).into()
    };
    let files = [Source::new("a.yaml", topic("a/x", "")).into(), found];
    let standard = SANDBOX.builtin_policy("standard").unwrap();
    let verdicts = Check::new(&files, &Settings::default(), standard)
        .unwrap()
        .finish();
    verdicts
        .diagnostics
        .iter()
        .map(|found| format!("{:?} {}", found.level, found.code))
        .collect()
}

#[test]
fn another_file_counts_only_if_it_may_hold_a_topic() {
    let other = topic("a/w", "partitions: 1");
    let helm = |text: &str| format!("{{{{- if .Values.on }}}}\n{text}\n{{{{- end }}}}\n");
    for harmless in [
        helm("kind: Kafka\napiVersion: kafka.strimzi.io/v1"),
        helm("# kind: KafkaTopic\nkind: Role\nrules: [{resources: [kafkatopics]}]"),
        helm("kind: CustomResourceDefinition\nmetadata: {}\nspec:\n  names:\n    kind: KafkaTopic"),
        helm("kind: Application\nmetadata: {}\nspec:\n  target: {kind: KafkaTopic}"),
        "{% if on %}\nname: strimzi\n{% endif %}".into(),
        "{ \"title\": \"strimzi\", ]".into(),
        "kind: Deployment\nmetadata: {name: strimzi, name: again}".into(),
    ] {
        assert_eq!(beside_a_topic(&harmless), [""; 0], "{harmless}");
    }
    for (text, found) in [
        (helm(&other), "Error template"),
        (helm(&policy("a/p", "")), "Error template"),
        (
            helm("kind: List\nitems:\n- kind: \"KafkaTopic\"\n  metadata: {}"),
            "Error template",
        ),
        (
            helm("apiVersion: kafka.strimzi.io/v1\nkind: {{ .kind }}"),
            "Error template",
        ),
        (
            format!("{{% for t in topics %}}\n---\n{other}{{% endfor %}}"),
            "Error template",
        ),
        (
            other.replace("name: w", "name: 'y-{{ .env }}'"),
            "Error template",
        ),
        (
            other.replace("partitions: 1", "partitions: '${COUNT}'"),
            "Error template",
        ),
        (
            other.replace("partitions: 1", "partitions: [1"),
            "Error syntax",
        ),
        (other.replace("KafkaTopic", "Topic"), "Error unknown-kind"),
        (other.replace("kind:", "knd:"), "Error unknown-kind"),
        (
            format!(
                "extraObjects:\n- {}",
                other.replace("---\n", "").replace('\n', "\n  ")
            ),
            "Warning embedded",
        ),
        (topic("a/x", ""), "Warning duplicate"),
    ] {
        assert_eq!(
            beside_a_topic(&text).first().map(String::as_str),
            Some(found),
            "{text}"
        );
    }
}

#[test]
fn a_flood_of_mistakes_in_one_resource_gets_few_findings() {
    let keys: String = (0..1000).map(|number| format!("k{number}: 1, ")).collect();
    assert_eq!(check(&[topic("a/x", &keys)]).diagnostics.len(), 51);
    let verdicts = check(&[topic("a/x", &format!("config: {{{keys}}}"))]);
    assert_eq!(summary(&verdicts).len(), 2);
    assert!(verdicts.diagnostics[0].message.contains("at most 200 keys"));
}
