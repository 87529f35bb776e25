import { namespaceProtected } from "../../domain/guards/checks.ts";
import { earliest, type Findings, findingsOf, mergeFindings } from "../../domain/guards/findings.ts";
import { summaryOf } from "../../domain/resize/entries.ts";
import type { WorkloadObject } from "../../domain/resize/objects.ts";
import { heldOf, sameCells, withSummaries } from "../../domain/resize/records.ts";
import { isConflict } from "../../infra/kubernetes/errors.ts";
import { targetPath } from "../../infra/kubernetes/paths.ts";
import type { LivePod } from "../../infra/kubernetes/pods.ts";
import type { ResizeContext } from "./context.ts";
import { recordOn, writeRecord } from "./record.ts";
import { podsOf, type Survey } from "./survey.ts";
import { inspectPods, type Visits, visitPods, wakeInstantOf } from "./visit.ts";

export interface Applied extends Visits {
  pods: LivePod[];
  /** The held cells are new, different or gone. */
  cellsChanged: boolean;
}

/** What holds for the workload as a whole, even when it has no pods to say so. */
function withWorkloadFindings(
  { clock }: ResizeContext,
  { surroundings, fold, held }: Survey,
  visits: Visits,
): Visits {
  const protection = held ? namespaceProtected(surroundings.namespace, surroundings.configuration) : [];
  return {
    ...visits,
    findings: mergeFindings([findingsOf({ blocks: protection, filters: [] }), visits.findings]),
    wakeAt: earliest([
      visits.wakeAt,
      wakeInstantOf(
        fold.offers.flatMap(({ blocks }) => blocks),
        clock,
      ),
    ]),
  };
}

/** What a pass would find. Nothing is written. */
export async function inspect(context: ResizeContext, survey: Survey): Promise<Applied> {
  const pods = await podsOf(context, survey);
  return {
    ...withWorkloadFindings(context, survey, await inspectPods(context, survey, pods)),
    pods,
    cellsChanged: false,
  };
}

/** Adds what was found to the record. The workload's controller has written its status since, so it is read again. */
async function writeSummaries(
  context: ResizeContext,
  survey: Survey,
  written: WorkloadObject,
  findings: Findings,
) {
  const { ref, held, fold, timeoutMs } = survey;
  const summarised = held && withSummaries(held, summaryOf(fold, findings));
  if (!summarised || recordOn(written) === JSON.stringify(summarised)) return;
  try {
    const fresh = await context.kube.find<WorkloadObject>(targetPath(ref), { timeoutMs });
    if (fresh && recordOn(fresh) === recordOn(written))
      await writeRecord(context, ref, fresh, summarised, timeoutMs);
  } catch (error) {
    if (!isConflict(error)) throw error;
    await context.work.resizes.signal([ref]);
  }
}

/** The record first, so that new pods already start at the right size, then the pods, then what was found. */
export async function apply(context: ResizeContext, survey: Survey): Promise<Applied> {
  const { ref, object, held, surroundings, timeoutMs } = survey;
  const isProtected = held && surroundings.configuration.protects(surroundings.namespace.name);
  let written: WorkloadObject | undefined;
  let refusal: unknown;
  try {
    if (object && !isProtected) written = await writeRecord(context, ref, object, held, timeoutMs);
  } catch (error) {
    // A record that cannot be removed is no reason to keep the pods small.
    if (held || isConflict(error)) throw error;
    refusal = error;
  }

  const pods = await podsOf(context, survey);
  const visits = withWorkloadFindings(context, survey, await visitPods(context, survey, pods));
  if (written) await writeSummaries(context, survey, written, visits.findings);
  const cellsChanged = written !== undefined && !sameCells(heldOf(surroundings.workload.annotations), held);
  return { ...visits, pods, cellsChanged, error: visits.error ?? refusal };
}
