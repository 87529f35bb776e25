# Throttles Jellyfin on battery, without a restart: this strategy forbids eviction.
# Needs resize.enabled.
apiVersion: reactor.robbeverhelst.com/v1alpha1
kind: AutomationStrategy
metadata:
  name: in-place-only
spec:
  podEviction: { enabled: false }
---
apiVersion: reactor.robbeverhelst.com/v1alpha1
kind: Automation
metadata:
  name: throttle-on-battery
spec:
  when:
    provider: nut
    state: { ups: on-battery }
  strategyRef: { name: in-place-only }
  actions:
    - type: kubernetes.resize
      target: { kind: Deployment, name: jellyfin }
      resize:
        containers:
          - name: app
            requests: { cpu: 100m }
            limits: { cpu: 250m }
