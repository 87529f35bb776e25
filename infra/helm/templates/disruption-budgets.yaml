{{- with .Values.podDisruptionBudget }}
{{- if .enabled }}
{{- $limit := has (toJson .maxUnavailable) (list "null" "\"\"") | ternary (pick . "minAvailable") (pick . "maxUnavailable") }}
{{- range $role := include "reactor.roles" $ | splitList " " }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
{{ include "reactor.metadata" (dict "root" $ "component" $role "name" (include "reactor.roleName" (list $ $role))) }}
spec:
  {{- toYaml $limit | nindent 2 }}
  selector:
    matchLabels: {{- include "reactor.selector" (list $ $role) | nindent 6 }}
{{- end }}
{{- end }}
{{- end }}
