import { z } from "zod";
import { int32, time } from "../resources/schema.ts";

const span = z.object({
  start: z.number().optional().describe("When the episode began."),
  end: z.number().optional().describe("When its condition ended, before any `clearFor` or `until`."),
});

/** One stretch of time for which an Automation matched and was in force. `status.history` has the last ten. */
export const episodeSchema = z.object({
  startedAt: time(),
  transition: z.int().optional().describe("The value of `status.transition` when it began."),
  cause: z.string().describe("The part of the condition that held, in words."),
  drill: z.boolean().optional().describe("An override caused it, and no real report has kept it going."),
  shedAt: time().optional().describe("When the last stage that was reached had been written."),
  stageReached: int32().optional().describe("That stage."),
  stages: z
    .array(z.object({ stage: int32(), at: time(), targets: int32() }))
    .optional()
    .describe("With several stages: when each was written, and how many targets it had taken by then."),
  targets: int32().describe("How many targets it held, or failed to."),
  failed: z
    .array(z.string())
    .optional()
    .describe(
      "Targets that could not be shed, then those that cannot be restored. At most 10. One that succeeds later is taken off.",
    ),
  failedCount: int32().optional().describe("How many failed, if not all of them are listed."),
  notShed: int32().optional().describe("How many of those could not be shed."),
  endedAt: time().optional().describe("Absent while it matches."),
  endedBy: z
    .enum(["suspension", "edit"])
    .optional()
    .describe("A change of the spec ended it, and not of the state."),
  restoredAt: time().optional().describe("When every level was back, or left to another claim."),
  readings: z
    .record(z.string(), span)
    .optional()
    .describe("At most 8 numeric keys of the providers that its conditions name, a UPS's first."),
});

export type Episode = z.output<typeof episodeSchema>;
