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
