import { isBehind } from "../domain/arbitration/outcome.ts";
import { isEdgeAction, isNotification } from "../domain/automation/action-types.ts";
import { type AutomationId, isReadable } from "../domain/automation/automation.ts";
import type { LabelSelector } from "../domain/automation/target-schema.ts";
import type { KubeObject } from "../domain/resources/object.ts";
import { isCaughtUp, joinSome, whyUnseen } from "../domain/status/facts.ts";
import type { TargetReport } from "../domain/status/target-report.ts";
import { matchesLabels } from "../domain/targets/selectors.ts";
import type { Target } from "../domain/targets/target.ts";
import { stampOf } from "../domain/verdicts/verdict.ts";
import { hasStatus } from "../infra/kubernetes/errors.ts";
import { regardingAutomation } from "../infra/kubernetes/events.ts";
import { PODS, pathOf } from "../infra/kubernetes/paths.ts";
import { messageOf } from "../infra/log.ts";
import type { Slots } from "../infra/queues/slots.ts";
import { within } from "../infra/sleep.ts";
import { describes } from "./participants.ts";
import { type Gathered, gather, type StatusContext } from "./statuses/gather.ts";

const CONCURRENCY = 64;
const DEFAULT_TIMEOUT_SECONDS = 120;
const LOOK_AGAIN_MS = 1_000;
const LONGEST_LOOK_MS = 5_000;
/** How long a look at the pods may take once the stage's time is up. */
const LAST_LOOK_MS = 500;

/** Processes the `stages` queue, which moves staged sequences on. It needs no status, so none can hold it up. */
export function startStages(context: StatusContext, levelWrites: Slots): void {
  context.work.stages.process(async (id) => {
    await levelWrites.standBack(LAST_LOOK_MS);
    return tendStage(context, id);
  }, CONCURRENCY);
}

/** Begins the next stage when the present one is done or out of time, and otherwise sets a timer to look again. */
async function tendStage(context: StatusContext, id: AutomationId): Promise<string> {
  const { automations, ledger, verdicts, work, clock } = context;
  const verdict = (await ledger.verdicts([id])).get(id);
  if (!verdict?.stage) return "no stage is under way";
  const cached = automations.get(id);
  const automation = cached && describes(verdict, cached) ? cached : await verdicts.settleLive(id, verdict);
  if (!automation || !isReadable(automation)) return "its spec cannot be read";

  const { stageTimeoutSeconds = DEFAULT_TIMEOUT_SECONDS, actions, onExit = [] } = automation.spec;
  const deadline = verdict.stage.since + stageTimeoutSeconds * 1_000;
  const facts = await gather(context, automation, verdict);
  const { awaited, trouble } = await lookAtStage(
    context,
    facts,
    Math.max(deadline - clock.now(), LAST_LOOK_MS),
  );
  const because = trouble ? ` (${trouble})` : "";
  if (awaited.length > 0 && clock.now() < deadline) {
    const nextSecond = (Math.floor(clock.now() / LOOK_AGAIN_MS) + 1) * LOOK_AGAIN_MS;
    await work.stages.signalAt(id, Math.min(nextSecond, deadline), "is the stage done?");
    return `the next stage waits for ${joinSome(awaited)}${because}`;
  }

  const edgeActions = (verdict.matching ? actions : onExit).filter(isEdgeAction);
  await verdicts.advanceStage(id, stampOf(verdict), !edgeActions.every(isNotification));
  if (awaited.length === 0) return "the next stage begins";

  const still = verdict.matching ? "still has pods to shed" : "is not Ready";
  const message = `after ${stageTimeoutSeconds}s, ${joinSome(awaited)} ${still}${because}; the next stage goes ahead`;
  // Not awaited: the next stage's job must not wait for an API server that hangs.
  void context.recordEvent(
    regardingAutomation(automation),
    { type: "Warning", reason: "StageTimedOut", message },
    `${verdict.transition} ${verdict.stage.holding}`,
  );
  return message;
}

/** The targets that the stage still waits for. One that cannot be looked at in time is among them. */
async function lookAtStage(context: StatusContext, facts: Gathered, timeoutMs: number) {
  const unseen = facts.verdict.matching ? whyUnseen(facts) : undefined;
  if (unseen) return { awaited: ["what cannot be seen"], trouble: unseen };
  const reports = reportsOfStage(facts);

  const terminatingIn = terminatingPods(context);
  let trouble: string | undefined;
  const looks = reports.map(async (report) => {
    try {
      return await isDone(context, facts, report, terminatingIn);
    } catch (error) {
      trouble = messageOf(error);
      return false;
    }
  });
  const done = await within(Math.min(timeoutMs, LONGEST_LOOK_MS), Promise.all(looks));
  const awaited = reports.filter((_, at) => !done?.[at]).map(({ entry }) => entry.ref);
  return { awaited, trouble: done ? trouble : "the API server did not answer in time" };
}

/** On the way in, the stage that was just shed. On the way out, the one that was just released. */
function reportsOfStage({ verdict, reports, intents }: Gathered): TargetReport[] {
  const holding = verdict.stage?.holding ?? 0;
  const stageOf = ({ entry }: TargetReport) =>
    intents
      .get(entry.ref)
      ?.filter(({ onExit, aspect }) => !onExit && (aspect === "resize") === (entry.resize !== undefined))
      .sort((a, b) => a.order - b.order)[0]?.stage;
  const later = reports.flatMap((report) => stageOf(report) ?? []).filter((stage) => stage > holding);
  const current = verdict.matching ? holding : Math.min(...later);
  return reports.filter((report) => stageOf(report) === current);
}

async function isDone(
  { targets, settings }: StatusContext,
  { verdict, outcomes }: Gathered,
  report: TargetReport,
  terminatingIn: ReturnType<typeof terminatingPods>,
): Promise<boolean> {
  const { ref, resize, effective, failedChecks, appliedFilters } = report.entry;
  if (!isCaughtUp({ verdict, reports: [report] })) return false;
  if (report.failure) return report.failure.spent;
  if (resize) {
    const cannotProgress = Boolean(failedChecks?.length || appliedFilters?.length);
    return verdict.matching ? resize.podsAtSize === resize.pods || cannotProgress : !report.releasePending;
  }
  if (settings.dryRun || (verdict.matching && effective === undefined)) return true;

  const cached = targets.covers(ref) ? targets.get(ref) : undefined;
  const target = cached && !isBehind(cached, outcomes.get(ref)?.seen) ? cached : await targets.readLive(ref);
  if (!target?.rollout) return true;
  const { current, pods, ready } = target.rollout;
  if (!verdict.matching) return current && ready >= target.level;
  // A Deployment stops counting a pod when it is told to stop, and not when it has.
  return current && pods <= target.level && !(await terminatingIn(target.namespace)).some(isPodOf(target));
}

const isPodOf =
  ({ rollout }: Target) =>
  ({ metadata }: KubeObject) =>
    matchesLabels((rollout?.podSelector ?? {}) as LabelSelector, metadata.labels ?? {});

/** Lists a namespace's pods once, however many of its workloads ask. Without the permission, none is seen. */
function terminatingPods({ kube }: StatusContext) {
  const lists = new Map<string | undefined, Promise<KubeObject[]>>();
  const list = (namespace: string | undefined) =>
    kube.list(pathOf(PODS, namespace), { metadataOnly: true, timeoutMs: LONGEST_LOOK_MS }).then(
      (pods) => pods.filter(({ metadata }) => metadata.deletionTimestamp),
      (error) => (hasStatus(error, 403) ? [] : Promise.reject(error)),
    );
  return (namespace: string | undefined): Promise<KubeObject[]> => {
    const pods = lists.get(namespace) ?? list(namespace);
    lists.set(namespace, pods);
    return pods;
  };
}
