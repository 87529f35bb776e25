import { type Participant, participantOf } from "../domain/arbitration/participant.ts";
import {
  type Automation,
  type AutomationId,
  isReadable,
  type ReadableAutomation,
} from "../domain/automation/automation.ts";
import type { Aspect } from "../domain/automation/intents.ts";
import type { TargetRef } from "../domain/targets/ref.ts";
import { intentsFor } from "../domain/targets/selectors.ts";
import type { Target } from "../domain/targets/target.ts";
import { cannotExplainClaim, trustedFrom } from "../domain/verdicts/recovery.ts";
import type { Verdict } from "../domain/verdicts/verdict.ts";
import type { CallOptions } from "../infra/kubernetes/client.ts";
import { hasStatus } from "../infra/kubernetes/errors.ts";
import type { WorkerBase } from "./context.ts";
import { needsRegistration } from "./verdicts/registration.ts";
import type { Verdicts } from "./verdicts/verdicts.ts";

export interface Question {
  ref: TargetRef;
  target?: Target;
  aspect: Aspect;
  /** The Automations that the target's annotations name. */
  holders: readonly AutomationId[];
  /** Those holders that Redis has no record of, and when the claim was made. `joined`: it has the others. */
  unrecorded?: { ids: readonly AutomationId[]; claimedAt: number; joined?: boolean };
}

export interface Parties {
  participants: Participant[];
  /** Holders whose spec cannot be read. Their claims stand. */
  unreadable: AutomationId[];
}

/** An Automation, that it is gone, or that we may not know. */
type Lookup = Automation | undefined | "hidden";

const AUTOMATION_ID = /^[a-z0-9-]+\/[a-z0-9.-]+$/;

/** Finds who has a say in a target, without ever letting stale knowledge end a claim. */
export class Participants {
  readonly #base: WorkerBase;
  readonly #verdicts: Verdicts;

  constructor(base: WorkerBase, verdicts: Verdicts) {
    this.#base = base;
    this.#verdicts = verdicts;
  }

  /** Everyone whose verdict `of` and `fromCache` need. */
  candidates(ref: TargetRef, holders: readonly AutomationId[]): AutomationId[] {
    return [...this.#base.automations.interestedIn(ref), ...holders];
  }

  /** For a decision. `given` saves a round trip: the verdicts of `outcomes.fileOf(ref, candidates)`. */
  async of(question: Question, given?: Map<AutomationId, Verdict>, options?: CallOptions): Promise<Parties> {
    const { automations, outcomes } = this.#base;
    const { ref, holders } = question;
    const live = new Map<AutomationId, Lookup>();
    const registered = new Set<Automation>();
    const lookUp = (id: AutomationId) => (live.has(id) ? live.get(id) : automations.get(id));

    for (let stored = given; ; stored = undefined) {
      const candidates = this.candidates(ref, holders);
      const verdicts = stored ?? (await outcomes.fileOf(ref, candidates)).verdicts;
      const ids = new Set([...verdicts.keys(), ...candidates]);
      const toRegister: ReadableAutomation[] = [];
      const toRead: AutomationId[] = [];
      for (const id of ids) {
        const [automation, verdict] = [lookUp(id), verdicts.get(id)];
        if (automation === "hidden" || (automation && !isReadable(automation))) continue;
        if (!automation) {
          if (!live.has(id)) toRead.push(id);
        } else if (needsRegistration(automation, verdict) && !registered.has(automation))
          toRegister.push(automation);
        else if (!describes(verdict, automation)) toRead.push(id);
      }
      if (toRegister.length > 0 || toRead.length > 0) {
        for (const automation of toRegister) registered.add(automation);
        await this.#verdicts.register(toRegister);
        for (const id of toRead) live.set(id, await this.#readLive(id, verdicts.get(id), options));
        continue;
      }
      const parties = this.#assemble(question, ids, verdicts, lookUp);
      const forgotten = this.#forgottenClaims(question, parties);
      if (!forgotten) return parties;
      // Their status may know more than Redis and the cache do.
      const unread = forgotten.ids.filter((id) => !live.has(id));
      for (const id of unread) live.set(id, await this.#readLive(id, verdicts.get(id), options));
      if (unread.length === 0) await this.#verdicts.recoverClaim(forgotten.ids, forgotten.trusted);
    }
  }

  /** For a look, with no I/O: it trusts the cache, and leaves out whoever has no verdict. */
  fromCache(question: Question, verdicts: ReadonlyMap<AutomationId, Verdict>): Parties {
    const ids = new Set(this.candidates(question.ref, question.holders));
    return this.#assemble(question, ids, verdicts, (id) => this.#base.automations.get(id));
  }

  #assemble(
    question: Question,
    ids: Iterable<AutomationId>,
    verdicts: ReadonlyMap<AutomationId, Verdict>,
    lookUp: (id: AutomationId) => Lookup,
  ): Parties {
    const { targets, settings } = this.#base;
    const parties: Parties = { participants: [], unreadable: [] };
    for (const id of [...ids].sort()) {
      const [automation, verdict, holder] = [lookUp(id), verdicts.get(id), question.holders.includes(id)];
      if (automation === undefined) continue;
      if (automation === "hidden" || !isReadable(automation)) {
        if (holder && (automation === "hidden" || !automation.deleting)) parties.unreadable.push(id);
        continue;
      }
      const intents = intentsFor(automation, question, targets.namespaceLabels);
      const participant =
        verdict && participantOf({ automation, verdict, intents, holder }, settings.trustedNamespaces);
      if (participant) parties.participants.push(participant);
      // A selector that cannot see has not stopped matching.
      else if (holder && verdict?.inForce && verdict.matching && targets.blindSpotOf(automation))
        parties.unreadable.push(id);
    }
    return parties;
  }

  async #readLive(id: AutomationId, verdict: Verdict | undefined, options?: CallOptions): Promise<Lookup> {
    if (!AUTOMATION_ID.test(id)) return undefined;
    const ours = this.#base.automations.covers(id);
    try {
      const automation = await this.#verdicts.settleLive(id, verdict, options);
      return automation && !ours ? "hidden" : automation;
    } catch (error) {
      if (!ours && hasStatus(error, 403)) return "hidden";
      throw error;
    }
  }

  /** The holders whose verdict has to change, because Redis has lost the report behind their claim. */
  #forgottenClaims({ unrecorded }: Question, { participants }: Parties) {
    if (!unrecorded) return undefined;
    const { clock, lossWatch } = this.#base;
    const { lossAt, answeredBeforeDropAt } = lossWatch;
    // Redis went back to before they joined, so all that it kept is too old, however old `claimed-at` is.
    const rewoundAt = unrecorded.joined ? answeredBeforeDropAt : 0;
    const trusted = Math.max(
      trustedFrom(unrecorded.claimedAt, { now: clock.now(), lossAt, calendar: clock }),
      rewoundAt,
    );
    const ids = participants
      .filter(({ id, verdict }) => unrecorded.ids.includes(id) && cannotExplainClaim(verdict, trusted))
      .map(({ id }) => id);
    return ids.length > 0 ? { ids, trusted } : undefined;
  }
}

export const describes = (verdict: Verdict | undefined, automation: Automation): verdict is Verdict =>
  verdict?.uid === automation.uid && verdict.generation === automation.generation;
