import { type AutomationId, hasFinalizer, isReadable } from "../../domain/automation/automation.ts";
import { isEqual } from "../../domain/status/merge-patch.ts";
import type { TargetRef } from "../../domain/targets/ref.ts";
import { carriesHold, fingerprintOf, type Target } from "../../domain/targets/target.ts";
import type { Slots } from "../../infra/queues/slots.ts";
import type { WorkerContext } from "../context.ts";
import { batched } from "./batch.ts";
import { signalChanged } from "./due-targets.ts";

const EDIT_DELAY_MS = 2;
/** Long enough for the pass that made a change to store its outcome. */
const TARGET_DELAY_MS = 100;
/** In mid-shed a pass takes longer than that, and every worker would take its first write for drift. */
const LONGEST_YIELD_MS = 2_000;

/** Turns what the watches see into work. Every worker sees everything, and only the first to act has any effect. */
export function followChanges(context: WorkerContext, levelWrites: Slots): void {
  const { automations, targets, verdicts, work, log } = context;

  const edited = batched<AutomationId>(EDIT_DELAY_MS, log, async (ids) => {
    const current = ids.flatMap((id) => automations.get(id) ?? []);
    await verdicts.register(current.filter(isReadable));
    const unreadable = current.filter((automation) => !isReadable(automation));
    await work.statuses.signal(unreadable.map(({ id }) => id));
  });
  const deleted = batched<{ id: AutomationId; uid: string }>(EDIT_DELAY_MS, log, (gone) =>
    verdicts.forget(gone),
  );
  const stripped = batched<AutomationId>(EDIT_DELAY_MS, log, (ids) => work.statuses.signal(ids));
  const changed = batched<TargetRef>(TARGET_DELAY_MS, log, async (refs) => {
    await levelWrites.standBack(LONGEST_YIELD_MS);
    await signalChanged(context, refs);
  });

  automations.onChange((current, previous) => {
    const replaced = current?.uid !== previous?.uid;
    if (previous && replaced) deleted({ id: previous.id, uid: previous.uid });
    if (replaced || current?.generation !== previous?.generation) {
      if (current) edited(current.id);
      for (const ref of targets.heldBy((current ?? previous)?.id ?? "")) changed(ref);
    } else if (current && previous && hasFinalizer(previous) && !hasFinalizer(current)) stripped(current.id);
  });

  const concernsUs = (target: Target) =>
    carriesHold(target) || automations.interestedIn(target.ref).length > 0;
  targets.onChange((current, previous) => {
    const target = current ?? previous;
    if (!target || !(concernsUs(target) || (previous && carriesHold(previous)))) return;
    const same = current && previous && fingerprintOf(current) === fingerprintOf(previous);
    if (!same || !isEqual(current.labels, previous.labels)) changed(target.ref);
  });
  targets.onNamespaceChange((namespace) => {
    for (const target of targets.all())
      if (target.namespace === namespace && concernsUs(target)) changed(target.ref);
  });
}
