# After 30 seconds on battery, unless the generator is running: stop everything labelled optional, then the
# applications, then the database, and send a notification.
# When mains has been back for two minutes and the battery has recovered: start the database, wait until it is
# Ready, and then start the rest.
apiVersion: reactor.robbeverhelst.com/v1alpha1
kind: Automation
metadata:
  name: ordered-shutdown
spec:
  when:
    provider: nut
    state: { ups: on-battery }
    and:
      - provider: homeassistant
        state: { binary_sensor.generator: "off" } # unquoted, YAML reads off as false
    for: 30s
    clearFor: 2m
  until:
    provider: homeassistant
    match: [{ key: sensor.battery_charge, above: 80 }]
  actions:
    - type: kubernetes.scale
      target: { kind: Deployment, selector: { matchLabels: { tier: optional } } }
      replicas: 0
    - type: kubernetes.scale
      stage: 1
      target: { kind: Deployment, selector: { matchLabels: { tier: application } } }
      replicas: 0
    - type: kubernetes.scale
      stage: 2
      target: { kind: StatefulSet, name: database }
      replicas: 0
    - type: notification.ntfy
      notification:
        secretRef: { name: ntfy } # its url key holds the topic's address
        title: On battery
        message: "{{ .Automation }} is shutting the cluster down in order."
