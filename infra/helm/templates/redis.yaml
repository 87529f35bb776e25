{{- if .Values.redis.enabled }}
{{- $name := include "reactor.nameOf" (list . "redis") }}
{{- $object := dict "root" . "component" "redis" "name" $name }}
{{- $persistence := .Values.redis.persistence }}
apiVersion: apps/v1
kind: Deployment
{{ include "reactor.metadata" (merge (dict "labels" (dict "reactor.robbeverhelst.com/protected" "true") "annotations" .Values.annotations) $object) }}
spec:
  replicas: 1
  # Two at once would each hold a part of the state.
  strategy:
    type: Recreate
  selector:
    matchLabels: {{- include "reactor.selector" (list . "redis") | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "reactor.labels" (list . "redis") | nindent 8 }}
        reactor.robbeverhelst.com/protected: "true"
      {{- with .Values.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      {{- include "reactor.podDefaults" . | nindent 6 }}
      automountServiceAccountToken: false
      containers:
        - name: redis
          image: {{ printf "%s:%v" .Values.redis.image.repository .Values.redis.image.tag | quote }}
          imagePullPolicy: {{ .Values.redis.image.pullPolicy }}
          securityContext: {{- toYaml .Values.securityContext | nindent 12 }}
          workingDir: /data
          command:
            - sh
            - -c
            - |
              {{- .Files.Get "files/redis.sh" | trim | nindent 14 }}
            - redis.sh
          env:
            - name: REDIS_PASSWORD
              valueFrom:
                secretKeyRef: {name: {{ include "reactor.authSecret" . | quote }}, key: REDIS_PASSWORD}
          ports:
            - {name: redis, containerPort: 6379}
          readinessProbe:
            tcpSocket: {port: redis}
            periodSeconds: 2
          livenessProbe:
            # Any answer will do, also the one that asks for the password.
            exec: {command: [redis-cli, ping]}
            initialDelaySeconds: 30
            timeoutSeconds: 5
            failureThreshold: 6
          resources: {{- toYaml .Values.redis.resources | nindent 12 }}
          volumeMounts:
            - {name: data, mountPath: /data}
      volumes:
        - name: data
          {{- if or $persistence.enabled $persistence.existingClaim }}
          persistentVolumeClaim:
            claimName: {{ $persistence.existingClaim | default $name | quote }}
          {{- else }}
          emptyDir: {}
          {{- end }}
---
apiVersion: v1
kind: Service
{{ include "reactor.metadata" $object }}
spec:
  selector: {{- include "reactor.selector" (list . "redis") | nindent 4 }}
  ports:
    - {name: redis, port: 6379, targetPort: redis}
{{- if and $persistence.enabled (not $persistence.existingClaim) }}
---
apiVersion: v1
kind: PersistentVolumeClaim
{{ include "reactor.metadata" $object }}
spec:
  accessModes: [ReadWriteOnce]
  {{- with $persistence.storageClass }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests:
      storage: {{ $persistence.size | quote }}
{{- end }}
{{- end }}
