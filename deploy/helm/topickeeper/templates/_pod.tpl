{{/*
A pod template that meets the restricted Pod Security Standard.
Takes (list $ OWN COMPONENT). OWN holds the component's `container` fields, `env`, `volumes` and `mounts`.
*/}}
{{- define "topickeeper.pod" -}}
{{- $own := index . 1 }}
{{- $labels := include "topickeeper.podLabels" . | fromYaml }}
{{- with first . -}}
metadata:
  labels:
    {{- merge (deepCopy $labels) .Values.podLabels | toYaml | nindent 4 }}
  {{- with .Values.podAnnotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  serviceAccountName: {{ include "topickeeper.serviceAccount" . | quote }}
  enableServiceLinks: false
  securityContext:
    runAsNonRoot: true
    seccompProfile: {type: RuntimeDefault}
  {{- range $key, $value := pick .Values "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
  {{- if $value }}
  {{ $key }}: {{ toJson $value }}
  {{- end }}
  {{- end }}
  {{- if not .Values.affinity }}
  affinity:
    podAntiAffinity:
      preferredDuringSchedulingIgnoredDuringExecution:
        - weight: 100
          podAffinityTerm:
            topologyKey: kubernetes.io/hostname
            labelSelector:
              matchLabels: {{ toJson $labels }}
  {{- end }}
  {{- with .Values.image.pullSecrets }}
  imagePullSecrets:
    {{- range . }}
    - name: {{ quote . }}
    {{- end }}
  {{- end }}
  containers:
    - name: topickeeper
      {{- if .Values.image.digest }}
      image: {{ printf "%s@%s" .Values.image.repository .Values.image.digest | quote }}
      {{- else }}
      image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
      {{- end }}
      imagePullPolicy: {{ .Values.image.pullPolicy }}
      {{- toYaml $own.container | nindent 6 }}
      env:
        {{- concat (include "topickeeper.env" . | fromYamlArray) ($own.env | default list) | toYaml | nindent 8 }}
      {{- with .Values.envFrom }}
      envFrom:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      resources:
        {{- toYaml .Values.resources | nindent 8 }}
      securityContext:
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities: {drop: [ALL]}
      volumeMounts:
        - {name: tmp, mountPath: /tmp}
        {{- if include "topickeeper.tokenAudience" . }}
        - {name: mount-0, mountPath: /var/run/kafka, readOnly: true}
        {{- end }}
        {{- range concat ($own.mounts | default list) .Values.volumeMounts }}
        - {{ toJson . }}
        {{- end }}
  volumes:
    - {name: tmp, emptyDir: {sizeLimit: 1Gi}}
    {{- with include "topickeeper.tokenAudience" . }}
    - {name: mount-0, projected: {sources: [{serviceAccountToken: {audience: {{ quote . }}, path: token}}]}}
    {{- end }}
    {{- range concat ($own.volumes | default list) .Values.volumes }}
    - {{ toJson . }}
    {{- end }}
{{- end }}
{{- end }}
