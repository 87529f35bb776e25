import { isEdgeAction, isNotification } from "../../domain/automation/action-types.ts";
import { isReadable } from "../../domain/automation/automation.ts";
import { isVerdictOf, stampOf, type Verdict } from "../../domain/state/verdict.ts";
import { joinSome, whyUnseen } from "../../domain/status/facts.ts";
import { regardingAutomation } from "../../infra/kubernetes/events.ts";
import { messageOf } from "../../infra/log.ts";
import type { Uses } from "../../infra/services.ts";
import { within } from "../../infra/timing.ts";
import type { HoldFacts, Holds } from "../holds/holds.ts";
import type { Verdicts } from "./verdicts.ts";

export interface StageDeps
  extends Uses<
    "stageQueue" | "automations" | "targets" | "ledger" | "levelWrites" | "recordEvent" | "clock"
  > {
  verdicts: Verdicts;
  holds: Holds;
}

const CONCURRENCY = 64;
const DEFAULT_TIMEOUT_SECONDS = 120;
const LOOK_AGAIN_MS = 1_000;
const LONGEST_LOOK_MS = 5_000;
/** How long a look at the pods may take once the stage's time is up. */
const LAST_LOOK_MS = 500;

/**
 * Processes the `stages` queue. A job begins the next stage when the present one is done or out of time,
 * and otherwise sets a timer to look again. It needs no status, so none can hold it up.
 */
export function startStages(deps: StageDeps): void {
  const { stageQueue, automations, targets, ledger, verdicts, holds, levelWrites, recordEvent, clock } = deps;
  stageQueue.process(async (id) => {
    await levelWrites.standBack(LAST_LOOK_MS);
    const verdict = (await ledger.verdicts([id])).get(id);
    if (!verdict?.stage) return "no stage is under way";
    const cached = automations.get(id);
    const automation =
      cached && isVerdictOf(verdict, cached) ? cached : await verdicts.settleLive(id, verdict);
    if (!automation || !isReadable(automation)) return "its spec cannot be read";

    const { stageTimeoutSeconds = DEFAULT_TIMEOUT_SECONDS, actions, onExit = [] } = automation.spec;
    const deadline = verdict.stage.since + stageTimeoutSeconds * 1_000;
    const facts = await holds.factsOf(automation, verdict);
    const unseen =
      verdict.matching && whyUnseen({ targets: facts, blindSpot: targets.blindSpotOf(automation) });
    const { awaited, trouble } = unseen
      ? { awaited: ["what cannot be seen"], trouble: unseen }
      : await lookAtStage(holds, verdict, facts, Math.max(deadline - clock.now(), LAST_LOOK_MS));
    const because = trouble ? ` (${trouble})` : "";
    if (awaited.length > 0 && clock.now() < deadline) {
      const nextSecond = (Math.floor(clock.now() / LOOK_AGAIN_MS) + 1) * LOOK_AGAIN_MS;
      await stageQueue.signalAt(id, Math.min(nextSecond, deadline), "is the stage done?");
      return `the next stage waits for ${joinSome(awaited)}${because}`;
    }

    const edgeActions = (verdict.matching ? actions : onExit).filter(isEdgeAction);
    await verdicts.advanceStage(id, stampOf(verdict), !edgeActions.every(isNotification));
    if (awaited.length === 0) return "the next stage begins";

    const still = verdict.matching ? "still has pods to shed" : "is not Ready";
    const message = `after ${stageTimeoutSeconds}s, ${joinSome(awaited)} ${still}${because}; the next stage goes ahead`;
    const identity = `${verdict.transition} ${verdict.stage.holding}`;
    // Not awaited: the next stage's job must not wait for an API server that hangs.
    void recordEvent(
      regardingAutomation(automation),
      { type: "Warning", reason: "StageTimedOut", message },
      identity,
    );
    return message;
  }, CONCURRENCY);
}

/** The targets that the stage still waits for. One that cannot be looked at in time is among them. */
async function lookAtStage(holds: Holds, verdict: Verdict, all: readonly HoldFacts[], timeoutMs: number) {
  // On the way in, the stage that was just shed. On the way out, the one that was just released.
  const holding = verdict.stage?.holding ?? 0;
  const later = all.flatMap(({ stage }) => stage ?? []).filter((stage) => stage > holding);
  const inStage = all.filter(({ stage }) => stage === (verdict.matching ? holding : Math.min(...later)));

  const passed = inStage.filter(({ stamp }) => stamp === stampOf(verdict));
  const done = new Set(passed.filter(({ failure, driver }) => failure?.spent ?? !holds.driver(driver)));
  let trouble: string | undefined;
  const looks = holds.running.flatMap(({ driver }) => {
    const written = passed.filter((facts) => facts.driver === driver.name && !facts.failure);
    return driver.watch.settled(written, verdict.matching ? "shed" : "restored").map((look, at) =>
      look.then(
        (isSettled) => isSettled && done.add(written[at] as HoldFacts),
        (error) => {
          trouble = messageOf(error);
        },
      ),
    );
  });
  const isInTime = await within(Math.min(timeoutMs, LONGEST_LOOK_MS), Promise.all(looks));
  const awaited = inStage.filter((facts) => !done.has(facts)).map(({ entry }) => entry.ref);
  return { awaited, trouble: isInTime ? trouble : "the API server did not answer in time" };
}
