{{- if .Values.resize.enabled }}
{{- $service := include "reactor.nameOf" (list . "admission") }}
apiVersion: v1
kind: Service
{{ include "reactor.metadata" (dict "root" . "component" "worker" "name" $service) }}
spec:
  selector: {{- include "reactor.selector" (list . "worker") | nindent 4 }}
  ports:
    - {name: admission, port: 443, targetPort: admission}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
{{ include "reactor.metadata" (dict "root" . "component" "worker" "name" (include "reactor.clusterNameOf" (list . "admission")) "clusterScoped" true) }}
webhooks:
  - name: pods.reactor.robbeverhelst.com
    # A hook sets caBundle. As it is never rendered, neither Helm nor Argo CD takes it out again.
    clientConfig:
      service:
        name: {{ quote $service }}
        namespace: {{ quote .Release.Namespace }}
        path: /mutate-pods
        port: 443
    rules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [pods]
        operations: [CREATE]
        scope: Namespaced
    admissionReviewVersions: [v1]
    failurePolicy: Ignore
    sideEffects: None
    timeoutSeconds: 5
    # Reactor's own pods must not wait for a Reactor that is down.
    objectSelector:
      matchExpressions:
        - {key: app.kubernetes.io/part-of, operator: NotIn, values: [reactor]}
    {{- if not .Values.rbac.clusterWide }}
    namespaceSelector:
      matchLabels:
        kubernetes.io/metadata.name: {{ quote .Release.Namespace }}
    {{- end }}
{{- end }}
