import type { Action } from "../automation/action-schema.ts";
import { isEdgeAction, isNotification } from "../automation/action-types.ts";
import type { AutomationId, ReadableAutomation } from "../automation/automation.ts";
import { mayAct, namedRef } from "../automation/hold-actions.ts";
import { nextVerdict, withNextStage } from "../state/next-verdict.ts";
import type { StateView, Verdict } from "../state/verdict.ts";
import type { VerdictSpec } from "../state/verdict-spec.ts";
import type { Facts } from "../status/facts.ts";
import type { Findings } from "./findings.ts";
import type { Assignment } from "./keys.ts";
import type { AutomationView } from "./snapshot.ts";

/** The answer of `reactor plan`. Targets and edge actions are in the order in which they would happen. */
export interface Plan {
  state: (Assignment & { current?: string })[];
  dryRun: boolean;
  automations: PlannedAutomation[];
  targets: PlannedTarget[];
  edgeActions: PlannedAction[];
  warnings: string[];
}

export interface PlannedAutomation {
  id: string;
  mode: AutomationView["mode"];
  /** Set for one that came with the request. */
  source?: "added" | "replaced";
  matching: boolean;
  wouldMatch: boolean;
  /** The hold-off before it would flip. */
  afterSeconds?: number;
  /** The `until` that would keep it matching. */
  waitingFor?: string;
  /** Why it would not be Ready. */
  obstacle?: string;
}

export interface PlannedTarget extends Findings {
  change: "hold" | "release" | "none";
  afterSeconds: number;
  /** Only in a staged sequence. */
  stage?: number;
  from?: number;
  to?: number;
  /** Who would hold it. */
  heldBy: string[];
  /** The claims that only `suspend` or `dryRun` keeps from counting. */
  previews: { id: string; wants?: number }[];
  error?: string;
}

export interface PlannedAction {
  automation: string;
  type: string;
  onExit: boolean;
  afterSeconds: number;
  /** What it acts on. Never an address, which can hold a secret. */
  subject?: string;
  /** Why it would not be sent. */
  skipped?: string;
}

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
  entries: readonly { spec: VerdictSpec; verdict: Verdict }[],
  state: StateView,
  now: number,
): Moment[] {
  const current = entries.map((entry) => ({ ...entry }));
  const moments: Moment[] = [];
  function advance(due: typeof current, at: number, next: (spec: VerdictSpec, verdict: Verdict) => Verdict) {
    for (const entry of due) entry.verdict = next(entry.spec, entry.verdict);
    const verdicts = new Map(due.map(({ spec, verdict }) => [spec.id, verdict]));
    moments.push({ afterSeconds: Math.ceil((at - now) / 1_000), verdicts });
  }
  const staging = () => current.filter(({ verdict }) => verdict.stage);

  for (let at = now, due = current; due.length > 0; ) {
    advance(due, at, (spec, verdict) => nextVerdict(spec, verdict, { state, now: at }));
    while (staging().length > 0) advance(staging(), at, (spec, verdict) => withNextStage(spec, verdict, at));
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
