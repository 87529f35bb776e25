import { type Parsed, parsed, refused } from "../parsed.ts";
import { type Fields, fieldsOf, numberOf, recordsOf } from "../providers/unifi/fields.ts";
import { PLACEHOLDER_OUTLET_NAME } from "../providers/unifi/outlets.ts";
import type { Change, UnifiAction } from "./action.ts";
import { normaliseMac, unlisted } from "./allowlists.ts";
import { findSocket, idOf, theOnly } from "./lookup.ts";

/** The bit of `outlet_caps` that differs between a UPS's battery outlets and its surge-only ones. */
const BATTERY_BACKED = 8;

export function switchOutlet(
  { device, index, name }: NonNullable<UnifiAction["outlet"]>,
  on: boolean,
): Change {
  const mac = normaliseMac(device) ?? device;
  return {
    destination: `unifi/outlet/${mac}/${index}`,
    forbiddenBy: (allowlists) =>
      PLACEHOLDER_OUTLET_NAME.test(name)
        ? `"${name}" is a placeholder: name the outlet in the console after what it powers`
        : unlisted(allowlists, "outlets", `${mac}/${index}/${name}`),
    reads: "devices",
    plan(devices, { batteryBackedOutlets }) {
      const found = findSocket(devices, "outlet", { mac, index, name });
      if (!found.ok) return found;
      const { device: record, socket: outlet } = found.value;

      const capabilities = numberOf(outlet.outlet_caps);
      if (capabilities === undefined)
        return refused(`outlet ${index} does not say whether it is battery-backed`);
      if (capabilities & BATTERY_BACKED && !batteryBackedOutlets) {
        const setting =
          "unifi.actions.allowBatteryBackedOutlets (UNIFI_ACTIONS_ALLOW_BATTERY_BACKED_OUTLETS)";
        return refused(`outlet ${index} is battery-backed, which needs ${setting}`);
      }
      const id = idOf(record);
      if (id === undefined) return refused("the device has no usable _id");
      if (typeof outlet.relay_state !== "boolean")
        return refused(`outlet ${index} does not say whether it is on`);
      const override = overrideOf(record, index, name);
      if (!override.ok) return override;

      // The table lags a write. Trusting it alone, a restore right after a cut would leave the outlet off.
      const cutIsUnderWay = on && override.value.relay_state === false;
      if (outlet.relay_state === on && !cutIsUnderWay) return parsed(undefined);

      const overrides = recordsOf(record.outlet_overrides).map((entry) =>
        entry === override.value ? { ...entry, relay_state: on } : entry,
      );
      return parsed({ kind: "device", id, fields: { outlet_overrides: overrides } });
    },
    wasIgnored: (answer) =>
      recordsOf(answer.outlet_overrides).some((entry) => entry.index === index && entry.relay_state === !on),
  };
}

/** A write replaces the overrides of every outlet, so they must all be understood, and none is invented. */
function overrideOf({ outlet_overrides: overrides }: Fields, index: number, name: string): Parsed<Fields> {
  if (!Array.isArray(overrides) || overrides.length === 0) {
    return refused("the device has no outlet_overrides; switch one of its outlets in the console once");
  }
  if (overrides.some((entry) => numberOf(fieldsOf(entry).index) === undefined)) {
    return refused("the device's outlet_overrides hold an entry without an index");
  }
  const override = theOnly(
    recordsOf(overrides).filter((entry) => entry.index === index),
    `entry in outlet_overrides for outlet ${index}`,
  );
  if (override.ok && (override.value.name ?? name) !== name) {
    return refused(`outlet_overrides has another name than "${name}" for outlet ${index}`);
  }
  return override;
}
