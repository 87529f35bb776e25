{{- with .Values.metrics.dashboard }}
{{- if .enabled }}
apiVersion: grafana.integreatly.org/v1beta1
kind: GrafanaDashboard
{{ include "reactor.metadata" (dict "root" $ "component" "metrics" "name" (include "reactor.fullname" $)) }}
spec:
  {{- pick . "instanceSelector" "allowCrossNamespaceImport" "resyncPeriod" | toYaml | nindent 2 }}
  {{- with .folder }}
  folder: {{ quote . }}
  {{- end }}
  json: {{ $.Files.Get "files/dashboard.json" | fromJson | toJson | quote }}
{{- end }}
{{- end }}
