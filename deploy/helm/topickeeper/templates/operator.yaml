{{- define "topickeeper.operator" -}}
container:
  args: [run]
  ports: [{name: http, containerPort: 8080}]
  startupProbe: {httpGet: {path: /healthy, port: http}, periodSeconds: 10, timeoutSeconds: 5, failureThreshold: 12}
  livenessProbe: {httpGet: {path: /healthy, port: http}, periodSeconds: 10, timeoutSeconds: 5}
  readinessProbe: {httpGet: {path: /ready, port: http}, periodSeconds: 10, timeoutSeconds: 5}
{{- if include "topickeeper.leaderElect" . }}
env:
  - {name: TOPICKEEPER_LEADER_ELECT, value: "true"}
  - {name: TOPICKEEPER_LEASE_NAME, value: {{ quote .Release.Name }}}
{{- end }}
{{- end }}
{{- if .Values.serviceAccount.create }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "topickeeper.metadata" (list . (include "topickeeper.serviceAccount" .) "operator") | nindent 2 }}
  {{- with .Values.serviceAccount.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
---
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "topickeeper.metadata" (list . .Release.Name "operator") | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  strategy: {type: Recreate}
  selector:
    matchLabels:
      {{- include "topickeeper.podLabels" (list . "operator") | nindent 6 }}
  template:
    {{- include "topickeeper.pod" (list . (include "topickeeper.operator" . | fromYaml) "operator") | nindent 4 }}
