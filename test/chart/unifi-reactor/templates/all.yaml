apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: automations.reactor.robbeverhelst.com
  annotations: {helm.sh/resource-policy: keep}
spec:
  group: reactor.robbeverhelst.com
  names: {kind: Automation, listKind: AutomationList, plural: automations, singular: automation}
  scope: Namespaced
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ .Release.Name }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}-webhook
spec:
  selector:
    app.kubernetes.io/name: reactor
    app.kubernetes.io/instance: {{ .Release.Name }}
  ports:
    - {name: webhook, port: 9090, targetPort: webhook}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
spec:
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: reactor
      app.kubernetes.io/instance: {{ .Release.Name }}
  template:
    metadata:
      labels:
        app.kubernetes.io/name: reactor
        app.kubernetes.io/instance: {{ .Release.Name }}
    spec:
      serviceAccountName: {{ .Release.Name }}
      containers:
        - name: manager
          image: {{ .Values.image.repository }}:{{ .Chart.AppVersion }}
          args: [--leader-elect]
          ports:
            - {name: webhook, containerPort: 9090}
          resources: {{ toJson .Values.resources }}
