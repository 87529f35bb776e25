image:
  # docs/install.md shows how to build the image and import it.
  repository: kube-reactor
  # Empty: the chart's appVersion.
  tag: ""
  # Always would make recovery after a blackout wait for a registry.
  pullPolicy: IfNotPresent
imagePullSecrets: []
nameOverride: ""
fullnameOverride: ""

# Workers. All are active; there is no leader.
replicaCount: 1
# Of a worker. There is no CPU limit, which would slow the one burst that matters.
resources:
  requests:
    cpu: 20m
    memory: 160Mi
  limits:
    memory: 512Mi

# The webhook receiver. It has no Kubernetes token and no provider's credentials.
ingest:
  # False: the worker pods receive webhooks too, which saves a pod on a small cluster.
  separate: true
  replicaCount: 1
  resources:
    requests:
      cpu: 10m
      memory: 96Mi
    limits:
      memory: 256Mi
  service:
    enabled: true
    # Senders outside the cluster need LoadBalancer, NodePort or the Ingress.
    type: ClusterIP
    port: 9090
    # Empty: any free port.
    nodePort: ""
    loadBalancerIP: ""
    annotations: {}
  ingress:
    enabled: false
    className: ""
    host: ""
    # The Secret with the host's certificate. Empty: plain HTTP.
    tlsSecret: ""
    annotations: {}

auth:
  # A Secret with REACTOR_WEBHOOK_TOKEN, REACTOR_ADMIN_PASSWORD and, for the bundled Redis, REDIS_PASSWORD.
  # Empty: a hook creates <fullname>-auth once, with random values.
  existingSecret: ""
  # Tokens valid for one provider alone: `nut: my-secret` reads NUT_WEBHOOK_TOKEN from the Secret my-secret.
  providerSecrets: {}

admin:
  # The path under which an Ingress serves the pages, such as /reactor. Not needed if it strips that prefix.
  basePath: ""

redis:
  # The bundled Redis. Set this to false to use `external`.
  enabled: true
  image:
    repository: docker.io/library/redis
    tag: 8.8-alpine
    pullPolicy: IfNotPresent
  resources:
    requests:
      cpu: 10m
      memory: 32Mi
    limits:
      memory: 512Mi
  # Off, the data outlives the container but not the pod. Losing it releases nothing,
  # and recovery after a blackout need not wait for a storage system.
  persistence:
    enabled: false
    size: 1Gi
    # Empty: the cluster's default.
    storageClass: ""
    existingClaim: ""
  external:
    # redis://[user@]host:port[/database], or rediss:// for TLS. The password goes in the Secret.
    url: ""
    # host:port of each Sentinel.
    sentinels: []
    sentinelMaster: ""
    existingSecret: ""
    passwordKey: REDIS_PASSWORD
    # The Sentinels' own ACL user. Empty: their default user.
    sentinelUsername: ""
    # The key of their own password in existingSecret. Empty: they are given Redis's.
    sentinelPasswordKey: ""

nut:
  # host[:port] for all of a server's UPSes, or [alias=]ups@host[:port]. Empty: webhooks only.
  servers: []
  # A Secret with NUT_USERNAME and NUT_PASSWORD. Reads rarely need a login.
  existingSecret: ""
  pollInterval: 5s
  # An older reading turns Ready false, and changes nothing else. Empty: unbounded.
  maxObservationAge: ""
  # The UPSes that say OL DISCHRG when they are on battery.
  dischargeIsOutage: []
  ups:
    lowBatteryPercent: 30
    criticalBatteryPercent: 10
    shortRuntimeSeconds: 600
    criticalRuntimeSeconds: 180
    highLoadPercent: 80
  # How many equal polls in a row change a value.
  debounce:
    default: 1
    # By key or prefix*, such as `ups.load: 3`.
    keys: {}

snmp:
  # [alias=]host[:port] of each UPS's network card. Empty: off.
  upses: []
  # A Secret with SNMP_COMMUNITY or, for v3, SNMP_AUTH_KEY and SNMP_PRIV_KEY. Empty: the community `public`.
  existingSecret: ""
  v3:
    # Empty: v2c or v1, whichever the card answers.
    username: ""
    # md5, sha, sha224, sha256, sha384, sha512, or none for a user without keys.
    authProtocol: sha
    # aes, aes256b, aes256r, des, or none for a user without SNMP_PRIV_KEY.
    privProtocol: aes
  pollInterval: 5s
  maxObservationAge: ""
  ups:
    lowBatteryPercent: 30
    criticalBatteryPercent: 10
    shortRuntimeSeconds: 600
    criticalRuntimeSeconds: 180
    highLoadPercent: 80
  debounce:
    default: 1
    keys: {}

apcupsd:
  # [alias=]host[:port] of each network information server. Empty: off.
  servers: []
  pollInterval: 5s
  maxObservationAge: ""
  ups:
    lowBatteryPercent: 30
    criticalBatteryPercent: 10
    shortRuntimeSeconds: 600
    criticalRuntimeSeconds: 180
    highLoadPercent: 80
  debounce:
    default: 1
    keys: {}

homeAssistant:
  # Empty: webhooks only.
  url: ""
  # A Secret with HOMEASSISTANT_TOKEN, a long-lived access token.
  existingSecret: reactor-homeassistant
  # Globs of the entities that Automations may follow.
  entities: ["*"]
  maxObservationAge: ""

unifi:
  # The console, such as https://192.168.1.1. Empty: webhooks only.
  url: ""
  site: default
  # A Secret with UNIFI_API_KEY. Empty: poll with the login in actions.existingSecret.
  existingSecret: unifi-reactor-credentials
  # Consoles come with a self-signed certificate.
  insecureSkipVerify: true
  pollInterval: 30s
  maxObservationAge: ""
  ups:
    lowBatteryPercent: 30
    criticalBatteryPercent: 10
    shortRuntimeSeconds: 600
    criticalRuntimeSeconds: 180
    highLoadPercent: 80
  wan:
    quality:
      minAvailabilityPercent: 99
      maxLatencyMs: 150
  temperature:
    highCelsius: 75
  poe:
    maxUtilizationPercent: 90
  devices:
    # Publishes device.<name> for each adopted device.
    perDeviceKeys: false
  debounce:
    default: 1
    # Overrides the built-in counts, by key or prefix*.
    keys: {}
  webhook:
    # The route is always on. This adds a token that is valid for UniFi alone.
    enabled: false
    existingSecret: unifi-reactor-webhook
    tokenKey: UNIFI_WEBHOOK_TOKEN
    path: /webhooks/unifi
    minObserveInterval: 500ms
    # Creates the console's Alarm Manager rule, unless one has this title.
    registration:
      enabled: false
      # The webhook's whole URL, as the console reaches it.
      publicURL: ""
      ruleTitle: unifi-reactor
      # A Secret with UNIFI_USERNAME and UNIFI_PASSWORD.
      existingSecret: unifi-reactor-console
  # What unifi.* actions may touch. An empty list refuses all.
  actions:
    # A Secret with UNIFI_USERNAME and UNIFI_PASSWORD: a local account without MFA.
    existingSecret: unifi-reactor-console
    allowedWlans: []
    # <mac>/<port>
    allowedPoePorts: []
    # <mac>/<index>/<name>
    allowedOutlets: []
    allowBatteryBackedOutlets: false

# The zone of the times in notifications, such as Europe/Brussels. Empty: UTC.
timezone: ""

actions:
  # Where HTTP actions and notifications may go, such as https://ntfy.sh or https://*.example.com.
  # Empty refuses all. Any entry grants `get` on all Secrets: with rbac.clusterWide, those of every namespace.
  allowedDestinations: []

safety:
  # Decides and reports, but writes no target and sends nothing. Permissions on targets shrink to reads.
  dryRun: false
  # Declines workloads that a HorizontalPodAutoscaler drives. Grants `list` on those.
  detectHPA: false

rbac:
  # False: Automations and targets in the release's namespace only.
  clusterWide: true
  # Grants reads and patch on Nodes, for kubernetes.cordon. nodePower.enabled grants them too.
  allowNodeActions: false
  # Whose Automations may reach other namespaces, Nodes and the UniFi console. Empty: the release's. "*": all.
  trustedNamespaces: []

# What can be held besides Deployments, StatefulSets, CronJobs and Nodes. `reactor survey` prints what a cluster needs.
kinds:
  # Entries of the catalogue, as plural.group, such as daemonsets.apps. "*": all. Grants reads and patch on each.
  enabled: []
  # Your own entries, in the catalogue's format. All are on.
  custom: []

# The controllers that may be held back while they would undo a hold: hpa, keda, flux, argocd.
# Grants reads and patch on HorizontalPodAutoscalers, ScaledObjects or Applications. Flux needs nothing.
keepers: []

guards:
  # Honours spec.strategyRef. Grants reads of strategies, the global configuration, namespaces and quotas.
  enabled: false

resize:
  # kubernetes.resize. Implies guards, adds the pod admission webhook, and grants resizing and evicting pods.
  enabled: false
  # A kubernetes.io/tls Secret for <fullname>-admission.<namespace>.svc, with ca.crt unless it is self-signed.
  # Empty: a hook creates <fullname>-admission once.
  existingSecret: ""

nodePower:
  # kubernetes.node.powerOff.
  # Grants, whatever rbac.clusterWide says: reads and patch on Nodes, listing and evicting any pod, and listing
  # Deployments and StatefulSets. Also `get` on Secrets in the release's namespace, where the machines' Secrets go.
  enabled: false
  # Where the URLs in those Secrets may lead, such as https://bmc-1.lan. Those of actions.allowedDestinations count too,
  # but an entry here grants nothing more, and no HTTP action can use it.
  allowedDestinations: []
  # How often a machine that is changing is looked at. At most 5s.
  pollInterval: 2s
  # A Node that is still Ready this long after a shutdown request has stayed on.
  shutdownTimeout: 10m
  # A machine that is not Ready this long after it was switched on is reported, and its on-url is called again.
  bootTimeout: 10m
  # The only Secrets that it may read. Empty: all in the namespace. It does not narrow actions.allowedDestinations' grant.
  secretNames: []
  # Puts the workers and the uninstall sweep on their node's network, which a Wake-on-LAN broadcast needs.
  # Their ports then open on the node, so each worker needs a node of its own. The namespace needs the
  # Pod Security level `privileged`. Network policies no longer confine the workers, and Redis's admits anyone.
  hostNetwork: false

crds:
  # They are upgraded with the release, and kept when it is uninstalled.
  install: true

uninstall:
  # Restores every held target before the release is removed.
  releaseClaims: true
  # With nodePower.enabled, up to half of it is spent waiting for machines to boot.
  timeoutSeconds: 120

log:
  level: info
  format: console

metrics:
  # /metrics is always served, over HTTP on the admin port. This adds the Service for it.
  enabled: false
  service:
    enabled: true
    port: 8443
    annotations: {}
  # For the Prometheus Operator.
  serviceMonitor:
    enabled: false
    interval: ""
    scrapeTimeout: ""
    labels: {}
    annotations: {}
  # A PrometheusRule with the alerts.
  rules:
    enabled: false
    observationStaleSeconds: 90
    reactionLatencySeconds: 60
    # Also alerts on being on battery or on the backup WAN.
    informational: true
    labels: {}
  # A GrafanaDashboard, for the Grafana Operator. Without that, import files/dashboard.json.
  dashboard:
    enabled: false
    instanceSelector:
      matchLabels:
        dashboards: grafana
    allowCrossNamespaceImport: false
    resyncPeriod: 10m
    folder: ""

serviceAccount:
  create: true
  name: ""
  annotations: {}

# For workers and ingest. With one replica, minAvailable: 1 blocks a drain.
podDisruptionBudget:
  enabled: false
  minAvailable: 1
  # Replaces minAvailable.
  maxUnavailable: ""

# Redis accepts only Reactor's pods, and ingest reaches only Redis and DNS.
# With an external Redis, ingest gets the `egress` rules too. nodePower.hostNetwork loosens this.
networkPolicy:
  enabled: false
  # Rules for workers and ingest. Empty: anyone may reach the webhook port and, with metrics.enabled, the admin port.
  ingress: []
  # Rules for workers, which must reach the API server, the providers and the destinations.
  egress:
    - to:
        - ipBlock:
            cidr: 0.0.0.0/0

# The rest applies to every pod. All tolerate a cordoned node, whatever is set here.
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}
# On the Deployments.
annotations: {}
podAnnotations: {}
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 1000
  runAsGroup: 1000
  fsGroup: 1000
  seccompProfile:
    type: RuntimeDefault
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]

# For workers, ingest and the uninstall sweep: any other setting, or a CA file for NODE_EXTRA_CA_CERTS.
extraEnv: []
extraVolumes: []
extraVolumeMounts: []
