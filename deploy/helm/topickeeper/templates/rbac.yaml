{{/* A role and its binding. Takes (list $ PURPOSE NAMESPACE RULES); the namespace "*" makes them cluster-wide. */}}
{{- define "topickeeper.grant" }}
{{- $root := first . }}
{{- $namespace := index . 2 }}
{{- $kind := eq $namespace "*" | ternary "ClusterRole" "Role" }}
{{- $name := printf "topickeeper:%s:%s:%s" $root.Release.Namespace $root.Release.Name (index . 1) }}
{{- $metadata := dict "name" $name "labels" (include "topickeeper.podLabels" (list $root "operator") | fromYaml) }}
{{- if ne $namespace "*" }}
{{- $_ := set $metadata "namespace" $namespace }}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  {{- toYaml $metadata | nindent 2 }}
rules:
  {{- toYaml (last .) | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  {{- toYaml $metadata | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ quote $name }}}
subjects:
  - kind: ServiceAccount
    name: {{ include "topickeeper.serviceAccount" $root | quote }}
    namespace: {{ quote $root.Release.Namespace }}
{{- end }}

{{- $rules := .Files.Get "files/rules.yaml" | replace "LEASE" (quote .Release.Name) | fromYaml }}
{{- include "topickeeper.grant" (list . "own" .Release.Namespace (include "topickeeper.leaderElect" . | empty | ternary $rules.own $rules.ownWithLease)) }}

{{- range include "topickeeper.watched" . | splitList "," }}
{{- include "topickeeper.grant" (list $ "watch" . (eq . "*" | ternary $rules.watchAll $rules.watch)) }}
{{- end }}

{{- $secrets := dict .Release.Namespace .Values.modulePullSecrets }}
{{- $clusterNamespace := include "topickeeper.clusterNamespace" . }}
{{- $forKafka := list .Values.kafka.tls.caSecret .Values.kafka.tls.clientSecret | compact }}
{{- with .Values.users }}
{{- if .enabled }}
{{- $strimzis := list $clusterNamespace ($.Values.watchedNamespace | default $.Values.homeNamespace) }}
{{- range include "topickeeper.watched" $ | splitList "," }}
{{- include "topickeeper.grant" (list $ "users" . (has . $strimzis | ternary $rules.grants $rules.users)) }}
{{- end }}
{{- $cluster := $.Values.cluster }}
{{- $forKafka = concat $forKafka (.clientsCa | default (empty $cluster | ternary list (list (print $cluster "-clients-ca-cert") (print $cluster "-clients-ca")))) }}
{{- if or .tlsListener (hasPrefix "SASL_SSL" (.scramListener | default "")) }}
{{- $forKafka = append $forKafka (.listenerCa | default (empty $cluster | ternary "" (print $cluster "-cluster-ca-cert"))) | compact }}
{{- end }}
{{- end }}
{{- end }}
{{- $_ := set $secrets $clusterNamespace (concat (get $secrets $clusterNamespace | default list) $forKafka) }}
{{- range $namespace, $names := $secrets }}
{{- if $names }}
{{- $rule := dict "apiGroups" (list "") "resources" (list "secrets") "verbs" (list "get") "resourceNames" ($names | uniq | sortAlpha) }}
{{- include "topickeeper.grant" (list $ "secrets" $namespace (list $rule)) }}
{{- end }}
{{- end }}
