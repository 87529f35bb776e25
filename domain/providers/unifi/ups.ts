import { isRecord } from "../fields.ts";
import { type UpsLimits, upsLevels } from "../ups-levels.ts";
import { amountOf, type Fields, fieldsOf } from "./fields.ts";
import type { Findings } from "./findings.ts";

const POWER = new Map<unknown, string>([
  [true, "on-battery"],
  [false, "online"],
]);

/** `ups` and its three gauges. A UPS calls itself a switch, so it is known by its battery table. */
export function readUps(devices: Fields[], limits: UpsLimits): Findings {
  const table = devices.map((device) => device.vbms_table).find(isRecord);
  if (!table) return { state: {} };

  const pool = fieldsOf(table.battpool);
  const output = amountOf(pool.device_total_power_output);
  const budget = amountOf(pool.device_total_power_budget);
  const figures = {
    charge: amountOf(pool.batteryLevel),
    // Zero is what it sends while it has no estimate.
    runtime: amountOf(pool.timeToRemain) || undefined,
    load: budget && output !== undefined ? (output * 100) / budget : undefined,
  };
  return { state: { ups: POWER.get(table.is_battery_mode), ...upsLevels(figures, limits) } };
}
