{{/*
The CRDs and the roles for people. One that somebody else installed is left alone, and none is ever
deleted: deleting a CRD deletes every resource of its kind.

The CRDs of KafkaTopic and KafkaUser are only ever created, since Strimzi's may take their place. With
a cluster in sight they are hooks, because Helm 3 cannot roll back to an object that a later revision
has left out. Without one they must not be, because Argo CD deletes hooks.
*/}}
{{- if .Values.crds.install }}
{{- $objects := .Files.Get "files/cluster-wide.yaml" | splitList "\n---\n" }}
{{- if (.Values.users).enabled }}
{{- $objects = concat $objects (.Files.Get "files/users.yaml" | splitList "\n---\n") }}
{{- end }}
{{- range $objects }}
{{- $object := fromYaml . }}
{{- $found := lookup $object.apiVersion $object.kind "" $object.metadata.name }}
{{- $notes := dig "metadata" "annotations" dict $found }}
{{- $ours := and (eq (get $notes "meta.helm.sh/release-name") $.Release.Name) (eq (get $notes "meta.helm.sh/release-namespace") $.Release.Namespace) }}
{{- $wanted := or (not $found) $ours }}
{{- $keep := dict "helm.sh/resource-policy" "keep" "argocd.argoproj.io/sync-options" "Prune=false,Delete=false" }}
{{- if has $object.metadata.name (list "kafkatopics.kafka.strimzi.io" "kafkausers.kafka.strimzi.io") }}
{{- $versions := $.Capabilities.APIVersions }}
{{- $kind := $object.spec.names.kind }}
{{- $served := or $found ($versions.Has (print "kafka.strimzi.io/v1/" $kind)) ($versions.Has (print "kafka.strimzi.io/v1beta2/" $kind)) }}
{{- $wanted = and (or $ours (not $served)) (dig "strimziKinds" true $.Values.crds) }}
{{- if $ours }}
{{- /* A revision of this release has it, so the others must too. It stays as it is. */}}
{{- $_ := set $object "spec" $found.spec }}
{{- else if lookup "v1" "Namespace" "" "kube-system" }}
{{- $_ := set $keep "helm.sh/hook" "pre-install,pre-upgrade" }}
{{- $_ := set $keep "helm.sh/hook-delete-policy" "never" }}
{{- else }}
{{- $_ := set $keep "argocd.argoproj.io/compare-options" "IgnoreExtraneous" }}
{{- end }}
{{- end }}
{{- if $wanted }}
---
{{ merge $object (dict "metadata" (dict "annotations" $keep)) | toYaml }}
{{- end }}
{{- end }}
{{- end }}
