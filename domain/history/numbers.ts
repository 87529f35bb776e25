import type { Test } from "../automation/conditions.ts";
import { parseNumber } from "../numbers.ts";
import { parseUnitKey } from "../providers/ups/keys.ts";
import { UPS_NUMBERS } from "../providers/ups/numbers.ts";

/** The values of numeric keys at one moment. */
export type Numbers = Record<string, number>;

const NUMBERS_KEPT = 8;
const UPS_ORDER = Object.keys(UPS_NUMBERS);

/** Every key of one provider whose value is a number, by name. */
export function numbersAmong(keys: Iterable<string>, read: (key: string) => string | undefined): Numbers {
  const found = [...keys].flatMap((key): [string, number][] => {
    const value = parseNumber(read(key) ?? "");
    return value !== undefined && Number.isFinite(value) ? [[key, value]] : [];
  });
  return Object.fromEntries(found.sort(([a], [b]) => (a < b ? -1 : 1)));
}

/**
 * The few that are worth keeping: a UPS's, then those that the tests name, then others. A key of any provider
 * but `main` is labelled `<provider>:<key>`, as in `observedState`.
 */
export function chooseNumbers(
  byProvider: ReadonlyMap<string, Numbers>,
  tests: readonly Pick<Test, "provider" | "key">[],
  main = tests[0]?.provider,
): Numbers {
  const all = [...byProvider];
  const candidates = [
    ...all.flatMap(([provider]) => UPS_ORDER.map((key) => ({ provider, key }))),
    ...tests,
    ...all.flatMap(([provider, numbers]) => otherKeys(numbers).map((key) => ({ provider, key }))),
  ];
  const chosen = new Map<string, number>();
  for (const { provider, key } of candidates) {
    const value = byProvider.get(provider)?.[key];
    if (typeof value === "number" && chosen.size < NUMBERS_KEPT)
      chosen.set(provider === main ? key : `${provider}:${key}`, value);
  }
  return Object.fromEntries(chosen);
}

/** With one UPS, the keys of its unit only repeat the others. */
function otherKeys(numbers: Numbers): string[] {
  const keys = Object.keys(numbers).slice(0, 100);
  const units = new Set(keys.flatMap((key) => parseUnitKey(key)?.name ?? []));
  return units.size > 1 ? keys : keys.filter((key) => !parseUnitKey(key));
}
