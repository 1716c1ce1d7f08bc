{{/*
The CRDs and the roles for people. One that somebody else installed is left alone, and none is ever
deleted: deleting a CRD deletes every resource of its kind.

`helm template` cannot see a cluster, and so cannot know that Strimzi's KafkaTopic CRD is absent.
That CRD is therefore rendered only against a live cluster that lacks it, and never upgraded.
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
{{- if has $object.metadata.name (list "kafkatopics.kafka.strimzi.io" "kafkausers.kafka.strimzi.io") }}
{{- $wanted = and (not $found) (lookup "v1" "Namespace" "" "kube-system") }}
{{- end }}
{{- if $wanted }}
{{- $keep := dict "helm.sh/resource-policy" "keep" "argocd.argoproj.io/sync-options" "Prune=false,Delete=false" }}
---
{{ merge $object (dict "metadata" (dict "annotations" $keep)) | toYaml }}
{{- end }}
{{- end }}
{{- end }}
