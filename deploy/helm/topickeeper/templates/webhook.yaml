{{- define "topickeeper.webhook" -}}
container:
  args: [webhook, --tls-cert-file, /etc/webhook/tls.crt, --tls-key-file, /etc/webhook/tls.key]
  ports: [{name: https, containerPort: 9443}]
  livenessProbe: {httpGet: {path: /healthz, port: https, scheme: HTTPS}, timeoutSeconds: 5}
  readinessProbe: {httpGet: {path: /healthz, port: https, scheme: HTTPS}, timeoutSeconds: 5}
mounts: [{name: webhook-tls, mountPath: /etc/webhook, readOnly: true}]
volumes: [{name: webhook-tls, secret: {secretName: {{ .Release.Name }}-webhook-tls}}]
{{- end }}
{{- if .Values.webhook.enabled }}
{{- $name := printf "%s-webhook" .Release.Name }}
{{- $secret := printf "%s-tls" $name }}
{{- $host := printf "%s.%s.svc" $name .Release.Namespace }}
{{- $certManager := .Values.webhook.certManager }}
{{- $authority := "" }}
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
    {{- include "topickeeper.pod" (list . (include "topickeeper.webhook" . | fromYaml) "webhook") | nindent 4 }}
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
{{- else }}
{{- $data := (lookup "v1" "Secret" .Release.Namespace $secret).data }}
{{- if not $data }}
{{- $ca := genCA (printf "%s-ca" $name) 3650 }}
{{- $certificate := genSignedCert $name nil (list $host) 3650 $ca }}
{{- $data = dict "ca.crt" (b64enc $ca.Cert) "tls.crt" (b64enc $certificate.Cert) "tls.key" (b64enc $certificate.Key) }}
{{- end }}
{{- $authority = get $data "ca.crt" }}
apiVersion: v1
kind: Secret
metadata:
  {{- include "topickeeper.metadata" (list . $secret "webhook") | nindent 2 }}
type: kubernetes.io/tls
data:
  {{- toYaml $data | nindent 2 }}
{{- end }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: topickeeper.{{ .Release.Namespace }}.{{ .Release.Name }}
  labels:
    {{- include "topickeeper.podLabels" (list . "webhook") | nindent 4 }}
  {{- if $certManager.enabled }}
  annotations:
    cert-manager.io/inject-ca-from: {{ .Release.Namespace }}/{{ $name }}
  {{- end }}
webhooks:
  - name: validate.topickeeper.kafka.strimzi.io
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: {{ .Values.webhook.failurePolicy }}
    timeoutSeconds: 10
    clientConfig:
      service: {name: {{ $name }}, namespace: {{ quote .Release.Namespace }}, path: /validate}
      {{- with $authority }}
      caBundle: {{ . }}
      {{- end }}
    rules:
      - apiGroups: [kafka.strimzi.io]
        apiVersions: ["*"]
        operations: [CREATE, UPDATE]
        resources: [kafkatopics, kafkatopicpolicies]
    # Even when the webhook is down and set to Fail, finalizers can be written.
    matchConditions:
      - name: spec-or-labels-change
        expression: >-
          oldObject == null || object.?spec != oldObject.?spec || object.metadata.?labels != oldObject.metadata.?labels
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
