import { beginHold, type ClaimRecord, type Hold, heldOf } from "../../domain/arbitration/hold.ts";
import { type Participant, participantOf } from "../../domain/arbitration/participant.ts";
import {
  type AutomationId,
  isReadable,
  type ReadableAutomation,
} from "../../domain/automation/automation.ts";
import { type Aspect, intentsOf } from "../../domain/automation/intents.ts";
import { isObstructed, levelFindings, resizeFindings } from "../../domain/operator/findings.ts";
import type { PlannedTarget } from "../../domain/operator/plan.ts";
import type { TargetRef } from "../../domain/targets/ref.ts";
import { intentsFor } from "../../domain/targets/selectors.ts";
import type { Target } from "../../domain/targets/target.ts";
import type { Verdict } from "../../domain/verdicts/verdict.ts";
import { messageOf } from "../../infra/log.ts";
import type { StatusContext } from "../statuses/gather.ts";
import { decide } from "../targets/decide.ts";
import { findHold } from "../targets/situation.ts";

/** The Automations and verdicts that a plan supposes, in place of the real ones. */
export interface Supposed {
  given: ReadonlyMap<AutomationId, ReadableAutomation>;
  verdicts: ReadonlyMap<AutomationId, Verdict>;
}

export type Change = Omit<PlannedTarget, "afterSeconds">;

/** One target on paper. It is decided by the worker's own rules, and each decision is only remembered. */
export class Rehearsal {
  readonly #context: StatusContext;
  readonly #ref: TargetRef;
  #target?: Target;
  #hold?: Hold;
  #record?: ClaimRecord;
  #resizers: AutomationId[] = [];
  #loaded?: Promise<void>;
  /** What was last said of each aspect, so that a later moment says only what is new. */
  readonly #said = new Map<Aspect, string>();

  constructor(context: StatusContext, ref: TargetRef) {
    this.#context = context;
    this.#ref = ref;
  }

  async play(aspect: Aspect, supposed: Supposed): Promise<Change | undefined> {
    const change = await this.#decide(aspect, supposed).catch((error): Change => {
      const findings = levelFindings(this.#ref, { positions: [] });
      return { ...findings, change: "none", heldBy: [], previews: [], error: messageOf(error) };
    });
    if (!change) return undefined;
    const { from: _before, stage: _stage, ...gist } = change;
    const isRepeated = this.#said.get(aspect) === JSON.stringify(gist);
    this.#said.set(aspect, JSON.stringify(gist));
    return isRepeated ? undefined : change;
  }

  async #decide(aspect: Aspect, supposed: Supposed): Promise<Change | undefined> {
    this.#loaded ??= this.#load();
    await this.#loaded;
    const target = this.#target;
    if (!target) throw new Error("it does not exist");
    return aspect === "level" ? this.#decideLevel(target, supposed) : this.#decideSize(target, supposed);
  }

  async #load(): Promise<void> {
    const { targets, outcomes, participants } = this.#context;
    const ref = this.#ref;
    const target = targets.get(ref) ?? (await targets.readLive(ref));
    if (!target) return;
    const { record, verdicts } = await outcomes.fileOf(ref, participants.candidates(ref, []));
    this.#target = target;
    this.#record = record?.uid === target.uid ? record : undefined;
    this.#hold = findHold(this.#context, target, this.#record);
    this.#resizers = claimantsAmong(
      participants.fromCache({ ref, target, aspect: "resize", holders: [] }, verdicts).participants,
    );
  }

  async #decideLevel(target: Target, supposed: Supposed): Promise<Change | undefined> {
    const [hold, record] = [this.#hold, this.#record];
    const holders = hold?.claimants ?? [];
    const participants = this.#participants(target, "level", holders, supposed);
    const unreadable = holders.filter((id) => !supposed.given.has(id) && this.#isUnreadable(id));
    const { decision, positions, managedBy } = await decide(
      this.#context,
      { participants, unreadable, hold, record },
      target,
    );

    const heldBy = decision.kind === "hold" ? decision.claimants : [];
    const to = (decision.kind === "leave" ? undefined : decision.level) ?? target.level;
    this.#target = { ...target, level: to };
    this.#record = undefined;
    this.#hold =
      decision.kind === "hold"
        ? { ...(hold ?? beginHold(target, record, to, this.#context.clock.present())), claimants: heldBy }
        : undefined;

    const effective = decision.kind === "hold" ? to : undefined;
    const findings = levelFindings(this.#ref, {
      positions,
      effective,
      baseline: heldOf(target, hold)?.baseline,
      managedBy,
    });
    const previews = previewing(participants).map(({ id }) => ({
      id,
      wants: positions.find((each) => each.id === id)?.wants,
    }));
    const moves = to !== target.level || heldBy.join() !== holders.join() || decision.kind === "release";
    if (!moves && !isObstructed(findings) && previews.length === 0) return undefined;
    const change = moves && decision.kind !== "leave" ? decision.kind : "none";
    return {
      ...findings,
      change,
      stage: stageOf(participants, heldBy, holders),
      from: target.level,
      to,
      heldBy,
      previews,
    };
  }

  async #decideSize(target: Target, supposed: Supposed): Promise<Change | undefined> {
    const holders = this.#resizers;
    const participants = this.#participants(target, "resize", holders, supposed);
    const heldBy = claimantsAmong(participants);
    const previews = previewing(participants).map(({ id }) => ({ id }));
    this.#resizers = heldBy;
    const moves = heldBy.join() !== holders.join() || heldBy.some((id) => supposed.given.has(id));
    if (!moves && previews.length === 0) return undefined;

    const entries = await this.#context.guards.planResize(target, participants);
    const findings = resizeFindings(this.#ref, new Map([...entries].filter(([id]) => heldBy.includes(id))));
    const isSized = findings.resize?.cells?.some(({ effective }) => effective);
    const change = moves && heldBy.length === 0 ? "release" : moves && isSized ? "hold" : "none";
    return {
      ...findings,
      change,
      stage: stageOf(participants, heldBy, holders),
      heldBy: isSized ? heldBy : [],
      previews,
    };
  }

  #participants(
    target: Target,
    aspect: Aspect,
    holders: readonly AutomationId[],
    { given, verdicts }: Supposed,
  ) {
    const { automations, participants, targets, settings } = this.#context;
    const ids = new Set([...participants.candidates(this.#ref, holders), ...given.keys()]);
    return [...ids].sort().flatMap((id) => {
      const [automation, verdict] = [given.get(id) ?? automations.get(id), verdicts.get(id)];
      if (!automation || !isReadable(automation) || !verdict) return [];
      const intents = intentsFor(automation, { ref: this.#ref, target, aspect }, targets.namespaceLabels);
      return (
        participantOf(
          { automation, verdict, intents, holder: holders.includes(id) },
          settings.trustedNamespaces,
        ) ?? []
      );
    });
  }

  #isUnreadable(id: AutomationId): boolean {
    const { automations } = this.#context;
    const automation = automations.get(id);
    return automation ? !isReadable(automation) && !automation.deleting : !automations.covers(id);
  }
}

const claimantsAmong = (participants: readonly Participant[]) =>
  participants.filter(({ claiming }) => claiming.length > 0).map(({ id }) => id);

const previewing = (participants: readonly Participant[]) =>
  participants.filter(
    ({ automation, verdict, intents }) =>
      verdict.matching && !verdict.inForce && !automation.deleting && intents.some(({ onExit }) => !onExit),
  );

/** The stage of whoever takes hold or lets go, if that Automation has more than one. */
function stageOf(
  participants: readonly Participant[],
  after: readonly AutomationId[],
  before: readonly AutomationId[],
) {
  const mover = participants.find(
    ({ id, automation }) =>
      after.includes(id) !== before.includes(id) && intentsOf(automation).stages.length > 1,
  );
  return mover?.intents.find(({ onExit }) => !onExit)?.stage;
}
