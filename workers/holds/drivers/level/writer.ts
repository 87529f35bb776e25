import type { Claimant } from "../../../../domain/holds/claimant.ts";
import type { LevelWrites } from "../../../../domain/holds/explain.ts";
import type { FoundHold } from "../../../../domain/holds/find-hold.ts";
import type { Decision } from "../../../../domain/holds/fold.ts";
import {
  afterClaim,
  annotationsOf,
  beginHold,
  formerOwnersOf,
  type Hold,
  type HoldRecord,
  heldFields,
  isAnnotatedWith,
  marksOf,
  nextRepairAt,
  noteDrift,
  releasedTo,
} from "../../../../domain/holds/hold.ts";
import { hasFields } from "../../../../domain/holds/kinds/fields.ts";
import { type FieldOwner, ownersAfterApply } from "../../../../domain/holds/kinds/ownership.ts";
import { holdsBack } from "../../../../domain/holds/kinds/registry.ts";
import { carriesHold, type Target } from "../../../../domain/holds/kinds/target.ts";
import type { LevelOutcome } from "../../../../domain/holds/outcome.ts";
import { FIELD_MANAGER } from "../../../../domain/resources/names.ts";
import type { CallOptions, KubeClient } from "../../../../infra/kubernetes/client.ts";
import { Superseded } from "../../../../infra/kubernetes/errors.ts";
import {
  removeHold,
  restoreFields,
  writeAnnotations,
  writeFields,
} from "../../../../infra/kubernetes/target-writes.ts";
import type { Outcomes, Stored } from "../../../../infra/redis/outcomes.ts";
import type { Uses } from "../../../../infra/services.ts";

type RecordChange = Omit<HoldRecord, "uid" | "serial">;

/** What has been written of a hold: on the target, and in Redis. */
export interface Written {
  hold?: Hold & Partial<FoundHold>;
  /** Absent if Redis's record is about an earlier object of the same name. */
  record?: HoldRecord;
}

export interface WriterDeps extends Uses<"kube" | "clock"> {
  outcomes: Outcomes<LevelOutcome>;
  options(): CallOptions;
  /** Brings the target's keepers in line with its record. Absent if it has none. */
  syncKeepers?(target: Target): Promise<void>;
}

/** Carries out one decision, in the order that survives a crash between any two steps. */
export class Writer {
  /** These three follow the writes, so after a failure they still say how things stand. */
  target: Target;
  #hold: Written["hold"];
  #record: Written["record"];
  readonly #stored: Stored<LevelOutcome>;
  readonly #deps: WriterDeps;
  readonly #writes: LevelWrites;

  constructor(
    deps: WriterDeps,
    from: Written & { target: Target; stored: Stored<LevelOutcome> },
    writes: LevelWrites,
  ) {
    this.#deps = deps;
    this.#writes = writes;
    this.target = from.target;
    this.#hold = from.hold;
    this.#record = from.record;
    this.#stored = from.stored;
  }

  /** The record may be ahead of Redis, and is to be stored with the outcome. */
  get written(): Written {
    return { hold: this.#hold, record: this.#record };
  }

  /** Redis's record first, then the annotations with the baseline, then the keepers, and only then the level. */
  async hold({ level, claimants }: Decision & { kind: "hold" }, all: readonly Claimant[], resyncMs: number) {
    const { clock, syncKeepers } = this.#deps;
    const { formerBaseline, isRepaired } = this.#hold ?? {};
    const { baseline, claimedAt } =
      this.#hold ?? beginHold(this.target, this.#record, level, clock.present());
    const hold = {
      baseline,
      claimedAt,
      claimants,
      marks: marksOf(this.target, this.#hold, holdsBack("flux")),
    };
    const known = this.#hold && this.#record?.claim?.claimedAt === claimedAt ? this.#record.claim : undefined;
    const madeOn = Object.fromEntries(
      all
        .filter(({ id }) => claimants.includes(id))
        .map(({ id, verdict: { uid, transition } }) => [id, { uid, transition }]),
    );
    const towards = syncKeepers && level;
    const claim = {
      ...known,
      ...hold,
      madeOn,
      towards,
      heldAt: undefined,
      annotated: this.#hold !== undefined,
    };
    const fields = heldFields(this.target, hold, level);
    const annotated = isAnnotatedWith(this.target, hold);
    const moves = !hasFields(this.target.fields, fields);
    const mustWrite = !annotated || moves;
    // A holder that the target names and the record lacks looks like lost data, and would be held again.
    // So one that has let go stays in the record until our own write has removed it from the target.
    const named = [...new Set([...claimants, ...(known?.claimants ?? [])])];

    if (mustWrite) {
      const drifted =
        formerBaseline === undefined && known?.level === level && known.claimants.join() === claimants.join();
      if (drifted) {
        claim.drift = noteDrift(known.drift, this.target, level);
        const repairAt = nextRepairAt(claim.drift, resyncMs);
        if (clock.now() < repairAt) {
          this.#writes.repairAt = repairAt;
          this.#writes.withheld = "it was changed again, and drift is undone once per resync";
          return this.#note({ claim });
        }
      }
      const owners = this.#ownersToKeep();
      await this.#store({
        claim: { ...claim, claimants: named, level: drifted ? level : undefined },
        owners,
      });
      if (!annotated) await this.#annotate(hold);
      this.#writes.formerBaseline ??= formerBaseline;
      this.#writes.repairedBaseline ||= isRepaired;
      if (syncKeepers && moves) await this.#confirmBaseline().then(() => syncKeepers(this.target));
      await both(this.#confirmBaseline(), moves && this.#move(writeFields, fields));
      if (drifted && claim.drift) claim.drift = { ...claim.drift, repairedAt: clock.now() };
    }
    this.#hold = hold;
    const drift = claim.drift && { ...claim.drift, open: false };
    const { declared } = this.target;
    await this.#finish({
      claim: { ...claim, claimants: mustWrite ? claimants : named, annotated: true, level, drift, declared },
    });
  }

  /** For a built-in kind: the owners from before the hold, or from an apply during it. */
  #ownersToKeep(): FieldOwner[] | undefined {
    const { kind, owners } = this.target;
    if (!kind.isBuiltIn) return undefined;
    if (!this.#hold) return owners;
    const former = this.#record?.owners;
    return this.#hold.formerBaseline === undefined ? former : ownersAfterApply(former ?? [], owners);
  }

  async #annotate(hold: Hold): Promise<void> {
    const annotations = annotationsOf(this.target, hold);
    this.target = await writeAnnotations(this.#deps.kube, this.target, annotations, this.#deps.options());
    this.#writes.wroteAnnotations = true;
    this.#hold = hold;
  }

  /** The write was conditional, so the baseline is now known to be true. Only then may it repair anything. */
  async #confirmBaseline(): Promise<void> {
    const claim = this.#record?.claim;
    if (claim && !claim.annotated) await this.#store({ claim: { ...claim, annotated: true } });
  }

  /** An HPA first, then the level, then the annotations, and then the other keepers. */
  async release(decision: Exclude<Decision, { kind: "hold" }>): Promise<void> {
    const { kube, options, syncKeepers } = this.#deps;
    const hold = this.#hold;
    const level = decision.kind === "release" ? decision.level : undefined;
    const to = hold && level !== undefined ? releasedTo(this.target, hold, level) : undefined;
    const moves = to !== undefined && !hasFields(this.target.fields, to.fields);
    const finished = afterClaim(this.#record, hold?.claimedAt);
    this.#writes.repairedBaseline ||= hold?.isRepaired;

    if (hold && moves) {
      const { baseline, claimedAt, claimants, marks } = hold;
      const claim = { ...this.#record?.claim, baseline, claimedAt, claimants, marks, annotated: true };
      const heldAt = this.#record?.claim?.level ?? this.#record?.claim?.heldAt;
      await this.#store({ claim: { ...claim, level: undefined, heldAt, towards: "release" } });
      await syncKeepers?.(this.target);
      await this.#move(restoreFields, to);
      // From here the annotations are leftovers, even if a crash or a rollback keeps them.
      await this.#store({ ...finished, lingering: true, ...this.#restored() });
      this.#hold = undefined;
    }
    const restored = this.#hold && this.#restored();
    const marks = marksOf(this.target, hold);
    // With no level to write, only this conditional write proves that the level was as we saw it.
    if (marks || carriesHold(this.target) || this.target.levelManagers.includes(FIELD_MANAGER)) {
      const owners = formerOwnersOf(this.target, hold, this.#record);
      this.target = await removeHold(kube, this.target, { marks, owners }, options());
      this.#writes.wroteAnnotations = true;
    }
    this.#hold = undefined;
    if (finished.finished)
      await this.#finish({ ...finished, lingering: undefined, owners: undefined, ...restored });
    else this.#record = undefined;
  }

  #restored(): RecordChange {
    return { restoredGeneration: this.target.generation, restoredLevel: this.target.level };
  }

  async #move<To>(
    write: (kube: KubeClient, target: Target, to: To, options: CallOptions) => Promise<Target>,
    to: To,
  ) {
    const before = this.target.level;
    this.target = await write(this.#deps.kube, this.target, to, this.#deps.options());
    this.#writes.wroteLevel = true;
    this.#writes.levelBefore = before;
  }

  /** The last change of the record can wait for the outcome, unless keepers have to follow it. */
  async #finish(change: RecordChange): Promise<void> {
    const { syncKeepers } = this.#deps;
    if (!syncKeepers) return this.#note(change);
    await this.#store(change);
    await syncKeepers(this.target);
  }

  #note(change: RecordChange): void {
    this.#record = {
      ...this.#record,
      ...change,
      uid: this.target.uid,
      serial: (this.#stored.record?.serial ?? 0) + 1,
    };
  }

  async #store(change: RecordChange): Promise<void> {
    this.#note(change);
    const version = await this.#deps.outcomes.store(this.target.ref, this.#stored, this.#record);
    if (version === undefined) throw new Superseded("another worker keeps changing its claim");
  }
}

/** Like `Promise.all`, but a failure of one does not leave the other running behind the caller's back. */
async function both(...steps: [Promise<void>, Promise<void> | false]): Promise<void> {
  for (const result of await Promise.allSettled(steps)) if (result.status === "rejected") throw result.reason;
}
