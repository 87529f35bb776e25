import { isPrivateKey } from "./draft.ts";
import type { Report } from "./report.ts";

const MAX_LENGTH = 120;
const MAX_KEYS = 4;

/** Shortens outside text for a job name or an error message. */
export function clip(text: string, length = 60): string {
  const shown = text.slice(0, length + 1).replace(/\p{Cc}/gu, " ");
  return shown.length > length ? `${shown.slice(0, length - 1)}…` : shown;
}

/** The name of a report's job, such as `nut: ups=on-battery`. */
export function describeReport({ provider, source, state, label, deferredFrom }: Report): string {
  const keys = Object.keys(state).filter((key) => !isPrivateKey(key));
  const stated = keys.slice(0, MAX_KEYS).map((key) => `${key}=${state[key] ?? "(withdrawn)"}`);
  const more = keys.length > MAX_KEYS ? ` and ${keys.length - MAX_KEYS} more` : "";
  const subject = stated.join(", ") || (label ?? "nothing stated");
  const origin = source === "poll" ? " (poll)" : deferredFrom ? " (if the poll fails)" : "";
  return `${clip(`${provider}: ${subject}`, MAX_LENGTH)}${more}${origin}`;
}
