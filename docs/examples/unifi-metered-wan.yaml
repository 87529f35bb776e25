# While the gateway is on its backup link, stop the downloads and hold the off-site backup.
apiVersion: reactor.robbeverhelst.com/v1alpha1
kind: Automation
metadata:
  name: metered-wan
spec:
  when:
    provider: unifi
    state:
      wan: backup
  actions:
    - type: kubernetes.scale
      target: { kind: Deployment, name: qbittorrent }
      replicas: 0
    - type: kubernetes.cronjob.suspend
      target: { kind: CronJob, name: offsite-backup }
