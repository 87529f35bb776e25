import type { Claimant } from "../../../../domain/holds/claimant.ts";
import type { LevelWrites } from "../../../../domain/holds/explain.ts";
import type { FoundHold } from "../../../../domain/holds/find-hold.ts";
import type { Decision } from "../../../../domain/holds/fold.ts";
import {
  afterClaim,
  annotationsOf,
  beginHold,
  type Hold,
  type HoldRecord,
  isAnnotatedWith,
  nextRepairAt,
  noteDrift,
} from "../../../../domain/holds/hold.ts";
import { carriesHold, type Target } from "../../../../domain/holds/kinds/target.ts";
import type { LevelOutcome } from "../../../../domain/holds/outcome.ts";
import { FIELD_MANAGER } from "../../../../domain/resources/names.ts";
import type { CallOptions } from "../../../../infra/kubernetes/client.ts";
import { Superseded } from "../../../../infra/kubernetes/errors.ts";
import { removeHold, writeAnnotations, writeLevel } from "../../../../infra/kubernetes/target-writes.ts";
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

  /** Redis's record first, then the annotations with the baseline, and only then the level. */
  async hold({ level, claimants }: Decision & { kind: "hold" }, all: readonly Claimant[], resyncMs: number) {
    const { clock } = this.#deps;
    const formerBaseline = this.#hold?.formerBaseline;
    const { baseline, claimedAt } =
      this.#hold ?? beginHold(this.target, this.#record, level, clock.present());
    const hold = { baseline, claimedAt, claimants };
    const known = this.#hold && this.#record?.claim?.claimedAt === claimedAt ? this.#record.claim : undefined;
    const madeOn = Object.fromEntries(
      all
        .filter(({ id }) => claimants.includes(id))
        .map(({ id, verdict: { uid, transition } }) => [id, { uid, transition }]),
    );
    const claim = { ...known, ...hold, madeOn, heldAt: undefined, annotated: this.#hold !== undefined };
    const annotated = isAnnotatedWith(this.target, hold);
    const mustWrite = !annotated || this.target.level !== level;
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
      await this.#store({ claim: { ...claim, claimants: named, level: drifted ? level : undefined } });
      if (!annotated) await this.#annotate(hold);
      this.#writes.formerBaseline ??= formerBaseline;
      await both(this.#confirmBaseline(), this.target.level !== level && this.#setLevel(level));
      if (drifted && claim.drift) claim.drift = { ...claim.drift, repairedAt: clock.now() };
    }
    this.#hold = hold;
    const drift = claim.drift && { ...claim.drift, open: false };
    const { declared } = this.target;
    this.#note({
      claim: { ...claim, claimants: mustWrite ? claimants : named, annotated: true, level, drift, declared },
    });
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

  /** The level first, and only then the annotations. */
  async release(decision: Exclude<Decision, { kind: "hold" }>): Promise<void> {
    const level = decision.kind === "release" ? decision.level : undefined;
    const finished = afterClaim(this.#record, this.#hold?.claimedAt);

    if (this.#hold && level !== undefined && level !== this.target.level) {
      const { baseline, claimedAt, claimants } = this.#hold;
      const claim = { ...this.#record?.claim, baseline, claimedAt, claimants, annotated: true };
      const heldAt = this.#record?.claim?.level ?? this.#record?.claim?.heldAt;
      await this.#store({ claim: { ...claim, level: undefined, heldAt } });
      await this.#setLevel(level);
      // From here the annotations are leftovers, even if a crash or a rollback keeps them.
      await this.#store({ ...finished, lingering: true, restoredGeneration: this.target.generation });
      this.#hold = undefined;
    }
    const restoredGeneration = this.#hold ? this.target.generation : this.#record?.restoredGeneration;
    // With no level to write, only this conditional write proves that the level was as we saw it.
    if (carriesHold(this.target) || this.target.levelManagers.includes(FIELD_MANAGER)) {
      this.target = await removeHold(this.#deps.kube, this.target, this.#deps.options());
      this.#writes.wroteAnnotations = true;
    }
    this.#hold = undefined;
    if (finished.finished) this.#note({ ...finished, lingering: undefined, restoredGeneration });
    else this.#record = undefined;
  }

  async #setLevel(level: number): Promise<void> {
    const before = this.target.level;
    this.target = await writeLevel(this.#deps.kube, this.target, level, this.#deps.options());
    this.#writes.wroteLevel = true;
    this.#writes.levelBefore = before;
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
