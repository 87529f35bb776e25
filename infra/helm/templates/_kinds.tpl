{{/* The kinds that an Automation may name, as a YAML list: the built-in ones, the enabled ones and the user's own. */}}
{{- define "reactor.kinds" -}}
{{- $file := .Files.Get "files/kinds.yaml" | fromYaml }}
{{- $custom := .Values.kinds.custom | default list }}
{{- $enabled := list }}
{{- range .Values.kinds.enabled }}{{ $enabled = append $enabled (trim . | lower) }}{{ end }}

{{- /* A later entry replaces an earlier one of the same name, and keeps its place. */}}
{{- $order := list }}
{{- $known := dict }}
{{- $spellings := list "*" }}
{{- range $entry := concat $file.builtIn $file.catalogue $custom }}
{{- $group := contains "/" .apiVersion | ternary (dir .apiVersion) "" }}
{{- $resource := list .plural $group | compact | join "." }}
{{- $names := list $resource (list (lower .kind) $group | compact | join ".") }}
{{- $spellings = concat $spellings $names }}
{{- $builtIn := or (has $entry $file.builtIn) (dig $resource "builtIn" false $known) }}
{{- $on := or $builtIn (has $entry $custom) (has "*" $enabled) (has (first $names) $enabled) (has (last $names) $enabled) }}
{{- $order = append $order $resource | uniq }}
{{- $_ := set $known $resource (dict "on" $on "builtIn" $builtIn "group" $group "apiVersion" .apiVersion "kind" .kind
  "plural" .plural "clusterScoped" (.clusterScoped | default false) "scale" (.scale | default "") "foundBy" (.foundBy | default "")) }}
{{- range $file.refused }}
{{- if and (eq .group $group) (or .wholeGroup (hasKey .kinds $entry.kind)) }}
{{- fail (printf "kinds.custom has %s.%s, which is refused: %s." $entry.kind $group .reason) }}
{{- end }}
{{- end }}
{{- end }}

{{- range $name := $enabled }}
{{- range $file.refused }}
{{- if and (hasSuffix (print "." .group) $name) (or .wholeGroup (has (splitList "." $name | first) (values .kinds))) }}
{{- fail (printf "kinds.enabled has %s, which is refused: %s." $name .reason) }}
{{- end }}
{{- end }}
{{- if not (has $name $spellings) }}
{{- fail (printf "kinds.enabled has %s, which is not in the catalogue. Use \"*\" or some of: %s." $name (slice $order (len $file.builtIn) | join ", ")) }}
{{- end }}
{{- end }}

{{- $kinds := list }}
{{- range $order }}{{ if (get $known .).on }}{{ $kinds = append $kinds (get $known .) }}{{ end }}{{ end }}
{{- toYaml $kinds }}
{{- end }}

{{/* (list root crd): the Automations' CRD, made to take exactly those kinds. It equals what `reactor crds` prints. */}}
{{- define "reactor.closeKinds" -}}
{{- $kinds := include "reactor.kinds" (first .) | fromYamlArray }}
{{- $file := (first .).Files.Get "files/kinds.yaml" | fromYaml }}
{{- $anyKind := list }}
{{- $lists := dict "names" list "shared" list "counted" list "uncounted" list "clusterScoped" list "nameOnly" list }}
{{- range $kinds }}
{{- $_ := set $lists "names" (append $lists.names .kind | uniq) }}
{{- $anyKind = append $anyKind (printf $file.isKind .kind (regexReplaceAll "/.*" .apiVersion "/")) }}
{{- end }}
{{- range $name := $lists.names }}
{{- $all := dict "uncounted" true "clusterScoped" true "nameOnly" true }}
{{- $called := list }}
{{- range $kinds }}
{{- if eq .kind $name }}
{{- $called = append $called . }}
{{- $all = dict "uncounted" (and $all.uncounted (not .scale)) "clusterScoped" (and $all.clusterScoped .clusterScoped)
  "nameOnly" (and $all.nameOnly (eq .foundBy "name")) }}
{{- end }}
{{- end }}
{{- $_ := set $all "counted" (not $all.uncounted) }}
{{- $_ := set $all "shared" (and (gt (len $called) 1) (not (first $called).builtIn)) }}
{{- range $list, $belongs := $all }}{{ if $belongs }}{{ $_ := set $lists $list (append (get $lists $list) $name) }}{{ end }}{{ end }}
{{- end }}

{{- $rules := toRawJson $file.rules | replace "<any kind>" (join " || " $anyKind) }}
{{- range $list, $names := $lists }}
{{- $quoted := list }}
{{- range $names }}{{ $quoted = append $quoted (squote .) }}{{ end }}
{{- $rules = $rules | replace (printf "<%s>" $list) (printf "[%s]" (join ", " $quoted)) | replace (printf "<%s in words>" $list) (join " or " $names) }}
{{- end }}
{{- $rules = fromJsonArray $rules }}

{{- $spec := (first (last .).spec.versions).schema.openAPIV3Schema.properties.spec.properties }}
{{- range $action := list $spec.actions.items $spec.onExit.items }}
{{- $_ := set $action.properties.target.properties.kind "enum" (append $lists.names "*") }}
{{- /* The file has these rules for the built-in kinds, at the end. */}}
{{- $before := get $action "x-kubernetes-validations" }}
{{- $_ := set $action "x-kubernetes-validations" (concat (slice $before 0 (sub (len $before) (len $rules))) $rules) }}
{{- end }}
{{- toYaml (last .) }}
{{- end }}

{{- define "reactor.kindsVolume" -}}
{{ dict "name" "kinds" "configMap" (dict "name" (include "reactor.nameOf" (list . "kinds"))) | toJson }}
{{- end }}

{{- define "reactor.kindsMount" -}}
{{ dict "name" "kinds" "mountPath" "/etc/reactor/kinds" "readOnly" true | toJson }}
{{- end }}
