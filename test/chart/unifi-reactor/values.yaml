# Every value of v1.5.0, at its default.
image: { repository: registry.example.com/unifi-reactor, tag: "", pullPolicy: IfNotPresent }
resources:
  requests: { cpu: 10m, memory: 64Mi }
  limits: { cpu: 500m, memory: 128Mi }
replicaCount: 1
imagePullSecrets: []
nameOverride: ""
fullnameOverride: ""
serviceAccount: { create: true, name: "", annotations: {} }
safety: { dryRun: false, detectHPA: false }
rbac: { clusterWide: true, allowNodeActions: false }
actions: { allowedDestinations: [] }
uninstall: { releaseClaims: true, timeoutSeconds: 120 }
crds: { install: true, adopt: true }
log: { level: info, format: console }
metrics:
  enabled: false
  secure: true
  port: 8443
  reader: { create: true }
  service: { enabled: true, port: 8443, annotations: {} }
  serviceMonitor:
    {
      enabled: false,
      insecureSkipVerify: true,
      interval: "",
      scrapeTimeout: "",
      serverName: "",
      labels: {},
      annotations: {},
    }
  rules:
    {
      enabled: false,
      observationStaleSeconds: 90,
      reactionLatencySeconds: 60,
      informational: true,
      labels: {},
    }
  dashboard:
    enabled: false
    instanceSelector: { matchLabels: { dashboards: grafana } }
    allowCrossNamespaceImport: false
    resyncPeriod: 10m
    folder: ""
podDisruptionBudget: { enabled: false, minAvailable: 1, maxUnavailable: null }
networkPolicy:
  enabled: false
  ingress: []
  egress: [{ to: [{ ipBlock: { cidr: 0.0.0.0/0 } }] }]
nodeSelector: {}
tolerations: []
affinity: {}
annotations: {}
podAnnotations: {}
unifi:
  url: ""
  site: default
  existingSecret: unifi-reactor-credentials
  insecureSkipVerify: true
  pollInterval: 30s
  maxObservationAge: ""
  ups:
    {
      lowBatteryPercent: 30,
      criticalBatteryPercent: 10,
      shortRuntimeSeconds: 600,
      criticalRuntimeSeconds: 180,
      highLoadPercent: 80,
    }
  wan: { quality: { minAvailabilityPercent: 99, maxLatencyMs: 150 } }
  temperature: { highCelsius: 75 }
  poe: { maxUtilizationPercent: 90 }
  devices: { perDeviceKeys: false }
  debounce:
    default: 1
    keys: { isp: 2, "device.*": 2, wan.quality: 3 }
  webhook:
    enabled: false
    port: 9090
    path: /webhooks/unifi
    minObserveInterval: 500ms
    existingSecret: unifi-reactor-webhook
    tokenKey: UNIFI_WEBHOOK_TOKEN
    service: { enabled: true, type: ClusterIP, port: 9090, annotations: {}, loadBalancerIP: "" }
    registration:
      { enabled: false, publicURL: "", ruleTitle: unifi-reactor, existingSecret: unifi-reactor-console }
  actions:
    existingSecret: unifi-reactor-console
    allowedWlans: []
    allowedPoePorts: []
    allowedOutlets: []
    allowBatteryBackedOutlets: false
