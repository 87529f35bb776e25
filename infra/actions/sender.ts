import type { Allowlist } from "../../domain/actions/allowlist.ts";
import type { Occasion } from "../../domain/actions/occasion.ts";
import type { Action } from "../../domain/automation/action-schema.ts";
import type { Outbound } from "../outbound/client.ts";

/** An action that has passed every check that needs no connection to its destination. */
export interface Send {
  /** Whether sending it twice does no harm. */
  repeatable: boolean;
  /** Throws an `ActionFailure`. */
  attempt(): Promise<void>;
}

type Prepared = { destination: string | undefined } & (Send | { refusal: string });

/** One family of edge actions. */
export interface Sender {
  /** As in `<type> <verb> <destination>`. */
  verb: "applied to" | "applied at" | "delivered to";
  /** The destination, if the action alone says it. */
  destinationOf(action: Action, namespace: string): string | undefined;
  prepare(action: Action, occasion: Occasion): Promise<Prepared>;
}

export interface OutboundServices {
  allowlist: Allowlist;
  outbound: Outbound;
  /** Reads it live. Throws an `ActionFailure` if it is missing or forbidden. */
  readSecret(namespace: string, name: string): Promise<ReadonlyMap<string, string>>;
}

/** The schema requires each block on its own types. */
export function blockOf<Name extends keyof Action>(action: Action, name: Name): NonNullable<Action[Name]> {
  const block = action[name];
  if (block === undefined || block === null) throw new Error(`${action.type} has no ${name}`);
  return block;
}
