import type { AutomationId } from "../automation/automation.ts";
import type { AppliedFilter, FailedCheck } from "../automation/status.ts";
import { carriesHold, isProtected, type Target } from "../targets/target.ts";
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
  failedChecks?: FailedCheck[];
  appliedFilters?: AppliedFilter[];
}

export function positionOf(participant: Participant, target: Target | undefined): Position {
  const { id, stamp, automation, verdict, holder } = participant;
  const intent = levelIntentOf(participant);
  const asked = levelAsked(participant, target);
  const mustStayUp = target !== undefined && isProtected(target);
  const declined = asked === 0 && mustStayUp;
  const reversal = reversalOf(participant);
  const active = verdict.inForce && verdict.matching === true;
  return {
    id,
    stamp,
    wants: intent?.level,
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

function reversalOf({ automation, intents }: Participant): Position["reversal"] {
  const declared = intents.find(({ onExit, level }) => onExit && level !== undefined)?.level;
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
