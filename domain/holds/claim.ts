import type { AutomationId, ReadableAutomation } from "../automation/automation.ts";
import type { HoldAction } from "../automation/hold-actions.ts";
import type { AppliedFilter, FailedCheck } from "../automation/status.ts";
import { type Findings, levelWhenBlocked } from "../guards/findings.ts";
import { type Claimant, levelActionOf } from "./claimant.ts";
import type { Held } from "./hold.ts";
import { carriesHold, type Target, whyDataIsLost, whyProtected } from "./kinds/target.ts";

/** What one Automation asks of one target. */
export interface Claim {
  id: AutomationId;
  stamp: string;
  /** Its level in `actions`, whether or not that counts now. */
  wants?: number;
  stage?: number;
  /** What enters the fold. Absent while the claim does not count. */
  level?: number;
  /** In force and matching, and neither a gate nor an exemption keeps it from this target. */
  active: boolean;
  /** A declared level, the baseline, or nothing. */
  reversal?: number | "baseline";
  /** Whether that reversal counts when no claim is left. */
  offers: boolean;
  protected?: boolean;
  /** Its claim is declined, because that level would destroy data. */
  losesData?: boolean;
  /** The cause behind either of those. */
  why?: string;
  failedChecks?: FailedCheck[];
  appliedFilters?: AppliedFilter[];
}

/** The stamp of a claim that follows from another hold, as a keeper's does. It has no reversal, and goes with that hold. */
export const IMPLIED = "implied";

/** A claimant's claim, before any guard. `held` is absent for a target that is under no hold. */
export function claimOf(claimant: Claimant, target: Target | undefined, held?: { baseline?: number }): Claim {
  const { id, stamp, automation, verdict, holder, claiming, waiting } = claimant;
  const action = levelActionOf(claimant);
  const baseline = held ? held.baseline : target?.level;
  const cap = (level?: number) =>
    level && Math.min(level, action && onlyLowers(action) ? (baseline ?? level) : level);
  const asked = cap(levelAsked(claimant, target));
  const mustStayUp = target && whyProtected(target);
  const declined = asked === 0 && mustStayUp !== undefined;
  const reversal = reversalOf(claimant, baseline);
  const standsAside = action !== undefined && !claiming.includes(action) && !waiting.includes(action);
  const active = verdict.inForce && verdict.matching === true && !standsAside;
  return {
    id,
    stamp,
    wants: cap(action?.level),
    stage: action?.stage,
    level: declined ? undefined : asked,
    active,
    reversal: reversal === 0 && mustStayUp ? "baseline" : reversal,
    offers: holder || !(active || automation.spec.dryRun),
    protected: declined || undefined,
    why: declined ? mustStayUp : undefined,
  };
}

function levelAsked(claimant: Claimant, target: Target | undefined): number | undefined {
  const { claiming, waiting } = claimant;
  const action = levelActionOf(claimant);
  if (action?.level === undefined) return undefined;
  if (waiting.includes(action)) {
    return target && carriesHold(target) ? Math.max(action.level, target.level) : undefined;
  }
  return claiming.includes(action) ? action.level : undefined;
}

const usesSelector = ({ target }: HoldAction) => Boolean(target.selector || target.namespaceSelector);

const onlyLowers = (action: HoldAction): boolean => action.action.onlyLower ?? usesSelector(action);

/** A level in `onExit` may be above the baseline on purpose. By default a selector only spares what was parked. */
function declaredLevel(action: HoldAction | undefined, baseline: number | undefined): number | undefined {
  if (action?.level === undefined || baseline === undefined) return action?.level;
  const isCapped = action.action.onlyLower ?? (usesSelector(action) && baseline === 0);
  return isCapped ? Math.min(action.level, baseline) : action.level;
}

function reversalOf({ automation, actions }: Claimant, baseline: number | undefined): Claim["reversal"] {
  const declared = declaredLevel(
    actions.find(({ onExit, level }) => onExit && level !== undefined),
    baseline,
  );
  const policy = automation.spec.reversal ?? (declared === undefined ? "Baseline" : "Declared");
  return { Declared: declared, Baseline: "baseline" as const, None: undefined }[policy];
}

/** A holder whose spec cannot be read. Only a 404 or a readable spec ends a claim, so it keeps the level. */
export const unreadableClaim = (id: AutomationId, level: number): Claim => ({
  id,
  stamp: "unreadable",
  level,
  active: true,
  offers: false,
});

/** The level that it wants the target to return to. */
export const reversalLevel = ({ reversal }: Claim, baseline: number | undefined): number | undefined =>
  reversal === "baseline" ? baseline : reversal;

/** Comes after the guards, which may lower a claim. A target that is already held stays where it is. */
export function keepingData(claim: Claim, target: Target, isHeld: boolean): Claim {
  const why = whyDataIsLost(target, claim.level);
  return why ? { ...claim, level: isHeld ? target.level : undefined, losesData: true, why } : claim;
}

/** It matches, but a guard or its volumes keep the target above the level that it wants. */
export function isBlocked(
  { active, wants, losesData, failedChecks = [] }: Claim,
  effective: number | undefined,
): boolean {
  return (
    active && (losesData || failedChecks.length > 0) && wants !== undefined && (effective ?? Infinity) > wants
  );
}

/**
 * Checks a claim against its Automation's strategy, before the fold. Without a `level` the claim sits out.
 * `wakeAt` is the instant at which to look again unprompted. The same block should give the same one.
 */
export type GuardClaim = (
  automation: ReadableAutomation,
  level: number,
  target: Target,
  held: Held | undefined,
) => Promise<Findings & { level: number | undefined; wakeAt?: number }>;

/** With guards switched off, an Automation that asks to be guarded does not act unguarded. */
export const guardsOff: GuardClaim = async ({ spec }, level, { level: current }, held) => {
  const name = spec.strategyRef?.name ?? "";
  const message = `AutomationStrategy/${name} needs REACTOR_GUARDS=true (guards.enabled in the chart)`;
  return {
    level: levelWhenBlocked(level, {
      held: held !== undefined,
      current,
      baseline: held?.baseline ?? current,
    }),
    failedChecks: [{ name: "strategy-unavailable", message, metadata: { name } }],
    appliedFilters: [],
  };
};
