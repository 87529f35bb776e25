{{- $service := include "reactor.webhookService" . | fromYaml }}
{{- $name := include "reactor.nameOf" (list . "webhook") }}
{{- if $service.enabled }}
apiVersion: v1
kind: Service
{{ include "reactor.metadata" (dict "root" . "component" "ingest" "name" $name "annotations" $service.annotations) }}
spec:
  type: {{ $service.type }}
  {{- with $service.loadBalancerIP }}
  loadBalancerIP: {{ quote . }}
  {{- end }}
  selector: {{- include "reactor.selector" (list . (include "reactor.receiver" .)) | nindent 4 }}
  ports:
    - name: webhook
      port: {{ $service.port }}
      targetPort: webhook
      {{- with $service.nodePort }}
      nodePort: {{ . }}
      {{- end }}
{{- end }}
{{- with .Values.ingest.ingress }}
{{- if .enabled }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
{{ include "reactor.metadata" (dict "root" $ "component" "ingest" "name" $name "annotations" .annotations) }}
spec:
  {{- with .className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- if .tlsSecret }}
  tls:
    - hosts: [{{ quote .host }}]
      secretName: {{ quote .tlsSecret }}
  {{- end }}
  rules:
    - host: {{ quote .host }}
      http:
        paths:
          # The port serves webhooks and nothing else.
          - path: /
            pathType: Prefix
            backend:
              service:
                name: {{ quote $name }}
                port: {name: webhook}
{{- end }}
{{- end }}
