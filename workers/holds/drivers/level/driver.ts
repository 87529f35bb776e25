import { isReadable } from "../../../../domain/automation/automation.ts";
import { holdActionsOf } from "../../../../domain/automation/hold-actions.ts";
import type { KeeperStatus } from "../../../../domain/automation/status.ts";
import { earliest } from "../../../../domain/guards/findings.ts";
import {
  type Claim,
  claimOf,
  type GuardClaim,
  keepingData,
  unreadableClaim,
} from "../../../../domain/holds/claim.ts";
import { type Claimant, type Claimants, claimingAmong } from "../../../../domain/holds/claimant.ts";
import {
  arbitrationLabel,
  explainPass,
  type LevelWrites,
  noticesOf,
} from "../../../../domain/holds/explain.ts";
import { findHold } from "../../../../domain/holds/find-hold.ts";
import {
  assertReleasable,
  type Decision,
  fold,
  handBack,
  releasingSafely,
} from "../../../../domain/holds/fold.ts";
import {
  beginHold,
  contesterOf,
  type Hold,
  type HoldRecord,
  heldFields,
  heldOf,
  isAnnotatedWith,
  outlivedItsVerdict,
} from "../../../../domain/holds/hold.ts";
import {
  impliedClaims,
  type KeptHold,
  summarizeKept,
} from "../../../../domain/holds/keepers/implied-claims.ts";
import { resourceOf } from "../../../../domain/holds/kinds/kind.ts";
import { isEnabledRef, kindOf, type TargetRef } from "../../../../domain/holds/kinds/ref.ts";
import {
  carriesHold,
  claimedBy,
  needsScaleRead,
  type Target,
  withWorkloads,
} from "../../../../domain/holds/kinds/target.ts";
import {
  isBehind,
  isReleasePending,
  type LevelOutcome,
  versionOf,
  wasChangedSince,
} from "../../../../domain/holds/outcome.ts";
import { levelsAskedOf } from "../../../../domain/holds/selectors.ts";
import { isObstructed, levelFindings } from "../../../../domain/operator/findings.ts";
import { disagreementOf, levelFactsOf } from "../../../../domain/status/target-facts.ts";
import { parseTime } from "../../../../domain/time.ts";
import type { FindAutoscalers } from "../../../../infra/kubernetes/autoscalers.ts";
import type { CallOptions } from "../../../../infra/kubernetes/client.ts";
import { KubeError } from "../../../../infra/kubernetes/errors.ts";
import { nullsFor, writeAnnotations } from "../../../../infra/kubernetes/target-writes.ts";
import { messageOf } from "../../../../infra/log.ts";
import type { Slots } from "../../../../infra/queues/slots.ts";
import type { OutcomeFormat, Outcomes, Stored } from "../../../../infra/redis/outcomes.ts";
import type { Uses } from "../../../../infra/services.ts";
import type {
  Attempt,
  Decided,
  Driver,
  DriverWatch,
  Found,
  Holders,
  Preview,
  Seen,
  Summary,
} from "../../driver.ts";
import type { Keepers } from "./keepers.ts";
import { Writer, type Written } from "./writer.ts";

export interface LevelDeps
  extends Uses<"kube" | "automations" | "targets" | "levelWrites" | "clock" | "trustedNamespaces"> {
  keepers: Keepers;
  outcomes: Outcomes<LevelOutcome>;
  watch: DriverWatch<LevelOutcome>;
  guard: GuardClaim;
  /** Absent unless autoscalers are to be left alone. */
  findAutoscalers?: FindAutoscalers;
  settings: { dryRun: boolean; resyncMs: number };
}

interface LevelSeen extends Seen<LevelOutcome>, Written {
  /** Its annotations name a holder that Redis has no record of. */
  hasUnrecorded: boolean;
  /** For a keeper: the holds on its targets. */
  kept: KeptHold[];
}

type LevelDecision = Decision &
  Decided & { claims: Claim[]; managedBy?: string; recheckAt?: number; keepers?: KeeperStatus[] };
type LevelAttempt = Attempt<LevelSeen, LevelDecision, LevelWrites>;

type StoredClaim = Omit<Claim, "level"> & { claim?: number };

export const LEVEL_FORMAT: OutcomeFormat<
  LevelOutcome,
  Omit<LevelOutcome, "claims"> & { positions: StoredClaim[] }
> = {
  keyPrefix: "",
  knows: isEnabledRef,
  encode: ({ claims, ...rest }) => ({
    ...rest,
    positions: claims.map(({ level, ...claim }) => ({ ...claim, claim: level })),
  }),
  decode: ({ positions, ...rest }) => ({
    ...rest,
    claims: positions.map(({ claim: level, ...claim }) => ({ ...claim, level })),
  }),
};

/** Holds a target's own level: its count, or the fields that pause it. A keeper is such a target too. */
export class LevelDriver implements Driver<LevelOutcome, LevelSeen, LevelDecision, LevelWrites> {
  readonly name = "level";
  readonly noun = "target";
  readonly readsLive = false;
  readonly slots: Slots;
  readonly outcomes: Outcomes<LevelOutcome>;
  readonly watch: DriverWatch<LevelOutcome>;
  readonly factsOf = levelFactsOf;
  readonly isReleasePending = isReleasePending;
  readonly #deps: LevelDeps;

  constructor(deps: LevelDeps) {
    this.#deps = deps;
    this.slots = deps.levelWrites;
    this.outcomes = deps.outcomes;
    this.watch = deps.watch;
  }

  async see(
    found: Found,
    stored: Stored<LevelOutcome>,
    claimantsOf: (holders: Holders) => Promise<Claimants>,
  ) {
    const { automations, keepers } = this.#deps;
    const { target, live } = found;
    const isAboutAnother = target ? target.uid !== stored.record?.uid : live;
    const record = isAboutAnother ? undefined : stored.record;
    const hold: LevelSeen["hold"] = target ? this.#findHold(target, record) : record?.claim;
    // Another Reactor lets go without telling this one, so its claim counts only while the target shows it.
    const holders = (hold?.claimants ?? []).filter(
      (id) => automations.covers(id) || claimedBy(target).includes(id),
    );

    const recorded = record?.claim?.claimedAt === hold?.claimedAt ? record?.claim?.claimants : undefined;
    // A target that is older than Redis's last sight of it came from a restore of etcd: Redis has lost nothing.
    const isRestored =
      hold?.evidence === "backup" || (live && target && isBehind(target, stored.outcome?.seen));
    const ids = (isRestored ? [] : holders).filter(
      (id) =>
        !recorded?.includes(id) ||
        outlivedItsVerdict(record, id, stored.verdicts.get(id) ?? { uid: automations.get(id)?.uid }),
    );
    // A cached target may show a claim that has long ended, and that must not start one.
    const unrecorded =
      live && ids.length > 0 && hold?.evidence !== "annotations"
        ? { ids, claimedAt: parseTime(hold?.claimedAt) ?? 0, joined: recorded !== undefined }
        : undefined;

    const { claimants, unreadable } = await claimantsOf({ holders, unrecorded });
    const kept = target?.keeps ? await keepers.keptBy(target, live) : [];
    const claiming = [...claimingAmong(claimants), ...kept.flatMap((each) => each.holders)];
    const isClaimed = unreadable.length > 0 || claiming.some((id) => holders.includes(id));
    const isLeftover = hold?.evidence === "annotations" && !isClaimed;
    const written = { record, hold: isLeftover ? undefined : hold };
    return {
      ...found,
      ...written,
      stored,
      holders,
      claimants,
      unreadable,
      kept,
      hasUnrecorded: ids.length > 0,
    };
  }

  #findHold(target: Target, record: HoldRecord | undefined) {
    const { automations, targets, clock } = this.#deps;
    const holders = claimedBy(target).flatMap((id) => automations.get(id) ?? []);
    const asked = levelsAskedOf(target, holders.filter(isReadable), targets.namespaceLabels);
    return findHold(target, record, clock.present(), asked);
  }

  wasChanged({ ref, target, stored, kept }: LevelSeen): boolean {
    const seen = stored.outcome?.seen;
    if (summaryOf(kept) !== stored.outcome?.kept) return true;
    return target ? wasChangedSince(target, seen) : seen !== undefined && this.#deps.targets.covers(ref);
  }

  /** A write from a stale copy only conflicts. The danger is deciding, from one, that there is nothing to write. */
  needsLiveRead(seen: LevelSeen): boolean {
    const { ref, target, stored, hold, hasUnrecorded } = seen;
    if (isBystander(seen)) return false;
    if (!target || hasUnrecorded || isBehind(target, stored.outcome?.seen)) return true;
    if (needsScaleRead(target.kind)) return true;
    // A keeper is let go only on what the API server says of its targets.
    if (target.keeps && hold && seen.kept.length === 0) return true;
    const wasInterrupted = stored.record?.claim !== undefined && stored.record.claim.level === undefined;
    return (
      wasInterrupted ||
      !this.#deps.targets.covers(ref) ||
      (hold !== undefined && !isAnnotatedWith(target, hold))
    );
  }

  /** Guards each claim, folds them, and steps aside for an autoscaler. */
  async decide(seen: LevelSeen, options?: CallOptions): Promise<LevelDecision | undefined> {
    const { targets, keepers, trustedNamespaces } = this.#deps;
    const { ref, claimants, unreadable, hold, record } = seen;
    const target = seen.target && withWorkloads(seen.target, targets.workloadsOf(seen.target));
    if (!target) {
      // A target that is gone needs no release, so it only fails an Automation that still wants it.
      const wants = ({ automation }: Claimant) =>
        !automation.deleting && holdActionsOf(automation).named.has(ref);
      if (!claimants.some(wants)) return undefined;
      // The cause lets an API server that is not ready be excused for this answer.
      throw new Error(`target ${ref} not found`, { cause: new KubeError("not found", { status: 404 }) });
    }
    if (!seen.live && isBystander(seen)) return undefined;

    const held = heldOf(target, hold);
    const asked = unreadable.map((id) => unreadableClaim(id, record?.claim?.level ?? target.level));
    let recheckAt: number | undefined;
    for (const claimant of claimants) {
      const { automation } = claimant;
      const claim = claimOf(claimant, target, held);
      if (claim.level !== undefined && automation.spec.strategyRef) {
        const { wakeAt, ...guarded } = await this.#deps.guard(automation, claim.level, target, held);
        recheckAt = earliest([recheckAt, wakeAt]);
        asked.push({ ...claim, ...guarded });
      } else asked.push(claim);
    }

    const claims = [
      ...asked.map((claim) => keepingData(claim, target, held !== undefined)),
      ...impliedClaims(target, held, seen.kept, trustedNamespaces),
    ];
    const folded = fold(claims, held);
    const givesBack = folded.kind !== "hold" || (held !== undefined && folded.level > target.level);
    const managedBy = claims.length > 0 ? await this.#autoscalerOf(target, givesBack, options) : undefined;
    const decision = releasingSafely(managedBy ? handBack(held) : folded, target, record);
    const rises = decision.kind === "release" || (decision.kind === "hold" && decision.level > target.level);
    // A report replayed from an older Redis file must be weighed against a claim before that is recorded.
    const awaitsReports = rises || seen.hasUnrecorded;
    const needFinalizer =
      decision.kind === "hold" && !isHeldAs(decision, target, hold) ? decision.claimants : [];
    const holders = decision.kind === "hold" ? decision.claimants : [];
    const found = { claims, managedBy, recheckAt, keepers: await keepers.statusOf(target, holders) };
    return { ...decision, ...found, awaitsReports, needFinalizer };
  }

  /** A list that fails stops a shed, and never a release. */
  async #autoscalerOf({ ref, kind, namespace = "" }: Target, givesBack: boolean, options?: CallOptions) {
    try {
      return kind.count ? (await this.#deps.findAutoscalers?.(namespace, options))?.get(ref) : undefined;
    } catch (cause) {
      if (givesBack) return undefined;
      const check = `safety.detectHPA is on, but the HorizontalPodAutoscalers of ${namespace} cannot be listed`;
      throw new Error(`${check}: ${messageOf(cause)}`, { cause });
    }
  }

  async apply(attempt: LevelAttempt, decision: LevelDecision): Promise<void> {
    const { automations, keepers } = this.#deps;
    const { seen, writes } = attempt;
    const { target, claimants, unreadable } = seen;
    // A release that was cut short by a conflict finds only leftovers the second time, but is still a release.
    if (decision.kind !== "leave" || !writes.wroteLevel) writes.decision = decision;
    if (!writes.wroteLevel && !writes.wroteAnnotations) writes.holdersBefore = seen.hold?.claimants;
    if (claimants.length === 0 && unreadable.length > 0 && !unreadable.some((id) => automations.covers(id))) {
      writes.withheld = "its holders are outside WATCH_NAMESPACE";
    } else if (target) {
      await this.#write(attempt, target, decision);
      if (decision.kind !== "hold" && seen.target?.copy) await this.#removeCopy(attempt, seen.target);
      if (decision.keepers && seen.target)
        decision.keepers = await keepers.statusOf(seen.target, seen.hold?.claimants ?? []);
    }
  }

  async #write({ seen, writes, options, passOver }: LevelAttempt, target: Target, decision: LevelDecision) {
    const { kube, targets, keepers, outcomes, settings, clock } = this.#deps;
    if (decision.kind !== "hold") assertReleasable(target, seen.hold);
    const syncKeepers =
      keepers.of(target).length > 0
        ? (written: Target) => keepers.sync(targets.remember(written), passOver)
        : undefined;
    const writer = new Writer({ kube, outcomes, clock, options, syncKeepers }, { ...seen, target }, writes);
    await (decision.kind === "hold"
      ? writer.hold(decision, seen.claimants, settings.resyncMs)
      : writer.release(decision)
    )
      // Also after a failure, the outcome has to say how things stand.
      .finally(() => Object.assign(seen, writer.written, { target: targets.remember(writer.target) }));
  }

  /** While the original is held, its operator would only copy them again. */
  async #removeCopy({ seen, writes, options }: LevelAttempt, target: Target): Promise<void> {
    const { kube, targets } = this.#deps;
    const { of = "", annotations = [] } = target.copy ?? {};
    if (!isEnabledRef(of)) return;
    const original = (await targets.readLive(of, options())).target;
    if (original && carriesHold(original)) return;
    seen.target = targets.remember(await writeAnnotations(kube, target, nullsFor(annotations), options()));
    writes.removedCopyOf = of;
  }

  async inspect({ writes }: LevelAttempt, decision: LevelDecision): Promise<void> {
    Object.assign(writes, { decision, withheld: "this install is a dry run" });
  }

  summarize({ seen, decision, writes }: LevelAttempt, failed: boolean): Summary<LevelOutcome> {
    const { settings, clock } = this.#deps;
    const { ref, target, hold, record, claimants, kept } = seen;
    const held = target && heldOf(target, hold);
    const claims = decision?.claims ?? claimants.map((claimant) => claimOf(claimant, target, held));
    const claimed = decision?.kind === "hold" ? decision.level : undefined;
    const outcome = {
      seen: target && versionOf(target),
      claims,
      heldBy: hold?.claimants ?? claimedBy(target),
      claimedAt: hold?.claimedAt,
      baseline: held?.baseline,
      effective: failed && claimed !== target?.level ? undefined : claimed,
      managedBy: decision?.managedBy,
      contestedBy: contesterOf(record?.claim?.drift),
      isBaselineUnreadable: (held && held.baseline === undefined && !target?.kind.isBuiltIn) || undefined,
      keepers: decision?.keepers,
      kept: summaryOf(kept),
      wakeAt: failed ? undefined : (writes.repairAt ?? decision?.recheckAt),
    };
    const staysDown = decision
      ? claimed !== undefined && claimed <= (target?.level ?? Infinity)
      : claimingAmong(claimants).length > 0;
    const isMarked = target !== undefined && (carriesHold(target) || target.copy !== undefined);
    const text = explainPass(ref, outcome, writes);
    return {
      outcome,
      record,
      isOver: claims.length === 0 && !hold && kept.length === 0,
      releasing: !staysDown && (hold !== undefined || isMarked),
      text,
      news:
        writes.wroteLevel || writes.wroteAnnotations || writes.removedCopyOf ? `${ref}: ${text}` : undefined,
      notices: failed ? [] : noticesOf(ref, outcome, writes, clock.now()),
      metrics: {
        type: claimants[0]?.actions[0]?.action.type,
        label: arbitrationLabel(outcome, writes, settings.dryRun),
        onExit: claims.every(({ level }) => level === undefined),
        moved: writes.wroteLevel,
        reversalsDisagree: disagreementOf(outcome, kindOf(ref)) !== undefined,
      },
    };
  }

  permissionHint(ref: TargetRef): string {
    const kind = kindOf(ref);
    if (kind.optIn) return `${kind.plural} need ${kind.optIn.value}=true`;
    if (!kind.isBuiltIn) return `the chart grants ${resourceOf(kind)} by its values kinds and keepers`;
    return "a target in another namespace needs cluster-wide permissions, rbac.clusterWide=true";
  }

  async preview(seen: LevelSeen, decision: LevelDecision): Promise<Preview<LevelSeen>> {
    const { ref, hold, record } = seen;
    const target = seen.target as Target;
    const heldBy = decision.kind === "hold" ? decision.claimants : [];
    const to = (decision.kind === "leave" ? undefined : decision.level) ?? target.level;
    const effective = decision.kind === "hold" ? to : undefined;
    const findings = levelFindings(ref, { ...decision, effective, baseline: heldOf(target, hold)?.baseline });
    const moves =
      to !== target.level || heldBy.join() !== (hold?.claimants ?? []).join() || decision.kind === "release";
    const change = moves && decision.kind !== "leave" ? decision.kind : "none";
    const next = hold ?? beginHold(target, record, to, this.#deps.clock.present());
    return {
      planned: { ...findings, change, from: target.level, to, heldBy },
      isNews: moves || isObstructed(findings),
      wants: new Map(decision.claims.map(({ id, wants }) => [id, wants])),
      after: {
        ...seen,
        target: { ...target, level: to, fields: heldFields(target, next, to) },
        holders: heldBy,
        record: undefined,
        hold: decision.kind === "hold" ? { ...next, claimants: heldBy } : undefined,
      },
    };
  }
}

const isHeldAs = (
  { level, claimants }: Decision & { kind: "hold" },
  target: Target,
  hold: Hold | undefined,
) => hold !== undefined && target.level === level && isAnnotatedWith(target, { ...hold, claimants });

const summaryOf = (kept: readonly KeptHold[]) => summarizeKept(kept.map(({ target }) => target)) || undefined;

/** Nothing names it, holds it or remembers it, so its pass needs no request. */
const isBystander = ({ claimants, target, stored, kept }: LevelSeen): boolean =>
  claimants.length + kept.length === 0 &&
  stored.record === undefined &&
  !(target ? carriesHold(target) || target.copy : stored.outcome?.heldBy.length);
