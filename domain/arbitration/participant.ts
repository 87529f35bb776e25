import type { AutomationId, ReadableAutomation } from "../automation/automation.ts";
import type { Intent } from "../automation/intents.ts";
import { mayAct } from "../automation/trust.ts";
import { claimCounts, stampOf, type Verdict } from "../verdicts/verdict.ts";

/** An Automation that names or selects a target, with its verdict. */
export interface Participant {
  id: AutomationId;
  stamp: string;
  automation: ReadableAutomation;
  verdict: Verdict;
  /** Its level actions on this target, in spec order. Never empty. */
  intents: Intent[];
  /** Those of its `actions` that count right now: in force, matching, and their stage has come. */
  claiming: Intent[];
  /** The target's annotations already name it. */
  holder: boolean;
}

/** Undefined when the Automation has no say. A claim that it already holds needs no trust to run to its end. */
export function participantOf(
  found: Pick<Participant, "automation" | "verdict" | "intents" | "holder">,
  trustedNamespaces: readonly string[],
): Participant | undefined {
  const { automation, verdict, holder } = found;
  const intents = found.intents.filter(
    ({ action }) => holder || mayAct(action, automation.namespace, trustedNamespaces),
  );
  if (intents.length === 0) return undefined;
  const claiming = intents.filter(({ onExit, stage }) => !onExit && claimCounts(verdict, stage, holder));
  return { id: automation.id, stamp: stampOf(verdict), automation, verdict, intents, claiming, holder };
}

/** The first of its `actions` that asks for a level. */
export const levelIntentOf = ({ intents }: Participant): Intent | undefined =>
  intents.find(({ onExit, level }) => !onExit && level !== undefined);

const DEFAULT_TIMEOUT_SECONDS = 30;

/** The time that one attempt may take: the longest that any claim allows, or else any action. */
export function timeoutMsOf(participants: readonly Participant[]): number {
  const claiming = participants.flatMap((participant) => participant.claiming);
  const intents = claiming.length > 0 ? claiming : participants.flatMap((participant) => participant.intents);
  const seconds = intents.map(({ action }) => action.timeoutSeconds ?? DEFAULT_TIMEOUT_SECONDS);
  return 1_000 * (seconds.length > 0 ? Math.max(...seconds) : DEFAULT_TIMEOUT_SECONDS);
}

/** Names the inputs that a run of attempts is made on. When it changes, the budget is new. */
export const budgetOf = (participants: readonly Participant[], renewal: string): string =>
  participants
    .map(({ verdict: { uid, generation, revision, stagesPassed = 0 }, claiming }) =>
      [uid, generation, revision - stagesPassed, claiming.length].join(":"),
    )
    .concat(renewal)
    .join(" ");

/** The report behind a flip that no earlier pass has seen through. A wait for a guard is no reaction time. */
export function reportBehind(
  participants: readonly Participant[],
  seenThrough: readonly { id: AutomationId; stamp?: string }[] = [],
) {
  const [report] = participants.flatMap(({ id, stamp, verdict }) => {
    const flip = verdict.flips.at(-1);
    const isNew = !seenThrough.some((was) => was.id === id && was.stamp === stamp);
    return isNew && flip?.at === verdict.changedAt ? (flip.report ?? []) : [];
  });
  return report;
}
