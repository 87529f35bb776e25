import { type Cell, describeCell, findCell } from "../../../../domain/guards/cells.ts";
import { distinct } from "../../../../domain/guards/findings.ts";
import type { EventNote } from "../../../../domain/holds/outcome.ts";
import { type HeldResources, holdersOf } from "../../../../domain/resize/records.ts";
import type { Summary } from "../../driver.ts";
import type { ResizeDecision } from "./decide.ts";
import type { Visits } from "./pods.ts";

/** A pass that reached the pods, in words: for Bull Board, the timeline, Events and the metrics. */
export function explainResize(
  decision: ResizeDecision,
  { pods, releasePending, findings, error }: Visits,
  cellsChanged: boolean,
  { at, dryRun }: { at: number; dryRun: boolean },
): Pick<Summary, "text" | "news" | "notices" | "metrics"> {
  const { seen, held, claims } = decision;
  const wasPending = seen.stored.outcome?.releasePending;
  const resized = pods.filter((pod) => pod.resized).length;
  const evicted = pods.filter((pod) => pod.evicted).length;
  const moved = resized + evicted > 0;
  const sizes = held?.cells.map((cell) => `${describeCell(cell)}=${cell.value}`).join(", ");

  let event: EventNote | undefined;
  if (cellsChanged && sizes)
    event = { type: "Normal", reason: "TargetHeld", message: `${seen.ref} held at ${sizes}` };
  if (!held && (cellsChanged || wasPending) && !releasePending && error === undefined)
    event = { type: "Normal", reason: "TargetReleased", message: `${seen.ref} released from its resize` };

  const changed = (cellsChanged || moved) && error === undefined;
  const notices = seen.claimants.flatMap(({ id, claiming, holder }): Summary["notices"] => {
    const isInvolved = holder || (held ? holdersOf(held).includes(id) : wasPending);
    if (!isInvolved || !(changed || event)) return [];
    const onExit = claiming.length === 0;
    return [
      [id, { at, event: held && onExit ? undefined : event, executed: changed ? { onExit } : undefined }],
    ];
  });
  const text = [
    sizes ? `held at ${sizes}` : "nothing held",
    `${resized} of ${pods.length} pods resized, ${evicted} evicted`,
    ...findings.failedChecks.map(({ name }) => `blocked by ${name}`),
    ...(releasePending ? ["release pending"] : []),
  ].join("; ");
  const label = labelOf(decision, cellsChanged || moved, dryRun);
  const metrics = { type: "kubernetes.resize", label, onExit: claims.length === 0, moved } as const;
  return { text, news: event?.message, notices, metrics };
}

function labelOf({ held, fold }: ResizeDecision, changed: boolean, dryRun: boolean): string | undefined {
  if (!held) return changed ? "released" : undefined;
  if (dryRun) return "withheld";
  const isOutvoted = fold.claims.some(({ claimant, cells }) =>
    cells.some((cell) => findCell(fold.winners, cell)?.claimedBy.includes(claimant) === false),
  );
  return isOutvoted ? "deferred" : "claimed";
}

const AUTOSCALERS = {
  "hpa-resource-managed": "HorizontalPodAutoscaler",
  "vpa-resource-managed": "VerticalPodAutoscaler",
};

/** The message of an Event on the workload. Empty if no autoscaler owns any of its cells. */
export function leftToAutoscalers(held: HeldResources | undefined): string {
  return Object.entries(AUTOSCALERS)
    .flatMap(([name, owner]) => {
      const cells = held?.filterSummary?.flatMap((filter) =>
        filter.name === name ? (filter.targets as Cell[]) : [],
      );
      return cells?.length
        ? `${distinct(cells.map(describeCell)).sort().join(", ")} left to the ${owner}`
        : [];
    })
    .join("; ");
}
