import { setTimeout as sleep } from "node:timers/promises";
import { ActionFailure } from "../../domain/actions/failure.ts";
import type { Outcome } from "../../domain/actions/progress.ts";
import type { Send } from "./sender.ts";

const PAUSES_MS = [1_000, 2_000];

/** One round of attempts. No further attempt starts after `budgetMs`. */
export async function deliver(
  { attempt, repeatable }: Send,
  budgetMs: number,
  pause: (ms: number) => Promise<unknown> = sleep,
): Promise<Outcome> {
  const deadline = performance.now() + budgetMs;
  for (let attempts = 1; ; attempts++) {
    try {
      await attempt();
      return { status: "Success", attempts };
    } catch (error) {
      // Any other error may quote what was being sent.
      const failure =
        error instanceof ActionFailure ? error : new ActionFailure(`the send broke off: ${nameOf(error)}`);
      const failed: Outcome = { status: "Failed", reason: failure.message, attempts };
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
