import { parsed, refused } from "../parsed.ts";
import type { Change, UnifiAction } from "./action.ts";
import { normaliseMac, unlisted } from "./allowlists.ts";
import { findSocket } from "./lookup.ts";

export function cyclePort({ device, port, portName }: NonNullable<UnifiAction["poe"]>): Change {
  const mac = normaliseMac(device) ?? device;
  return {
    destination: `unifi/port/${mac}/${port}`,
    forbiddenBy: (allowlists) => unlisted(allowlists, "poePorts", `${mac}/${port}`),
    reads: "devices",
    plan(devices) {
      const found = findSocket(devices, "port", { mac, index: port, name: portName });
      if (!found.ok) return found;
      const { is_uplink, port_poe, poe_enable } = found.value.socket;
      if (is_uplink === true) return refused(`port ${port} is the switch's uplink`);
      if (is_uplink !== false) return refused(`port ${port} does not say whether it is the switch's uplink`);
      if (port_poe !== true) return refused(`port ${port} does not say that it supplies PoE`);
      if (poe_enable === false) return refused(`PoE is turned off on port ${port}`);
      return parsed({ kind: "power-cycle", mac, port });
    },
  };
}
