# On the metered link: pause the torrents and say so. Afterwards resume them, and restart the
# dynamic DNS client so that it publishes the address at once.
#
#   kubectl -n media create secret generic qbittorrent --from-literal=username=… --from-literal=password=…
#   kubectl -n media create secret generic ntfy --from-literal=url=https://ntfy.sh/my-topic
#
# actions.allowedDestinations: [http://qbittorrent.media:8080, https://ntfy.sh]
apiVersion: reactor.robbeverhelst.com/v1alpha1
kind: Automation
metadata:
  name: pause-torrents-on-backup
  namespace: media
spec:
  when:
    provider: unifi
    state: { wan: backup }
  actions:
    - type: qbittorrent.pause
      qbittorrent:
        url: http://qbittorrent.media:8080
        secretRef: { name: qbittorrent }
    - type: notification.ntfy
      notification:
        secretRef: { name: ntfy }
        title: On the backup link
        message: "Torrents are paused since {{ .Time }}."
  onExit:
    - type: qbittorrent.resume
      qbittorrent:
        url: http://qbittorrent.media:8080
        secretRef: { name: qbittorrent }
    - type: kubernetes.restart
      target: { kind: Deployment, name: ddns }
