# Sheds Jellyfin on battery, but keeps one replica, and holds off during film night.
# Needs guards.enabled.
apiVersion: reactor.robbeverhelst.com/v1alpha1
kind: AutomationStrategy
metadata:
  name: keep-one
spec:
  enablement:
    replicas: { floor: 1 }
  scheduling:
    exclusionWindows:
      - { name: film-night, timezone: Europe/Brussels, weekdays: [Fri, Sat], start: "20:00", end: "01:00" }
---
apiVersion: reactor.robbeverhelst.com/v1alpha1
kind: Automation
metadata:
  name: shed-gently
spec:
  when:
    provider: nut
    state: { ups: on-battery }
  strategyRef: { name: keep-one }
  actions:
    - type: kubernetes.scale
      target: { kind: Deployment, name: jellyfin }
      replicas: 0
