import type { FailedCheck } from "../../domain/automation/status.ts";
import { type Calendar, instantOf } from "../../domain/clock.ts";
import {
  type Block,
  distinct,
  earliest,
  type Findings,
  findingsOf,
  mergeFindings,
  wakeTimeOf,
} from "../../domain/guards/findings.ts";
import { isAvailable, strictest } from "../../domain/guards/strategy.ts";
import { hasFinished } from "../../domain/resize/objects.ts";
import type { ResizeOutcome } from "../../domain/resize/outcome.ts";
import type { Pod } from "../../domain/resize/pod.ts";
import { heldOf, holdersOf } from "../../domain/resize/records.ts";
import { planPartialRelease } from "../../domain/resize/release.ts";
import { type Evaluation, evaluatePod } from "../../domain/resize/steps.ts";
import { KubeError } from "../../infra/kubernetes/errors.ts";
import type { LivePod } from "../../infra/kubernetes/pods.ts";
import { claimPod } from "./claim.ts";
import type { ResizeContext } from "./context.ts";
import { driftOf } from "./drift.ts";
import { type Restore, restorePod } from "./restore.ts";
import { situationAround, situationOf } from "./situation.ts";
import type { Survey } from "./survey.ts";

/** What became of a workload's pods in one pass. */
export interface Visits extends Pick<ResizeOutcome, "evictedAt" | "wakeAt" | "steady"> {
  findings: Findings;
  releasePending: boolean;
  /** What keeps a release pending. */
  refusals: FailedCheck[];
  /** The first pod that failed. The others were still visited. */
  error?: unknown;
  /** A pod failed while it was being restored. */
  restoring?: boolean;
}

interface Visit {
  evaluation: Evaluation;
  restore: Restore;
}

const NOTHING: Evaluation = { actions: [], blocks: [], filters: [] };

/** The instant at which the first of these blocks is worth another look. Guards go by the date. */
export function wakeInstantOf(blocks: readonly Block[], calendar: Calendar): number | undefined {
  const date = wakeTimeOf(blocks);
  return date && instantOf(date, calendar);
}

function summarise(evaluations: readonly Evaluation[], calendar: Calendar) {
  const wakeAt = wakeInstantOf(
    evaluations.flatMap(({ blocks }) => blocks),
    calendar,
  );
  return { findings: mergeFindings(evaluations.map(findingsOf)), wakeAt };
}

/** For a plan or a dry run: what the rules say of each pod, with nothing written. */
export async function inspectPods(
  context: ResizeContext,
  survey: Survey,
  pods: readonly LivePod[],
): Promise<Visits> {
  const evaluations: Evaluation[] = [];
  for (const live of pods.filter(({ object }) => !hasFinished(object))) {
    evaluations.push(evaluatePod(await situationOf(context, survey, live, pods)));
  }
  return { ...summarise(evaluations, context.clock), releasePending: false, refusals: [] };
}

function resultOf(live: LivePod, { evaluation: { blocks }, restore }: Visit): string {
  if (live.evicted) return "EVICTED";
  if (live.resized) return "RESIZED";
  if (restore.pending || blocks.some(({ retryAt }) => retryAt !== undefined)) return "BLOCKED_RETRYING";
  return blocks.length > 0 || restore.refusal ? "BLOCKED" : "SKIPPED";
}

function logSummary({ log }: ResizeContext, target: string, live: LivePod, visit: Visit): void {
  const { failedChecks, appliedFilters } = findingsOf(visit.evaluation);
  if (visit.restore.refusal) failedChecks.push(visit.restore.refusal);
  const rightsizingResult = resultOf(live, visit);
  log.info(
    { target, pod: live.pod.name, failedChecks, appliedFilters, rightsizingResult },
    "rightsizing summary",
  );
}

/** Staying small must be everyone's choice. A holder that has gone made none, and a restore that began is finished. */
function staysAsItIs({ held, participants, previous, surroundings }: Survey): boolean {
  const hasSay = (holder: string) => participants.some(({ id }) => id === holder);
  if (held || participants.length === 0 || previous?.releasePending) return false;
  const holders = [...(previous?.heldBy ?? []), ...holdersOf(heldOf(surroundings.workload.annotations))];
  return participants.every(({ automation }) => automation.spec.reversal === "None") && holders.every(hasSay);
}

/** One pod at a time: first what no claim holds any more, unguarded, then what the claims ask for. */
export async function visitPods(
  context: ResizeContext,
  survey: Survey,
  pods: readonly LivePod[],
): Promise<Visits> {
  const { clock } = context;
  const { ref, held, participants, previous } = survey;
  const strategies = participants.map(({ automation }) => context.inputs.strategyOf(automation));
  const { retryMs } = strictest(strategies.filter(isAvailable));
  const plan = (pod: Pod) => planPartialRelease(situationAround(survey, pod, clock.date()));
  const drift = driftOf(survey, pods, context.settings.resyncMs, () => clock.now());
  const visits: Visit[] = [];
  const failures: { error: unknown; restoring: boolean }[] = [];
  let evictedAt = previous?.evictedAt;

  async function visit(live: LivePod): Promise<Visit> {
    if (drift.postponed.includes(live)) {
      return {
        restore: { pending: false },
        evaluation: evaluatePod(await situationOf(context, survey, live, pods)),
      };
    }
    if (staysAsItIs(survey)) await live.record([]);
    const restore = await restorePod(live, plan, clock.now() >= (evictedAt ?? 0) + retryMs);
    if (live.evicted) evictedAt = clock.now();
    if (!held || live.evicted || hasFinished(live.object)) return { restore, evaluation: NOTHING };
    return { restore, evaluation: await claimPod(live, await situationOf(context, survey, live, pods)) };
  }

  for (const live of pods.filter((each) => held || each.hasRecord)) {
    try {
      const result = await live.retrying(() => visit(live));
      if (!result) continue;
      visits.push(result);
      logSummary(context, ref, live, result);
    } catch (error) {
      // With no answer at all, the next pod would only wait as long for none.
      if (error instanceof KubeError && error.status === undefined) throw error;
      const { inPlace, evict } = plan(live.pod);
      failures.push({ error, restoring: evict || inPlace.length > 0 });
    }
  }

  const waiting = visits.map(({ restore }) => restore).filter(({ pending }) => pending);
  const retryTimes = waiting.map(({ refusal }) => (refusal ? clock.now() : (evictedAt ?? 0)) + retryMs);
  const { findings, wakeAt } = summarise(
    visits.map(({ evaluation }) => evaluation),
    clock,
  );
  return {
    findings,
    releasePending: waiting.length > 0,
    refusals: distinct(waiting.flatMap(({ refusal }) => refusal ?? [])),
    evictedAt,
    steady: drift.steady(),
    wakeAt: earliest([wakeAt, drift.dueAt, ...retryTimes]),
    error: failures[0]?.error,
    restoring: failures.some(({ restoring }) => restoring),
  };
}
