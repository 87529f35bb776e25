import { listSome } from "../wording.ts";
import type { Answers, Command, Flipped, RequestOf } from "./requests.ts";
import { describeOverride, inTime } from "./wording.ts";

/** One line of what a command says. */
export type Line = string | { text: string; tone: "yellow" };

export const describeFlips = (flipped: readonly Flipped[]): Line[] =>
  flipped.map(({ id, matching }) => `  ${id} ${matching ? "now matches" : "no longer matches"}`);

/** What happened, as the commands print it and the overview's buttons show it. */
export const REPLIES = {
  "state/set": ({ time, overrides, flipped, waiting, warnings }: Answers["state/set"]): Line[] => [
    ...overrides.map((override) => describeOverride(override, time)),
    ...describeFlips(flipped),
    ...waiting.map(({ id, state }) => `  ${id} ${state}`),
    ...warnings.map((text) => ({ text, tone: "yellow" as const })),
  ],

  "state/clear"({ cleared, flipped }: Answers["state/clear"]): Line[] {
    const ended = cleared.map((name) => `${name} is no longer overridden.`);
    const none = flipped.length > 0 ? "The drill is over." : "There was no override to clear.";
    return [...(ended.length > 0 ? ended : [none]), ...describeFlips(flipped)];
  },

  retry: ({ retried }: Answers["retry"], { ref }: { ref?: string }): Line[] =>
    retried.length > 0
      ? retried.map((each) => `${each} is being tried again.`)
      : [`Nothing to retry: ${ref ? `no failure is recorded for ${ref}` : "no target has failed"}.`],

  exempt({ time, ref, until, wasExempt, automations }: Answers["exempt"]): Line[] {
    if (!until)
      return [
        wasExempt ? `${ref} is no longer exempt: any claim on it applies again.` : `${ref} was not exempt.`,
      ];
    return [
      `${ref} is exempt until ${until}, which is ${inTime(until, time)}.`,
      automations.length > 0
        ? `Until then it is at its baseline, whatever ${listSome(automations)} may ask.`
        : { text: "No Automation names or selects it.", tone: "yellow" },
    ];
  },
};

/** The same as one text. Undefined for a command that has no button. */
export function replyTo<Name extends Command>(
  name: Name,
  answer: Answers[Name],
  request: RequestOf<Name>,
): string | undefined {
  const replies: { [Each in Command]?: (answer: Answers[Each], request: RequestOf<Each>) => Line[] } =
    REPLIES;
  return replies[name]?.(answer, request)
    .map((line) => `${typeof line === "string" ? line : line.text}\n`)
    .join("");
}
