import { isBehind } from "../../domain/arbitration/outcome.ts";
import type { LabelSelector } from "../../domain/automation/target-schema.ts";
import { isCaughtUp, joinSome } from "../../domain/status/facts.ts";
import type { TargetReport } from "../../domain/status/target-report.ts";
import { selectorQuery } from "../../domain/targets/selectors.ts";
import type { Target } from "../../domain/targets/target.ts";
import { stampOf } from "../../domain/verdicts/verdict.ts";
import { hasStatus } from "../../infra/kubernetes/errors.ts";
import { regardingAutomation } from "../../infra/kubernetes/events.ts";
import { PODS, pathOf } from "../../infra/kubernetes/paths.ts";
import type { Gathered, StatusContext } from "./gather.ts";

const DEFAULT_TIMEOUT_SECONDS = 120;
const LOOK_AGAIN_MS = 1_000;

/** Moves a staged sequence on when its wait is over, and otherwise sets a timer to look again. */
export async function tendStages(context: StatusContext, facts: Gathered): Promise<string | undefined> {
  const { automation, verdict, now } = facts;
  if (!verdict.stage) return undefined;
  const timeoutSeconds = automation.spec.stageTimeoutSeconds ?? DEFAULT_TIMEOUT_SECONDS;
  const awaited = await awaitedTargets(context, facts, verdict.stage.holding);

  if (awaited.length > 0 && now < verdict.stage.since + timeoutSeconds * 1_000) {
    const nextSecond = (Math.floor(Date.now() / LOOK_AGAIN_MS) + 1) * LOOK_AGAIN_MS;
    await context.work.statuses.signalAt(automation.id, nextSecond, "is the stage done?");
    return `the next stage waits for ${joinSome(awaited)}`;
  }
  if (awaited.length > 0) {
    const still = verdict.matching ? "still has pods to shed" : "is not Ready";
    const message = `after ${timeoutSeconds}s, ${joinSome(awaited)} ${still}; the next stage goes ahead`;
    const event = { type: "Warning", reason: "StageTimedOut", message } as const;
    await context.recordEvent(
      regardingAutomation(automation),
      event,
      `${verdict.transition} ${verdict.stage.holding}`,
    );
  }
  await context.verdicts.advanceStage(automation.id, stampOf(verdict));
  return "the next stage begins";
}

/** On the way in, the stage that was just shed. On the way out, the one that was just released. */
async function awaitedTargets(context: StatusContext, facts: Gathered, holding: number): Promise<string[]> {
  const { verdict, reports, intents } = facts;
  const stageOf = ({ entry }: TargetReport) =>
    intents
      .get(entry.ref)
      ?.filter(({ onExit, aspect }) => !onExit && (aspect === "resize") === (entry.resize !== undefined))
      .sort((a, b) => a.order - b.order)[0]?.stage;
  const later = reports.flatMap((report) => stageOf(report) ?? []).filter((stage) => stage > holding);
  const current = verdict.matching ? holding : Math.min(...later);

  const awaited: string[] = [];
  for (const report of reports) {
    const isPassDue = !isCaughtUp({ verdict, reports: [report] });
    if (stageOf(report) === current && (isPassDue || !(await isDone(context, facts, report)))) {
      awaited.push(report.entry.ref);
    }
  }
  return awaited;
}

async function isDone(context: StatusContext, { verdict, outcomes }: Gathered, report: TargetReport) {
  const { ref, resize, effective, failedChecks, appliedFilters } = report.entry;
  if (report.failure) return report.failure.spent;
  if (resize) {
    const cannotProgress = Boolean(failedChecks?.length || appliedFilters?.length);
    return verdict.matching ? resize.podsAtSize === resize.pods || cannotProgress : !report.releasePending;
  }
  if (context.settings.dryRun || (verdict.matching && effective === undefined)) return true;

  const cached = context.targets.get(ref);
  const target =
    cached && !isBehind(cached, outcomes.get(ref)?.seen) ? cached : await context.targets.readLive(ref);
  if (!target?.rollout) return true;
  const { current, pods, ready } = target.rollout;
  if (!verdict.matching) return current && ready >= target.level;
  return current && pods <= target.level && !(await hasTerminatingPods(context, target));
}

/** A Deployment stops counting a pod when it is told to stop, and not when it has. */
async function hasTerminatingPods({ kube }: StatusContext, { namespace, rollout }: Target): Promise<boolean> {
  const query = { labelSelector: selectorQuery((rollout?.podSelector ?? {}) as LabelSelector) };
  try {
    const pods = await kube.list(pathOf(PODS, namespace), { query });
    return pods.some(({ metadata }) => metadata.deletionTimestamp);
  } catch (error) {
    if (hasStatus(error, 403)) return false;
    throw error;
  }
}
