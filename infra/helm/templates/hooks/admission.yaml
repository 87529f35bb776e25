{{- /* Runs last: it needs the webhook's configuration, and the CRD of global-config. */}}

{{- define "reactor.admissionHookRules" -}}
- apiGroups: [""]
  resources: [secrets]
  resourceNames: [{{ quote .BOOTSTRAP_CERTIFICATE_SECRET }}]
  verbs: [get]
{{- end }}

{{- define "reactor.admissionHookClusterRules" -}}
- apiGroups: [admissionregistration.k8s.io]
  resources: [mutatingwebhookconfigurations]
  resourceNames: [{{ quote .BOOTSTRAP_WEBHOOK }}]
  verbs: [patch]
- apiGroups: [reactor.robbeverhelst.com]
  resources: [globalconfigurations]
  verbs: [create]
{{- end }}

{{- if .Values.resize.enabled }}
{{- $settings := dict
  "BOOTSTRAP_CERTIFICATE_SECRET" (include "reactor.certificateSecret" .)
  "BOOTSTRAP_WEBHOOK" (include "reactor.clusterNameOf" (list . "admission")) }}
{{- include "reactor.bootstrap" (dict "root" . "step" "admission" "events" "post-install,post-upgrade,post-rollback" "settings" $settings
  "rules" (include "reactor.admissionHookRules" $settings) "clusterRules" (include "reactor.admissionHookClusterRules" $settings)) }}
{{- end }}
