import type { Action } from "../automation/action-schema.ts";
import { isEdgeAction, isNotification } from "../automation/action-types.ts";
import type { AutomationId, ReadableAutomation } from "../automation/automation.ts";
import { namedRef } from "../automation/intents.ts";
import { mayAct } from "../automation/trust.ts";
import type { Facts } from "../status/facts.ts";
import { nextVerdict, withNextStage } from "../verdicts/next-verdict.ts";
import type { Subject } from "../verdicts/subject.ts";
import type { StateView, Verdict } from "../verdicts/verdict.ts";
import type { PlannedAction } from "./plan.ts";

/** The verdicts that change together. */
export interface Moment {
  afterSeconds: number;
  verdicts: Map<AutomationId, Verdict>;
}

/**
 * Plays verdicts forward while the state stands still: first at once, then as each hold-off ends.
 * Nobody knows how long a stage will take, so each is a moment of its own that takes no time.
 */
export function forecast(
  entries: readonly { subject: Subject; verdict: Verdict }[],
  state: StateView,
  now: number,
): Moment[] {
  const current = entries.map((entry) => ({ ...entry }));
  const moments: Moment[] = [];
  function advance(due: typeof current, at: number, next: (subject: Subject, verdict: Verdict) => Verdict) {
    for (const entry of due) entry.verdict = next(entry.subject, entry.verdict);
    const verdicts = new Map(due.map(({ subject, verdict }) => [subject.id, verdict]));
    moments.push({ afterSeconds: Math.ceil((at - now) / 1_000), verdicts });
  }
  const staging = () => current.filter(({ verdict }) => verdict.stage);

  for (let at = now, due = current; due.length > 0; ) {
    advance(due, at, (subject, verdict) => nextVerdict(subject, verdict, { state, now: at }));
    while (staging().length > 0)
      advance(staging(), at, (subject, verdict) => withNextStage(subject, verdict, at));
    at = Math.min(...current.map(({ verdict }) => verdict.pending?.at ?? Infinity));
    due = current.filter(({ verdict }) => verdict.pending?.at === at);
  }
  return moments;
}

/** The edge actions that a verdict's latest flip would send. `failing` is a target of its that cannot be set. */
export function actionsOfFlip(
  { id, namespace, spec }: ReadableAutomation,
  { flips }: Verdict,
  afterSeconds: number,
  { failing, ...install }: Facts["install"] & { failing?: string },
): PlannedAction[] {
  const flip = flips.at(-1);
  if (!flip?.inForce) return [];
  const whySkipped = (action: Action) => {
    if (install.dryRun) return "this install is a dry run";
    if (failing && flip.matching && !isNotification(action)) return `target ${failing} could not be set`;
    return mayAct(action, namespace, install.trustedNamespaces)
      ? undefined
      : `${namespace} is not a trusted namespace`;
  };
  return ((flip.matching ? spec.actions : spec.onExit) ?? []).filter(isEdgeAction).map((action) => ({
    automation: id,
    type: action.type,
    onExit: !flip.matching,
    afterSeconds,
    subject: subjectOfAction(action, namespace),
    skipped: whySkipped(action),
  }));
}

function subjectOfAction({ target, wlan, poe, outlet, homeAssistant }: Action, namespace: string) {
  if (homeAssistant) return `${homeAssistant.domain}.${homeAssistant.service}`;
  return target ? namedRef(target, namespace) : (wlan?.name ?? poe?.portName ?? outlet?.name);
}
