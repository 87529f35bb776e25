import { addressOf } from "../holds/kinds/ref.ts";
import { isUpsNumber, type UpsNumberKey } from "../providers/ups/numbers.ts";
import { formatDuration } from "../time.ts";
import { count } from "../wording.ts";
import { keyOfLabel, type Outage } from "./outages.ts";

// An outage's page, `reactor history` and the demo say the same things in the same words.

/** How a numeric key is shown. */
export interface Gauge {
  name: string;
  unit: string;
  /** What the reported value is divided by. */
  per: number;
  /** The direction in which shedding should move it. */
  gains?: 1 | -1;
}

const UPS_GAUGES: Record<UpsNumberKey, Gauge> = {
  "ups.power.watts": { name: "load", unit: "W", per: 1, gains: -1 },
  "ups.load.percent": { name: "load", unit: "%", per: 1, gains: -1 },
  "ups.runtime.seconds": { name: "runtime", unit: "min", per: 60, gains: 1 },
  "ups.charge": { name: "charge", unit: "%", per: 1 },
};

export type GaugeReading = Gauge & Outage["readings"][string] & { label: string };

/** Its readings as they are shown: a UPS's charge, runtime and load first, and the load in watts if it has that. */
export function gaugesOf({ readings }: Pick<Outage, "readings">): GaugeReading[] {
  const labels = Object.keys(readings);
  const ups = new Map<string, GaugeReading>();
  for (const [key, gauge] of Object.entries(UPS_GAUGES)) {
    const label = labels.find((each) => keyOfLabel(each).key === key);
    if (label && !ups.has(gauge.name)) ups.set(gauge.name, { ...gauge, label, ...readings[label] });
  }
  const others = labels.filter((label) => !isUpsNumber(keyOfLabel(label).key));
  return [
    ...[...ups.values()].reverse(),
    ...others.map((label) => ({ name: label, unit: "", per: 1, label, ...readings[label] })),
  ];
}

/** A reported value in the gauge's unit, with no more digits than a person wants. */
export function figureOf({ per }: Gauge, value: number): string {
  const shown = value / per;
  return String(Math.abs(shown) >= 10 ? Math.round(shown) : Number(shown.toPrecision(2)));
}

/** Such as `310 → 140 W`. */
export function describeSpan(gauge: GaugeReading): string {
  const figures = [gauge.start, gauge.end].flatMap((value) =>
    value === undefined ? [] : figureOf(gauge, value),
  );
  return `${[...new Set(figures)].join(" → ")} ${gauge.unit}`.trim();
}

export const describeGauges = (gauges: readonly GaugeReading[]): string =>
  gauges.map((gauge) => `${gauge.name} ${describeSpan(gauge)}`).join(", ");

/** Such as `load 310 → 140 W, runtime 11 → 34 min`. A runtime that fell with the charge is nothing that it bought. */
export function describeGain(outage: Outage): string {
  const hasGained = ({ start, end, ...gauge }: GaugeReading) =>
    start !== undefined &&
    end !== undefined &&
    Math.sign(end - start) === gauge.gains &&
    figureOf(gauge, start) !== figureOf(gauge, end);
  return outage.targets > 0 ? describeGauges(gaugesOf(outage).filter(hasGained).reverse()) : "";
}

/** History has whole seconds. */
export const describeSeconds = (seconds: number): string =>
  seconds < 1 ? "under 1s" : formatDuration(seconds * 1_000);

export function describeFailed(
  { failed, failedCount }: Outage,
  nameOf = (ref: string) => addressOf(ref).name,
): string {
  const named = failed.slice(0, 3).map(nameOf);
  const more = failedCount - named.length;
  return named.length === 0
    ? count(more, "target")
    : `${named.join(", ")}${more > 0 ? ` and ${more} more` : ""}`;
}

/** Did everything come back? */
export function describeResult(outage: Outage): string {
  const { state, targets, shedSeconds, restoreSeconds, failedCount, notShed } = outage;
  if (targets === 0) return state === "ongoing" ? "Nothing is shed so far." : "Nothing was shed.";
  const toWhat = notShed === 0 ? " to come back" : notShed === failedCount ? " to shed" : "";
  const failures = `${failedCount} of ${count(targets, "target")} failed${toWhat}: ${describeFailed(outage)}.`;
  if (failedCount >= targets) return failures;

  const took = shedSeconds === undefined ? "" : ` in ${describeSeconds(shedSeconds)}`;
  const restored =
    restoreSeconds === undefined
      ? "claimed again before all were back"
      : `restored in ${describeSeconds(restoreSeconds)}`;
  const course = {
    ongoing: took ? `shed${took}` : "being shed",
    restoring: notShed < failedCount ? `shed${took}` : `shed${took}, and not all back yet`,
    over: `shed${took}, and ${restored}`,
  }[state];
  return failedCount > 0 ? `${failures} The rest: ${course}.` : `${count(targets, "target")} ${course}.`;
}

/** Its page, relative to the admin port's root. */
export const outagePath = (time: string): string => `outages/${time}`;
