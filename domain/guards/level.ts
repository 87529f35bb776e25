import type { AppliedFilter } from "../automation/status.ts";
import {
  type Annotations,
  type Demand,
  type Namespace,
  namespaceProtected,
  pauseActive,
  type Quota,
  quotaExceeded,
  strategyUnavailable,
  windowBlocked,
} from "./checks.ts";
import type { Configuration } from "./configuration.ts";
import { type Block, type Findings, findingsOf, levelWhenBlocked, wakeTimeOf } from "./findings.ts";
import { clamp, isAvailable, type Resolved, type Strategy } from "./strategy.ts";

/** A scale, suspend or cordon target, and what surrounds it. */
export interface LevelFacts {
  current: number;
  /** The recorded baseline, or else the current level. */
  baseline: number;
  held: boolean;
  annotations: Annotations;
  /** What one replica takes from a quota. Only a target whose level is replicas has it. */
  replica?: Demand;
  /** A Node has none. */
  namespace?: Namespace;
  quotas: readonly Quota[];
  configuration: Configuration;
  now: number;
}

export interface GuardedLevel extends Findings {
  /** What the claim counts as in the fold. Undefined if it sits out. */
  level: number | undefined;
  wakeAt?: number;
}

function clampReplicas(level: number, { replicas, rule }: Strategy, baseline: number) {
  const bounds = {
    floor: replicas.floor === undefined ? undefined : String(Math.min(replicas.floor, baseline)),
    ceiling: replicas.ceiling?.toString(),
  };
  return clamp(String(level), bounds, rule, { resource: "replicas" });
}

function precheck(level: number, strategy: Strategy, facts: LevelFacts): Block[] {
  const { current, baseline, annotations, replica = [], namespace, quotas, configuration, now } = facts;
  const { enablePauseUntilAnnotationCheck, enableResourceQuotaFilter } = strategy.safety;
  const added = BigInt(Math.max(0, level - Math.max(current, baseline)));
  const increase = new Map([...replica].map(([key, amount]) => [key, amount * added]));
  const early = [
    ...namespaceProtected(namespace, configuration),
    ...(enablePauseUntilAnnotationCheck ? pauseActive("target", [annotations], namespace, now) : []),
    ...(enableResourceQuotaFilter ? quotaExceeded(quotas, increase) : []),
  ];
  return early.length > 0 ? early : windowBlocked([strategy], now);
}

/** Guards one claim by its own strategy, before the fold. */
export function guardLevel(claim: number, strategy: Resolved, facts: LevelFacts): GuardedLevel {
  const { baseline, replica, now } = facts;
  const decide = (level: number, blocks: Block[], filters: AppliedFilter[]): GuardedLevel => ({
    level: blocks.length > 0 ? levelWhenBlocked(level, facts) : level,
    ...findingsOf({ blocks, filters }),
    wakeAt: wakeTimeOf(blocks),
  });
  if (!isAvailable(strategy)) return decide(claim, [strategyUnavailable(strategy, now)], []);
  const { value, filters } = replica
    ? clampReplicas(claim, strategy, baseline)
    : { value: claim, filters: [] };
  return decide(Number(value), precheck(Number(value), strategy, facts), filters);
}
