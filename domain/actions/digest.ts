import type { Action } from "../automation/action-schema.ts";
import { bytesOf } from "../templates/values.ts";

/** FNV-1a. It only tells the actions of one spec apart; the schema has put their fields in a fixed order. */
export function digestOf(action: Action): string {
  let hash = 0x811c9dc5;
  for (const byte of bytesOf(JSON.stringify(action))) hash = Math.imul(hash ^ byte, 0x01000193);
  return (hash >>> 0).toString(16).padStart(8, "0");
}
