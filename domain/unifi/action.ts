import type { Action } from "../automation/action-schema.ts";
import type { Parsed } from "../parsed.ts";
import type { Fields } from "../providers/unifi/fields.ts";
import type { Allowlists } from "./allowlists.ts";

/** The part of an Automation's action that a console write reads. */
export type UnifiAction = Pick<Action, "type" | "wlan" | "poe" | "outlet">;

/** One request that changes the console. */
export type ConsoleWrite =
  | { kind: "wlan" | "device"; id: string; fields: Fields }
  | { kind: "power-cycle"; mac: string; port: number };

/** What an action asks of the console, and every reason not to do it. */
export interface Change {
  /** How status and Events name the object. */
  destination: string;
  /** Why this install does not allow it. Decided before any request. */
  forbiddenBy(allowlists: Allowlists): string | undefined;
  reads: "wlans" | "devices";
  /** The write that freshly read records call for, or nothing if all is as it should be. */
  plan(records: Fields[], allowlists: Allowlists): Parsed<ConsoleWrite | undefined>;
  /** Whether the console's answer to the write still shows the old value. */
  wasIgnored?(answer: Fields): boolean;
}
