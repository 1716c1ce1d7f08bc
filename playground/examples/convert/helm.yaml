{{- range $name, $user := .Values.users }}
---
apiVersion: kafka.strimzi.io/v1beta2
kind: KafkaUser
metadata:
  name: {{ $name | quote }}
  labels:
    strimzi.io/cluster: {{ $.Values.cluster }}
spec:
  authentication:
    type: tls
  authorization:
    type: simple
    acls:
      {{- range $user.topics }}
      - resource: {type: topic, name: "{{ .name }}"}
        operation: {{ .operation | default "Read" }}
      {{- end }}
{{- end }}
