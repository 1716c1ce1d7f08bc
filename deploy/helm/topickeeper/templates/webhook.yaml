{{/* Takes (list $ REGISTRATION TLS_SECRET). With no TLS Secret, the webhook makes its own certificate. */}}
{{- define "topickeeper.webhook" -}}
container:
  args:
    - webhook
    - --registration={{ index . 1 }}
    - --registration-secret={{ (first .).Release.Name }}-webhook
    {{- if last . }}
    - --tls-cert-file=/etc/webhook/tls.crt
    - --tls-key-file=/etc/webhook/tls.key
    {{- end }}
  ports: [{name: https, containerPort: 9443}]
  startupProbe: {httpGet: {path: /healthz, port: https, scheme: HTTPS}, periodSeconds: 2, timeoutSeconds: 5, failureThreshold: 60}
  livenessProbe: {httpGet: {path: /healthz, port: https, scheme: HTTPS}, timeoutSeconds: 5}
  readinessProbe: {httpGet: {path: /healthz, port: https, scheme: HTTPS}, timeoutSeconds: 5}
{{- with last . }}
mounts: [{name: webhook-tls, mountPath: /etc/webhook, readOnly: true}]
volumes: [{name: webhook-tls, secret: {secretName: {{ . }}}}]
{{- end }}
{{- end }}
{{- if .Values.webhook.enabled }}
{{- $name := printf "%s-webhook" .Release.Name }}
{{- $registration := printf "topickeeper.%s.%s.admission" .Release.Namespace .Release.Name }}
{{- $secret := printf "%s-tls" $name }}
{{- $host := printf "%s.%s.svc" $name .Release.Namespace }}
{{- $certManager := .Values.webhook.certManager }}
{{- /* A certificate that Helm made for this release stays, since CRDs may convert with it. */}}
{{- $found := lookup "v1" "Secret" .Release.Namespace $secret }}
{{- $kept := and (not $certManager.enabled) (dig "metadata" "annotations" "meta.helm.sh/release-name" "" $found) $found.data }}
{{- $tlsSecret := or $certManager.enabled $kept | empty | ternary "" $secret }}
{{- $own := dict "verbs" (list "get" "update") }}
{{- include "topickeeper.grant" (list . "webhook" .Release.Namespace (list (merge (dict "apiGroups" (list "") "resources" (list "secrets") "resourceNames" (list $name)) $own))) }}
{{- include "topickeeper.grant" (list . "webhook" "*" (list (merge (dict "apiGroups" (list "admissionregistration.k8s.io") "resources" (list "validatingwebhookconfigurations") "resourceNames" (list $registration)) $own))) }}
---
# The webhook fills it in.
apiVersion: v1
kind: Secret
metadata:
  {{- include "topickeeper.metadata" (list . $name "webhook") | nindent 2 }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "topickeeper.metadata" (list . $name "webhook") | nindent 2 }}
spec:
  replicas: {{ .Values.webhook.replicas }}
  selector:
    matchLabels:
      {{- include "topickeeper.podLabels" (list . "webhook") | nindent 6 }}
  template:
    {{- include "topickeeper.pod" (list . (include "topickeeper.webhook" (list . $registration $tlsSecret) | fromYaml) "webhook") | nindent 4 }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "topickeeper.metadata" (list . $name "webhook") | nindent 2 }}
spec:
  selector:
    {{- include "topickeeper.podLabels" (list . "webhook") | nindent 4 }}
  ports: [{name: https, port: 443, targetPort: https}]
---
{{- if .Values.webhook.allowFrom }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "topickeeper.metadata" (list . $name "webhook") | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "topickeeper.podLabels" (list . "webhook") | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: https}]
      from:
        {{- range .Values.webhook.allowFrom }}
        - ipBlock: {cidr: {{ quote . }}}
        {{- end }}
---
{{- end }}
{{- if $certManager.enabled }}
{{- if not $certManager.issuerRef }}
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  {{- include "topickeeper.metadata" (list . $name "webhook") | nindent 2 }}
spec:
  selfSigned: {}
---
{{- end }}
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "topickeeper.metadata" (list . $name "webhook") | nindent 2 }}
spec:
  secretName: {{ $secret }}
  dnsNames: [{{ $host }}]
  issuerRef: {{ $certManager.issuerRef | default (dict "kind" "Issuer" "name" $name) | toJson }}
{{- else if $kept }}
apiVersion: v1
kind: Secret
metadata:
  {{- include "topickeeper.metadata" (list . $secret "webhook") | nindent 2 }}
type: kubernetes.io/tls
data:
  {{- toYaml $kept | nindent 2 }}
{{- end }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: {{ $registration }}
  labels:
    {{- include "topickeeper.podLabels" (list . "webhook") | nindent 4 }}
  {{- if $certManager.enabled }}
  annotations:
    cert-manager.io/inject-ca-from: {{ .Release.Namespace }}/{{ $name }}
  {{- end }}
webhooks:
  {{- /*
  The webhook writes the first one's path. The error of a failed call would show that to tenants, so
  it is the second, which has no secret, that fails when the webhook is down.
  */}}
  {{- range $entry := list "validate" "available" }}
  {{- with $ }}
  - name: {{ $entry }}.topickeeper.kafka.strimzi.io
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: {{ eq $entry "validate" | ternary "Ignore" .Values.webhook.failurePolicy }}
    timeoutSeconds: 10
    clientConfig:
      service:
        name: {{ $name }}
        namespace: {{ quote .Release.Namespace }}
        {{- if eq $entry "available" }}
        path: /available
        {{- end }}
      {{- with $kept }}
      caBundle: {{ get . "ca.crt" }}
      {{- end }}
    rules:
      - apiGroups: [kafka.strimzi.io]
        apiVersions: ["*"]
        operations: [CREATE, UPDATE]
        # The default. Left out, it would make the whole list differ from what is stored.
        scope: "*"
        resources: [kafkatopics, kafkatopicpolicies{{ if (.Values.users).enabled }}, kafkausers, kafkatopicgrants{{ end }}]
    # Even when the webhook is down and set to Fail, finalizers can be written.
    matchConditions:
      - name: spec-or-labels-change
        expression: >-
          oldObject == null || object.?spec != oldObject.?spec || object.metadata.?labels != oldObject.metadata.?labels
      {{- if and (eq $entry "available") (eq .Values.webhook.failurePolicy "Ignore") }}
      - {name: only-under-fail, expression: "false"}
      {{- end }}
    {{- with .Values.cluster }}
    objectSelector:
      matchLabels: {strimzi.io/cluster: {{ quote . }}}
    {{- end }}
    {{- $watched := include "topickeeper.watched" . }}
    {{- if ne $watched "*" }}
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: In
          values: {{ append (splitList "," $watched) .Release.Namespace | uniq | toJson }}
    {{- end }}
  {{- end }}
  {{- end }}
{{- end }}
