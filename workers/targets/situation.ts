import { type ClaimRecord, type Hold, holdOf, outlivedItsVerdict } from "../../domain/arbitration/hold.ts";
import { inputsOf } from "../../domain/arbitration/outcome.ts";
import type { TargetRef } from "../../domain/targets/ref.ts";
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
  hold?: Hold;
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
  const hold = target ? holdOf(target, record, Date.now()) : record?.claim;
  // Another Reactor lets go without telling this one, so its claim counts only while the target shows it.
  const holders = (hold?.claimants ?? []).filter(
    (id) => context.automations.covers(id) || claimedBy(target).includes(id),
  );

  const recorded = record?.claim?.claimedAt === hold?.claimedAt ? record?.claim?.claimants : undefined;
  const ids = holders.filter(
    (id) =>
      !recorded?.includes(id) ||
      outlivedItsVerdict(record, id, file.verdicts.get(id) ?? { uid: context.automations.get(id)?.uid }),
  );
  // A cached target may show a claim that has long ended, and that must not start one.
  const unrecorded =
    live && ids.length > 0
      ? { ids, claimedAt: parseTime(hold?.claimedAt) ?? 0, joined: recorded !== undefined }
      : undefined;
  const question = { ref, target, aspect: "level" as const, holders, unrecorded };
  const parties = await context.participants.of(question, file.verdicts, options);
  const inputs = inputsFor(parties, context.settings);
  return { ...parties, ref, target, live, file, record, hold, unrecorded: ids.length > 0, inputs };
}
