{{- if and .Values.uninstall.releaseClaims (not .Values.safety.dryRun) }}
{{- $settings := merge (dict "MANAGER_NAMESPACE" .Release.Namespace "MANAGER_DEPLOYMENT" (include "reactor.fullname" .))
  (include "reactor.scopeSettings" . | fromYaml) }}
{{- $extras := pick .Values "extraEnv" "extraVolumes" "extraVolumeMounts" }}
{{- if .Values.kinds.custom }}
{{- $_ := set $extras "extraVolumes" (append ($extras.extraVolumes | default list) (include "reactor.kindsVolume" . | fromJson)) }}
{{- $_ := set $extras "extraVolumeMounts" (append ($extras.extraVolumeMounts | default list) (include "reactor.kindsMount" . | fromJson)) }}
{{- end }}
{{- include "reactor.hookJob" (dict "root" . "component" "release" "events" "pre-delete" "args" (list "release") "settings" $settings
  "serviceAccount" (include "reactor.serviceAccountName" .) "timeoutSeconds" .Values.uninstall.timeoutSeconds
  "extras" $extras) }}
{{- end }}
