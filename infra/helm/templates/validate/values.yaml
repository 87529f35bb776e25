{{- /* Helm renders the last folder first, so these messages come before any that a template would give. */}}

{{- if not (and .Values.redis .Values.ingest) }}
{{- fail "The chart's own defaults are missing, as happens with --reuse-values on a UniFi Reactor release. Use --reset-then-reuse-values, or pass your values file." }}
{{- end }}

{{- /* With --reuse-values, a release from before these values has no defaults for them. */}}
{{- $_ := set .Values "kinds" (.Values.kinds | default dict) }}
{{- $_ := set .Values "keepers" (.Values.keepers | default list) }}
{{- $_ := set .Values "snmp" (merge (.Values.snmp | default dict) (dict "debounce" dict "v3" (dict "authProtocol" "sha" "privProtocol" "aes"))) }}
{{- $_ := set .Values "apcupsd" (merge (.Values.apcupsd | default dict) (dict "debounce" dict)) }}
{{- $_ := set .Values "timezone" (.Values.timezone | default "") }}
{{- $_ := set .Values "nodePower" (.Values.nodePower | default dict) }}
{{- $_ := set .Values "admin" (.Values.admin | default dict) }}

{{- if eq (base .Values.image.repository) "unifi-reactor" }}
{{- fail (printf "image.repository is %s, UniFi Reactor's image, which cannot run this chart. Remove image.repository and image.tag from your values, or name your own build of this project." .Values.image.repository) }}
{{- end }}

{{- $units := dict "" 1 "k" 1e3 "M" 1e6 "G" 1e9 "Ki" 1024 "Mi" 1048576 "Gi" 1073741824 "m" 0.001 }}
{{- $minimums := list (list "resources" .Values.resources 192) }}
{{- if .Values.ingest.separate }}{{ $minimums = append $minimums (list "ingest.resources" .Values.ingest.resources 128) }}{{ end }}
{{- range $minimums }}
{{- $limit := dig "limits" "memory" "" (index . 1 | default dict) | toString }}
{{- $unit := regexFind "[A-Za-z]*$" $limit }}
{{- if and $limit (hasKey $units $unit) (lt (mulf (trimSuffix $unit $limit) (get $units $unit)) (mulf (last .) $units.Mi)) }}
{{- fail (printf "%s.limits.memory is %s, and the pod would be killed for exceeding it. Set it to at least %dMi, or remove it to get the chart's default." (first .) $limit (last .)) }}
{{- end }}
{{- end }}

{{- with .Values.redis.external }}
{{- if and $.Values.redis.enabled (or .url .sentinels) }}
{{- fail "redis.external is set, but the bundled Redis is on. Set redis.enabled=false." }}
{{- end }}
{{- if not (or $.Values.redis.enabled .url .sentinels) }}
{{- fail "redis.enabled is false, so set redis.external.url or redis.external.sentinels." }}
{{- end }}
{{- if ne (empty .sentinels) (empty .sentinelMaster) }}
{{- fail "redis.external.sentinels and redis.external.sentinelMaster go together: set both." }}
{{- end }}
{{- if regexMatch "://[^@]*:.*@" (.url | default "") }}
{{- fail "redis.external.url holds a password, which anyone who may read Deployments would see. Put it in the Secret named by redis.external.existingSecret." }}
{{- end }}
{{- end }}

{{- if .Values.ingest.ingress.enabled }}
{{- if not (and .Values.ingest.ingress.host (include "reactor.webhookService" . | fromYaml).enabled) }}
{{- fail "ingest.ingress.enabled needs ingest.ingress.host and ingest.service.enabled." }}
{{- end }}
{{- end }}

{{- with .Values.unifi.webhook.registration }}
{{- if and .enabled (not (and .publicURL $.Values.unifi.url)) }}
{{- fail "unifi.webhook.registration.enabled needs unifi.url and unifi.webhook.registration.publicURL." }}
{{- end }}
{{- end }}

{{- if and .Values.nodePower.hostNetwork (not .Values.nodePower.enabled) }}
{{- fail "nodePower.hostNetwork is only for waking machines, so it needs nodePower.enabled. Set both, or neither." }}
{{- end }}
{{- if .Values.nodePower.enabled }}
{{- /* A template can compare durations only by adding them to a date. */}}
{{- $date := toDate "2006" "2000" }}
{{- $interval := .Values.nodePower.pollInterval | default "" | trim | lower }}
{{- if (dateModify $interval $date).After (dateModify "5s" $date) }}
{{- fail (printf "nodePower.pollInterval is %s, but must be at most 5s." $interval) }}
{{- end }}
{{- $taint := "reactor.robbeverhelst.com/powered-off" }}
{{- range .Values.tolerations }}
{{- $matchesKey := or (eq (.key | default "") $taint) (and (not .key) (eq (.operator | default "") "Exists")) }}
{{- if and $matchesKey (eq (.effect | default "NoSchedule") "NoSchedule") (not $.Values.nodeSelector) }}
{{- fail (printf "tolerations has %s, which tolerates the taint %s:NoSchedule. Reactor's own pods could then start on a machine that is being switched off. Give that toleration another key, or set nodeSelector to machines that stay on." (toJson .) $taint) }}
{{- end }}
{{- end }}
{{- end }}

{{- with .Values.metrics }}
{{- if and .serviceMonitor.enabled (not (and .enabled .service.enabled)) }}
{{- fail "metrics.serviceMonitor.enabled needs metrics.enabled and metrics.service.enabled." }}
{{- end }}
{{- end }}
