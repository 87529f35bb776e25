{{- if and .Values.uninstall.releaseClaims (not .Values.safety.dryRun) }}
{{- $settings := merge (dict "MANAGER_NAMESPACE" .Release.Namespace "MANAGER_DEPLOYMENT" (include "reactor.fullname" .))
  (include "reactor.scopeSettings" . | fromYaml) }}
{{- include "reactor.hookJob" (dict "root" . "component" "release" "events" "pre-delete" "args" (list "release") "settings" $settings
  "serviceAccount" (include "reactor.serviceAccountName" .) "timeoutSeconds" .Values.uninstall.timeoutSeconds
  "extras" (pick .Values "extraEnv" "extraVolumes" "extraVolumeMounts")) }}
{{- end }}
