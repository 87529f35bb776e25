# On the backup link, turn off the guest WiFi and the outlet that feeds the test bench.
# Needs `Guest` in unifi.actions.allowedWlans and `02:00:00:00:00:03/5/bench` in unifi.actions.allowedOutlets.
apiVersion: reactor.robbeverhelst.com/v1alpha1
kind: Automation
metadata:
  name: guests-and-bench
spec:
  when:
    provider: unifi
    state:
      wan: backup
  actions:
    - type: unifi.wlan.disable
      wlan: { name: Guest }
    - type: unifi.outlet.cut
      outlet: { device: "02:00:00:00:00:03", index: 5, name: bench }
  # These actions have no baseline, so the way back is spelt out.
  onExit:
    - type: unifi.outlet.restore
      outlet: { device: "02:00:00:00:00:03", index: 5, name: bench }
    - type: unifi.wlan.enable
      wlan: { name: Guest }
