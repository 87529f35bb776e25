import { overrideName } from "../state/state-view.ts";
import { formatDuration } from "../time.ts";
import { count } from "../wording.ts";
import { describeCells, describeFindings, describeLevelOf } from "./findings.ts";
import type { AutomationView, OverrideView, ProviderView } from "./snapshot.ts";
import type { TargetView } from "./target-views.ts";

// The overview page and `reactor status` say the same things in the same words.

export type Mood = "error" | "warning" | "active" | "calm";

const between = (from: string, to: string) =>
  formatDuration(Math.max(1_000, Date.parse(to) - Date.parse(from)));

export const ago = (time: string, now: string): string =>
  time >= now ? "just now" : `${between(time, now)} ago`;
export const inTime = (time: string, now: string): string => `in ${between(now, time)}`;

export const DRY_RUN_NOTICE = "This install is a dry run: it writes no target and sends nothing.";

export function describeOverride(override: OverrideView, now: string): string {
  const { value, reported, expiresAt } = override;
  const truth = reported === undefined ? "never reported" : `reported: ${reported}`;
  return `${overrideName(override)} is overridden to ${value} (${truth}); that ends ${inTime(expiresAt, now)}.`;
}

export const describeAge = ({ observedAt, stale }: ProviderView, now: string): string =>
  observedAt ? `${ago(observedAt, now)}${stale ? ", stale" : ""}` : "never heard from";

/** The keys that Automations read come first, reported or not. */
export function keysShown({ name, state, watched }: ProviderView, overrides: readonly OverrideView[]) {
  const reported = new Map(Object.entries(state));
  const overridden = new Map(
    overrides.filter(({ provider }) => provider === name).map(({ key, value }) => [key, value]),
  );
  // With one UPS, the keys of its unit only repeat the others.
  const others = [...reported.keys()].sort(
    (a, b) => Number(a.startsWith("unit.")) - Number(b.startsWith("unit.")),
  );
  return [...new Set([...overridden.keys(), ...watched, ...others])].map((key) => ({
    key,
    value: overridden.get(key) ?? reported.get(key),
    overridden: overridden.has(key),
  }));
}

export function describeState({ matching, pending, stage, mode }: AutomationView): string {
  const unmatched = pending ? "waiting" : stage ? "restoring" : "idle";
  const state = matching === undefined ? "not evaluated" : matching ? "matching" : unmatched;
  return mode === "active" ? state : `${state}, ${mode}`;
}

/** What an Automation is waiting for, if anything. */
export function describeWait(
  { pending, stage, gates, applied }: AutomationView,
  now: string,
): string | undefined {
  if (pending?.at) return `${pending.matching ? "starts" : "ends"} ${inTime(pending.at, now)}`;
  if (pending) return `ends when ${pending.waitingFor}`;
  if (!stage || stage.holding !== undefined) return stage && applied?.message;
  if (!stage.waitingFor) return `stage ${stage.reached}, its last, is done`;
  const atTheLatest = gates?.opensAt ? `: ${inTime(gates.opensAt, now)}, as things stand` : "";
  return `stage ${stage.next} starts when ${stage.waitingFor}${atTheLatest}`;
}

export const isExempt = ({ exemptUntil, state }: TargetView): boolean =>
  exemptUntil !== undefined && state === "not held";

export function describeHeldLevel(target: TargetView): string {
  const { resize, power, level, effective, state } = target;
  if (power?.phase) return power.phase;
  if (resize) return describeCells(target) || "each pod's own size";
  const describe = (each: number) => describeLevelOf(target, each);
  if (level === undefined) return "";
  if (effective === undefined || effective === level) return describe(level);
  return `${describe(level)}, ${state === "withheld" ? "would" : "should"} be ${describe(effective)}`;
}

export function describeBaseline(target: TargetView): string {
  const { resize, baseline, state } = target;
  if (state === "not held" || state === "withheld") return "";
  if (resize) return "each pod's own size";
  return baseline === undefined ? "unknown" : describeLevelOf(target, baseline);
}

/** What becomes of it once every claim has ended. */
export function describeReturn(target: TargetView): string {
  const { resize, returnsTo, staysAsItIs, state } = target;
  if (state === "not held" || state === "withheld") return "";
  if (staysAsItIs) return "stays as it is afterwards";
  if (resize) return state === "not shed" ? "" : "returns to each pod's own size";
  if (returnsTo === undefined) return state === "not shed" ? "" : "its baseline is unknown";
  return state === "not shed" && returnsTo === target.level
    ? ""
    : `returns to ${describeLevelOf(target, returnsTo)}`;
}

/** Those whose claims count. The outvoted are told of in its findings. */
export const holdersOf = ({ heldBy, outvoted }: TargetView): string[] =>
  heldBy.filter((holder) => !outvoted.some(({ id }) => id === holder));

/** The cause of its failure, without its own ref. */
export const describeError = ({ ref, failure }: TargetView): string =>
  (failure?.error ?? "").replace(`${ref}: `, "").replace(`target ${ref} `, "");

export function describeFailure({ failure }: TargetView, now: string): string | undefined {
  if (!failure) return undefined;
  const { attempts, attemptsLeft, retryAt } = failure;
  const next = retryAt ? `trying again ${inTime(retryAt, now)}` : "fix the cause, then run `reactor retry`";
  return attemptsLeft > 0
    ? `attempt ${attempts} failed, ${attemptsLeft} left; ${next}`
    : `gave up after ${count(attempts, "attempt")}; ${next}`;
}

/** The API server records no manager for a write to the scale of a workload that is at zero. */
export const describeContester = (manager: string): string =>
  manager === "unknown" ? "another writer" : manager;

export function describeTarget(target: TargetView): string[] {
  const { resize, contestedBy, state } = target;
  return [
    ...(resize && resize.pods > 0 && state !== "not held"
      ? [`${resize.podsAtSize} of ${count(resize.pods, "pod")} at size`]
      : []),
    ...(contestedBy ? [`${describeContester(contestedBy)} keeps undoing it`] : []),
    ...describeFindings(target),
  ];
}
