import type { Automation } from "../automation/automation.ts";
import { conditionsIn, describeTerms, testsIn } from "../automation/conditions.ts";
import type { Episode } from "../automation/episode.ts";
import type { AutomationStatus, EdgeActionStatus } from "../automation/status.ts";
import { overrideName } from "../state/state-view.ts";
import { conditionOf } from "../status/build.ts";
import type { ConditionValue } from "../status/facts.ts";
import { drillFor } from "./drill.ts";
import type { Assignment } from "./keys.ts";
import type { TargetView } from "./target-views.ts";
import type { TimelineLine } from "./timeline.ts";

/** The answer of `/api/status`, which the overview page and `reactor status` both show. Times are RFC 3339. */
export interface Snapshot {
  time: string;
  version: string;
  dryRun: boolean;
  /** Errors first. */
  problems: Problem[];
  overrides: OverrideView[];
  providers: ProviderView[];
  /** These two have those in trouble first, then those at work, and otherwise go by name. */
  automations: AutomationView[];
  targets: TargetView[];
  /** Newest first. */
  timeline: TimelineLine[];
}

export interface Problem {
  severity: "error" | "warning";
  reason: string;
  message: string;
  /** The targets or Automations that have it. */
  subjects: string[];
}

export interface OverrideView extends Assignment {
  /** What applies again when it ends. */
  reported?: string;
  expiresAt: string;
}

export interface ProviderView {
  name: string;
  observedAt?: string;
  ageSeconds?: number;
  polled: boolean;
  /** Past its maximum age, or polled for a while without an answer. */
  stale: boolean;
  /** As reported, whatever is overridden. */
  state: Record<string, string>;
  /** The keys that Automations read. */
  watched: string[];
}

export interface AutomationView
  extends Pick<AutomationStatus, "matching" | "pending" | "stage" | "gates" | "drill" | "lastTransition"> {
  id: string;
  /** Its condition, in words. Absent when the spec cannot be read. */
  when?: string;
  /** What its end waits for once that no longer holds: `clearFor`, and `until` in words. */
  clearFor?: string;
  until?: string;
  /** The providers whose UPS its conditions read. */
  upsProviders?: string[];
  /** Overrides that would make it match, as `reactor state set` takes them. */
  drillWith?: string[];
  /** Its latest, until everything is restored. */
  episode?: Pick<Episode, "startedAt" | "cause" | "drill" | "endedAt">;
  mode: "active" | "suspended" | "dry run" | "deleting";
  ready?: ConditionValue;
  applied?: ConditionValue;
  targetCount: number;
  edgeActions: EdgeActionStatus[];
}

export function modeOf({ deleting, spec }: Automation): AutomationView["mode"] {
  if (deleting) return "deleting";
  if (spec?.dryRun) return "dry run";
  return spec?.suspend ? "suspended" : "active";
}

const outline = ({ startedAt, cause, drill, endedAt }: Episode) => ({ startedAt, cause, drill, endedAt });

export function automationView(automation: Automation, status: AutomationStatus): AutomationView {
  const { id, spec, fault } = automation;
  const {
    matching,
    pending,
    stage,
    gates,
    drill,
    lastTransition,
    targetCount = 0,
    edgeActions = [],
  } = status;
  const finding = (type: "Ready" | "Applied") => {
    const found = conditionOf(status, type);
    return found && { status: found.status, reason: found.reason, message: found.message };
  };
  const { when, until = [] } = spec ? conditionsIn(spec) : {};
  const [latest] = status.history ?? [];
  return {
    id,
    when: when && describeTerms(when, overrideName),
    clearFor: spec?.when.clearFor,
    until: describeTerms(until, overrideName) || undefined,
    upsProviders: spec && [
      ...new Set(
        testsIn(conditionsIn(spec)).flatMap(({ provider, key }) =>
          /^(ups|unit)\b/.test(key) ? provider : [],
        ),
      ),
    ],
    drillWith: when && drillFor(when),
    episode: latest?.restoredAt ? undefined : latest && outline(latest),
    mode: modeOf(automation),
    matching,
    pending,
    stage,
    gates,
    drill,
    lastTransition,
    ready: fault ? { status: "False", ...fault } : finding("Ready"),
    applied: finding("Applied"),
    targetCount,
    edgeActions,
  };
}
