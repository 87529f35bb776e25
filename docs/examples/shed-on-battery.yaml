# While the UPS is on battery, qBittorrent is stopped and the backup does not start.
# Afterwards both return to exactly what they were.
apiVersion: reactor.robbeverhelst.com/v1alpha1
kind: Automation
metadata:
  name: shed-on-battery
spec:
  when:
    provider: nut
    state: { ups: on-battery }
  actions:
    - type: kubernetes.scale
      target: { kind: Deployment, name: qbittorrent }
      replicas: 0
    - type: kubernetes.cronjob.suspend
      target: { kind: CronJob, name: backup }
