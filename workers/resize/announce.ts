import type { Notice } from "../../domain/arbitration/outcome.ts";
import type { AutomationId } from "../../domain/automation/automation.ts";
import { describeCell } from "../../domain/guards/cells.ts";
import { holdersOf } from "../../domain/resize/records.ts";
import type { Clock } from "../../infra/redis/clock.ts";
import type { TimelineEntry } from "../../infra/redis/timeline.ts";
import type { Applied } from "./apply.ts";
import type { Survey } from "./survey.ts";

export interface Announcement {
  /** The job's result. */
  summary: string;
  notices: [AutomationId, Notice][];
  timeline: TimelineEntry[];
}

export function announcementOf(
  { ref, held, participants, previous }: Survey,
  applied: Applied,
  clock: Clock,
): Announcement {
  const { pods, cellsChanged, releasePending, findings, error } = applied;
  const at = clock.now();
  const [resized, evicted] = [
    pods.filter((pod) => pod.resized).length,
    pods.filter((pod) => pod.evicted).length,
  ];
  const sizes = held?.cells.map((cell) => `${describeCell(cell)}=${cell.value}`).join(", ");
  const isReleased =
    !held && (cellsChanged || previous?.releasePending) && !releasePending && error === undefined;

  let event: Notice["event"];
  if (cellsChanged && sizes)
    event = { type: "Normal", reason: "TargetHeld", message: `${ref} held at ${sizes}` };
  if (isReleased)
    event = { type: "Normal", reason: "TargetReleased", message: `${ref} released from its resize` };

  const changed = (cellsChanged || resized + evicted > 0) && error === undefined;
  const notices = participants.flatMap(({ id, claiming, holder }): Announcement["notices"] => {
    const isInvolved = held ? holder || holdersOf(held).includes(id) : holder || previous?.releasePending;
    if (!isInvolved || !(changed || event)) return [];
    const onExit = claiming.length === 0;
    return [
      [id, { at, event: held && onExit ? undefined : event, executed: changed ? { onExit } : undefined }],
    ];
  });
  const summary = [
    sizes ? `held at ${sizes}` : "nothing held",
    `${resized} of ${pods.length} pods resized, ${evicted} evicted`,
    ...findings.failedChecks.map(({ name }) => `blocked by ${name}`),
    ...(releasePending ? ["release pending"] : []),
  ].join("; ");
  return {
    summary,
    notices,
    timeline: event ? [{ at: clock.date(), kind: "target", text: event.message }] : [],
  };
}
