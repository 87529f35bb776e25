import type { Answers, Operations, RequestOf } from "../../domain/operator/requests.ts";
import { timeOf } from "../../domain/status/facts.ts";
import { formatDuration } from "../../domain/time.ts";
import { overrideName } from "../../domain/verdicts/state-view.ts";
import type { StatusContext } from "../statuses/gather.ts";
import { renewBudgets } from "../targets/index.ts";
import { makePlan } from "./plan.ts";
import { type Polling, takeSnapshot } from "./snapshot.ts";
import { overrideViews, readState, readsAny, warnOfUnreadKeys } from "./state.ts";

/** A worker's side of the admin API. */
export function adminOperations(context: StatusContext, polling: Polling): Operations {
  return {
    status: () => takeSnapshot(context, polling),
    plan: (request) => makePlan(context, request),
    "state/set": (request) => setState(context, request),

    async "state/clear"({ keys }) {
      const { overrides, flips } = await context.verdicts.clearOverrides(keys?.map(overrideName));
      return { cleared: overrides.map(overrideName).sort(), flipped: byId(flips) };
    },

    async "state/forget"({ keys }) {
      const answer: Answers["state/forget"] = { forgotten: [], unknown: [], flipped: [] };
      for (const name of keys) {
        const result = await context.verdicts.forgetKey(name.provider, name.key);
        answer[result ? "forgotten" : "unknown"].push(overrideName(name));
        answer.flipped.push(...byId(result?.flips ?? []));
      }
      return answer;
    },

    async retry({ ref }) {
      const renewed = await Promise.all([renewBudgets(context, ref), context.guards.renewBudgets(ref)]);
      return { retried: [...new Set(renewed.flat())].sort() };
    },
  };
}

const byId = <T extends { id: string }>(items: T[]) => items.sort((a, b) => (a.id < b.id ? -1 : 1));

async function setState(
  { verdicts, ledger, automations, clock }: StatusContext,
  request: RequestOf<"state/set">,
): Promise<Answers["state/set"]> {
  const { overrides, flips } = await verdicts.setOverrides(request.state, request.for);
  const all = automations.readable();
  const readers = all.filter(readsAny(overrides)).map(({ id }) => id);
  const [state, judged] = await Promise.all([readState(ledger, clock), ledger.verdicts(readers)]);
  const waiting = [...judged].flatMap(([id, { pending }]) => {
    if (!pending) return [];
    const wait = pending.at
      ? `after ${formatDuration(pending.at - state.now)}`
      : `when ${pending.waitingFor}`;
    return { id, state: `${pending.matching ? "starts" : "stops"} matching ${wait}` };
  });
  return {
    time: timeOf(overrides[0]?.setAt ?? state.now, state),
    overrides: overrideViews(overrides, state),
    flipped: byId(flips),
    waiting: byId(waiting),
    warnings: warnOfUnreadKeys(overrides, all),
  };
}
