import { type Parsed, parsed, refused } from "../../domain/parsed.ts";
import { type Debounce, debounceEntry } from "../../domain/state/report.ts";
import type { SettingsReader } from "./reader.ts";

/** `<prefix>_DEBOUNCE_DEFAULT` and `<prefix>_DEBOUNCE_KEYS`. A built-in entry stays unless a user's covers it. */
export function readDebounce(
  reader: SettingsReader,
  prefix: string,
  builtIn: Debounce["keys"] = {},
): Debounce {
  const own = {
    default: reader.parse(`${prefix}_DEBOUNCE_DEFAULT`, 1, parseDefault),
    keys: reader.parse(`${prefix}_DEBOUNCE_KEYS`, {}, parseKeys),
  };
  const kept = Object.entries(builtIn).filter(([key]) => debounceEntry(own, key) === undefined);
  return { ...own, keys: { ...Object.fromEntries(kept), ...own.keys } };
}

/** One or less means at once. */
const samplesIn = (text: string) => (/^-?\d{1,9}$/.test(text) ? Math.max(1, Number(text)) : undefined);

function parseDefault(text: string): Parsed<number> {
  const samples = samplesIn(text);
  return samples ? parsed(samples) : refused(`is "${text}", but must be a whole number of samples`);
}

function parseKeys(text: string): Parsed<Debounce["keys"]> {
  const keys = new Map<string, number>();
  for (const entry of text.split(",").filter((part) => part.trim() !== "")) {
    const [key = "", count = "", ...rest] = entry.split("=").map((part) => part.trim().toLowerCase());
    const samples = samplesIn(count);
    if (!samples || rest.length > 0 || !/^(\*|[^\s*]+\*?)$/.test(key)) {
      return refused(`has "${entry.trim()}", but an entry must be key=samples, such as isp=2 or device.*=2`);
    }
    keys.set(key, samples);
  }
  return parsed(Object.fromEntries(keys));
}
