{{- with .Values.kinds.custom }}
apiVersion: v1
kind: ConfigMap
{{ include "reactor.metadata" (dict "root" $ "component" "worker" "name" (include "reactor.nameOf" (list $ "kinds"))) }}
data:
  kinds.yaml: {{ toYaml . | quote }}
{{- end }}
