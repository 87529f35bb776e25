import { inputsOf } from "../../domain/arbitration/outcome.ts";
import { isReadable } from "../../domain/automation/automation.ts";
import { isWorkload, type OwnerRef, splitOwner } from "../../domain/resize/owners.ts";
import { HELD_RESOURCES } from "../../domain/resize/records.ts";
import type { TargetRef } from "../../domain/targets/ref.ts";
import { intentsFor } from "../../domain/targets/selectors.ts";
import type { Target } from "../../domain/targets/target.ts";
import { refsOf, signaller } from "../guards/signals.ts";
import type { ResizeContext } from "./context.ts";
import { questionOf } from "./question.ts";

const carriesRecord = (target: Target | undefined) => target?.annotations[HELD_RESOURCES] !== undefined;

/** Signals a workload whenever something changes that its last pass looked at. */
export function watchForResizes(context: ResizeContext): void {
  const { inputs, targets, automations, work } = context;
  const signal = signaller(context, work.resizes);
  const everyResize = () => refsOf(context, automations.readable(), "resize");

  const isNamed = (ref: TargetRef, target: Target | undefined) =>
    automations.interestedIn(ref).some((id) => {
      const automation = automations.get(id);
      if (!automation || !isReadable(automation)) return false;
      return intentsFor(automation, { ref, target, aspect: "resize" }, targets.namespaceLabels).length > 0;
    });
  const matters = (ref: TargetRef, target = targets.get(ref)) =>
    carriesRecord(target) || isNamed(ref, target);
  const heldIn = (namespace: string | undefined) =>
    targets
      .all()
      .flatMap((target) => (target.namespace === namespace && carriesRecord(target) ? target.ref : []));

  targets.onChange((current, previous) => {
    const summary = (target?: Target) =>
      JSON.stringify([target?.uid, target?.generation, target?.labels, target?.annotations]);
    const concerned = [current, previous].find(
      (target) => target && isWorkload(target.ref) && matters(target.ref, target),
    );
    if (concerned && summary(current) !== summary(previous)) signal([concerned.ref]);
  });
  targets.onNamespaceChange((namespace) =>
    signal([...heldIn(namespace), ...everyResize().filter((ref) => splitOwner(ref).namespace === namespace)]),
  );
  // A verdict signals the targets that its spec names. These are the ones that only a selector had found.
  automations.onChange((current, previous) => {
    if (previous && isReadable(previous) && current?.generation !== previous.generation)
      signal(refsOf(context, [previous], "resize"));
  });

  inputs.pods.onChange(({ values }) => {
    for (const { parent, labelled } of values) {
      const ref = inputs.cachedOwner(parent) ?? parent;
      if (labelled || (isWorkload(ref) && matters(ref))) signal([ref]);
    }
  });
  inputs.replicaSets.onChange(({ namespace, name, values }) => {
    const owners = values.map(({ owner }) => owner);
    signal(owners.flatMap((ref) => (ref && isWorkload(ref) && matters(ref) ? ref : [])));
    const isOrphaned = owners[0] !== undefined && owners.at(-1) === undefined;
    if (isOrphaned) signal([`ReplicaSet/${namespace}/${name}`]);
  });
  for (const autoscalers of [inputs.hpas, inputs.vpas]) {
    autoscalers.onChange(({ values }) =>
      signal(values.flatMap(({ target }) => (target && isWorkload(target) && matters(target) ? target : []))),
    );
  }
  for (const cache of [inputs.quotas, inputs.limitRanges])
    cache.onChange(({ namespace }) => signal(heldIn(namespace)));
  inputs.namespaces.onChange(({ name }) => signal(heldIn(name)));
}

/** How late a timer may be before it counts as lost. */
const TIMER_GRACE_MS = 5_000;

/** The workloads whose last pass is missing, out of date or older than `since`. */
export async function overdueResizes(context: ResizeContext, since: number): Promise<OwnerRef[]> {
  const { inputs, targets, automations, participants, resizeOutcomes, ledger } = context;
  const outcomes = await resizeOutcomes.read();
  const marked = new Set([
    ...targets.all().flatMap((target) => (isWorkload(target.ref) && carriesRecord(target) ? target.ref : [])),
    ...inputs.pods
      .all()
      .flatMap(({ parent, labelled }) => (labelled ? (inputs.cachedOwner(parent) ?? parent) : [])),
  ]);
  const refs = [
    ...new Set([...refsOf(context, automations.readable(), "resize"), ...marked, ...outcomes.keys()]),
  ];
  const questions = refs
    .filter(isWorkload)
    .map((ref) => questionOf(ref, targets.get(ref), outcomes.get(ref)));
  const verdicts = await ledger.verdicts([
    ...new Set(questions.flatMap(({ ref, holders }) => participants.candidates(ref, holders))),
  ]);
  const stamps = new Map(
    questions.map((question) => [
      question.ref,
      inputsOf(participants.fromCache(question, verdicts).participants),
    ]),
  );
  return refs.filter((ref) => {
    const [outcome, stamp = ""] = [outcomes.get(ref), stamps.get(ref)];
    if (!outcome) return marked.has(ref) || stamp !== "";
    return (
      outcome.inputs !== stamp ||
      outcome.at < since ||
      (outcome.wakeAt ?? Infinity) < context.clock.now() - TIMER_GRACE_MS
    );
  });
}
