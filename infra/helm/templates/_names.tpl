{{- define "reactor.name" -}}
{{ .Values.nameOverride | default .Chart.Name | trunc 63 | trimSuffix "-" }}
{{- end }}

{{- define "reactor.fullname" -}}
{{- $name := include "reactor.name" . }}
{{- $derived := contains $name .Release.Name | ternary .Release.Name (printf "%s-%s" .Release.Name $name) }}
{{- .Values.fullnameOverride | default $derived | trunc 63 | trimSuffix "-" }}
{{- end }}

{{/* (list base suffix). A long base gives way, so that the suffix keeps the names apart. */}}
{{- define "reactor.suffixed" -}}
{{ first . | trunc (int (sub 62 (len (last .)))) | trimSuffix "-" }}-{{ last . }}
{{- end }}

{{/* (list $ suffix): <fullname>-<suffix> */}}
{{- define "reactor.nameOf" -}}
{{ include "reactor.suffixed" (list (include "reactor.fullname" (first .)) (last .)) }}
{{- end }}

{{/* (list $ suffix). For cluster-scoped objects, which releases of one name in two namespaces must not share. */}}
{{- define "reactor.clusterNameOf" -}}
{{ include "reactor.nameOf" . }}.{{ (first .).Release.Namespace }}
{{- end }}

{{- define "reactor.serviceAccountName" -}}
{{ .Values.serviceAccount.name | default (.Values.serviceAccount.create | ternary (include "reactor.fullname" .) "default") }}
{{- end }}

{{- define "reactor.authSecret" -}}
{{ .Values.auth.existingSecret | default (include "reactor.nameOf" (list . "auth")) }}
{{- end }}

{{- define "reactor.certificateSecret" -}}
{{ .Values.resize.existingSecret | default (include "reactor.nameOf" (list . "admission")) }}
{{- end }}

{{/*
(list $ component). A Deployment's selector cannot change, and the workers' is UniFi Reactor's:
name and instance alone. So every other pod has a name of its own.
*/}}
{{- define "reactor.selector" -}}
{{- $name := include "reactor.name" (first .) -}}
app.kubernetes.io/name: {{ eq (last .) "worker" | ternary $name (include "reactor.suffixed" (list $name (last .))) | quote }}
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
{{- end }}

{{/* (list $ component) */}}
{{- define "reactor.labels" -}}
{{- $ := first . -}}
{{ include "reactor.selector" . }}
app.kubernetes.io/component: {{ last . }}
app.kubernetes.io/part-of: reactor
app.kubernetes.io/managed-by: {{ $.Release.Service }}
{{- end }}

{{/* (list $ component). Pods get no version labels, so that an upgrade does not restart an unchanged Redis. */}}
{{- define "reactor.objectLabels" -}}
{{- $ := first . -}}
{{ include "reactor.labels" . }}
app.kubernetes.io/version: {{ $.Chart.AppVersion | quote }}
helm.sh/chart: {{ printf "%s-%s" $.Chart.Name $.Chart.Version | replace "+" "_" | trunc 63 | trimSuffix "-" }}
{{- end }}

{{/* (dict "root" "component" "name" ["labels"] ["annotations"] ["clusterScoped"]) */}}
{{- define "reactor.metadata" -}}
metadata:
  name: {{ .name | quote }}
  {{- if not .clusterScoped }}
  namespace: {{ .root.Release.Namespace | quote }}
  {{- end }}
  {{- $own := include "reactor.objectLabels" (list .root .component) | fromYaml }}
  labels: {{- merge $own (.labels | default dict) | toYaml | nindent 4 }}
  {{- with .annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}

{{/* The components that run Reactor's own program, separated by spaces. The last one receives webhooks. */}}
{{- define "reactor.roles" -}}
worker{{ if .Values.ingest.separate }} ingest{{ end }}
{{- end }}

{{- define "reactor.receiver" -}}
{{ include "reactor.roles" . | splitList " " | last }}
{{- end }}

{{/* (list $ role) */}}
{{- define "reactor.roleName" -}}
{{ eq (last .) "worker" | ternary (include "reactor.fullname" (first .)) (include "reactor.nameOf" .) }}
{{- end }}

{{/* The pods with an admin port: workers and ingest. */}}
{{- define "reactor.programSelector" -}}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
reactor.robbeverhelst.com/admin-port: "true"
{{- end }}
