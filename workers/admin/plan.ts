import {
  type AutomationId,
  isReadable,
  type ReadableAutomation,
  readAutomation,
} from "../../domain/automation/automation.ts";
import { type Aspect, intentsOf } from "../../domain/automation/intents.ts";
import { mayAct } from "../../domain/automation/trust.ts";
import { actionsOfFlip, forecast, type Moment } from "../../domain/operator/forecast.ts";
import type { Assignment } from "../../domain/operator/keys.ts";
import type { Plan, PlannedAutomation, PlannedTarget } from "../../domain/operator/plan.ts";
import type { RequestOf } from "../../domain/operator/requests.ts";
import { modeOf } from "../../domain/operator/views.ts";
import { readiness } from "../../domain/status/ready.ts";
import type { TargetRef } from "../../domain/targets/ref.ts";
import { verdictFromStatus } from "../../domain/verdicts/recovery.ts";
import { subjectOf } from "../../domain/verdicts/subject.ts";
import type { StateView, Verdict } from "../../domain/verdicts/verdict.ts";
import { UsageError } from "../../infra/usage-error.ts";
import type { StatusContext } from "../statuses/gather.ts";
import { Rehearsal, type Supposed } from "./rehearsal.ts";
import { type CurrentState, readState, readsAny, warnOfUnreadKeys } from "./state.ts";

/** What would happen if the state were this, and stayed so. It only reads. */
export async function makePlan(context: StatusContext, request: RequestOf<"plan">): Promise<Plan> {
  const { settings, lossWatch, clock } = context;
  const [current, stored] = await Promise.all([readState(context.ledger, clock), context.ledger.verdicts()]);
  const { now } = current;
  const given = givenAutomations(context, request);
  const all = [...context.automations.readable().filter(({ id }) => !given.has(id)), ...given.values()];
  const readsPlannedKey = readsAny(request.state);
  const state = supposedState(request.state, current);

  const concerned = all
    .filter(
      (automation) =>
        given.has(automation.id) || readsPlannedKey(automation) || isUnderWay(stored.get(automation.id)),
    )
    .sort((a, b) => (a.id < b.id ? -1 : 1))
    .map((automation) => {
      const [subject, known] = [subjectOf(automation), stored.get(automation.id)];
      const verdict =
        known?.uid === automation.uid
          ? known
          : verdictFromStatus(subject, automation.status, {
              state,
              now,
              lossAt: lossWatch.lossAt,
              calendar: clock,
            });
      return { automation, subject, verdict: { ...verdict, drill: undefined } };
    });
  const moments = forecast(concerned, state, now);
  const courses = concerned.map(({ automation, verdict }) => courseOf(automation, verdict, moments));
  const targets = await rehearse(context, moments, { given, verdicts: stored });
  const failingIn = (automation: ReadableAutomation) =>
    (
      targets.find(({ ref, error }) => error && intentsOf(automation).named.has(ref)) ??
      targets.find(({ blocked }) => blocked?.includes(automation.id))
    )?.ref;

  return {
    state: request.state.map((each) => ({
      ...each,
      current: current.inEffect(each.provider, each.key)?.value,
    })),
    dryRun: settings.dryRun,
    automations: courses.map((course) => plannedAutomation(context, course, given, now)),
    targets,
    edgeActions: courses
      .flatMap(({ automation, last, flipsAfter }) =>
        flipsAfter === undefined
          ? []
          : actionsOfFlip(automation, last, flipsAfter, { ...settings, failing: failingIn(automation) }),
      )
      .sort((a, b) => a.afterSeconds - b.afterSeconds),
    warnings: warnOfUnreadKeys(request.state, all),
  };
}

const isUnderWay = (verdict: Verdict | undefined) => Boolean(verdict?.pending?.at ?? verdict?.stage);

/** An override that is in force counts as a plain value: the plan does not look past its end. */
function supposedState(assignments: readonly Assignment[], { inEffect, now }: CurrentState): StateView {
  return (provider, key) => {
    const planned = assignments.find((each) => each.provider === provider && each.key === key);
    const sighting = planned ? { value: planned.value, acceptedAt: now } : inEffect(provider, key);
    return sighting && { value: sighting.value, acceptedAt: sighting.acceptedAt };
  };
}

/** The request's own Automations, as they would be once applied. */
function givenAutomations({ automations, settings }: StatusContext, request: RequestOf<"plan">) {
  const given = new Map<AutomationId, ReadableAutomation>();
  for (const { metadata, spec } of request.automations) {
    const namespace = metadata.namespace || request.namespace || settings.watchNamespace || "default";
    const id = `${namespace}/${metadata.name}`;
    if (!automations.covers(id))
      throw new UsageError(
        `${id} would be ignored: this Reactor watches only the namespace ${settings.watchNamespace}.`,
      );
    const { uid = id, generation = 0, status = {} } = automations.get(id) ?? {};
    const automation = readAutomation({
      metadata: { name: metadata.name, namespace, uid, generation: generation + 1, resourceVersion: "" },
      spec,
      status,
    });
    if (!isReadable(automation))
      throw new UsageError(`${id} is not a valid Automation: ${automation.fault?.message}.`);
    given.set(id, automation);
  }
  return given;
}

/** Where one Automation starts and ends. While the state stands still it flips at most once. */
function courseOf(automation: ReadableAutomation, first: Verdict, moments: readonly Moment[]) {
  const { id } = automation;
  const flip = moments.find(({ verdicts }) => (verdicts.get(id)?.transition ?? 0) > first.transition);
  const last = moments.findLast(({ verdicts }) => verdicts.has(id))?.verdicts.get(id) ?? first;
  return { automation, first, last, flipsAfter: flip?.afterSeconds };
}

function plannedAutomation(
  { automations, targets, settings, clock }: StatusContext,
  { automation, first, last, flipsAfter }: ReturnType<typeof courseOf>,
  given: Supposed["given"],
  now: number,
): PlannedAutomation {
  const { id } = automation;
  const ready = readiness({
    automation,
    verdict: last,
    reports: [],
    notices: [],
    blindSpot: targets.blindSpotOf(automation),
    install: settings,
    provider: () => ({ observedAt: now }),
    now,
    calendar: clock,
  });
  const source = automations.get(id) ? "replaced" : "added";
  return {
    id,
    mode: modeOf(automation),
    source: given.has(id) ? source : undefined,
    matching: first.matching === true,
    wouldMatch: last.matching === true,
    afterSeconds: flipsAfter,
    waitingFor: last.pending?.waitingFor,
    obstacle: ready.status === "False" ? ready.message : undefined,
  };
}

async function rehearse(
  context: StatusContext,
  moments: readonly Moment[],
  start: Supposed,
): Promise<PlannedTarget[]> {
  const { given } = start;
  const verdicts = new Map(start.verdicts);
  const rehearsals = new Map<TargetRef, Rehearsal>();
  const planned: PlannedTarget[] = [];
  for (const { afterSeconds, verdicts: changed } of moments) {
    // One that neither claims nor lets go says nothing of its targets, not even that one is missing.
    const acting = [...changed].filter(
      ([id, { matching }]) =>
        matching || verdicts.get(id)?.matching || verdicts.get(id)?.stage || given.has(id),
    );
    for (const [id, verdict] of changed) verdicts.set(id, verdict);
    const changes = targetsOf(
      context,
      acting.map(([id]) => id),
      given,
    ).map(([ref, aspect]) => {
      const rehearsal = rehearsals.get(ref) ?? new Rehearsal(context, ref);
      rehearsals.set(ref, rehearsal);
      return rehearsal.play(aspect, { given, verdicts });
    });
    for (const change of await Promise.all(changes)) if (change) planned.push({ ...change, afterSeconds });
  }
  return planned;
}

/** With those of a spec that is replaced, which may let them go. */
function targetsOf(
  { automations, targets, settings }: StatusContext,
  ids: readonly AutomationId[],
  given: Supposed["given"],
) {
  const found = new Map<string, [TargetRef, Aspect]>();
  const add = (ref: TargetRef, aspect: Aspect) => found.set(`${ref} ${aspect}`, [ref, aspect]);
  for (const id of ids) {
    for (const ref of targets.heldBy(id)) add(ref, "level");
    for (const automation of [automations.get(id), given.get(id)]) {
      if (!automation || !isReadable(automation)) continue;
      for (const [ref, intents] of targets.of(automation)) {
        for (const { aspect, action } of intents)
          if (mayAct(action, automation.namespace, settings.trustedNamespaces)) add(ref, aspect);
      }
    }
  }
  return [...found].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, target]) => target);
}
