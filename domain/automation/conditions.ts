import { parseNumber } from "../numbers.ts";
import { formatDuration, parseDuration } from "../time.ts";
import { describeWindow, type Window, windowOf } from "../windows.ts";
import { type Condition, providerOf } from "./condition-schema.ts";
import type { AutomationSpec } from "./spec.ts";

/** One comparison of one key. `state` entries and `match` entries both come down to this. */
export interface Test {
  provider: string;
  key: string;
  /** The key's name in `observedState` and templates: `<provider>:<key>` outside the main condition. */
  label: string;
  in?: string[];
  below?: number;
  above?: number;
}

/** It reads as a key whose value is `inside` or `outside`, so that it can explain a flip as a key does. */
export interface During {
  label: string;
  windows: Window[];
}

export type Leaf = Test | During;

/** A condition is a list of these, of which all must hold. */
export type Term = Leaf | { any: Term[][] };

/** What a stage waits for, once the one before it is done. */
export interface Gate {
  stage: number;
  when?: Term[];
  forMs: number;
  afterMs?: number;
}

/** Every condition of one spec. */
export interface Conditions {
  when: Term[];
  until: Term[];
  /** By rising stage. Absent if there is none. */
  gates?: Gate[];
}

/** Undefined means unknown, and unknown never changes anything. */
export type Truth = boolean | undefined;

export const INSIDE = "inside";

// Each build of a status asks several times, and a resync builds every status.
const bySpec = new WeakMap<AutomationSpec, Conditions>();

export function conditionsIn(spec: AutomationSpec): Conditions {
  const conditions = bySpec.get(spec) ?? readConditions(spec);
  bySpec.set(spec, conditions);
  return conditions;
}

function readConditions({ when, until, stages = [] }: AutomationSpec): Conditions {
  let clocks = 0;
  function termsOf(condition: Condition, isMain = false): Term[] {
    const { state = {}, match = [], during, and = [], any } = condition;
    const provider = providerOf(condition);
    const exact = Object.entries(state).map(([key, value]) => ({ key, in: [value] }));
    const terms: Term[] = [...exact, ...match].map((comparison) => ({
      ...comparison,
      provider,
      label: isMain ? comparison.key : `${provider}:${comparison.key}`,
    }));
    if (during)
      terms.push({ label: ++clocks > 1 ? `during-${clocks}` : "during", windows: during.map(windowOf) });
    terms.push(...and.flatMap((each) => termsOf(each)));
    return any ? [...terms, { any: any.map((each) => termsOf(each)) }] : terms;
  }

  const own = { when: termsOf(when, true), until: until ? termsOf(until) : [] };
  const gates = stages.map((gate) => ({
    stage: gate.stage,
    when: gate.when && termsOf(gate.when),
    forMs: parseDuration(gate.when?.for ?? "0") ?? 0,
    afterMs: gate.after === undefined ? undefined : parseDuration(gate.after),
  }));
  return gates.length > 0 ? { ...own, gates: gates.sort((a, b) => a.stage - b.stage) } : own;
}

export const isTest = (leaf: Leaf): leaf is Test => "key" in leaf;

export const leavesIn = (terms: readonly Term[] = []): Leaf[] =>
  terms.flatMap((term) => ("any" in term ? leavesIn(term.any.flat()) : term));

export const allLeaves = ({ when, until, gates = [] }: Conditions): Leaf[] =>
  leavesIn([...when, ...until, ...gates.flatMap((gate) => gate.when ?? [])]);

export const testsIn = (conditions: Conditions): Test[] => allLeaves(conditions).filter(isTest);

export const windowsIn = (conditions: Conditions): Window[] =>
  allLeaves(conditions).flatMap((leaf) => (isTest(leaf) ? [] : leaf.windows));

/** That of the main condition comes first. */
export const providersIn = (conditions: Conditions): string[] => [
  ...new Set(testsIn(conditions).map(({ provider }) => provider)),
];

export const providersOf = (spec: AutomationSpec): string[] => providersIn(conditionsIn(spec));

export function passes(leaf: Leaf, value: string | undefined): Truth {
  if (value === undefined) return undefined;
  if (!isTest(leaf)) return value === INSIDE;
  if (leaf.in) return leaf.in.includes(value);
  const number = parseNumber(value);
  return number === undefined
    ? undefined
    : number < (leaf.below ?? Infinity) && number > (leaf.above ?? -Infinity);
}

/** One result that is `decisive` settles it, whatever else is unknown. */
function combine(results: readonly Truth[], decisive: boolean): Truth {
  if (results.includes(decisive)) return decisive;
  return results.includes(undefined) ? undefined : !decisive;
}

export function truthOf(terms: readonly Term[], resultOf: (leaf: Leaf) => Truth): Truth {
  const ofTerm = (term: Term) =>
    "any" in term
      ? combine(
          term.any.map((each) => truthOf(each, resultOf)),
          true,
        )
      : resultOf(term);
  return combine(terms.map(ofTerm), false);
}

export function describeTerms(terms: readonly Term[], nameOf = (test: Test) => test.label): string {
  const describe = (term: Term): string => {
    if ("key" in term) return `${nameOf(term)} is ${describeComparison(term)}`;
    const options =
      "any" in term
        ? term.any.map((each) => describeTerms(each, nameOf))
        : term.windows.map((window) => `it is ${describeWindow(window)}`);
    return options.length > 1 && terms.length > 1 ? `(${options.join(", or ")})` : options.join(", or ");
  };
  return terms.map(describe).join(" and ");
}

/** The part of a condition that holds for these values, by label: of an `any` only the options that do. */
export function describeCause(terms: readonly Term[], values: Record<string, string>): string {
  const valueAt = ({ label }: Leaf) => (Object.hasOwn(values, label) ? values[label] : undefined);
  const narrow = (term: Term): Term[] => {
    if ("any" in term)
      return (
        term.any.find((each) => truthOf(each, (leaf) => passes(leaf, valueAt(leaf))))?.flatMap(narrow) ?? [
          term,
        ]
      );
    const value = valueAt(term);
    return isTest(term) && value !== undefined && term.in?.includes(value)
      ? [{ ...term, in: [value] }]
      : [term];
  };
  return describeTerms(terms.flatMap(narrow), ({ provider, key }) => `${provider}:${key}`);
}

function describeComparison({ in: values, above, below }: Test): string {
  if (values) return values.join(" or ");
  const bounds = [above !== undefined && `above ${above}`, below !== undefined && `below ${below}`];
  return bounds.filter(Boolean).join(" and ");
}

export function describeGate({ when, forMs, afterMs }: Gate): string {
  const lasting = forMs > 0 ? ` for ${formatDuration(forMs)}` : "";
  const passed = afterMs !== undefined && `the condition has held for ${formatDuration(afterMs)}`;
  return [when && `${describeTerms(when)}${lasting}`, passed].filter(Boolean).join(", or ");
}
