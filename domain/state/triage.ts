import { PROVIDERS } from "../providers/providers.ts";
import type { Report } from "./report.ts";

/** The keys through which alone a report can reach an Automation. Undefined if it may reach any of its provider's. */
export function keysReachedBy({ provider, poll, state }: Report): string[] | undefined {
  const { merger, promptsPoll } = PROVIDERS.get(provider) ?? {};
  return poll || merger || promptsPoll ? undefined : Object.keys(state);
}

/** Equal for two reports of which the later leaves nothing of the earlier. A sender's dates may turn that round. */
export function shapeOf({ provider, state, sentAt }: Report): string | undefined {
  return Object.keys(sentAt ?? {}).length > 0
    ? undefined
    : JSON.stringify([provider, Object.keys(state).sort()]);
}

/** How far the reports of some providers have been handled, by the order in which Redis accepted them. */
export interface Backlog {
  /** The order of the latest report of any provider. */
  latest: number;
  /** Infinity when all of theirs are handled. */
  oldestUnhandled: number;
}
