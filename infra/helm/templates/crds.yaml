{{- /* Templates, unlike a crds/ folder, are upgraded with the release. */}}
{{- if .Values.crds.install }}
{{- range $path, $_ := .Files.Glob "files/crds/*.yaml" }}
---
{{- if and (eq (base $path) "automations.yaml") (or $.Values.kinds.enabled $.Values.kinds.custom) }}
{{ include "reactor.closeKinds" (list $ ($.Files.Get $path | fromYaml)) }}
{{- else }}
{{ $.Files.Get $path }}
{{- end }}
{{- end }}
{{- end }}
