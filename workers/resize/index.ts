import type { WorkloadObject } from "../../domain/resize/objects.ts";
import { resizeReport } from "../../domain/resize/outcome.ts";
import type { TargetRef } from "../../domain/targets/ref.ts";
import type { GuardInputs } from "../../infra/kubernetes/guard-inputs.ts";
import { targetPath } from "../../infra/kubernetes/paths.ts";
import { watchResizeInputs } from "../../infra/kubernetes/resize-inputs.ts";
import { Slots } from "../../infra/queues/slots.ts";
import { ResizeOutcomes } from "../../infra/redis/resize-outcomes.ts";
import { EarlierReports } from "../backlog.ts";
import type { WorkerContext } from "../context.ts";
import type { Resizing } from "../guards/index.ts";
import { admissionSubject } from "./admission.ts";
import { inspect } from "./apply.ts";
import { ResizePass } from "./pass.ts";
import { entriesOf, surveyOf } from "./survey.ts";
import { overdueResizes, watchForResizes } from "./triggers.ts";

/** Few, so that resizing never crowds out the writes that shed whole workloads. */
const MAX_CONCURRENCY = 4;

export function startResizing(base: WorkerContext, guardInputs: GuardInputs): Resizing {
  const { settings, work, kube, clock } = base;
  const inputs = watchResizeInputs(base, settings.watchNamespace, guardInputs);
  const resizeOutcomes = new ResizeOutcomes(base.redis);
  const context = { ...base, inputs, resizeOutcomes };
  let startedAt = 0;
  let isSynced = false;

  const synced = Promise.all([inputs.synced, base.synced]).then(() => {
    isSynced = true;
    startedAt = clock.now();
    if (base.signal.aborted) return;
    watchForResizes(context);
    work.resizes.processInSlots(
      new Slots(Math.min(settings.concurrency, MAX_CONCURRENCY)),
      async (ref, waitAside) => {
        const earlierReports = new EarlierReports(base.stateChanges.lanes, waitAside, base.signal);
        return new ResizePass(context, ref, await resizeOutcomes.fileOf(ref), earlierReports).run();
      },
      { byGroup: true },
    );
  });

  return {
    synced,
    subjectOf: async (namespace, pod) => (isSynced ? admissionSubject(context, namespace, pod) : undefined),

    async pendingReleases() {
      return [...(await resizeOutcomes.read()).values()].filter(({ releasePending }) => releasePending)
        .length;
    },

    async resizeReports({ id }, refs) {
      const outcomes = await resizeOutcomes.read(refs);
      return refs.map((ref) => resizeReport(ref, outcomes.get(ref), id));
    },

    async planResize({ ref }, participants) {
      const object = await kube.find<WorkloadObject>(targetPath(ref));
      const survey = surveyOf(context, ref, object, { participants: [...participants], unreadable: [] });
      const { pods, findings } = await inspect(context, survey);
      return entriesOf(context, survey, pods, findings);
    },

    async renewBudgets(only?: TargetRef) {
      const outcomes = await resizeOutcomes.read(only === undefined ? undefined : [only]);
      const refs = [...outcomes].flatMap(([ref, { failure }]) => (failure ? ref : []));
      await resizeOutcomes.renewBudgets(refs);
      await work.resizes.signal(refs);
      return refs;
    },

    async resync() {
      await synced;
      // Pods may have changed while no worker was watching, so a start counts as a rescan.
      const since = Math.max(startedAt, clock.now() - inputs.configuration().rescanMs);
      await work.resizes.signal(await overdueResizes(context, since));
    },
  };
}
