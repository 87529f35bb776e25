{{/* Values as the program's settings. Each template is a map, which reactor.env turns into variables. */}}

{{- define "reactor.logSettings" -}}
LOG_LEVEL: {{ toJson .Values.log.level }}
LOG_FORMAT: {{ toJson .Values.log.format }}
{{- end }}

{{/* What decides which objects a worker, or the uninstall sweep, looks after. */}}
{{- define "reactor.scopeSettings" -}}
{{ include "reactor.logSettings" . }}
{{- if not .Values.rbac.clusterWide }}
WATCH_NAMESPACE: {{ toJson .Release.Namespace }}
{{- end }}
REACTOR_TRUSTED_NAMESPACES: {{ .Values.rbac.trustedNamespaces | default (list .Release.Namespace) | toJson }}
REACTOR_GUARDS: {{ or .Values.guards.enabled .Values.resize.enabled }}
REACTOR_RESIZE: {{ .Values.resize.enabled }}
REACTOR_KINDS: {{ toJson .Values.kinds.enabled }}
REACTOR_KEEPERS: {{ toJson .Values.keepers }}
{{- if .Values.kinds.custom }}
REACTOR_KINDS_FILE: /etc/reactor/kinds/kinds.yaml
{{- end }}
{{- if .Values.nodePower.enabled }}
REACTOR_NODE_POWER: true
REACTOR_NODE_POWER_NAMESPACE: {{ toJson .Release.Namespace }}
REACTOR_NODE_POWER_ALLOWED_DESTINATIONS: {{ toJson .Values.nodePower.allowedDestinations }}
REACTOR_NODE_POWER_BROADCAST: {{ .Values.nodePower.hostNetwork | default false }}
REACTOR_NODE_POWER_POLL_INTERVAL: {{ toJson .Values.nodePower.pollInterval }}
REACTOR_NODE_POWER_SHUTDOWN_TIMEOUT: {{ toJson .Values.nodePower.shutdownTimeout }}
REACTOR_NODE_POWER_BOOT_TIMEOUT: {{ toJson .Values.nodePower.bootTimeout }}
{{- end }}
{{- end }}

{{/* (list prefix values.ups) */}}
{{- define "reactor.upsSettings" -}}
{{- range $limit, $value := last . }}
{{ first $ }}_UPS_{{ snakecase $limit | upper }}: {{ toJson $value }}
{{- end }}
{{- end }}

{{/* (list prefix values) */}}
{{- define "reactor.pollSettings" -}}
{{ first . }}_POLL_INTERVAL: {{ toJson (last .).pollInterval }}
{{ first . }}_DEBOUNCE_DEFAULT: {{ toJson (last .).debounce.default }}
{{ first . }}_DEBOUNCE_KEYS: {{ toJson (last .).debounce.keys }}
{{- end }}

{{- define "reactor.commonSettings" -}}
REACTOR_ADMIN_ADDR: 0.0.0.0:8081
REACTOR_ADMIN_BASE_PATH: {{ toJson .Values.admin.basePath }}
{{- if .Values.redis.enabled }}
REDIS_URL: redis://{{ include "reactor.nameOf" (list . "redis") }}:6379
{{- else }}
REDIS_URL: {{ toJson .Values.redis.external.url }}
REDIS_SENTINELS: {{ toJson .Values.redis.external.sentinels }}
REDIS_SENTINEL_MASTER: {{ toJson .Values.redis.external.sentinelMaster }}
REDIS_SENTINEL_USERNAME: {{ toJson .Values.redis.external.sentinelUsername }}
{{- end }}
UNIFI_URL: {{ toJson .Values.unifi.url }}
UNIFI_WEBHOOK_MIN_INTERVAL: {{ toJson .Values.unifi.webhook.minObserveInterval }}
NUT_SERVERS: {{ toJson .Values.nut.servers }}
NUT_DISCHARGE_IS_OUTAGE: {{ toJson .Values.nut.dischargeIsOutage }}
{{- include "reactor.upsSettings" (list "NUT" .Values.nut.ups) }}
{{- end }}

{{- define "reactor.ingestSettings" -}}
{{ include "reactor.logSettings" . }}
REACTOR_INGEST_ADDR: 0.0.0.0:{{ include "reactor.webhookPort" . }}
UNIFI_WEBHOOK_PATH: {{ toJson .Values.unifi.webhook.path }}
{{- end }}

{{- define "reactor.workerSettings" -}}
{{ include "reactor.scopeSettings" . }}
TZ: {{ toJson .Values.timezone }}
REACTOR_DRY_RUN: {{ .Values.safety.dryRun }}
REACTOR_DETECT_HPA: {{ .Values.safety.detectHPA }}
REACTOR_ACTION_ALLOWED_DESTINATIONS: {{ toJson .Values.actions.allowedDestinations }}
{{- if .Values.resize.enabled }}
REACTOR_ADMISSION_ADDR: 0.0.0.0:9443
REACTOR_ADMISSION_CERT_DIR: /etc/reactor/admission
{{- end }}

NUT_MAX_OBSERVATION_AGE: {{ toJson .Values.nut.maxObservationAge }}
{{- if .Values.nut.servers }}
{{ include "reactor.pollSettings" (list "NUT" .Values.nut) }}
{{- end }}

{{- with .Values.snmp }}
SNMP_MAX_OBSERVATION_AGE: {{ toJson .maxObservationAge }}
{{- if .upses }}
SNMP_UPSES: {{ toJson .upses }}
{{ include "reactor.pollSettings" (list "SNMP" .) }}
{{- include "reactor.upsSettings" (list "SNMP" .ups) }}
{{- if .v3.username }}
SNMP_USERNAME: {{ toJson .v3.username }}
{{- range $use, $protocol := dict "AUTH" .v3.authProtocol "PRIV" .v3.privProtocol }}
SNMP_{{ $use }}_PROTOCOL: {{ eq (lower $protocol) "none" | ternary "" $protocol | toJson }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}

{{- with .Values.apcupsd }}
APCUPSD_MAX_OBSERVATION_AGE: {{ toJson .maxObservationAge }}
{{- if .servers }}
APCUPSD_SERVERS: {{ toJson .servers }}
{{ include "reactor.pollSettings" (list "APCUPSD" .) }}
{{- include "reactor.upsSettings" (list "APCUPSD" .ups) }}
{{- end }}
{{- end }}

HOMEASSISTANT_MAX_OBSERVATION_AGE: {{ toJson .Values.homeAssistant.maxObservationAge }}
{{- if .Values.homeAssistant.url }}
HOMEASSISTANT_URL: {{ toJson .Values.homeAssistant.url }}
HOMEASSISTANT_ENTITIES: {{ toJson .Values.homeAssistant.entities }}
{{- end }}

{{- with .Values.unifi }}
UNIFI_MAX_OBSERVATION_AGE: {{ toJson .maxObservationAge }}
{{- if .url }}
{{- if .existingSecret }}
UNIFI_API_KEY_FILE: /etc/unifi-reactor/credentials/UNIFI_API_KEY
{{- end }}
UNIFI_SITE: {{ toJson .site }}
UNIFI_INSECURE_SKIP_VERIFY: {{ .insecureSkipVerify }}
{{ include "reactor.pollSettings" (list "UNIFI" .) }}
{{- include "reactor.upsSettings" (list "UNIFI" .ups) }}
UNIFI_WAN_QUALITY_MIN_AVAILABILITY_PERCENT: {{ toJson .wan.quality.minAvailabilityPercent }}
UNIFI_WAN_QUALITY_MAX_LATENCY_MS: {{ toJson .wan.quality.maxLatencyMs }}
UNIFI_TEMPERATURE_HIGH_CELSIUS: {{ toJson .temperature.highCelsius }}
UNIFI_POE_MAX_UTILIZATION_PERCENT: {{ toJson .poe.maxUtilizationPercent }}
UNIFI_PER_DEVICE_KEYS: {{ .devices.perDeviceKeys }}
UNIFI_ACTIONS_ALLOWED_WLANS: {{ toJson .actions.allowedWlans }}
UNIFI_ACTIONS_ALLOWED_POE_PORTS: {{ toJson .actions.allowedPoePorts }}
UNIFI_ACTIONS_ALLOWED_OUTLETS: {{ toJson .actions.allowedOutlets }}
UNIFI_ACTIONS_ALLOW_BATTERY_BACKED_OUTLETS: {{ .actions.allowBatteryBackedOutlets }}
{{- if .webhook.registration.enabled }}
UNIFI_WEBHOOK_REGISTER: true
UNIFI_WEBHOOK_PUBLIC_URL: {{ toJson .webhook.registration.publicURL }}
UNIFI_WEBHOOK_RULE_TITLE: {{ toJson .webhook.registration.ruleTitle }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}

{{/* Secret settings, as maps of setting to [Secret, key]. They are mounted as files, so a rotation needs no restart. */}}

{{- define "reactor.commonSecrets" -}}
{{- if .Values.redis.enabled }}
REDIS_PASSWORD: {{ list (include "reactor.authSecret" .) "REDIS_PASSWORD" | toJson }}
{{- else if .Values.redis.external.existingSecret }}
REDIS_PASSWORD: {{ list .Values.redis.external.existingSecret .Values.redis.external.passwordKey | toJson }}
{{- if .Values.redis.external.sentinelPasswordKey }}
REDIS_SENTINEL_PASSWORD: {{ list .Values.redis.external.existingSecret .Values.redis.external.sentinelPasswordKey | toJson }}
{{- end }}
{{- end }}
{{- end }}

{{- define "reactor.ingestSecrets" -}}
REACTOR_WEBHOOK_TOKEN: {{ list (include "reactor.authSecret" .) "REACTOR_WEBHOOK_TOKEN" | toJson }}
{{- $secrets := deepCopy .Values.auth.providerSecrets }}
{{- with .Values.unifi.webhook }}
{{- if and .enabled .existingSecret }}
{{- $_ := unset $secrets "unifi" }}
UNIFI_WEBHOOK_TOKEN: {{ list .existingSecret .tokenKey | toJson }}
{{- end }}
{{- end }}
{{- range $provider, $secret := $secrets }}
{{- $setting := printf "%s_WEBHOOK_TOKEN" ($provider | upper | replace "-" "_") }}
{{ $setting }}: {{ list $secret $setting | toJson }}
{{- end }}
{{- end }}

{{- define "reactor.workerSecrets" -}}
REACTOR_ADMIN_PASSWORD: {{ list (include "reactor.authSecret" .) "REACTOR_ADMIN_PASSWORD" | toJson }}
{{- if and .Values.nut.servers .Values.nut.existingSecret }}
NUT_USERNAME: {{ list .Values.nut.existingSecret "NUT_USERNAME" | toJson }}
NUT_PASSWORD: {{ list .Values.nut.existingSecret "NUT_PASSWORD" | toJson }}
{{- end }}
{{- with .Values.snmp }}
{{- if and .upses .v3.username (ne (lower .v3.authProtocol) "none") }}
SNMP_AUTH_KEY: {{ list (required "snmp.v3.username needs snmp.existingSecret, with the user's keys" .existingSecret) "SNMP_AUTH_KEY" | toJson }}
{{- if ne (lower .v3.privProtocol) "none" }}
SNMP_PRIV_KEY: {{ list .existingSecret "SNMP_PRIV_KEY" | toJson }}
{{- end }}
{{- else if and .upses .existingSecret (not .v3.username) }}
SNMP_COMMUNITY: {{ list .existingSecret "SNMP_COMMUNITY" | toJson }}
{{- end }}
{{- end }}
{{- if .Values.homeAssistant.url }}
HOMEASSISTANT_TOKEN: {{ list .Values.homeAssistant.existingSecret "HOMEASSISTANT_TOKEN" | toJson }}
{{- end }}
{{- with .Values.unifi }}
{{- if .url }}
{{- $login := "" }}
{{- if .webhook.registration.enabled }}
{{- $login = .webhook.registration.existingSecret }}
{{- $tokens := include "reactor.ingestSecrets" $ | fromYaml }}
UNIFI_WEBHOOK_TOKEN: {{ $tokens.UNIFI_WEBHOOK_TOKEN | default $tokens.REACTOR_WEBHOOK_TOKEN | toJson }}
{{- end }}
{{- if or .actions.allowedWlans .actions.allowedPoePorts .actions.allowedOutlets (not .existingSecret) }}
{{- $login = .actions.existingSecret }}
{{- end }}
{{- if $login }}
UNIFI_USERNAME: {{ list $login "UNIFI_USERNAME" | toJson }}
UNIFI_PASSWORD: {{ list $login "UNIFI_PASSWORD" | toJson }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
