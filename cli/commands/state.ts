import { describeFlips, REPLIES } from "../../domain/operator/replies.ts";
import { listSome } from "../../domain/wording.ts";
import { send } from "../operator/admin-client.ts";
import { print } from "../operator/terminal.ts";

export async function set(state: string[], flags: { for?: string }): Promise<void> {
  print(...REPLIES["state/set"](await send("state/set", { state, for: flags.for })));
}

export async function clear(keys: string[]): Promise<void> {
  print(...REPLIES["state/clear"](await send("state/clear", { keys: keys.length > 0 ? keys : undefined })));
}

export async function forget(keys: string[]): Promise<void> {
  const { forgotten, unknown, flipped } = await send("state/forget", { keys });
  print(...forgotten.map((name) => `${name} is forgotten.`), ...describeFlips(flipped));
  if (unknown.length > 0)
    throw new Error(`Nothing is recorded for ${listSome(unknown)}; \`reactor status\` lists the keys.`);
}
