import { textOf } from "../fields.ts";
import { type UpsLimits, upsLevels } from "../ups-levels.ts";
import type { UnitReport, UpsState } from "./keys.ts";

export interface UpsThresholds extends UpsLimits {
  /** The UPSes for which `OL DISCHRG` means on battery, by their names in keys. */
  dischargeIsOutage: readonly string[];
}

/** A UPS's variables, as upsd names them. */
export type Variables = ReadonlyMap<string, unknown>;
export type UnitLevels = Pick<UnitReport, "state" | "measured" | "assumed" | "warning">;

const MEASUREMENTS = ["battery.charge", "battery.runtime", "ups.load"];

function measurement(value: unknown): number | undefined {
  const text = textOf(value) ?? "";
  return /^\d{1,12}(\.\d{1,20})?$/.test(text) ? Number(text) : undefined;
}

/** The levels that a UPS's numbers give. A number that is missing or odd gives none. */
export function measure(variables: Variables, limits: UpsThresholds): UpsState {
  const [charge, runtime, load] = MEASUREMENTS.map((name) => measurement(variables.get(name)));
  return upsLevels({ charge, runtime, load }, limits);
}

/** What `ups.status` and the numbers beside it say. Undefined holds everything: a self-test, a restart. */
export function readStatus(
  variables: Variables,
  limits: UpsThresholds,
  names: readonly string[],
): UnitLevels | undefined {
  const flags = new Set(
    textOf(variables.get("ups.status"))
      ?.toUpperCase()
      .split(/[\s,]+/),
  );
  if (flags.has("CAL") && !flags.has("OL")) return undefined;
  if (!["OB", "FSD", "OL"].some((flag) => flags.has(flag))) return undefined;

  const power = powerOf(
    flags,
    names.some((name) => limits.dischargeIsOutage.includes(name)),
  );
  const calibrating = flags.has("CAL") && power !== "on-battery";
  const measured = measure(variables, limits);
  if (calibrating) {
    delete measured["ups.battery"];
    delete measured["ups.runtime"];
  }

  const state: UpsState = { ...(power && { ups: power }), ...measured };
  const assumed: UpsState = {};
  const isLow = flags.has("LB") || flags.has("FSD");
  if (isLow && power === "on-battery") state["ups.battery"] = "critical";
  if (!isLow && !calibrating && !textOf(variables.get("battery.charge"))) assumed["ups.battery"] = "normal";
  if (flags.has("OVER")) state["ups.load"] = "high";
  else assumed["ups.load"] = "normal";
  return { state: { ...state, "ups.comms": "ok" }, measured, assumed };
}

function powerOf(flags: ReadonlySet<string>, dischargeIsOutage: boolean): UpsState["ups"] {
  if (flags.has("OB")) return "on-battery";
  if (flags.has("FSD")) return undefined;
  return flags.has("DISCHRG") && dischargeIsOutage && !flags.has("CAL") ? "on-battery" : "online";
}
