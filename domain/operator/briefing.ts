import { describeGauges, gaugesOf } from "../history/wording.ts";
import { addressOf } from "../holds/kinds/ref.ts";
import { isUpsNumber } from "../providers/ups/numbers.ts";
import { compareTimes, NEVER } from "../time.ts";
import { count, listSome } from "../wording.ts";
import type { AutomationView, Snapshot } from "./snapshot.ts";
import { describeWait, type Mood } from "./wording.ts";

/** What someone who has just been woken wants to know, in that order. */
export interface Briefing {
  mood: Mood;
  /** Such as `No problems.` */
  trouble: string;
  /** The earliest first. */
  why: Reason[];
  /** What the UPSes behind those reasons read now. */
  battery: string[];
  /** The soonest first. */
  next: { automations: string[]; text: string }[];
  /** Such as `2 targets are held.` */
  amounts: string;
  names: string;
}

export interface Reason {
  text: string;
  /** Absent during a hold-off, when nothing is held for it yet. */
  since?: string;
  /** Its condition is over, and its targets are not yet back. */
  hasEnded: boolean;
}

const AMOUNTS = {
  held: "held",
  "not shed": "not shed",
  releasing: "not yet restored",
  withheld: "held on paper only",
};

export function briefingOf(snapshot: Snapshot): Briefing {
  const { problems, overrides, time } = snapshot;
  const errors = problems.filter(({ severity }) => severity === "error").length;
  const warnings = problems.length - errors;
  const trouble = [errors && count(errors, "problem"), warnings && count(warnings, "warning")];
  const atWork = snapshot.automations.filter(
    ({ mode, matching, pending, stage, episode }) =>
      mode === "active" && (matching || pending || stage || episode),
  );
  const why = reasonsOf(atWork);
  const { amounts, names } = holdingsOf(snapshot);
  const isBusy = amounts !== "" || atWork.length + overrides.length > 0;
  return {
    mood: errors > 0 ? "error" : warnings > 0 ? "warning" : isBusy ? "active" : "calm",
    trouble: `${trouble.filter(Boolean).join(", ") || "No problems"}.`,
    why,
    battery: batteriesBehind(atWork, snapshot),
    next: nextSteps(atWork, time),
    amounts: amounts || "Nothing is held.",
    names,
  };
}

function reasonOf({ episode, pending, matching, drill, when = "" }: AutomationView): Reason {
  const current = pending?.matching ? undefined : episode;
  const cause = `${current?.cause ?? when}${(current ? current.drill : drill) ? " (drill)" : ""}`;
  const hasEnded = !(pending?.matching ?? matching);
  return { text: hasEnded ? `no longer so: ${cause}` : cause, since: current?.startedAt, hasEnded };
}

function reasonsOf(automations: readonly AutomationView[]): Reason[] {
  const all = automations.map(reasonOf).sort((a, b) => compareTimes(a.since ?? NEVER, b.since ?? NEVER));
  const earliest = new Map(all.toReversed().map((reason) => [reason.text, reason]));
  return all.filter((reason) => earliest.get(reason.text) === reason);
}

function batteriesBehind(automations: readonly AutomationView[], { providers }: Snapshot): string[] {
  const named = new Set(automations.flatMap(({ upsProviders = [] }) => upsProviders));
  return providers.flatMap(({ name, state, stale }) => {
    if (!named.has(name)) return [];
    const numbers = Object.entries(state).filter(([key]) => isUpsNumber(key));
    const readings = Object.fromEntries(numbers.map(([key, value]) => [key, { start: Number(value) }]));
    const text = describeGauges(gaugesOf({ readings }));
    return text ? `${name}: ${text}${stale ? " (stale)" : ""}` : [];
  });
}

function describeEnd({ clearFor, until }: AutomationView): string {
  const end = clearFor ? `ends ${clearFor} after its condition does` : "ends when its condition does";
  return until ? `${end}, once ${until}` : end;
}

function nextSteps(automations: readonly AutomationView[], now: string): Briefing["next"] {
  const steps = automations.flatMap((automation) => {
    const { id, pending, gates, stage, matching } = automation;
    const isWaiting = pending || stage?.waitingFor || stage?.holding !== undefined;
    const wait = isWaiting && describeWait(automation, now);
    // After the times come the other waits, and then the ends.
    const order = pending?.at ?? gates?.opensAt ?? NEVER;
    return [
      ...(wait ? [{ id, text: wait, order }] : []),
      ...(matching && !pending
        ? [{ id, text: describeEnd(automation), order: `${NEVER} ${automation.until ? 1 : 2}` }]
        : []),
    ];
  });
  const byText = new Map<string, string[]>();
  for (const { id, text } of steps.sort((a, b) => compareTimes(a.order, b.order)))
    byText.get(text)?.push(id) ?? byText.set(text, [id]);
  return [...byText].map(([text, ids]) => ({ automations: ids, text }));
}

function holdingsOf({ targets: all }: Snapshot) {
  // A keeper that is held for a target's sake is told of with that target.
  const keepers = new Set(all.flatMap(({ keepers = [] }) => keepers.map(({ ref }) => ref)));
  const targets = all.filter(({ ref, state }) => state !== "held" || !keepers.has(ref));
  const refsOf = (some: typeof targets) => [...new Set(some.map(({ ref }) => ref))];
  const inState = (wanted: string) => refsOf(targets.filter(({ state }) => state === wanted));
  const amounts = Object.entries(AMOUNTS).flatMap(([state, words]) => {
    const { length } = inState(state);
    return length === 0 ? [] : `${count(length, "target")} ${length === 1 ? "is" : "are"} ${words}.`;
  });
  const naming = (label: string, refs: string[]) =>
    refs.length === 0
      ? []
      : `${label}: ${listSome(
          refs.map((ref) => addressOf(ref).name),
          5,
        )}.`;
  const exempt = refsOf(targets.filter(({ exemptUntil }) => exemptUntil));
  return {
    amounts: amounts.join(" "),
    names: [naming("Held", inState("held")), naming("Exempt", exempt)].flat().join(" "),
  };
}
