import { setImmediate } from "node:timers/promises";
import type { Outcome } from "../../domain/arbitration/outcome.ts";
import {
  type Automation,
  type AutomationId,
  hasFinalizer,
  isReadable,
} from "../../domain/automation/automation.ts";
import { buildStatus } from "../../domain/status/build.ts";
import { mergePatch } from "../../domain/status/merge-patch.ts";
import type { TargetRef } from "../../domain/targets/ref.ts";
import { carriesHold } from "../../domain/targets/target.ts";
import type { Verdict } from "../../domain/verdicts/verdict.ts";
import { type Log, messageOf } from "../../infra/log.ts";
import { describes } from "../participants.ts";
import { gather, type Prefetched, type StatusContext } from "../statuses/gather.ts";
import { type HandOn, hasPublishedFault, wantsFinalizer } from "../statuses/publish.ts";
import { needsRegistration } from "../verdicts/registration.ts";
import { autoscalerChanges, isDue } from "./due-targets.ts";

/** A resync gives way this often, so that a report never waits for one. */
const ITEMS_PER_TURN = 50;

/** Makes sure that every Automation has a verdict, and every verdict an Automation. */
export async function resyncVerdicts({
  automations,
  ledger,
  verdicts,
  clock,
  work,
  log,
}: StatusContext): Promise<void> {
  const stored = await ledger.verdicts();
  const unregistered = automations.readable().filter((each) => needsRegistration(each, stored.get(each.id)));
  await verdicts.register(unregistered);
  const overdue = [...stored].filter(([, { wakeAt = Infinity }]) => wakeAt < clock.now()).map(([id]) => id);
  if (overdue.length > 0) await verdicts.wake(overdue);
  await work.stages.signal([...stored].flatMap(([id, { stage }]) => (stage ? id : [])));

  // One that was deleted is not taken from a cache. Yet a restore of etcd may have brought it back.
  const registered = await ledger.verdicts(unregistered.map(({ id }) => id));
  const refused = unregistered.flatMap(({ id }) => (registered.has(id) ? [] : id));
  const unaccounted = [...stored].flatMap(([id, { uid, generation }]) => {
    const cached = automations.get(id);
    return (cached?.uid !== uid || cached.generation < generation) && automations.covers(id) ? id : [];
  });
  await inTurns([...refused, ...unaccounted], log, (id) => verdicts.settleLive(id, stored.get(id)));
}

/** The safety net under every signal: compares what is with what should be, and adds jobs only for the difference. */
export async function resyncWork(context: StatusContext, handOn: HandOn): Promise<void> {
  const { automations, ledger, work } = context;
  const [verdicts, outcomes, providers] = await Promise.all([
    ledger.verdicts(),
    context.outcomes.read(),
    ledger.providers(),
  ]);
  await work.targets.signal(await dueTargets(context, outcomes, verdicts));
  await context.guards.resync();

  const due: AutomationId[] = [];
  await inTurns(automations.all(), context.log, async (automation) => {
    if (await isStatusDue(context, automation, verdicts.get(automation.id), { providers, outcomes })) {
      due.push(automation.id);
    }
    if (automation.status.occurrences?.length) await handOn(automation);
  });
  await work.statuses.signal(due);
  if (context.settings.detectHpa) await work.targets.signal(await autoscalerChanges(context, outcomes));
}

async function dueTargets(
  context: StatusContext,
  outcomes: Map<TargetRef, Outcome>,
  verdicts: Map<AutomationId, Verdict>,
) {
  const { automations, targets } = context;
  // Held targets are found by their annotations too, so one that no spec names any more is not stranded.
  const refs = new Set([
    ...outcomes.keys(),
    ...targets.all().flatMap((each) => (carriesHold(each) ? each.ref : [])),
  ]);
  await inTurns(automations.readable(), context.log, (automation) => {
    for (const ref of targets.of(automation).keys()) refs.add(ref);
  });
  const recorded = await context.outcomes.recordedRefs();
  const due = recorded.filter((ref) => !refs.has(ref) && targets.covers(ref) && !targets.get(ref));
  await inTurns(refs, context.log, (ref) => {
    if (isDue(context, ref, outcomes.get(ref), verdicts)) due.push(ref);
  });
  return due;
}

async function isStatusDue(
  context: StatusContext,
  automation: Automation,
  verdict: Verdict | undefined,
  read: Prefetched,
) {
  if (automation.deleting) return hasFinalizer(automation);
  if (!isReadable(automation)) return !hasPublishedFault(automation);
  if (!describes(verdict, automation)) return false;
  if (hasFinalizer(automation) !== wantsFinalizer(context, automation)) return true;
  return (
    mergePatch(automation.status, buildStatus(await gather(context, automation, verdict, read))) !== undefined
  );
}

/** Visits every item, even if some cannot be: one bad record must not take the net from under all the others. */
async function inTurns<T>(items: Iterable<T>, log: Log, visit: (item: T) => unknown): Promise<void> {
  const errors: string[] = [];
  let count = 0;
  for (const item of items) {
    try {
      await visit(item);
    } catch (error) {
      errors.push(messageOf(error));
    }
    if (++count % ITEMS_PER_TURN === 0) await setImmediate();
  }
  if (errors.length > 0)
    log.warn({ skipped: errors.length, error: errors[0] }, "a resync skipped some objects");
}
