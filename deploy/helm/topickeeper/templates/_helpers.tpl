{{/* The labels that select a component's pods. Takes (list $ COMPONENT). */}}
{{- define "topickeeper.podLabels" -}}
app.kubernetes.io/name: topickeeper
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{/* The metadata of an object in the release's namespace. Takes (list $ NAME COMPONENT). */}}
{{- define "topickeeper.metadata" -}}
name: {{ index . 1 | quote }}
namespace: {{ (first .).Release.Namespace | quote }}
labels:
  {{- include "topickeeper.podLabels" . | nindent 2 }}
{{- end }}

{{- define "topickeeper.serviceAccount" -}}
{{ .Values.serviceAccount.name | default (eq .Release.Name "topickeeper" | ternary "strimzi-topic-operator" .Release.Name) }}
{{- end }}

{{- define "topickeeper.clusterNamespace" -}}
{{ .Values.clusterNamespace | default .Release.Namespace }}
{{- end }}

{{/* Not empty when leader election is on. */}}
{{- define "topickeeper.leaderElect" -}}
{{ if or .Values.leaderElect (gt (int .Values.replicas) 1) }}true{{ end }}
{{- end }}

{{/* The watched namespaces, joined by commas, or "*". */}}
{{- define "topickeeper.watched" -}}
{{- $list := .Values.watchedNamespaces }}
{{- if and .Values.watchedNamespace $list }}
{{- fail "watchedNamespace and watchedNamespaces are both set; keep only watchedNamespaces, and name the old namespace in homeNamespace to keep its topics' names" }}
{{- end }}
{{- if and (has "*" $list) (gt (len $list) 1) }}
{{- fail "watchedNamespaces takes \"*\" alone, or a list of names" }}
{{- end }}
{{- $watched := .Values.watchedNamespace | default (join "," $list) | default "*" }}
{{- if and .Values.excludeNamespaces (ne $watched "*") }}
{{- fail "excludeNamespaces needs all namespaces to be watched; leave names out of the list" }}
{{- end }}
{{- $watched }}
{{- end }}

{{/* Not empty when the pods get a token of their ServiceAccount for Kafka. */}}
{{- define "topickeeper.tokenAudience" -}}
{{ if eq .Values.kafka.sasl.mechanism "oauthbearer" }}{{ (.Values.kafka.sasl.oauth).serviceAccountAudience | default "" }}{{ end }}
{{- end }}

{{/* The settings that the operator and the webhook share. */}}
{{- define "topickeeper.env" -}}
{{- $kafka := .Values.kafka }}
{{- $clusterNamespace := include "topickeeper.clusterNamespace" . }}
{{- $bootstrap := $kafka.bootstrapServers }}
{{- if not $bootstrap }}
{{- $bootstrap = printf "%s-kafka-bootstrap.%s.svc:9092" (required "set kafka.bootstrapServers, or cluster" .Values.cluster) $clusterNamespace }}
{{- end }}
{{- $env := dict
  (.Values.watchedNamespace | empty | ternary "TOPICKEEPER_WATCH" "STRIMZI_NAMESPACE") (include "topickeeper.watched" .)
  "TOPICKEEPER_EXCLUDE_NAMESPACES" (join "," .Values.excludeNamespaces)
  "TOPICKEEPER_HOME_NAMESPACE" .Values.homeNamespace
  "TOPICKEEPER_CLUSTER" .Values.cluster
  "TOPICKEEPER_CLUSTER_NAMESPACE" .Values.clusterNamespace
  "TOPICKEEPER_BOOTSTRAP_SERVERS" $bootstrap
  "TOPICKEEPER_SECURITY_PROTOCOL" $kafka.securityProtocol
  "TOPICKEEPER_TLS_CA_SECRET" $kafka.tls.caSecret
  "TOPICKEEPER_MODULE_PULL_SECRETS" (join "," .Values.modulePullSecrets)
}}
{{- if (.Values.users).enabled }}
{{- $env = merge $env (dict
  "TOPICKEEPER_USERS" "true"
  "TOPICKEEPER_SCRAM_LISTENER" .Values.users.scramListener
  "TOPICKEEPER_TLS_LISTENER" .Values.users.tlsListener
  "TOPICKEEPER_CLIENTS_CA" (join "," .Values.users.clientsCa)
  "TOPICKEEPER_LISTENER_CA" .Values.users.listenerCa
  "TOPICKEEPER_SUPER_USERS" (join ";" .Values.users.superUsers)
) }}
{{- end }}
{{- if $kafka.tls.clientSecret }}
{{- $env = merge $env (dict
  "TOPICKEEPER_TLS_SECRET" $kafka.tls.clientSecret
  "TOPICKEEPER_TLS_SECRET_KEY" $kafka.tls.keyEntry
  "TOPICKEEPER_TLS_SECRET_CERT" $kafka.tls.certEntry
) }}
{{- end }}
{{- $sasl := $kafka.sasl }}
{{- $password := "" }}
{{- if eq $sasl.mechanism "aws-msk-iam" }}
{{- $env = merge $env (dict
  "TOPICKEEPER_AWS_REGION" ($sasl.aws).region
  "TOPICKEEPER_AWS_ASSUME_ROLE" ($sasl.aws).assumeRole
) }}
{{- else if eq $sasl.mechanism "oauthbearer" }}
{{- $token := include "topickeeper.tokenAudience" . | empty | ternary "" "/var/run/kafka/token" }}
{{- if ($sasl.oauth).tokenEndpoint }}
{{- $env = merge $env (dict
  "TOPICKEEPER_OAUTH_TOKEN_ENDPOINT" $sasl.oauth.tokenEndpoint
  "TOPICKEEPER_OAUTH_CLIENT_ID" (required "kafka.sasl needs the client's id as its username" $sasl.username)
  "TOPICKEEPER_OAUTH_SCOPE" $sasl.oauth.scope
  "TOPICKEEPER_OAUTH_AUDIENCE" $sasl.oauth.audience
  "TOPICKEEPER_OAUTH_ASSERTION_FILE" $token
) }}
{{- $password = empty $token | ternary "TOPICKEEPER_OAUTH_CLIENT_SECRET" "" }}
{{- else }}
{{- $_ := set $env "TOPICKEEPER_OAUTH_TOKEN_FILE" (required "kafka.sasl.oauth needs a tokenEndpoint or a serviceAccountAudience" $token) }}
{{- end }}
{{- else if $sasl.mechanism }}
{{- $env = merge $env (dict
  "TOPICKEEPER_SECURITY_PROTOCOL" "SASL_SSL"
  "TOPICKEEPER_SASL" "true"
  "TOPICKEEPER_SASL_USERNAME" (required "kafka.sasl needs a username" $sasl.username)
) }}
{{- $password = "TOPICKEEPER_SASL_PASSWORD" }}
{{- end }}
{{- $_ := set $env "TOPICKEEPER_SASL_MECHANISM" $sasl.mechanism }}
{{- with $password }}
- name: {{ . }}
  valueFrom:
    secretKeyRef:
      name: {{ required "kafka.sasl needs a passwordSecret" $sasl.passwordSecret | quote }}
      key: {{ $sasl.passwordEntry | quote }}
{{- end }}
{{- range $name, $value := $env }}
{{- if $value }}
- name: {{ $name }}
  value: {{ $value | replace "$" "$$" | quote }}
{{- end }}
{{- end }}
{{- with .Values.env }}
{{ toYaml . }}
{{- end }}
{{- end }}
