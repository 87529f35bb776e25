# On battery: stop the toys and tell the household's Telegram group, in Reactor's own words. Below 25 %, stop the
# database too, and ring a phone through Pushover until someone answers.
#
#   kubectl -n media create secret generic telegram --from-literal=token=123456:ABC… --from-literal=chat_id=-100…
#   kubectl -n media create secret generic pushover --from-literal=token=… --from-literal=user=…
#
# actions.allowedDestinations: [https://api.telegram.org, https://api.pushover.net]
apiVersion: reactor.robbeverhelst.com/v1alpha1
kind: Automation
metadata:
  name: shed-and-tell
  namespace: media
spec:
  when:
    provider: nut
    state: { ups: on-battery }
  stages:
    - stage: 1
      when: { provider: nut, match: [{ key: ups.charge, below: 25 }] }
  actions:
    - type: kubernetes.pause
      target: { kind: Deployment, selector: { matchLabels: { tier: toys } } }
    - type: notification.telegram
      notification:
        secretRef: { name: telegram }
    - type: kubernetes.pause
      stage: 1
      target: { kind: StatefulSet, name: database }
    - type: notification.pushover
      stage: 1
      notification:
        secretRef: { name: pushover }
        priority: urgent
        title: Battery at {{ index .Readings "ups.charge" }} %
        message: |
          {{ .TargetCount }} targets, of which {{ len .Failed }} failed.
          {{ range .Targets }}{{ .Ref }}: {{ .Level }}, was {{ .Baseline }}
          {{ end }}
  onExit:
    - type: notification.telegram
      notification:
        secretRef: { name: telegram }
        priority: low
