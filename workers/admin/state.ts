import type { ReadableAutomation } from "../../domain/automation/automation.ts";
import { testsOf } from "../../domain/automation/conditions.ts";
import type { KeyName } from "../../domain/operator/keys.ts";
import type { OverrideView } from "../../domain/operator/snapshot.ts";
import type { Readings } from "../../domain/state/reading.ts";
import { type Override, overrideName, stateView } from "../../domain/state/state-view.ts";
import { timeOf } from "../../domain/status/facts.ts";
import { nearest } from "../../domain/validation/finding.ts";
import type { Clock } from "../../infra/redis/clock.ts";
import type { Ledger } from "../../infra/redis/ledger.ts";

export type CurrentState = Awaited<ReturnType<typeof readState>>;

/** Every provider's readings, and the overrides that have not expired. */
export async function readState(ledger: Ledger, clock: Clock) {
  const { providers, overrides } = await ledger.head();
  const now = clock.now();
  const readings = new Map<string, Readings>(
    await Promise.all(
      [...providers.keys()].map(async (name) => [name, await ledger.readings(name, providers)] as const),
    ),
  );
  const readingOf = (provider: string, key: string) => readings.get(provider)?.get(key);
  return {
    now,
    calendar: clock,
    providers,
    readings,
    overrides: [...overrides.values()].filter(({ expiresAt }) => expiresAt > now),
    reported: stateView(readingOf, new Map(), now),
    inEffect: stateView(readingOf, overrides, now),
  };
}

export function overrideViews(overrides: readonly Override[], state: CurrentState): OverrideView[] {
  return overrides
    .toSorted((a, b) => (overrideName(a) < overrideName(b) ? -1 : 1))
    .map(({ provider, key, value, expiresAt }) => ({
      provider,
      key,
      value,
      reported: state.reported(provider, key)?.value,
      expiresAt: timeOf(expiresAt, state),
    }));
}

export function keysReadBy({ spec }: ReadableAutomation): KeyName[] {
  const { when, until } = testsOf(spec);
  return [...when, ...until];
}

export function readsAny(keys: readonly KeyName[]): (automation: ReadableAutomation) => boolean {
  const names = new Set(keys.map(overrideName));
  return (automation) => keysReadBy(automation).some((key) => names.has(overrideName(key)));
}

/** A key of one's own provider has no vocabulary, so this is the only way to notice a typo in it. */
export function warnOfUnreadKeys(
  keys: readonly KeyName[],
  automations: readonly ReadableAutomation[],
): string[] {
  const read = [...new Set(automations.flatMap(keysReadBy).map(overrideName))];
  return keys
    .map(overrideName)
    .filter((name) => !read.includes(name))
    .map((name) => {
      const likely = nearest(name, read);
      return `No Automation reads ${name}${likely ? `; did you mean ${likely}?` : "."}`;
    });
}
