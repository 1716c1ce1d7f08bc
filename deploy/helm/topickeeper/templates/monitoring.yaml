{{- define "topickeeper.monitoringMetadata" -}}
{{ include "topickeeper.metadata" (list . .Release.Name "operator") }}
  {{- with .Values.monitoring.labels }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
{{- end }}
{{- if .Values.monitoring.podMonitor }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  {{- include "topickeeper.monitoringMetadata" . | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "topickeeper.podLabels" (list . "operator") | nindent 6 }}
  podMetricsEndpoints:
    # The operator's own `namespace` label names the tenant, and must not be overwritten.
    - {port: http, path: /metrics, honorLabels: true}
---
{{- end }}
{{- if .Values.monitoring.alerts }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "topickeeper.monitoringMetadata" . | nindent 2 }}
spec:
  {{- $job := printf "job=\"%s/%s\"" .Release.Namespace .Release.Name }}
  {{- .Files.Get "files/alerts.yaml" | replace "job=\"topickeeper/topickeeper\"" $job | nindent 2 }}
---
{{- end }}
{{- if .Values.monitoring.dashboard }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "topickeeper.metadata" (list . (printf "%s-dashboard" .Release.Name) "operator") | nindent 2 }}
    grafana_dashboard: "1"
data:
  topickeeper.json: {{ .Files.Get "files/dashboard.json" | fromJson | toJson | quote }}
{{- end }}
