{{- define "reactor.namespacedRules" -}}
{{- $writes := not .Values.safety.dryRun }}
- apiGroups: [reactor.robbeverhelst.com]
  resources: [automations]
  verbs: [get, list, watch, patch]
- apiGroups: [reactor.robbeverhelst.com]
  resources: [automations/status]
  verbs: [patch]
- apiGroups: [events.k8s.io]
  resources: [events]
  verbs: [create]
- apiGroups: [apps]
  resources: [deployments, statefulsets]
  verbs: [get, list, watch{{ if $writes }}, patch{{ end }}]
- apiGroups: [batch]
  resources: [cronjobs]
  verbs: [get, list, watch{{ if $writes }}, patch{{ end }}]
{{- if $writes }}
- apiGroups: [apps]
  resources: [deployments/scale, statefulsets/scale]
  verbs: [patch]
{{- end }}
# A stage waits for the pods of the one before it to go.
- apiGroups: [""]
  resources: [pods]
  verbs: [list]
{{- if .Values.safety.detectHPA }}
- apiGroups: [autoscaling]
  resources: [horizontalpodautoscalers]
  verbs: [list]
{{- end }}
{{- if .Values.actions.allowedDestinations }}
- apiGroups: [""]
  resources: [secrets]
  verbs: [get]
{{- end }}
{{- if or .Values.guards.enabled .Values.resize.enabled }}
- apiGroups: [reactor.robbeverhelst.com]
  resources: [automationstrategies]
  verbs: [get, list, watch]
- apiGroups: [""]
  resources: [resourcequotas]
  verbs: [get, list, watch]
{{- end }}
{{- if .Values.resize.enabled }}
- apiGroups: [""]
  resources: [pods, limitranges]
  verbs: [get, list, watch]
- apiGroups: [apps]
  resources: [replicasets]
  verbs: [get, list, watch]
- apiGroups: [autoscaling]
  resources: [horizontalpodautoscalers]
  verbs: [get, list, watch]
- apiGroups: [autoscaling.k8s.io]
  resources: [verticalpodautoscalers]
  verbs: [get, list, watch]
{{- if $writes }}
- apiGroups: [""]
  resources: [pods, pods/resize]
  verbs: [patch]
- apiGroups: [""]
  resources: [pods/eviction]
  verbs: [create]
{{- end }}
{{- end }}
{{- end }}

{{- define "reactor.clusterRules" -}}
{{- $guards := or .Values.guards.enabled .Values.resize.enabled }}
{{- if or .Values.rbac.clusterWide $guards }}
- apiGroups: [""]
  resources: [namespaces]
  verbs: [get, list, watch]
{{- end }}
{{- if .Values.rbac.allowNodeActions }}
- apiGroups: [""]
  resources: [nodes]
  verbs: [get, list, watch{{ if not .Values.safety.dryRun }}, patch{{ end }}]
{{- end }}
{{- if $guards }}
- apiGroups: [reactor.robbeverhelst.com]
  resources: [globalconfigurations]
  verbs: [get, list, watch]
{{- end }}
{{- if .Values.resize.enabled }}
- apiGroups: [""]
  resources: [nodes]
  verbs: [get]
{{- end }}
{{- end }}

{{- $worker := dict "root" . "component" "worker" "serviceAccount" (include "reactor.serviceAccountName" .) }}
{{- if .Values.serviceAccount.create }}
apiVersion: v1
kind: ServiceAccount
{{ include "reactor.metadata" (merge (dict "name" $worker.serviceAccount "annotations" .Values.serviceAccount.annotations) $worker) }}
{{- end }}

{{- $namespaced := include "reactor.namespacedRules" . }}
{{- $cluster := include "reactor.clusterRules" . }}
{{- if .Values.rbac.clusterWide }}
{{- $cluster = print $namespaced $cluster }}
{{- else }}
{{- include "reactor.grant" (merge (dict "name" (include "reactor.nameOf" (list . "worker")) "rules" $namespaced) $worker) }}
{{- end }}
{{- if $cluster }}
{{- include "reactor.grant" (merge (dict "name" (include "reactor.clusterNameOf" (list . "worker")) "rules" $cluster "clusterScoped" true) $worker) }}
{{- end }}
