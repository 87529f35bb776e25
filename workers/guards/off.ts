import type { TargetStatus } from "../../domain/automation/status.ts";
import { levelWhenBlocked } from "../../domain/guards/findings.ts";
import { blankEntry } from "../../domain/resize/outcome.ts";
import type { TargetRef } from "../../domain/targets/ref.ts";
import { stampOf } from "../../domain/verdicts/verdict.ts";
import type { WorkerContext } from "../context.ts";
import type { GuardedClaim, LevelClaim } from "../guards-port.ts";
import type { Resizing } from "./index.ts";

/** An Automation that asks to be guarded does not act unguarded. */
export async function guardsOff({
  automation,
  level,
  target,
  held,
  baseline = target.level,
}: LevelClaim): Promise<GuardedClaim> {
  const name = automation.spec.strategyRef?.name ?? "";
  const message = `AutomationStrategy/${name} needs REACTOR_GUARDS=true (guards.enabled in the chart)`;
  return {
    level: levelWhenBlocked(level, { held, current: target.level, baseline }),
    failedChecks: [{ name: "strategy-unavailable", message, metadata: { name } }],
    appliedFilters: [],
  };
}

function refusedEntry(ref: TargetRef): TargetStatus {
  const message = "kubernetes.resize needs REACTOR_RESIZE=true (resize.enabled in the chart)";
  return { ...blankEntry(ref), failedChecks: [{ name: "resize-disabled", message }] };
}

export function resizingOff({ ledger }: WorkerContext): Resizing {
  return {
    synced: Promise.resolve(),
    async resizeReports({ id }, refs) {
      const verdict = (await ledger.verdicts([id])).get(id);
      return refs.map((ref) => ({
        entry: refusedEntry(ref),
        stamp: verdict && stampOf(verdict),
        held: false,
      }));
    },
    planResize: async ({ ref }, participants) =>
      new Map(participants.map(({ id }) => [id, refusedEntry(ref)])),
    renewBudgets: async () => [],
    resync: async () => {},
    subjectOf: async () => undefined,
    pendingReleases: async () => 0,
  };
}
