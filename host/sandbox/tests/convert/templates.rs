//! Helm templates: what is certain is converted, and the rest is listed.

use topickeeper_convert::Status;

use crate::{check_diff, convert_text, places};

#[test]
fn actions_that_cannot_matter_are_left_alone() {
    check_diff(
        r#"
 {{- /* One for each of "}}" */}}
 {{- range $name, $user := .Values.users }}
 ---
-apiVersion: kafka.strimzi.io/v1beta2
+apiVersion: kafka.strimzi.io/v1
 kind: KafkaUser
 metadata:
   name: {{ $name | quote }}
   labels: {{- include "labels" $ | nindent 4 }}
     strimzi.io/cluster: {{ $.Values.cluster }}
   annotations:
 {{ toYaml $user.annotations | indent 4 }}
 spec:
   {{- with $user.quotas }}
   quotas:
     {{- toYaml . | nindent 4 }}
   {{- end }}
   authorization:
     acls:
       {{- range $user.topics }}
       - resource: {type: topic, name: "{{ .name }}"}
-        operation: {{ .operation | default "Read" }}
+        operations:
+          - {{ .operation | default "Read" }}
       {{- end }}
 {{- end }}"#,
    );
    check_diff(
        "
-apiVersion: kafka.strimzi.io/v1beta2
+apiVersion: kafka.strimzi.io/v1
 kind: KafkaConnect
 spec:
   {{- if .Values.ha }}
   replicas: 5
   {{- else }}
   replicas: {{ .Values.replicas }}
   {{- end }}
   bootstrapServers: {{ .Values.kafka }}:9092
-  config:
-    group.id: {{ .Release.Name }}
-    config.storage.topic: c
-    status.storage.topic: s
-    offset.storage.topic: o
-  template:
-    deployment:
-      {{- if .Values.recreate }}
-      deploymentStrategy: Recreate
-      {{- end }}
+  groupId: {{ .Release.Name }}
+  configStorageTopic: c
+  statusStorageTopic: s
+  offsetStorageTopic: o
+  template: {}",
    );
}

#[test]
#[rustfmt::skip]
fn a_document_that_a_value_could_make_wrong_is_listed_by_line() {
    for (kind, spec, line) in [
        ("KafkaConnector", "  pause: {{ .Values.paused }}", 4),
        ("KafkaConnector", "  class: c\n  {{- toYaml .Values.more | nindent 2 }}", 5),
        ("KafkaUser", "  authorization:\n    acls:\n    - operation: Read\n    {{- toYaml .Values.acls | nindent 4 }}", 7),
        ("KafkaUser", "  authorization:\n    acls:\n    - host: h\n      {{ if .a }}\n      operation: Read\n      {{ else }}\n      operation: All\n      {{ end }}", 1),
        ("KafkaConnect", "  bootstrapServers: b\n  config: {{ toYaml .Values.config | nindent 4 }}", 5),
        ("KafkaConnect", "  bootstrapServers: b\n  config:\n    {{- if .Values.id }}\n    group.id: x\n    {{- end }}", 6),
        ("KafkaBridge", "  bootstrapServers: b\n  {{- if .Values.n }}\n  replicas: 2\n  {{- end }}", 5),
        ("KafkaBridge", "  bootstrapServers: b\n  authentication:\n    type: \"{{ .Values.auth }}\"\n    clientId: c", 6),
        ("KafkaMirrorMaker2", "  connectCluster: t\n  clusters:\n  - alias: t\n    tls:\n      {{- toYaml .Values.tls | nindent 6 }}\n  mirrors:\n  - sourceCluster: t", 8),
        ("Kafka", "  jmxTrans:\n    {{- $n := 3 }}\n    a: b\n  kafka: {version: {{ $n }} }", 5),
        ("KafkaBridge", "  bootstrapServers: b\n  {{- if .a }}\n  replicas: 2\n  {{- else if .b }}\n  replicas: 3\n  {{- end }}", 5),
        ("KafkaBridge", "  bootstrapServers: b{{ if .a }}\n  replicas: 2{{ end }}", 4),
        ("KafkaBridge", "  bootstrapServers: b\n  http:\n    port: 1\n  {{ $a := 1 -}}\n    replicas: 2", 7),
        ("KafkaTopic", "  a: {{ if }\n   b: [", 1),
        ("KafkaUser", "  authorization:\n    acls:\n      {{- toYaml .Values.acls | nindent 6 }}", 6),
        ("KafkaUser", "  authorization:\n    acls:\n    {{- toYaml .Values.acls | nindent 4 }}", 6),
        ("KafkaUser", "  authorization:\n    acls:\n{{ include \"acls\" . }}", 6),
        ("KafkaConnect", "  bootstrapServers: b\n  config:\n    a: b\n{{ include \"more\" . }}", 7),
        ("Kafka", "  kafka:\n    listeners:\n      {{ listeners | to_nice_yaml | indent(6) }}", 6),
        ("KafkaConnect", "  bootstrapServers: b\n  replicas: #@ data.values.replicas\n  config: #@ data.values.config", 6),
        ("KafkaBridge", "  bootstrapServers: b\n{% if ha %}\n  replicas: 2\n{% endif %}", 5),
        ("KafkaBridge", "  bootstrapServers: b\n%{ if ha ~}\n  replicas: 2\n%{ endif ~}", 5),
        ("KafkaConnector", "  pause: true\n  config:\n    {{- if .a }}\n    a: b\n    {{- else }}\n    {}\n    {{- end }}", 8),
    ] {
        let report = convert_text(&format!("apiVersion: kafka.strimzi.io/v1beta2\nkind: {kind}\nspec:\n{spec}\n"));
        assert_eq!((report.status, &report.text), (Status::Incomplete, &None), "{spec}");
        let listed: Vec<_> = places(&report).into_iter().filter(|place| place.ends_with("error template")).collect();
        assert!(listed.len() == 1 && (line == 1 || listed[0].starts_with(&format!("{line} "))), "{spec}\n{listed:?}");
        assert!(report.diagnostics.iter().all(|diagnostic| !diagnostic.render(false).contains("tkhole")));
    }
}

#[test]
fn branches_of_different_shapes_are_read_one_at_a_time() {
    check_diff(
        "
-apiVersion: kafka.strimzi.io/v1beta2
+apiVersion: kafka.strimzi.io/v1
 kind: Kafka
 spec:
   entityOperator:
     userOperator:
       {{- if .Values.small }}
       resources:
         limits: {memory: 256Mi}
       {{- else }}
       {}
       {{- end }}
 ---
-apiVersion: kafka.strimzi.io/v1beta2
+apiVersion: kafka.strimzi.io/v1
 kind: KafkaTopic
 spec:
   config: {
     {{- range $key, $value := .Values.config }}
     {{ $key }}: {{ $value }},
     {{- end }}
     {{- include \"more\" . | nindent 4 }}
   }",
    );
    let report = convert_text(
        "apiVersion: kafka.strimzi.io/v1beta2\nkind: KafkaConnector\nspec:\n  {{- if .a }}\n  {}\n  {{- else }}\n  pause: true\n  {{- end }}\n",
    );
    assert_eq!(
        places(&report),
        [
            "1 note to-do",
            "3 note to-do",
            "6 error template",
            "7 note to-do"
        ]
    );
}

#[test]
fn jinja_is_read_as_helm_is() {
    check_diff(
        "
 {# One for each team. #}
 {% for user in users %}
 ---
-apiVersion: kafka.strimzi.io/v1beta2
+apiVersion: kafka.strimzi.io/v1
 kind: KafkaUser
 metadata:
   name: {{ user.name }}
   annotations: {pattern: '%notEmpty{%m} %{endpoint}'}
 spec:
   authorization:
     acls:
 {% set host = user.host %}
 {% for topic in user.topics %}
     - resource: {type: topic, name: '{{ topic }}'}
-      operation: Read
+      operations:
+      - Read
 {% endfor %}
 {% endfor %}",
    );
}

#[test]
fn a_key_is_given_twice_only_when_both_are_rendered() {
    let topic =
        "apiVersion: kafka.strimzi.io/v1\nkind: KafkaTopic\nspec:\n  partitions: {{ .n }}\n";
    for (more, expected) in [
        ("  partitions: 2\n", &["5 error repeated-key"][..]),
        (
            "  {{- if .a }}\n  partitions: 2\n  {{- end }}\n",
            &["6 error repeated-key"],
        ),
        (
            "  {{- if .a }}\n  replicas: 2\n  {{- else }}\n  replicas: 3\n  {{- end }}\n",
            &[],
        ),
    ] {
        assert_eq!(
            places(&convert_text(&[topic, more].concat())),
            expected,
            "{more}"
        );
    }
}

#[test]
fn a_template_that_only_says_v1_is_not_done() {
    let text = "apiVersion: kafka.strimzi.io/v1\nkind: KafkaConnect\nspec:\n  replicas: 1\n  bootstrapServers: b\n  config: {{ toYaml .config | nindent 4 }}\n";
    assert_eq!(
        places(&convert_text(text)),
        ["3 error missing-fields", "6 error template"]
    );
}

#[test]
fn the_certain_documents_of_a_template_are_converted_beside_an_uncertain_one() {
    let report = check_diff(
        "
-apiVersion: kafka.strimzi.io/v1beta2
+apiVersion: kafka.strimzi.io/v1
 kind: KafkaTopic
 spec: {{ toYaml .Values.topic | nindent 2 }}
 ---
 apiVersion: kafka.strimzi.io/v1beta2
 kind: KafkaUser
 spec: {{ toYaml .Values.user | nindent 2 }}",
    );
    assert_eq!(report.status, Status::Incomplete);
    assert_eq!(places(&report), ["5 note to-do", "7 error template"]);
}

#[test]
fn a_version_that_a_template_hides_is_pointed_out() {
    for (text, expected) in [
        (
            "apiVersion: {{ include \"api\" . }}\nkind: KafkaTopic\n",
            "2 warning template",
        ),
        (
            "apiVersion: kafka.strimzi.io/{{ .Values.version }}\nkind: KafkaTopic\n",
            "2 warning template",
        ),
        (
            "{{- define \"api\" -}}\nkafka.strimzi.io/v1beta2\n{{- end }}\n",
            "2 error old-version",
        ),
        (
            "x: {{ default \"kafka.strimzi.io/v1beta2\" .Values.api }}\n",
            "1 error template",
        ),
    ] {
        let report = convert_text(text);
        assert_eq!(
            (places(&report), report.text),
            (vec![expected.to_owned()], None),
            "{text}"
        );
    }
}

#[test]
fn a_template_that_is_done_is_not_refused_for_what_an_action_gives() {
    let text = "apiVersion: kafka.strimzi.io/v1\nkind: KafkaUser\nspec:\n  authorization:\n    acls:\n    - host: h\n      {{- toYaml .ops | nindent 6 }}\n";
    assert_eq!(convert_text(text).status, Status::Unchanged);
}
