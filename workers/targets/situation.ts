import { type FoundHold, holdOf } from "../../domain/arbitration/find-hold.ts";
import { type ClaimRecord, type Hold, outlivedItsVerdict } from "../../domain/arbitration/hold.ts";
import { inputsOf, isBehind } from "../../domain/arbitration/outcome.ts";
import { isReadable } from "../../domain/automation/automation.ts";
import type { TargetRef } from "../../domain/targets/ref.ts";
import { levelsAskedOf } from "../../domain/targets/selectors.ts";
import { claimedBy, type Target } from "../../domain/targets/target.ts";
import { parseTime } from "../../domain/time.ts";
import type { CallOptions } from "../../infra/kubernetes/client.ts";
import type { TargetFile } from "../../infra/redis/outcomes.ts";
import type { WorkerSettings } from "../../infra/settings/settings.ts";
import type { WorkerContext } from "../context.ts";
import type { Parties } from "../participants.ts";

/** Everything that one decision about a target is made from. */
export interface Situation extends Parties {
  ref: TargetRef;
  target?: Target;
  /** The target was read from the API server for this decision, not taken from the cache. */
  live: boolean;
  file: TargetFile;
  /** The file's record, unless that is about an earlier object of the same name. */
  record?: ClaimRecord;
  hold?: Hold & Partial<FoundHold>;
  /** Its annotations name a holder that Redis has no record of. */
  unrecorded: boolean;
  inputs: string;
}

/** Equal for two passes that would decide the same about the same target. */
export function inputsFor({ participants, unreadable }: Parties, settings: WorkerSettings): string {
  const mode = [settings.dryRun, settings.detectHpa, settings.guards].map(Number).join("");
  return `${mode} ${inputsOf(participants)} ${unreadable.join()}`;
}

export async function survey(
  context: WorkerContext,
  { ref, target, live }: Pick<Situation, "ref" | "target" | "live">,
  options?: CallOptions,
): Promise<Situation> {
  const file = await context.outcomes.fileOf(ref, context.participants.candidates(ref, claimedBy(target)));
  const gone = live && !target;
  const record = gone || (target && target.uid !== file.record?.uid) ? undefined : file.record;
  const hold: Situation["hold"] = target ? findHold(context, target, record) : record?.claim;
  // Another Reactor lets go without telling this one, so its claim counts only while the target shows it.
  const holders = (hold?.claimants ?? []).filter(
    (id) => context.automations.covers(id) || claimedBy(target).includes(id),
  );

  const recorded = record?.claim?.claimedAt === hold?.claimedAt ? record?.claim?.claimants : undefined;
  // A target that is older than Redis's last sight of it came from a restore of etcd: Redis has lost nothing.
  const isRestored =
    hold?.evidence === "backup" || (live && target !== undefined && isBehind(target, file.outcome?.seen));
  const ids = (isRestored ? [] : holders).filter(
    (id) =>
      !recorded?.includes(id) ||
      outlivedItsVerdict(record, id, file.verdicts.get(id) ?? { uid: context.automations.get(id)?.uid }),
  );
  // A cached target may show a claim that has long ended, and that must not start one.
  const unrecorded =
    live && ids.length > 0 && hold?.evidence !== "annotations"
      ? { ids, claimedAt: parseTime(hold?.claimedAt) ?? 0, joined: recorded !== undefined }
      : undefined;
  const question = { ref, target, aspect: "level" as const, holders, unrecorded };
  const parties = await context.participants.of(question, file.verdicts, options);
  const inputs = inputsFor(parties, context.settings);
  const isClaimed =
    parties.unreadable.length > 0 ||
    parties.participants.some(({ holder, claiming }) => holder && claiming.length > 0);
  const isLeftover = hold?.evidence === "annotations" && !isClaimed;
  return {
    ...parties,
    ref,
    target,
    live,
    file,
    record,
    hold: isLeftover ? undefined : hold,
    unrecorded: ids.length > 0,
    inputs,
  };
}

/** What is known without the API server, for a pass that has to report that it could not ask. */
export async function surveyFromCache(context: WorkerContext, ref: TargetRef): Promise<Situation> {
  const target = context.targets.get(ref);
  const file = await context.outcomes.fileOf(ref, context.participants.candidates(ref, claimedBy(target)));
  const record = target && target.uid !== file.record?.uid ? undefined : file.record;
  const hold = target ? findHold(context, target, record) : record?.claim;
  const question = { ref, target, aspect: "level" as const, holders: hold?.claimants ?? [] };
  const parties = context.participants.fromCache(question, file.verdicts);
  const inputs = inputsFor(parties, context.settings);
  return { ...parties, ref, target, live: false, file, record, hold, unrecorded: false, inputs };
}

/** The hold that a target is under, with the levels that its holders ask for taken from the cache. */
export function findHold(
  { automations, targets, clock }: WorkerContext,
  target: Target,
  record: ClaimRecord | undefined,
) {
  const holders = claimedBy(target).flatMap((id) => automations.get(id) ?? []);
  return holdOf(
    target,
    record,
    clock.present(),
    levelsAskedOf(target, holders.filter(isReadable), targets.namespaceLabels),
  );
}
