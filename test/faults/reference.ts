import { isDeepStrictEqual } from "node:util";
import { type Model, NAMESPACE, POD_CPU, PROVIDER, type Rule } from "./model.ts";
import { describeSighting, type PodSighting, type Sighting } from "./sighting.ts";

export interface Violation {
  rule: string;
  /** The targets, Automations and keys whose history explains it. */
  about: string[];
  text: string;
}

export const conditionHolds = (model: Model, { keys, any }: Rule) =>
  keys[any ? "some" : "every"]((key) => model.isOn(key));

/** Whether it had matched is for the checker to judge. Here, a release that waits must have its reason. */
const waitsForLeader = (model: Model, { name, after, levels }: Rule) =>
  after !== undefined &&
  conditionHolds(model, model.rules.get(after)) &&
  model.observed.holds(name, Object.keys(levels)[0]);

const matches = (model: Model, rule: Rule) => conditionHolds(model, rule) || waitsForLeader(model, rule);

/** A gate whose key is off again stays open. The checker sees to it that it does, and that it was ever opened. */
const isPastGate = (model: Model, { name, gate, levels }: Rule, target: string) =>
  !gate ||
  gate.late ||
  target === Object.keys(levels)[0] ||
  model.isOn(gate.key) ||
  model.observed.holds(name, target);

const hasClaim = (model: Model, rule: Rule, target: string) =>
  !rule.suspend &&
  matches(model, rule) &&
  isPastGate(model, rule, target) &&
  !model.observed.isExempt(target);

/** The reference fold: the lowest claim, or else the baseline. */
export function fold(model: Model, target: string) {
  const claims = [...model.rules.values()].filter(
    (rule) => target in rule.levels && hasClaim(model, rule, target),
  );
  const { baseline } = model.targets.get(target);
  const level = Math.min(baseline, ...claims.map((rule) => model.claimOf(rule, target)));
  return { level, claims, holders: claims.map(({ name }) => name).sort() };
}

export function targetDifferences(model: Model, seen: Sighting): Violation[] {
  const { level, holders } = fold(model, seen.name);
  const held = holders.length > 0;
  const agrees =
    seen.level === level &&
    isDeepStrictEqual(seen.holders, holders) &&
    Boolean(seen.isKeptFromFlux) === Boolean(held && model.targets.get(seen.name).fluxed) &&
    [seen.baseline, seen.claimedAt].every((annotation) => (annotation !== undefined) === held);
  if (agrees) return [];
  const wanted = held ? `${holders.join()} claim it at ${level}` : `nothing claims it, and it had ${level}`;
  const rule = held ? "every target reaches the reference fold" : "no target stays down unclaimed";
  return [{ rule, about: [seen.name], text: `${seen.name} is at ${describeSighting(seen)}, but ${wanted}` }];
}

export function podDifferences(model: Model, { name, cpu, baseline }: PodSighting): Violation[] {
  const claims = [...model.rules.values()].flatMap(
    (rule) => (hasClaim(model, rule, name) && rule.sizes?.[name]) || [],
  );
  const wanted = Math.min(POD_CPU, ...claims);
  if (cpu === wanted && (baseline !== undefined) === claims.length > 0) return [];
  const text = `the pod of ${name} has ${cpu}m and the record ${baseline}, but should have ${wanted}m`;
  return [{ rule: "every pod reaches the smallest size claimed, or its own", about: [name], text }];
}

function expectedStatus(model: Model, rule: Rule, generation: number) {
  const targets = Object.keys(rule.levels)
    .sort()
    .map((name) => {
      const { level, claims } = fold(model, name);
      const wanted = hasClaim(model, rule, name)
        ? model.claimOf(rule, name)
        : model.targets.get(name).baseline;
      const outvoted = claims.length > 0 && wanted !== level;
      const winners = outvoted ? claims.filter((each) => model.claimOf(each, name) === level) : [];
      const deferredBy = winners.map(({ name }) => `${NAMESPACE}/${name}`).sort();
      const isExempt = model.observed.isExempt(name);
      return { name, effective: claims.length > 0 ? level : undefined, deferredBy, isExempt };
    });
  const deferred = targets.some(({ deferredBy }) => deferredBy.length > 0);
  const applied = deferred ? "DeferredToOtherAutomation" : "InEffect";
  const reasons = rule.suspend ? ["Suspended", "Suspended"] : ["Reconciled", applied];
  return {
    matching: matches(model, rule),
    observedState: Object.fromEntries([
      ...rule.keys.map((key) => [rule.any ? `${PROVIDER}:${key}` : key, model.valueOf(key)]),
      ...(rule.gate ? [[`${PROVIDER}:${rule.gate.key}`, model.valueOf(rule.gate.key)]] : []),
    ]),
    waitsForLeader: matches(model, rule) && !conditionHolds(model, rule),
    conditions: reasons.map((reason) => `${reason} at generation ${generation}`),
    targets: rule.suspend ? undefined : targets,
    unfinished: undefined,
    openEpisodes: matches(model, rule) && !rule.suspend ? [0] : [],
    isRestoring: false,
  };
}

function actualStatus({ spec, status = {} }) {
  const { history = [] } = status;
  const condition = (type: string) => status.conditions?.find((each) => each.type === type);
  const targets = (status.targets ?? [])
    .map(({ ref, effective, deferredBy = [], exemptUntil }) => ({
      name: ref.split("/").at(-1),
      effective,
      deferredBy,
      isExempt: Boolean(exemptUntil),
    }))
    .sort((a, b) => a.name.localeCompare(b.name));
  return {
    matching: status.matching,
    observedState: status.observedState,
    conditions: ["Ready", "Applied"]
      .map(condition)
      .map((each) => `${each?.reason} at generation ${each?.observedGeneration}`),
    targets: spec.suspend ? undefined : targets,
    waitsForLeader: status.pending?.waitingFor !== undefined,
    openEpisodes: history.flatMap(({ endedAt }, index) => (endedAt ? [] : index)),
    isRestoring: Boolean(history[0]?.endedAt && !history[0].restoredAt),
    unfinished:
      status.occurrences ??
      status.pending?.at ??
      status.pending?.readyBy ??
      status.stage?.holding ??
      status.gates?.opensAt,
  };
}

export function statusDifferences(model: Model, automation): Violation[] {
  const { name, generation } = automation.metadata;
  const violation = (text: string) => ({ rule: "every status agrees", about: [name], text });
  const rule = model.rules.get(name);
  if (!rule) return [violation(`${name} was deleted, and is still there`)];
  const actual = actualStatus(automation);
  // Pods and machines are checked themselves, and not how status words them.
  const unchecked = rule.sizes || rule.powersOff || rule.cordons ? ["targets", "conditions"] : [];
  return Object.entries(expectedStatus(model, rule, generation))
    .filter(([field]) => !unchecked.includes(field))
    .filter(([field, expected]) => !isDeepStrictEqual(actual[field], expected))
    .map(([field, expected]) =>
      violation(`${name}: ${field} is ${JSON.stringify(actual[field])}, not ${JSON.stringify(expected)}`),
    );
}
