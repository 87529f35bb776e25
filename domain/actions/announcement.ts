import type { EventNote } from "../arbitration/outcome.ts";
import type { EdgeActionStatus, Occurrence } from "../automation/occurrences.ts";

export const describeOccurrence = ({ matching, transition }: Occurrence): string =>
  `${matching ? "entry" : "exit"} actions of transition ${transition}`;

export function eventFor(
  { type, status, reason, destination, attempts }: EdgeActionStatus,
  verb: string,
): EventNote {
  if (status === "Success") {
    const message = `${type} ${verb} ${destination} after ${attempts} attempt(s)`;
    return { type: "Normal", reason: "EdgeActionSent", message };
  }
  return status === "Failed"
    ? { type: "Warning", reason: "EdgeActionFailed", message: `${type} failed: ${reason}` }
    : { type: "Warning", reason: "EdgeActionSkipped", message: `${type} was skipped: ${reason}` };
}
