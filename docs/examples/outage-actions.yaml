# On battery: switch a heater off through Home Assistant, and tell a webhook. The heater stays off afterwards.
#
#   kubectl -n home create secret generic home-assistant --from-literal=authorization="Bearer …"
#   kubectl -n home create secret generic status-page --from-literal=url=https://status.example.com/hooks/…
#
# actions.allowedDestinations: [http://home-assistant.home:8123, https://status.example.com]
apiVersion: reactor.robbeverhelst.com/v1alpha1
kind: Automation
metadata:
  name: heater-off-on-battery
  namespace: home
spec:
  when:
    provider: nut
    state: { ups: on-battery }
  actions:
    - type: homeassistant.service
      homeAssistant:
        url: http://home-assistant.home:8123
        secretRef: { name: home-assistant }
        domain: switch
        service: turn_off
        data: '{"entity_id": "switch.rack_heater"}'
        idempotent: true
    - &tell-the-status-page
      type: http.request
      request:
        method: PUT
        secretRef: { name: status-page }
        headers:
          - { name: Content-Type, value: application/json }
        body: '{"outage": {{ .Matching }}, "since": {{ json .Time }}, "state": {{ json .State }}}'
  onExit:
    - *tell-the-status-page
