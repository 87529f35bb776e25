import { nextRepairAt, noteDrift } from "../../domain/arbitration/drift.ts";
import type { Effect } from "../../domain/arbitration/explain.ts";
import type { Decision } from "../../domain/arbitration/fold.ts";
import {
  afterClaim,
  annotationsOf,
  beginHold,
  type ClaimRecord,
  type Hold,
  isAnnotatedWith,
} from "../../domain/arbitration/hold.ts";
import { FIELD_MANAGER } from "../../domain/resources/names.ts";
import { carriesHold, type Target } from "../../domain/targets/target.ts";
import type { CallOptions } from "../../infra/kubernetes/client.ts";
import { removeHold, writeAnnotations, writeLevel } from "../../infra/kubernetes/target-writes.ts";
import type { WorkerContext } from "../context.ts";
import { ensureFinalizer, Superseded } from "../finalizer.ts";
import type { Situation } from "./situation.ts";

type RecordChange = Omit<ClaimRecord, "uid" | "serial">;

/**
 * Carries out one decision, in the order that survives a crash between any two steps.
 * `target`, `hold` and `record` follow the writes, so after a failure they still say how things stand.
 */
export class Writer {
  target: Target;
  hold?: Hold;
  /** To be stored with the outcome. */
  record?: ClaimRecord;
  /** What Redis holds now. */
  stored?: ClaimRecord;
  /** When a repair that had to wait may be made. */
  repairAt?: number;
  readonly #context: WorkerContext;
  readonly #situation: Situation;
  readonly #effect: Effect;
  readonly #options: () => CallOptions;

  constructor(
    context: WorkerContext,
    situation: Situation & { target: Target },
    effect: Effect,
    options: () => CallOptions,
  ) {
    this.#context = context;
    this.#situation = situation;
    this.#effect = effect;
    this.#options = options;
    this.target = situation.target;
    this.hold = situation.hold;
    this.record = situation.record;
    this.stored = situation.file.record;
  }

  carryOut(decision: Decision): Promise<void> {
    return decision.kind === "hold" ? this.#claim(decision) : this.#release(decision);
  }

  async #claim({ level, claimants }: Extract<Decision, { kind: "hold" }>): Promise<void> {
    const { clock } = this.#context;
    const { baseline, claimedAt } = this.hold ?? beginHold(this.target, this.record, level, clock.present());
    const hold = { baseline, claimedAt, claimants };
    const known = this.hold && this.record?.claim?.claimedAt === claimedAt ? this.record.claim : undefined;
    const madeOn = Object.fromEntries(
      this.#situation.participants
        .filter(({ id }) => claimants.includes(id))
        .map(({ id, verdict: { uid, transition } }) => [id, { uid, transition }]),
    );
    const claim = { ...known, ...hold, madeOn, heldAt: undefined, annotated: this.hold !== undefined };
    const annotated = isAnnotatedWith(this.target, hold);
    const writes = !annotated || this.target.level !== level;
    // A claimant that the record lacks reads as lost data. So the record keeps one until a write of ours
    // has taken it off the target, and with that has outdated any late write that names it.
    const named = [...new Set([...claimants, ...(known?.claimants ?? [])])];

    if (writes) {
      const formerBaseline = this.#situation.hold?.formerBaseline;
      const drifted =
        formerBaseline === undefined && known?.level === level && known.claimants.join() === claimants.join();
      if (drifted) {
        claim.drift = noteDrift(known.drift, this.target, level);
        const repairAt = nextRepairAt(claim.drift, this.#context.settings.resyncMs);
        if (clock.now() < repairAt) {
          this.repairAt = repairAt;
          this.#effect.withheld = "it was changed again, and drift is undone once per resync";
          return this.#note({ claim });
        }
      }
      await this.#protectClaimants(claimants);
      await this.#store({ claim: { ...claim, claimants: named, level: drifted ? level : undefined } });
      if (!annotated) await this.#annotate(hold);
      this.#effect.formerBaseline ??= formerBaseline;
      await both(this.#confirmBaseline(), this.target.level !== level && this.#setLevel(level));
      if (drifted && claim.drift) claim.drift = { ...claim.drift, repairedAt: clock.now() };
    }
    this.hold = hold;
    const drift = claim.drift && { ...claim.drift, open: false };
    const { declared } = this.target;
    this.#note({
      claim: { ...claim, claimants: writes ? claimants : named, annotated: true, level, drift, declared },
    });
  }

  async #annotate(hold: Hold): Promise<void> {
    const annotations = annotationsOf(this.target, hold);
    this.target = await writeAnnotations(this.#context.kube, this.target, annotations, this.#options());
    this.#effect.wroteAnnotations = true;
    this.hold = hold;
  }

  /** The write was conditional, so the baseline is now known to be true. Only then may it repair anything. */
  async #confirmBaseline(): Promise<void> {
    const claim = this.record?.claim;
    if (claim && !claim.annotated) await this.#store({ claim: { ...claim, annotated: true } });
  }

  async #release(decision: Exclude<Decision, { kind: "hold" }>): Promise<void> {
    const level = decision.kind === "release" ? decision.level : undefined;
    const finished = afterClaim(this.record, this.hold?.claimedAt);

    if (this.hold && level !== undefined && level !== this.target.level) {
      const { baseline, claimedAt, claimants } = this.hold;
      const heldAt = this.record?.claim?.level ?? this.record?.claim?.heldAt;
      await this.#store({
        claim: {
          ...this.record?.claim,
          baseline,
          claimedAt,
          claimants,
          annotated: true,
          level: undefined,
          heldAt,
        },
      });
      await this.#setLevel(level);
      // From here the annotations are leftovers, even if a crash or a rollback keeps them.
      await this.#store({ ...finished, lingering: true, restoredGeneration: this.target.generation });
      this.hold = undefined;
    }
    const restoredGeneration = this.hold ? this.target.generation : this.record?.restoredGeneration;
    // With no level to write, only this conditional write proves that the level was as we saw it.
    if (carriesHold(this.target) || this.target.levelManagers.includes(FIELD_MANAGER)) {
      this.target = await removeHold(this.#context.kube, this.target, this.#options());
      this.#effect.wroteAnnotations = true;
    }
    this.hold = undefined;
    if (finished.finished) this.#note({ ...finished, lingering: undefined, restoredGeneration });
    else this.record = undefined;
  }

  async #protectClaimants(claimants: readonly string[]): Promise<void> {
    for (const { id, automation } of this.#situation.participants) {
      if (claimants.includes(id))
        await ensureFinalizer(this.#context.automations, automation, this.#options());
    }
  }

  async #setLevel(level: number): Promise<void> {
    const before = this.target.level;
    this.target = await writeLevel(this.#context.kube, this.target, level, this.#options());
    this.#effect.wroteLevel = true;
    this.#effect.levelBefore = before;
  }

  #note(change: RecordChange): void {
    this.record = { ...this.record, ...change, uid: this.target.uid, serial: (this.stored?.serial ?? 0) + 1 };
  }

  async #store(change: RecordChange): Promise<void> {
    this.#note(change);
    const version = await this.#context.outcomes.store(this.target.ref, this.stored, this.record);
    if (version === undefined) throw new Superseded("another worker keeps changing its claim");
    this.stored = this.record;
  }
}

/** Like `Promise.all`, but a failure of one does not leave the other running behind the caller's back. */
async function both(...steps: [Promise<void>, Promise<void> | false]): Promise<void> {
  for (const result of await Promise.allSettled(steps)) if (result.status === "rejected") throw result.reason;
}
