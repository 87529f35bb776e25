import { z } from "zod";
import type { ChartedOutage } from "../history/curves.ts";
import type { History } from "../history/outages.ts";
import type { Parsed } from "../parsed.ts";
import { LIMITS } from "../state/report.ts";
import { overrideName } from "../state/state-view.ts";
import {
  parseAssignment,
  parseKeyName,
  parseMoment,
  parseTargetRef,
  parseTemporaryDuration,
} from "./keys.ts";
import type { Plan } from "./plan.ts";
import type { OverrideView, Snapshot } from "./snapshot.ts";

const textAs = <T>(parse: (text: string) => Parsed<T>) =>
  z.string().transform((text, context) => {
    const result = parse(text);
    if (result.ok) return result.value;
    context.addIssue({ code: "custom", message: result.error });
    return z.NEVER;
  });

const keyNames = z.array(textAs(parseKeyName)).max(LIMITS.keysPerReport);
const assignments = z
  .array(textAs(parseAssignment))
  .max(LIMITS.keysPerReport)
  .refine(
    (all) => new Set(all.map(overrideName)).size === all.length,
    "A key is given twice; give it one value.",
  );

/** The body of each POST under `/api`. */
export const REQUESTS = {
  plan: z.strictObject({
    state: assignments.default([]),
    automations: z
      .array(
        z.object({
          metadata: z.object({ name: z.string().min(1), namespace: z.string().optional() }),
          spec: z.unknown(),
        }),
      )
      .default([]),
    /** For those of `automations` that name none. */
    namespace: z.string().optional(),
    at: textAs(parseMoment).optional(),
  }),
  "state/set": z.strictObject({
    state: assignments.min(1),
    for: textAs(parseTemporaryDuration).prefault("15m"),
  }),
  "state/clear": z.strictObject({ keys: keyNames.min(1).optional() }),
  "state/forget": z.strictObject({ keys: keyNames.min(1) }),
  retry: z.strictObject({ ref: textAs(parseTargetRef).optional() }),
  exempt: z
    .strictObject({
      ref: textAs(parseTargetRef),
      for: textAs(parseTemporaryDuration).optional(),
      clear: z.boolean().optional(),
    })
    .refine((request) => !(request.clear && request.for), "Give either for or clear."),
};

export type Command = keyof typeof REQUESTS;
export type RequestOf<Name extends Command> = z.output<(typeof REQUESTS)[Name]>;

export function parseRequest<Name extends Command>(name: Name, body: unknown): Parsed<RequestOf<Name>> {
  const result = REQUESTS[name].safeParse(body);
  if (result.success) return { ok: true, value: result.data as RequestOf<Name> };
  const faults = result.error.issues
    .slice(0, 5)
    .map(({ code, path, message }) =>
      code === "custom" ? message : `${path.join(".") || "The body"}: ${message}.`,
    );
  return { ok: false, error: faults.join(" ") };
}

/** An Automation whose `matching` a command has flipped. */
export interface Flipped {
  id: string;
  matching: boolean;
}

export interface Answers {
  plan: Plan;
  "state/set": {
    time: string;
    overrides: OverrideView[];
    flipped: Flipped[];
    waiting: { id: string; state: string }[];
    warnings: string[];
  };
  "state/clear": { cleared: string[]; flipped: Flipped[] };
  "state/forget": { forgotten: string[]; unknown: string[]; flipped: Flipped[] };
  retry: { retried: string[] };
  /** `until` is absent after `clear`. `automations` are those that name, select or hold the target. */
  exempt: { time: string; ref: string; until?: string; wasExempt: boolean; automations: string[] };
}

export type Commands = { [Name in Command]: (request: RequestOf<Name>) => Promise<Answers[Name]> };

/** What a worker does for the admin API. */
export type Operations = Commands & {
  status(): Promise<Snapshot>;
  history(): Promise<History>;
  /** The outage that was going on at this time. */
  outageAt(time: string): Promise<ChartedOutage | undefined>;
};
