import { z } from "zod";
import { int32, stringMap, time } from "../resources/scalars.ts";

export const edgeActionStatusSchema = z.object({
  type: z.string(),
  status: z.enum(["Success", "Failed", "Skipped"]),
  reason: z.string().optional(),
  destination: z.string().optional(),
  attempts: int32().optional(),
  onExit: z.boolean().optional(),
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

/** A transition whose edge actions are still owed. Kept in status, so it outlives a crash and Redis. */
export const occurrenceSchema = z.object({
  transition: z.int(),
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
