import { isTest, passes, type Term, type Test } from "../automation/conditions.ts";
import { overrideName } from "../state/state-view.ts";

/** The tests on the first way to make these terms hold. No override moves the time of day. */
const testsToPass = (terms: readonly Term[]): Test[] =>
  terms.flatMap((term) => {
    if ("any" in term) return term.any.map(testsToPass).find((tests) => tests.length > 0) ?? [];
    return isTest(term) ? term : [];
  });

/** A number is put just past its bound, so that a drill opens no more gates than it must. */
function candidates(tests: readonly Test[]): string[] {
  const above = Math.max(...tests.flatMap((test) => test.above ?? []));
  const below = Math.min(...tests.flatMap((test) => test.below ?? []));
  const numbers = [below > 0 && below < 1 ? below / 2 : below - 1, above + 1, (above + below) / 2];
  return [...tests.flatMap((test) => test.in ?? []), ...numbers.filter(Number.isFinite).map(String)];
}

/** `PROVIDER:KEY=VALUE` for each key of a condition, such that it holds. Undefined if there are no such values. */
export function drillFor(terms: readonly Term[]): string[] | undefined {
  const tests = testsToPass(terms);
  const names = [...new Set(tests.map(overrideName))];
  const assignments = names.flatMap((name) => {
    const own = tests.filter((test) => overrideName(test) === name);
    const value = candidates(own).find((each) => own.every((test) => passes(test, each)));
    return value === undefined ? [] : `${name}=${value}`;
  });
  return names.length > 0 && assignments.length === names.length ? assignments : undefined;
}
