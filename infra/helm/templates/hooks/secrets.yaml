{{- /* Random values in a template would differ on every render, and Argo CD has no `lookup` to keep them. */}}

{{- define "reactor.secretsHookRules" -}}
# RBAC cannot narrow `create` to a name.
- apiGroups: [""]
  resources: [secrets]
  verbs: [create]
- apiGroups: [""]
  resources: [secrets]
  resourceNames: {{ pick . "BOOTSTRAP_AUTH_SECRET" "BOOTSTRAP_CERTIFICATE_SECRET" | values | sortAlpha | toJson }}
  verbs: [get, patch]
{{- end }}

{{- $settings := dict }}
{{- if not .Values.auth.existingSecret }}
{{- $_ := set $settings "BOOTSTRAP_AUTH_SECRET" (include "reactor.authSecret" .) }}
{{- end }}
{{- if and .Values.resize.enabled (not .Values.resize.existingSecret) }}
{{- $_ := set $settings "BOOTSTRAP_CERTIFICATE_SECRET" (include "reactor.certificateSecret" .) }}
{{- $_ := set $settings "BOOTSTRAP_CERTIFICATE_HOST" (printf "%s.%s.svc" (include "reactor.nameOf" (list . "admission")) .Release.Namespace) }}
{{- end }}
{{- if $settings }}
{{- include "reactor.bootstrap" (dict "root" . "step" "secrets" "events" "pre-install,pre-upgrade"
  "settings" $settings "rules" (include "reactor.secretsHookRules" $settings)) }}
{{- end }}
