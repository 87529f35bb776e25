# Stops one Deployment while a UPS is on battery, and afterwards gives it back the replicas that it had.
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
      target: { kind: Deployment, name: optional }
      replicas: 0
