import { z } from "zod";
import {
  atLeastOneOf,
  celHas,
  duration,
  int32,
  type Rule,
  stringMap,
  withRules,
} from "../resources/schema.ts";
import { type Action, actionSchema } from "./action-schema.ts";

// The API server prices a CEL rule by the longest list that it could meet, so lists need a bound.
const MAX_ACTIONS = 2048;

const comparison = withRules(
  z.object({
    key: z.string().min(1),
    in: z.array(z.string()).min(1).optional().describe("Holds when the value is one of these."),
    below: z.number().optional().describe("Holds when the value is a number below this."),
    above: z.number().optional().describe("Holds when the value is a number above this."),
  }),
  [
    {
      cel: `${celHas("in")} != (has(self.below) || has(self.above))`,
      holds: (entry) => (entry.in !== undefined) !== (entry.below !== undefined || entry.above !== undefined),
      message: "a match needs either in, or one or both of below and above",
    },
  ],
);

const conditionFields = z.object({
  provider: z.string().min(1).describe("Who reports the state, such as `nut` or `unifi`."),
  state: stringMap()
    .refine((state) => Object.keys(state).length > 0, "needs at least one key")
    .meta({ minProperties: 1, description: "Keys and the exact values that they must have." })
    .optional(),
  match: z.array(comparison).min(1).max(32).optional().describe("Any-of and numeric comparisons."),
});

export type Condition = z.output<typeof conditionFields>;

const saysSomething: Rule<Condition> = atLeastOneOf(["state", "match"], "a condition needs state or match");
const condition = withRules(conditionFields, [saysSomething]);

const when = withRules(
  conditionFields.extend({
    and: z.array(condition).max(8).optional().describe("More conditions, of any provider. All must hold."),
    for: duration().optional().describe("How long the condition must hold before it counts."),
    clearFor: duration().optional().describe("How long the condition must be false before it ends."),
  }),
  [saysSomething],
);

const exitAction = withRules(z.array(actionSchema).max(MAX_ACTIONS), [
  {
    cel: "self.all(action, action.type != 'kubernetes.resize')",
    holds: (actions) => actions.every(({ type }) => type !== "kubernetes.resize"),
    message: "kubernetes.resize is not allowed in onExit; pods return to their own baseline",
  },
]);

export const automationSpec = withRules(
  z.object({
    when: when.describe("The condition."),
    until: condition.optional().describe("Once matching, the Automation also stays so until this holds."),
    actions: z
      .array(actionSchema)
      .min(1)
      .max(MAX_ACTIONS)
      .describe("Held, or sent, when the condition holds."),
    onExit: exitAction.optional().describe("Levels to return to, and actions to send, when it ends."),
    reversal: z
      .enum(["Declared", "Baseline", "None"])
      .optional()
      .describe("What a target returns to. Default: its level in `onExit`, or else its baseline."),
    suspend: z.boolean().default(false).describe("Release every claim and do nothing."),
    dryRun: z.boolean().default(false).describe("Release every claim and report what would happen."),
    stageTimeoutSeconds: int32().min(1).optional().describe("How long a stage may take. Default: 120."),
    strategyRef: z
      .object({ name: z.string().min(1) })
      .optional()
      .describe("The AutomationStrategy, in this namespace, that guards the level actions."),
  }),
  [
    {
      cel: "!has(self.reversal) || self.reversal != 'Declared' || (has(self.onExit) && size(self.onExit) > 0)",
      holds: ({ reversal, onExit = [] }) => reversal !== "Declared" || onExit.length > 0,
      message: "reversal: Declared requires onExit",
      field: "reversal",
    },
  ],
);

export type AutomationSpec = z.output<typeof automationSpec>;

/** Its `actions`, and then those of `onExit`. */
export const allActionsOf = (spec: AutomationSpec | undefined): Action[] => [
  ...(spec?.actions ?? []),
  ...(spec?.onExit ?? []),
];
