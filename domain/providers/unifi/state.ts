import { recordsOf } from "./fields.ts";
import type { Disagreement } from "./findings.ts";
import { readEachDevice, readFleet } from "./fleet.ts";
import { readInternet, readWifi } from "./health.ts";
import { readDataUsage } from "./modem.ts";
import type { MappingOptions } from "./options.ts";
import { readOutlets } from "./outlets.ts";
import { readUps } from "./ups.ts";
import { readWan } from "./wan.ts";

/** The `data` of `stat/device` and of `stat/health`. One is missing when its request failed. */
export interface ConsoleAnswers {
  devices?: unknown;
  health?: unknown;
}

export interface UnifiSample {
  state: Record<string, string>;
  disagreements: Disagreement[];
}

/** What a console's answers say. */
export function readUnifiState(
  answers: ConsoleAnswers,
  { thresholds, perDeviceKeys }: MappingOptions,
): UnifiSample {
  const devices = recordsOf(answers.devices);
  const adopted = devices.filter((device) => device.adopted === true);
  const subsystem = (name: string) => recordsOf(answers.health).find((part) => part.subsystem === name) ?? {};

  const findings = [
    readWan(devices, answers.health === undefined ? undefined : subsystem("wan"), thresholds),
    readInternet(subsystem("www")),
    readWifi(subsystem("wlan")),
    readDataUsage(devices),
    readUps(devices, thresholds),
    readFleet(adopted, thresholds),
    readEachDevice(perDeviceKeys ? adopted : []),
    readOutlets(adopted),
  ];

  const state: Record<string, string> = {};
  for (const [key, value] of findings.flatMap((found) => Object.entries(found.state))) {
    if (value !== undefined) state[key] = value;
  }
  return { state, disagreements: findings.flatMap((found) => found.disagreements ?? []) };
}
