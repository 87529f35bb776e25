import type { Debounce } from "./report.ts";

/** The entry for a key: its exact name, else the longest `prefix*`. */
export function debounceEntry({ keys }: Debounce, key: string): number | undefined {
  if (Object.hasOwn(keys, key)) return keys[key];
  const [longest] = Object.keys(keys)
    .filter((pattern) => pattern.endsWith("*") && key.startsWith(pattern.slice(0, -1)))
    .sort((a, b) => b.length - a.length);
  return longest === undefined ? undefined : keys[longest];
}
