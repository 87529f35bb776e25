import type { AutomationSpec, Condition } from "./spec.ts";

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

/** Undefined means unknown, and unknown never changes anything. */
export type Truth = boolean | undefined;

export const providerOf = (condition: Condition): string => condition.provider.trim().toLowerCase();

export function testsOf({ when, until }: AutomationSpec): { when: Test[]; until: Test[] } {
  return {
    when: [...flatten(when, false), ...(when.and ?? []).flatMap((condition) => flatten(condition, true))],
    until: until ? flatten(until, true) : [],
  };
}

function flatten(condition: Condition, qualify: boolean): Test[] {
  const provider = providerOf(condition);
  const exact = Object.entries(condition.state ?? {}).map(([key, value]) => ({ key, in: [value] }));
  return [...exact, ...(condition.match ?? [])].map((comparison) => ({
    ...comparison,
    provider,
    label: qualify ? `${provider}:${comparison.key}` : comparison.key,
  }));
}

export const providersIn = ({ when, until }: { when: readonly Test[]; until: readonly Test[] }): string[] => [
  ...new Set([...when, ...until].map(({ provider }) => provider)),
];

export const providersOf = (spec: AutomationSpec): string[] => providersIn(testsOf(spec));

/** Every key that a spec names, as `observedState` and templates call it. */
export function stateKeysOf(spec: AutomationSpec): string[] {
  const { when, until } = testsOf(spec);
  return [...new Set([...when, ...until].map(({ label }) => label))].sort();
}

const DECIMAL = /^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i;

export function passes(test: Test, value: string | undefined): Truth {
  if (value === undefined) return undefined;
  if (test.in) return test.in.includes(value);
  if (!DECIMAL.test(value.trim())) return undefined;
  const number = Number(value);
  return number < (test.below ?? Infinity) && number > (test.above ?? -Infinity);
}

/** One test that fails settles it, whatever else is unknown. */
export function allHold(results: readonly Truth[]): Truth {
  if (results.includes(false)) return false;
  return results.includes(undefined) ? undefined : true;
}

export function describeTests(tests: readonly Test[]): string {
  return tests.map((test) => `${test.label} is ${describeComparison(test)}`).join(" and ");
}

function describeComparison({ in: values, above, below }: Test): string {
  if (values) return values.join(" or ");
  const bounds = [above !== undefined && `above ${above}`, below !== undefined && `below ${below}`];
  return bounds.filter(Boolean).join(" and ");
}
