import { providersIn, testsIn } from "../../domain/automation/conditions.ts";
import { chooseNumbers } from "../../domain/history/numbers.ts";
import { messageOf } from "../../infra/log.ts";
import type { Uses } from "../../infra/services.ts";
import type { LedgerDraft } from "./ledger-draft.ts";

/** So that a flood of reports costs neither a look at every key nor a request for each. */
const SHORTEST_GAP_MS = 100;

/**
 * Keeps the numbers of the provider that has reported, and of those behind a flip, which a timer or a drill
 * may have caused long after their last report. It is not waited for, and cannot fail the step.
 */
export function sampler({ samples, log }: Uses<"samples" | "log">): (draft: LedgerDraft) => void {
  const sampledAt = new Map<string, number>();
  return (draft) => {
    const flipped = draft.flips.flatMap(({ id }) => draft.entries.get(id)?.spec ?? []);
    const reported = draft.changes.provider?.name ?? [];
    for (const provider of new Set([reported, ...flipped.map(providersIn)].flat())) {
      if (!draft.movesAVerdict && draft.now < (sampledAt.get(provider) ?? 0) + SHORTEST_GAP_MS) continue;
      sampledAt.set(provider, draft.now);
      const tests = [...draft.entries.values()].flatMap(({ spec }) => testsIn(spec));
      const numbers = chooseNumbers(new Map([[provider, draft.numbersOf(provider)]]), tests, provider);
      samples
        .add(provider, { at: draft.now, numbers })
        .catch((error) => log.debug({ provider, error: messageOf(error) }, "a sample was not stored"));
    }
  };
}
