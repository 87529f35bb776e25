import { allHold, passes, type Test, type Truth } from "../automation/conditions.ts";
import type { Subject } from "./subject.ts";
import type { Change, StateView, Verdict } from "./verdict.ts";

/** What a subject's tests see right now. */
export interface Observation {
  when: Truth;
  until: Truth;
  known: Record<string, string>;
  absent: string[];
  missing: string[];
  signature: string;
  /** The key that best explains a flip. */
  change?: Change;
  /** Overridden keys, and when each override ends. */
  overrides: Map<string, number>;
  doubt: Verdict["doubt"];
}

const valueIn = (values: Record<string, string>, label: string) =>
  Object.hasOwn(values, label) ? values[label] : undefined;

export function observe(subject: Subject, previous: Verdict, state: StateView): Observation {
  const { doubt } = previous;
  const doubted = new Set<string>();
  const overrides = new Map<string, number>();

  const look = (test: Test) => {
    const { label } = test;
    let sighting = state(test.provider, test.key);
    if (sighting?.overriddenUntil) overrides.set(label, sighting.overriddenUntil);
    if (
      doubt?.labels.includes(label) &&
      (!sighting || sighting.overriddenUntil || sighting.acceptedAt < doubt.before)
    ) {
      doubted.add(label);
      if (!sighting?.overriddenUntil && sighting?.value !== valueIn(doubt.agreed ?? {}, label))
        sighting = undefined;
    }
    const before = valueIn(previous.known, label);
    return { test, before, value: sighting?.value, result: passes(test, sighting?.value) };
  };
  const when = subject.when.map(look);
  const until = subject.until.map(look);
  const all = [...when, ...until];

  const changed = all.filter(({ value, before }) => value !== undefined && value !== before);
  const decisive = changed.find(({ test, before, result }) => passes(test, before) !== result) ?? changed[0];
  const known = all.flatMap(({ test, before, value = before }) =>
    value === undefined ? [] : [[test.label, value]],
  );
  const missing = all.filter(({ result }) => result === undefined).map(({ test }) => test.label);

  return {
    when: allHold(when.map(({ result }) => result)),
    until: allHold(until.map(({ result }) => result)),
    known: Object.fromEntries(known),
    absent: all.filter(({ value }) => value === undefined).map(({ test }) => test.label),
    missing: [...new Set(missing)].sort(),
    signature: JSON.stringify(all.map(({ test, value, result }) => (test.in ? value : result))),
    change: decisive && { key: decisive.test.label, from: decisive.before, to: decisive.value },
    overrides,
    doubt: doubt && doubted.size > 0 ? { ...doubt, labels: [...doubted] } : undefined,
  };
}
