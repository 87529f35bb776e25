import { isRecord } from "../fields.ts";
import { type Fields, recordsOf } from "./fields.ts";
import type { Findings } from "./findings.ts";

/** `data.usage`: how much of its plan the cellular modem's active SIM has spent. */
export function readDataUsage(devices: Fields[]): Findings {
  const modem = devices.map((device) => device.mbb).find(isRecord);
  const [sim, ...others] = recordsOf(modem?.sim).filter(({ active }) => active === true);
  if (others.length > 0) return { state: {}, disagreements: ["sim-multiple-active"] };
  if (sim?.card_present !== true || sim.has_data_plan !== true) return { state: {} };
  return { state: { "data.usage": usageOf(sim) } };
}

function usageOf({ data_limited: limited, data_warning: warning }: Fields): string | undefined {
  if (limited === true) return "over";
  if (limited !== false || typeof warning !== "boolean") return undefined;
  return warning ? "warning" : "under";
}
