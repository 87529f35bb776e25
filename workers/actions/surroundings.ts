import type { Surroundings } from "../../domain/actions/story/story.ts";
import type { HoldNow } from "../../domain/actions/story/targets.ts";
import { type Automation, isReadable, type ReadableAutomation } from "../../domain/automation/automation.ts";
import { providersOf } from "../../domain/automation/conditions.ts";
import { dateOf } from "../../domain/clock.ts";
import type { Verdict } from "../../domain/state/verdict.ts";
import { readState } from "../../infra/redis/current-state.ts";
import type { Uses } from "../../infra/services.ts";
import type { Holds } from "../holds/holds.ts";

export interface SurroundingsDeps extends Uses<"ledger" | "clock"> {
  holds: Holds;
}

/** The readings and the targets of now, for an action's text. They cost the API server no request. */
export async function readSurroundings(
  { ledger, clock, holds }: SurroundingsDeps,
  automation: Automation,
): Promise<Surroundings> {
  const date = dateOf(clock.now(), clock);
  if (!isReadable(automation)) return { date };
  const [state, verdicts] = await Promise.all([
    readState(ledger, clock, providersOf(automation.spec)),
    ledger.verdicts([automation.id]),
  ]);
  const stored = verdicts.get(automation.id);
  const verdict = stored?.uid === automation.uid ? stored : undefined;
  return {
    date,
    current: state.inEffect,
    verdict,
    holds: verdict && (await holdsOf(holds, automation, verdict)),
  };
}

async function holdsOf(holds: Holds, automation: ReadableAutomation, verdict: Verdict): Promise<HoldNow[]> {
  const facts = await holds.factsOf(automation, verdict);
  const outcomes = await holds.outcomes(facts.map(({ entry }) => entry.ref));
  return facts.map((hold) => ({
    ...hold,
    outcome: hold.driver && outcomes.get(hold.driver)?.get(hold.entry.ref),
  }));
}
