import type { Flipped } from "../../domain/operator/requests.ts";
import { describeOverride } from "../../domain/operator/wording.ts";
import { listSome } from "../../domain/wording.ts";
import { send } from "../operator/admin-client.ts";
import { print } from "../operator/terminal.ts";

const printFlips = (flipped: readonly Flipped[]) =>
  print(...flipped.map(({ id, matching }) => `  ${id} ${matching ? "now matches" : "no longer matches"}`));

export async function set(state: string[], flags: { for?: string }): Promise<void> {
  const { time, overrides, flipped, waiting, warnings } = await send("state/set", { state, for: flags.for });
  print(...overrides.map((override) => describeOverride(override, time)));
  printFlips(flipped);
  print(...waiting.map(({ id, state }) => `  ${id} ${state}`));
  print(...warnings.map((text) => ({ text, tone: "yellow" as const })));
}

export async function clear(keys: string[]): Promise<void> {
  const { cleared, flipped } = await send("state/clear", { keys: keys.length > 0 ? keys : undefined });
  print(...cleared.map((name) => `${name} is no longer overridden.`));
  if (cleared.length === 0)
    print(flipped.length > 0 ? "The drill is over." : "There was no override to clear.");
  printFlips(flipped);
}

export async function forget(keys: string[]): Promise<void> {
  const { forgotten, unknown, flipped } = await send("state/forget", { keys });
  print(...forgotten.map((name) => `${name} is forgotten.`));
  printFlips(flipped);
  if (unknown.length > 0)
    throw new Error(`Nothing is recorded for ${listSome(unknown)}; \`reactor status\` lists the keys.`);
}
