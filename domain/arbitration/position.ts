import type { AutomationId } from "../automation/automation.ts";
import type { Intent } from "../automation/intents.ts";
import type { AppliedFilter, FailedCheck } from "../automation/status.ts";
import { carriesHold, isProtected, type Target, wouldLoseData } from "../targets/target.ts";
import { awaitsStage } from "../verdicts/verdict.ts";
import { levelIntentOf, type Participant } from "./participant.ts";

/** What one Automation asks of one target. */
export interface Position {
  id: AutomationId;
  stamp: string;
  /** Its level in `actions`, whether or not that counts now. */
  wants?: number;
  stage?: number;
  /** The level that enters the fold. */
  claim?: number;
  /** In force and matching. */
  active: boolean;
  /** A declared level, the baseline, or nothing. */
  reversal?: number | "baseline";
  /** Whether that reversal counts when no claim is left. */
  offers: boolean;
  protected?: boolean;
  /** Its claim is declined, because Kubernetes would delete volumes. */
  losesData?: boolean;
  failedChecks?: FailedCheck[];
  appliedFilters?: AppliedFilter[];
}

/** `held` is absent for a target that is under no hold. */
export function positionOf(
  participant: Participant,
  target: Target | undefined,
  held?: { baseline?: number },
): Position {
  const { id, stamp, automation, verdict, holder } = participant;
  const intent = levelIntentOf(participant);
  const baseline = held ? held.baseline : target?.level;
  const cap = (level?: number) =>
    level && Math.min(level, intent && onlyLowers(intent) ? (baseline ?? level) : level);
  const asked = cap(levelAsked(participant, target));
  const mustStayUp = target !== undefined && isProtected(target);
  const declined = asked === 0 && mustStayUp;
  const reversal = reversalOf(participant, baseline);
  const active = verdict.inForce && verdict.matching === true;
  return {
    id,
    stamp,
    wants: cap(intent?.level),
    stage: intent?.stage,
    claim: declined ? undefined : asked,
    active,
    reversal: reversal === 0 && mustStayUp ? "baseline" : reversal,
    offers: holder || !(active || automation.spec.dryRun),
    protected: declined || undefined,
  };
}

function levelAsked(participant: Participant, target: Target | undefined): number | undefined {
  const { verdict, claiming } = participant;
  const intent = levelIntentOf(participant);
  if (intent?.level === undefined) return undefined;
  if (awaitsStage(verdict, intent.stage)) {
    return target && carriesHold(target) ? Math.max(intent.level, target.level) : undefined;
  }
  return claiming.includes(intent) ? intent.level : undefined;
}

const selects = ({ target }: Intent) => Boolean(target.selector || target.namespaceSelector);

const onlyLowers = (intent: Intent): boolean => intent.action.onlyLower ?? selects(intent);

/** A level in `onExit` may be above the baseline on purpose. By default a selector only spares what was parked. */
function declaredLevel(intent: Intent | undefined, baseline: number | undefined): number | undefined {
  if (intent?.level === undefined || baseline === undefined) return intent?.level;
  const isCapped = intent.action.onlyLower ?? (selects(intent) && baseline === 0);
  return isCapped ? Math.min(intent.level, baseline) : intent.level;
}

function reversalOf(
  { automation, intents }: Participant,
  baseline: number | undefined,
): Position["reversal"] {
  const declared = declaredLevel(
    intents.find(({ onExit, level }) => onExit && level !== undefined),
    baseline,
  );
  const policy = automation.spec.reversal ?? (declared === undefined ? "Baseline" : "Declared");
  return { Declared: declared, Baseline: "baseline" as const, None: undefined }[policy];
}

/** A holder whose spec cannot be read. Only a 404 or a readable spec ends a claim, so it keeps the level. */
export const unreadablePosition = (id: AutomationId, level: number): Position => ({
  id,
  stamp: "unreadable",
  claim: level,
  active: true,
  offers: false,
});

export const reversalLevel = ({ reversal }: Position, baseline: number | undefined): number | undefined =>
  reversal === "baseline" ? baseline : reversal;

/** Comes after the guards, which may lower a claim. A target that is already held stays where it is. */
export function keepingVolumes(position: Position, target: Target, isHeld: boolean): Position {
  if (!wouldLoseData(target, position.claim)) return position;
  return { ...position, claim: isHeld ? target.level : undefined, losesData: true };
}

/** It matches, but a guard or its volumes keep the target above the level that it wants. */
export function isBlocked(
  { active, wants, losesData, failedChecks = [] }: Position,
  effective: number | undefined,
): boolean {
  return (
    active && (losesData || failedChecks.length > 0) && wants !== undefined && (effective ?? Infinity) > wants
  );
}
