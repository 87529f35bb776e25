import type { EdgeActionStatus } from "../automation/occurrences.ts";
import type { AutomationStatus } from "../automation/status.ts";
import type { Finding } from "../status/facts.ts";
import type { Findings } from "./findings.ts";
import type { Assignment } from "./keys.ts";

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
  timeline: { time: string; kind: string; text: string }[];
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
  extends Pick<AutomationStatus, "matching" | "pending" | "stage" | "drill" | "lastTransition"> {
  id: string;
  /** Its condition, in words. Absent when the spec cannot be read. */
  when?: string;
  mode: "active" | "suspended" | "dry run" | "deleting";
  ready?: Finding;
  applied?: Finding;
  targetCount: number;
  edgeActions: EdgeActionStatus[];
}

/** A target that is held, or in trouble. The rest are left out. */
export interface TargetView extends Findings {
  /** `withheld`: only a dry run keeps it from being held. */
  state: "held" | "releasing" | "withheld" | "not held";
  level?: number;
  /** The lowest claim. */
  effective?: number;
  baseline?: number;
  heldBy: string[];
  claimedAt?: string;
  contestedBy?: string;
  failure?: { error: string; attempts: number; attemptsLeft: number; retryAt?: string };
}
