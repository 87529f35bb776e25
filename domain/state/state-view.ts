import type { Readings } from "./reading.ts";
import { isPrivateKey } from "./reading.ts";
import type { StateView } from "./verdict.ts";

/** A value that an operator has put in place of what is reported. */
export interface Override {
  provider: string;
  key: string;
  value: string;
  setAt: number;
  expiresAt: number;
}

export const overrideName = ({ provider, key }: Pick<Override, "provider" | "key">): string =>
  `${provider}:${key}`;

export function stateView(
  readingOf: (provider: string, key: string) => ReturnType<Readings["get"]>,
  overrides: ReadonlyMap<string, Override>,
  now: number,
): StateView {
  return (provider, key) => {
    const override = overrides.get(overrideName({ provider, key }));
    if (override && now < override.expiresAt) {
      return { value: override.value, acceptedAt: override.setAt, overriddenUntil: override.expiresAt };
    }
    const reading = isPrivateKey(key) ? undefined : readingOf(provider, key);
    return reading?.value == null ? undefined : { value: reading.value, acceptedAt: reading.acceptedAt };
  };
}
