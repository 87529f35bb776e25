import { DEFAULT_UPS_LIMITS, type UpsLimits } from "../../domain/providers/ups-levels.ts";
import type { SettingsReader } from "./reader.ts";

/** Zero or less means the default. */
export function readThreshold(reader: SettingsReader, name: string, fallback: number): number {
  const value = reader.number(name, fallback);
  return value > 0 ? value : fallback;
}

export function readUpsLimits(reader: SettingsReader, prefix: string): UpsLimits {
  const read = (name: string, limit: keyof UpsLimits) =>
    readThreshold(reader, `${prefix}_UPS_${name}`, DEFAULT_UPS_LIMITS[limit]);
  return {
    lowBatteryPercent: read("LOW_BATTERY_PERCENT", "lowBatteryPercent"),
    criticalBatteryPercent: read("CRITICAL_BATTERY_PERCENT", "criticalBatteryPercent"),
    shortRuntimeSeconds: read("SHORT_RUNTIME_SECONDS", "shortRuntimeSeconds"),
    criticalRuntimeSeconds: read("CRITICAL_RUNTIME_SECONDS", "criticalRuntimeSeconds"),
    highLoadPercent: read("HIGH_LOAD_PERCENT", "highLoadPercent"),
  };
}
