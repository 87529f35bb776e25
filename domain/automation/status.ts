import { z } from "zod";
import { KEEPER_NAMES } from "../holds/keepers/keepers.ts";
import { int32, stringMap, time } from "../resources/schema.ts";
import { episodeSchema } from "./episode.ts";

export const edgeActionStatusSchema = z.object({
  type: z.string(),
  status: z.enum(["Success", "Failed", "Skipped"]),
  reason: z.string().optional(),
  destination: z.string().optional(),
  attempts: int32().optional(),
  onExit: z.boolean().optional(),
  stage: int32().optional(),
  transition: z.int().optional(),
  time: time().optional(),
});

export type EdgeActionStatus = z.output<typeof edgeActionStatusSchema>;

/** How far one edge action of one transition has got. */
const sendSchema = z.object({
  type: z.string(),
  digest: z.string().describe("Identifies the action as it was, so that an edit cannot send it again."),
  begun: z
    .object({ by: z.string(), destination: z.string().optional() })
    .optional()
    .describe("Written before a send that is not safe to repeat, and removed with its result."),
  result: edgeActionStatusSchema.optional(),
  retry: z
    .object({ at: time(), until: time(), cause: z.string() })
    .optional()
    .describe("The destination could not be reached: when it is tried again, and for how long."),
});

export type SendProgress = z.output<typeof sendSchema>;

/** A transition, or a stage of one, whose edge actions are still owed. Kept in status, so it outlives a crash and Redis. */
export const occurrenceSchema = z.object({
  transition: z.int(),
  stage: int32().optional().describe("Set for the edge actions of one stage."),
  matching: z.boolean(),
  key: z.string().optional(),
  from: z.string().optional(),
  to: z.string().optional(),
  time: time(),
  state: stringMap().optional(),
  levels: z
    .enum(["Pending", "Staging", "Settled", "Failed"])
    .describe("How far the level actions are, which decides what may be sent."),
  failedTarget: z.string().optional(),
  sends: z.array(sendSchema).optional().describe("Its edge actions, in order, once the first is due."),
  spentMs: z.int().optional().describe("How much of the transition's time its actions have taken."),
});

export type Occurrence = z.output<typeof occurrenceSchema>;

const condition = z.object({
  type: z.string(),
  status: z.enum(["True", "False", "Unknown"]),
  reason: z.string(),
  message: z.string(),
  observedGeneration: z.int().optional(),
  lastTransitionTime: time(),
});

const failedCheck = z.object({
  name: z.string(),
  message: z.string().optional(),
  metadata: stringMap().optional(),
});

const appliedFilter = failedCheck.extend({
  targets: z
    .array(z.object({ container: z.string().optional(), usage: z.string().optional(), resource: z.string() }))
    .optional(),
});

const resizeStatus = z.object({
  pods: int32(),
  podsAtSize: int32(),
  cells: z
    .array(
      z.object({
        container: z.string(),
        usage: z.string(),
        resource: z.string(),
        desired: z.string().optional(),
        effective: z.string().optional(),
      }),
    )
    .optional(),
});

const powerStatus = z.object({
  held: z.boolean().describe("From the start of its drain until it is back."),
  phase: z.string().optional().describe("`draining`, `shutting down`, `off` or `booting`."),
  baseline: z.string().optional().describe("`on`, or `off` for a machine that will stay so."),
  since: time().optional().describe("When that phase began, or the way back did."),
  podsLeft: int32().optional().describe("While it drains."),
  reason: z.string().optional().describe("Why it is declined, or has not done what it was asked."),
  message: z.string().optional(),
});

const fold = z.object({
  desired: int32().optional().describe("What this Automation wants: its claim, or else its reversal."),
  effective: int32().optional().describe("What arbitration settled on."),
  level: z.string().optional().describe("`effective` in words."),
  deferredBy: z.array(z.string()).optional().describe("The Automations whose claim wins."),
});

const preview = fold.extend({
  wouldDefer: z.array(z.string()).optional().describe("The Automations that win now and would not."),
  onExit: z.string().optional().describe("What the target would return to."),
});

const keeper = z.object({
  keeper: z.enum(KEEPER_NAMES),
  ref: z.string(),
  held: z.boolean().describe("Whether it is held back now. An HPA need not be while its target is at 0."),
  problem: z.string().optional().describe("Why it is not held back, or will not stay so."),
});

const targetStatus = z.object({
  ref: z.string(),
  ...fold.shape,
  preview: preview.optional().describe("While suspended or in a dry run: the result if it claimed now."),
  reversalDisagreement: z
    .array(z.object({ claimant: z.string(), desired: int32(), level: z.string() }))
    .optional()
    .describe("Every reversal, when the Automations that name this target disagree."),
  managedBy: z.string().optional().describe("The HorizontalPodAutoscaler that Reactor leaves it to."),
  contestedBy: z.string().optional().describe("The field manager that keeps undoing the held level."),
  exemptUntil: time().optional().describe("Until then it is at its baseline, and no claim applies."),
  invalidExemption: z.string().optional().describe("Its `exempt-until`, if that is no time."),
  keepers: z
    .array(keeper)
    .optional()
    .describe("The controllers that would undo its level, and that are opted in."),
  resize: resizeStatus.optional().describe("On the entry of a `kubernetes.resize`."),
  power: powerStatus.optional().describe("On the entry of a `kubernetes.node.powerOff`."),
  failedChecks: z.array(failedCheck).optional().describe("The pre-checks that block this target."),
  appliedFilters: z.array(appliedFilter).optional().describe("The filters that changed what is applied."),
});

const stageStatus = z.object({
  holding: z
    .int()
    .optional()
    .describe("While it waits for pods: the highest stage that is held, or -1 for none."),
  since: time().optional().describe("When that wait began."),
  reached: z.int().optional().describe("With gates: the highest stage that is held, or -1 for none."),
  next: z.int().optional().describe("The stage that waits at its gate."),
  waitingFor: z.string().optional().describe("That gate, in words."),
  released: z
    .int()
    .optional()
    .describe("A stage that was released, and whose `onExit` actions are still owed."),
});

export const automationStatus = z.object({
  conditions: z
    .array(condition)
    .meta({ "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["type"] })
    .optional()
    .describe("`Ready` and `Applied`."),
  matching: z.boolean().optional().describe("Whether the condition counts. Absent until first evaluated."),
  transition: z
    .int()
    .optional()
    .describe("How many times `matching` has flipped, or `exitOnRelease` has stood in for that."),
  presumed: z
    .boolean()
    .optional()
    .describe("Redis lost data, and it matches only because a target names it. Nothing is sent for that."),
  pending: z
    .object({
      matching: z.boolean(),
      at: time().optional(),
      waitingFor: z.string().optional(),
      restoreAfter: z.array(z.string()).optional().describe("The Automations that it is waiting for."),
      readyBy: time().optional().describe("When `restoreAfter` stops waiting for readiness."),
    })
    .optional()
    .describe("The flip that `for`, `clearFor`, `until` or `restoreAfter` is holding back."),
  stage: stageStatus.optional().describe("How far its stages have got."),
  gates: z
    .object({
      since: time().describe("Since when the condition has held. `after` counts from here."),
      holdingSince: time().optional().describe("Since when the `when` of the next gate has held."),
      opensAt: time().optional().describe("When that gate opens, if nothing changes."),
    })
    .optional()
    .describe("The clocks of its gates."),
  dueStages: z
    .array(int32())
    .optional()
    .describe("The stages whose edge actions have come due in this transition."),
  exitOwed: z
    .boolean()
    .optional()
    .describe("With `exitOnRelease`: a suspension or deletion would now send `onExit`."),
  drill: z
    .object({ expiresAt: time(), matchingBefore: z.boolean() })
    .optional()
    .describe("While an override sets one of its keys: when that ends, and what to return to."),
  observedState: stringMap().optional().describe("The values of the keys that the condition names."),
  observedAt: time().optional().describe("The provider's last good reading."),
  lastTransition: z
    .object({
      key: z.string().optional(),
      from: z.string().optional(),
      to: z.string().optional(),
      time: time().optional(),
    })
    .optional()
    .describe("The change that last flipped `matching`."),
  lastExecution: z
    .object({
      status: z.enum(["Success", "Failed"]),
      reason: z.string().optional(),
      time: time().optional(),
      onExit: z.boolean().optional(),
      attempts: int32().optional(),
    })
    .optional()
    .describe("The last pass that changed a target, or failed to."),
  targets: z.array(targetStatus).optional().describe("At most 200, those in trouble first."),
  targetCount: int32().optional().describe("How many targets there are, listed or not."),
  edgeActions: z.array(edgeActionStatusSchema).optional().describe("The last transition's edge actions."),
  occurrences: z
    .array(occurrenceSchema)
    .optional()
    .describe("Transitions whose edge actions are still owed."),
  history: z.array(episodeSchema).optional().describe("Its last 10 episodes, newest first."),
  releaseAttempts: int32().optional().describe("Failed releases during deletion. The third gives up."),
});

export type AutomationStatus = z.output<typeof automationStatus>;
export type StatusCondition = z.output<typeof condition>;
export type TargetStatus = z.output<typeof targetStatus>;
export type PowerStatus = z.output<typeof powerStatus>;
export type KeeperStatus = z.output<typeof keeper>;
export type Preview = z.output<typeof preview>;
export type FailedCheck = z.output<typeof failedCheck>;
export type AppliedFilter = z.output<typeof appliedFilter>;
