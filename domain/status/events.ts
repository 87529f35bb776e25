import { isEdgeAction } from "../automation/action-types.ts";
import { conditionsIn, describeGate } from "../automation/conditions.ts";
import { allActionsOf } from "../automation/spec.ts";
import type { AutomationStatus, TargetStatus } from "../automation/status.ts";
import { invalidExemptionMessage } from "../holds/exemption.ts";
import { autoscalerMessage } from "../holds/explain.ts";
import { describeLevel } from "../holds/kinds/kind.ts";
import { kindOf } from "../holds/kinds/ref.ts";
import { KEEPERS_SETTING } from "../holds/kinds/registry.ts";
import type { EventNote } from "../holds/outcome.ts";
import { API_GROUP } from "../resources/names.ts";
import { type Flip, NO_STAGE } from "../state/verdict.ts";
import { conditionOf, sameEntry } from "./build.ts";
import { describeChecks, describeExemption } from "./conditions.ts";
import { type Facts, joinSome } from "./facts.ts";
import { isEqual } from "./merge-patch.ts";
import { firesEdgeActions, MAX_OCCURRENCES, unpublishedFlips } from "./outbox.ts";
import { describeDisagreement } from "./target-facts.ts";

const normal = (reason: string, message: string): EventNote => ({ type: "Normal", reason, message });
const warning = (reason: string, message: string): EventNote => ({ type: "Warning", reason, message });

/** Reasons that get an Event when a condition changes to them. */
const RECORDED = {
  Ready: ["ActionFailed", "StateKeyUnavailable", "ObservationStale", "TemplateWillNotRender", "RestoreCycle"],
  Applied: [
    "RetryBudgetExhausted",
    "TargetWouldLoseData",
    "BaselineUnreadable",
    "TargetManagedByHPA",
    "DeferredToOtherAutomation",
    "DryRun",
  ],
} as const;

/** The Events for a change of status. They come from the difference, so each comes once. */
export function eventsOf(facts: Facts, next: AutomationStatus): EventNote[] {
  const { spec, status: previous } = facts.automation;
  const flips = unpublishedFlips(facts).flatMap((flip) => [
    normal(flip.matching ? "StateEntered" : "StateExited", describeFlip(flip)),
    ...(spec.dryRun ? [normal("DryRun", describePreview(flip, next))] : []),
    ...(firesEdgeActions(spec, flip) && overflows(flip, next)
      ? [warning("EdgeActionSkipped", OVERFLOW)]
      : []),
  ]);
  const conditions = (["Ready", "Applied"] as const).flatMap((type) => {
    const { reason = "", message = "" } = conditionOf(next, type) ?? {};
    const isNew = reason !== conditionOf(previous, type)?.reason;
    if (!isNew || !RECORDED[type].some((recorded) => recorded === reason)) return [];
    if (reason === "DryRun") return spec.dryRun ? [] : normal(reason, message);
    if (reason === "TargetManagedByHPA") return warning(reason, describeAutoscalers(next));
    return (reason === "DeferredToOtherAutomation" ? normal : warning)(reason, message);
  });
  const targets = (next.targets ?? []).flatMap((entry) =>
    targetEvents(
      entry,
      previous.targets?.find((was) => sameEntry(was, entry)),
    ),
  );
  return [...forgottenFlips(facts), ...flips, ...openedGates(facts, next), ...conditions, ...targets];
}

function openedGates(
  { automation: { spec, status: previous } }: Facts,
  { matching, stage }: AutomationStatus,
): EventNote[] {
  // A match without stages that an edit gives gates has passed none.
  if (!matching || (previous.matching && !previous.stage)) return [];
  const [from, to] = [previous.stage?.reached ?? NO_STAGE, stage?.reached ?? NO_STAGE];
  return (conditionsIn(spec).gates ?? [])
    .filter((gate) => gate.stage > from && gate.stage <= to)
    .map((gate) =>
      normal("GateOpened", `stage ${gate.stage} has started; it waited until ${describeGate(gate)}`),
    );
}

/** A verdict keeps only so many flips for a status that is not being written. */
function forgottenFlips(facts: Facts): EventNote[] {
  const { spec, status } = facts.automation;
  const forgotten = (unpublishedFlips(facts)[0]?.transition ?? 0) - (status.transition ?? 0) - 1;
  if (forgotten <= 0 || !allActionsOf(spec).some(isEdgeAction)) return [];
  const cause = "the condition flipped too often while status could not be written";
  return [
    warning("EdgeActionSkipped", `the edge actions of ${forgotten} transitions are not sent: ${cause}`),
  ];
}

const OVERFLOW = `this transition's edge actions are not sent: ${MAX_OCCURRENCES} earlier ones are still waiting`;

const overflows = (flip: Flip, { occurrences = [] }: AutomationStatus) =>
  occurrences.length >= MAX_OCCURRENCES &&
  occurrences.every(({ transition }) => transition !== flip.transition);

function describeFlip({ matching, change, drill, edit }: Flip): string {
  if (edit === "released")
    return "it was suspended or deleted while it matched, which exitOnRelease counts as an exit";
  if (edit === "resumed") return "it was resumed while it matches, which exitOnRelease counts as an entry";
  const quoted = (value?: string) => (value === undefined ? "nothing" : `"${value}"`);
  const cause = change
    ? `${change.key} went from ${quoted(change.from)} to ${quoted(change.to)}`
    : "no key changed its value";
  const override = { override: ", by an override", "override ended": ", as an override ended", none: "" };
  return `the condition ${matching ? "holds" : "has ended"}: ${cause}${override[drill ?? "none"]}`;
}

const fromStatus = (level: string) => level.replace(/^1 replicas$/, "1 replica");

function describePreview({ matching }: Flip, { targets = [] }: AutomationStatus): string {
  const changes = targets.flatMap(({ ref, preview }) => {
    if (matching) return preview?.level ? `${ref} would be held at ${fromStatus(preview.level)}` : [];
    return preview?.onExit ? `${ref} would be released: ${fromStatus(preview.onExit)}` : [];
  });
  return `dry run: ${joinSome(changes) || "no level would change"}; nothing was written or sent`;
}

const describeAutoscalers = ({ targets = [] }: AutomationStatus) =>
  joinSome(targets.flatMap(({ ref, managedBy }) => (managedBy ? autoscalerMessage(ref, managedBy) : [])));

function targetEvents(entry: TargetStatus, before: TargetStatus | undefined): EventNote[] {
  const { ref, reversalDisagreement, contestedBy } = entry;
  const events: EventNote[] = [];
  if (reversalDisagreement && !isEqual(reversalDisagreement, before?.reversalDisagreement)) {
    const lowest = describeLevel(
      kindOf(ref),
      Math.min(...reversalDisagreement.map(({ desired }) => desired)),
    );
    const advice = `On release ${lowest} wins, as the most restrictive; one of these specs has to change`;
    events.push(warning("ReversalDisagreement", `${ref}: ${describeDisagreement(entry)}. ${advice}`));
  }
  if (contestedBy && !before?.contestedBy)
    events.push(warning("TargetContested", describeFight(ref, contestedBy)));
  if (entry.exemptUntil !== before?.exemptUntil)
    events.push(
      entry.exemptUntil
        ? normal("TargetExempted", `${describeExemption(entry)}: it is at its baseline, and no claim applies`)
        : normal("ExemptionEnded", `${ref} is no longer exempt`),
    );
  if (entry.invalidExemption && entry.invalidExemption !== before?.invalidExemption)
    events.push(warning("ExemptionIgnored", `${ref}: ${invalidExemptionMessage(entry.invalidExemption)}`));
  for (const { ref: keeper, problem } of entry.keepers ?? []) {
    if (problem && !before?.keepers?.some((was) => was.ref === keeper && was.problem))
      events.push(
        warning("KeeperNotHeld", `${ref} is held, but its keeper ${keeper} may undo that: ${problem}`),
      );
  }

  const namesOf = (each?: TargetStatus) =>
    [...new Set(each?.failedChecks?.map(({ name }) => name))].sort().join();
  if (entry.failedChecks && namesOf(entry) !== namesOf(before)) {
    events.push(warning("PrecheckFailed", joinSome(describeChecks(entry))));
  }
  return events;
}

function describeFight(ref: string, manager: string): string {
  const pointers = kindOf(ref).pointers.join(" and ");
  return [
    `${ref}: ${manager} keeps undoing the held level.`,
    `If that is an autoscaler, Flux or Argo CD, add it to ${KEEPERS_SETTING}.`,
    `Or, for Argo CD, add ${pointers} and the ${API_GROUP} annotations to ignoreDifferences,`,
    "and set the sync option RespectIgnoreDifferences=true.",
    `For Flux, leave the field out of the manifest, or list ${pointers} under driftDetection.ignore of the HelmRelease.`,
  ].join(" ");
}
