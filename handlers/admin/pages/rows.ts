import { html } from "hono/html";
import type { Outage } from "../../../domain/history/outages.ts";
import {
  describeGain,
  describeResult,
  describeSeconds,
  outagePath,
} from "../../../domain/history/wording.ts";
import type { AutomationView, Problem, ProviderView, Snapshot } from "../../../domain/operator/snapshot.ts";
import type { TargetView } from "../../../domain/operator/target-views.ts";
import type { TimelineLine } from "../../../domain/operator/timeline.ts";
import * as words from "../../../domain/operator/wording.ts";
import { count, listSome } from "../../../domain/wording.ts";
import { boardLink, jobLink, jobsLink } from "../board/links.ts";
import type { Line, Row } from "./list.ts";
import { button, clock, link, type Tone } from "./parts.ts";

// One function for each list of the overview.

const ago = (time: string, now: string) =>
  html`<time class="soft" datetime="${time}" title="${time}">${words.ago(time, now)}</time>`;
const note = (tone: Tone, text: string | false | undefined): Line | false => (text ? { tone, text } : false);
const dotted = (...parts: (string | false | undefined)[]) => parts.filter(Boolean).join(" · ");

const RETRIED = ["ActionFailed", "RetryBudgetExhausted", "ReleaseFailed"];

const retryButton = (ref?: string) =>
  button({
    text: ref ? "Retry" : "Retry all",
    about: ref,
    asks: `Try ${ref ?? "every failed target"} again now, with a new budget of attempts?`,
    command: "retry",
    body: { ref },
  });

export function problemRow(
  { severity, reason, message, subjects }: Problem,
  { targets, automations }: Snapshot,
): Row {
  const [first = ""] = subjects;
  const isOfTargets = targets.some(({ ref }) => ref === first);
  const noun = automations.some(({ id }) => id === first)
    ? "Automation"
    : first.includes("/")
      ? "target"
      : "provider";
  const isMany = subjects.length > 1;
  return {
    key: `${reason} ${message}`,
    name: isMany ? count(subjects.length, noun) : first,
    pill: [severity, reason],
    lines: [{ text: message }],
    details: isMany ? { summary: listSome(subjects, 2), items: subjects } : undefined,
    actions: [
      isOfTargets && RETRIED.includes(reason) && retryButton(isMany ? undefined : first),
      reason === "EdgeActionFailed" && link("Failed jobs", boardLink("actions", "failed"), "edge actions"),
    ],
  };
}

const TARGET_STATES: Record<TargetView["state"], [Tone, label: string, holders: string]> = {
  held: ["active", "held", "held by"],
  "not shed": ["error", "not shed", "claimed by"],
  releasing: ["warning", "not yet restored", "was held by"],
  withheld: ["plain", "dry run", "would be held by"],
  "not held": ["plain", "not held", "held by"],
};

export function targetRow(target: TargetView, { time: now, dryRun }: Snapshot): Row {
  const { ref, state, claimedAt, failure, contestedBy, failedChecks, resize, power } = target;
  const [tone, label, heldBy] = TARGET_STATES[state];
  const holders = listSome(words.holdersOf(target));
  const queue = resize ? "resizes" : power ? "power" : "targets";
  return {
    key: `${ref} ${queue}`,
    name: ref,
    pill: [failure ? "error" : tone, words.isExempt(target) ? "exempt" : label],
    time: claimedAt && state !== "not shed" ? ago(claimedAt, now) : undefined,
    lines: [
      {
        lead: words.describeHeldLevel(target) || "cannot be read",
        text: dotted(words.describeReturn(target), holders && `${heldBy} ${holders}`),
      },
      note("error", words.describeError(target)),
      note("error", words.describeFailure(target, now)),
      ...words
        .describeTarget(target)
        .map((text) => note(contestedBy || failedChecks.length > 0 ? "warning" : "plain", text)),
    ],
    actions: [
      failure && retryButton(ref),
      !dryRun && exemptButton(target),
      link("Jobs", jobsLink(queue, ref), ref),
    ],
  };
}

function exemptButton({ ref, state, exemptUntil }: TargetView) {
  const common = { about: ref, command: "exempt" } as const;
  if (exemptUntil) {
    const asks = `End the exemption of ${ref}? Any claim on it then applies again.`;
    return button({ ...common, text: "End exemption", asks, body: { ref, clear: true } });
  }
  const asks = `Exempt ${ref} for an hour? It returns to its baseline now, whatever claims it.`;
  return (
    (state === "held" || state === "not shed") &&
    button({ ...common, text: "Exempt", asks, body: { ref, for: "1h" } })
  );
}

/** These repeat the Automation's state, its wait or its `Ready`. */
const SAID_ALREADY = ["Suspended", "DryRun", "WaitingForStage", "ActionFailed", "RetryBudgetExhausted"];

export function automationRow(automation: AutomationView, { time: now, targets }: Snapshot): Row {
  const { id, when, matching, pending, mode, ready, applied, targetCount, edgeActions, drillWith } =
    automation;
  const isUnapplied = matching && applied?.status === "False" && !SAID_ALREADY.includes(applied.reason);
  const isOutvoted =
    !matching && targets.some(({ outvoted }) => outvoted.some((each) => each.id === id && each.hasEnded));
  return {
    key: id,
    name: id,
    pill: [
      matching && mode === "active" ? "active" : "plain",
      isOutvoted && !pending ? "outvoted" : words.describeState(automation),
    ],
    lines: [
      note("plain", dotted(when && `when ${when}`, targetCount > 0 && count(targetCount, "target"))),
      note("active", words.describeWait(automation, now)),
      note("warning", ready?.status === "False" && `not ready: ${ready.reason}`),
      note("plain", (isUnapplied || isOutvoted) && applied?.message),
      ...edgeActions.map(({ type, status, reason }) =>
        note(status === "Failed" ? "warning" : "plain", `${type}: ${status}${reason ? `, ${reason}` : ""}`),
      ),
    ],
    actions: [
      drillWith && !matching && !pending && drillButton(id, drillWith),
      edgeActions.length > 0 && link("Edge actions", jobsLink("actions", id), id),
      link("Jobs", jobsLink("statuses", id), id),
    ],
  };
}

const drillButton = (id: string, state: string[]) =>
  button({
    text: "Drill",
    about: id,
    asks: `Act for 15 minutes as if ${state.join(" and ")}? A drill is real: every Automation that this matches sheds its targets and sends its messages.`,
    command: "state/set",
    body: { state, for: "15m" },
  });

export function providerRow(provider: ProviderView, { overrides, time: now }: Snapshot): Row {
  const { name, stale, observedAt, polled } = provider;
  return {
    key: name,
    name,
    pill: [stale || !observedAt ? "warning" : "plain", words.describeAge(provider, now)],
    pairs: words.keysShown(provider, overrides).map(({ key, value, overridden }) => ({
      name: key,
      value: overridden ? `${value} (override)` : (value ?? "not reported"),
      tone: overridden ? "warning" : value === undefined ? "plain" : undefined,
    })),
    actions: [
      polled && link("Polls", jobsLink("polls", name), name),
      link("Reports", jobsLink("state-changes", name), name),
    ],
  };
}

export function outageRow(outage: Outage): Row {
  const { startedAt, cause, drill, state, lengthSeconds, failedCount } = outage;
  return {
    key: `${startedAt} ${cause}`,
    name: `${cause}${drill ? " (drill)" : ""}`,
    href: outagePath(startedAt),
    time: html`<span class="soft">${clock(startedAt)}</span>`,
    pill: [
      failedCount > 0 ? "error" : state === "over" ? "plain" : "active",
      state === "over" ? describeSeconds(lengthSeconds) : state,
    ],
    lines: [note("plain", describeResult(outage)), note("calm", describeGain(outage))],
  };
}

export function timelineRow({ time, kind, text, details, job }: TimelineLine, { time: now }: Snapshot): Row {
  return {
    key: `${time} ${text}`,
    time: ago(time, now),
    lines: [!details && { text, tone: kind === "failure" ? "error" : undefined }],
    details: details && { summary: text, items: details },
    actions: [job !== undefined && link("Job", jobLink("state-changes", job), text)],
  };
}
