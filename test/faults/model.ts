import { automation, cronJob, deployment, statefulSet } from "../support/index.ts";
import type { Random } from "./random.ts";

// What the soak has asked for. Nothing here, or in the reference and the checker, imports Reactor's own rules.

export const NAMESPACE = "soak";
export const PROVIDER = "site";

export interface Target {
  kind: "Deployment" | "StatefulSet" | "CronJob";
  name: string;
  baseline: number;
}

export interface Rule {
  name: string;
  /** It matches while all of these are on. */
  keys: string[];
  /** The level that it claims, by target name. */
  levels: Record<string, number>;
  suspend: boolean;
  /** It has a `for` and a `clearFor`. */
  waits: boolean;
  /** It sends a POST, which is not safe to repeat, on the way in and out. */
  sends: boolean;
}

/** Keys count their changes: positive is on. A gauge reports that number, so that a send can name its cause. */
export const isGauge = (key: string) => key.startsWith("gauge");

export class Model {
  readonly targets = new Map<string, Target>();
  readonly rules = new Map<string, Rule>();
  readonly keys = new Map<string, number>();
  #created = 0;

  constructor(random: Random, size: { targets: number; automations: number }) {
    for (let index = 0; index < size.automations / 5; index++) {
      this.keys.set(`${index % 2 ? "gauge" : "flag"}-${index}`, random.chance(0.4) ? 1 : -1);
    }
    for (let index = 0; index < size.targets; index++) {
      const kind = index % 10 === 9 ? "CronJob" : index % 10 === 8 ? "StatefulSet" : "Deployment";
      const name = `t${String(index).padStart(2, "0")}`;
      this.targets.set(name, { kind, name, baseline: kind === "CronJob" ? 1 : random.between(3, 9) });
    }
    const names = [...this.targets.keys()];
    for (let index = 0; index < size.automations; index++) this.addRule(random, names[index % names.length]);
  }

  addRule(random: Random, target = random.pick([...this.targets.keys()])): Rule {
    const [key, second] = random.shuffled(this.keys.keys());
    const sends = isGauge(key) && random.chance(0.4);
    const named = random.chance(0.4) ? [target, random.pick([...this.targets.keys()])] : [target];
    const rule = {
      name: `a${String(this.#created++).padStart(3, "0")}`,
      keys: !sends && random.chance(0.2) ? [key, second] : [key],
      levels: Object.fromEntries(named.map((name) => [name, this.levelFor(random, name)])),
      suspend: false,
      waits: random.chance(0.1),
      sends,
    };
    this.rules.set(rule.name, rule);
    return rule;
  }

  /** Always below any baseline, so that a level of Reactor's own is never mistaken for one. */
  levelFor(random: Random, target: string) {
    return this.targets.get(target).kind === "CronJob" ? 0 : random.between(0, 2);
  }

  isOn(key: string) {
    return this.keys.get(key) > 0;
  }

  turn(key: string, on: boolean) {
    if (on !== this.isOn(key)) this.keys.set(key, (Math.abs(this.keys.get(key)) + 1) * (on ? 1 : -1));
  }

  valueOf(key: string) {
    if (isGauge(key)) return String(this.keys.get(key));
    return this.isOn(key) ? "on" : "off";
  }
}

export function targetManifest({ kind, name, baseline }: Target) {
  return kind === "CronJob"
    ? cronJob(name)
    : { Deployment: deployment, StatefulSet: statefulSet }[kind](name, baseline);
}

export function ruleManifest(model: Model, rule: Rule, receiverUrl: string) {
  const { name, keys, levels, suspend, waits, sends } = rule;
  const [gauges, flags] = [keys.filter(isGauge), keys.filter((key) => !isGauge(key))];
  const when = {
    provider: PROVIDER,
    ...(flags.length > 0 && { state: Object.fromEntries(flags.map((key) => [key, "on"])) }),
    ...(gauges.length > 0 && { match: gauges.map((key) => ({ key, above: 0 })) }),
    ...(waits && { for: "1s", clearFor: "1s" }),
  };
  const actions = Object.entries(levels).map(([name, replicas]) => {
    const target = { kind: model.targets.get(name).kind, name };
    return target.kind === "CronJob"
      ? { type: "kubernetes.cronjob.suspend", target, suspended: true }
      : { type: "kubernetes.scale", target, replicas };
  });
  const body = `${name} matching={{ .Matching }} {{ json .State }}`;
  const post = sends ? [{ type: "http.request", request: { method: "POST", url: receiverUrl, body } }] : [];
  return automation(name, { when, suspend, actions: [...actions, ...post], ...(sends && { onExit: post }) });
}

/** One version of a target, as the API server holds it. */
export function sightingOf({ kind, metadata, spec }) {
  const annotation = (name: string) => metadata.annotations?.[`reactor.robbeverhelst.com/${name}`];
  const baseline = annotation("baseline-replicas") ?? annotation("baseline-suspend");
  return {
    name: metadata.name,
    version: metadata.resourceVersion,
    level: kind === "CronJob" ? Number(!spec.suspend) : spec.replicas,
    baseline: baseline === undefined ? undefined : ({ true: 0, false: 1 }[baseline] ?? Number(baseline)),
    claimedAt: annotation("claimed-at"),
    holders: (annotation("claimed-by")?.split(",") ?? []).map((id: string) => id.split("/")[1]),
  };
}

export type Sighting = ReturnType<typeof sightingOf>;

export const describeSighting = ({ level, baseline, claimedAt, holders }: Sighting) =>
  baseline === undefined && holders.length === 0
    ? `level ${level}, not held`
    : `level ${level}, baseline ${baseline}, held by ${holders.join()} since ${claimedAt}`;
