export const DEFAULT_UPS_LIMITS = {
  lowBatteryPercent: 30,
  criticalBatteryPercent: 10,
  shortRuntimeSeconds: 600,
  criticalRuntimeSeconds: 180,
  highLoadPercent: 80,
};

export type UpsLimits = typeof DEFAULT_UPS_LIMITS;

export interface UpsLevels {
  "ups.battery"?: "normal" | "low" | "critical";
  "ups.runtime"?: "ample" | "short" | "critical";
  "ups.load"?: "normal" | "high";
}

/** The levels of a UPS's charge (%), runtime (seconds) and load (%). A missing figure gives none. */
export function upsLevels(
  { charge, runtime, load }: { charge?: number; runtime?: number; load?: number },
  limits: UpsLimits,
): UpsLevels {
  const levels: UpsLevels = {};
  if (charge !== undefined) {
    const level = charge <= limits.lowBatteryPercent ? "low" : "normal";
    levels["ups.battery"] = charge <= limits.criticalBatteryPercent ? "critical" : level;
  }
  if (runtime !== undefined) {
    const level = runtime <= limits.shortRuntimeSeconds ? "short" : "ample";
    levels["ups.runtime"] = runtime <= limits.criticalRuntimeSeconds ? "critical" : level;
  }
  if (load !== undefined) levels["ups.load"] = load >= limits.highLoadPercent ? "high" : "normal";
  return levels;
}
