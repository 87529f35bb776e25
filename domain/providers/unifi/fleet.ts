import { amountOf, type Fields, numberOf, recordsOf, slugOf } from "./fields.ts";
import { type Findings, namedKeys } from "./findings.ts";
import type { Thresholds } from "./options.ts";

/** Other states (upgrading, provisioning, a missed heartbeat) pass by themselves and do not count. */
const PRESENCE = new Map<unknown, string>([
  [1, "online"],
  [0, "offline"],
]);

/** The keys that sum up all adopted devices. */
export function readFleet(adopted: Fields[], { highCelsius, maxPoePercent }: Thresholds): Findings {
  /** `bad` if any device has the trouble, `good` if none does, and withheld if none can tell. */
  const worst = (hasTrouble: (device: Fields) => boolean | undefined, bad: string, good: string) => {
    const answers = adopted.map(hasTrouble);
    if (answers.includes(true)) return bad;
    return answers.includes(false) ? good : undefined;
  };
  return {
    state: {
      devices: worst(isOffline, "degraded", "all-online"),
      firmware: worst(isUpgradable, "updates-available", "current"),
      temperature: worst((device) => isHot(device, highCelsius), "high", "normal"),
      poe: worst((device) => isShortOfPoe(device, maxPoePercent), "insufficient", "ok"),
    },
  };
}

export function readEachDevice(adopted: Fields[]): Findings {
  const named = adopted.filter(({ name }) => slugOf(name) !== "");
  return namedKeys(
    named.map(({ name, state }) => [`device.${slugOf(name)}`, PRESENCE.get(state)]),
    "device-name-shared",
  );
}

const isOffline = ({ state }: Fields) =>
  PRESENCE.has(state) ? PRESENCE.get(state) === "offline" : undefined;

const isUpgradable = ({ upgradable }: Fields) => (typeof upgradable === "boolean" ? upgradable : undefined);

function isHot(device: Fields, highCelsius: number): boolean | undefined {
  if (device.overheating === true) return true;
  const sensors = recordsOf(device.temperatures).flatMap(({ value }) => numberOf(value) ?? []);
  if (sensors.length > 0) return sensors.some((celsius) => celsius >= highCelsius);
  const general = numberOf(device.general_temperature);
  if (general !== undefined) return general >= highCelsius;
  return device.has_temperature === true ? false : undefined;
}

function isShortOfPoe(device: Fields, maxPercent: number): boolean | undefined {
  const budget = amountOf(device.total_max_power);
  const ports = recordsOf(device.port_table);
  if (!budget || ports.length === 0) return undefined;
  let drawn = 0;
  for (const port of ports.filter(({ poe_enable }) => poe_enable === true)) {
    const watts = wattsOf(port.poe_power);
    // A partial sum would show headroom that may not be there.
    if (watts === undefined) return undefined;
    drawn += watts;
  }
  return (drawn * 100) / budget >= maxPercent;
}

const wattsOf = (power: unknown) =>
  amountOf(typeof power === "string" && /^\d+(\.\d+)?$/.test(power.trim()) ? Number(power) : power);
