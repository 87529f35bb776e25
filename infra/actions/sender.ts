import { setTimeout as sleep } from "node:timers/promises";
import type { Allowlist } from "../../domain/actions/allowlist.ts";
import { ActionFailure } from "../../domain/actions/failure.ts";
import type { Occasion } from "../../domain/actions/occasion.ts";
import type { SendResult } from "../../domain/actions/progress.ts";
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

const PAUSES_MS = [1_000, 2_000];

/** One round of attempts. No further attempt starts after `budgetMs`. */
export async function deliver(
  { attempt, repeatable }: Send,
  budgetMs: number,
  pause: (ms: number) => Promise<unknown> = sleep,
): Promise<SendResult> {
  const deadline = performance.now() + budgetMs;
  for (let attempts = 1; ; attempts++) {
    try {
      await attempt();
      return { status: "Success", attempts };
    } catch (error) {
      // Any other error may quote what was being sent.
      const failure =
        error instanceof ActionFailure ? error : new ActionFailure(`the send broke off: ${nameOf(error)}`);
      const failed: SendResult = { status: "Failed", reason: failure.message, attempts };
      if (failure.kind === "unreached") return { ...failed, unreached: true };
      const usual = PAUSES_MS[attempts - 1];
      if (failure.kind === "final" || !repeatable || usual === undefined) return failed;
      const wait = Math.max(usual, failure.retryAfterMs ?? 0);
      if (performance.now() + wait > deadline) {
        return { ...failed, reason: `${failure.message}; no time is left for another attempt` };
      }
      await pause(wait);
    }
  }
}

const nameOf = (error: unknown) => (error instanceof Error ? error.name : typeof error);
