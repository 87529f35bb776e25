{{- with .Values.metrics }}
{{- $object := dict "root" $ "component" "metrics" "name" (include "reactor.nameOf" (list $ "metrics")) }}
{{- if and .enabled .service.enabled }}
apiVersion: v1
kind: Service
{{ include "reactor.metadata" (merge (pick .service "annotations") $object) }}
spec:
  # A pod that has lost Redis is not ready, and is the one to hear from.
  publishNotReadyAddresses: true
  selector: {{- include "reactor.programSelector" $ | nindent 4 }}
  ports:
    - {name: metrics, port: {{ .service.port }}, targetPort: admin, appProtocol: http}
{{- end }}
{{- if .serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
{{ include "reactor.metadata" (merge (pick .serviceMonitor "labels" "annotations") $object) }}
spec:
  selector:
    matchLabels: {{- include "reactor.selector" (list $ "metrics") | nindent 6 }}
  endpoints:
    - port: metrics
      path: /metrics
      scheme: http
      # Keeps an Automation's `namespace`, which would otherwise become Reactor's own.
      honorLabels: true
      {{- range $field, $value := pick .serviceMonitor "interval" "scrapeTimeout" }}
      {{- if $value }}
      {{ $field }}: {{ quote $value }}
      {{- end }}
      {{- end }}
{{- end }}
{{- end }}
