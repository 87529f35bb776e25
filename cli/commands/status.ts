import { briefingOf } from "../../domain/operator/briefing.ts";
import type { AutomationView, Problem, Snapshot } from "../../domain/operator/snapshot.ts";
import type { TargetView } from "../../domain/operator/target-views.ts";
import * as words from "../../domain/operator/wording.ts";
import { listSome } from "../../domain/wording.ts";
import { fetchStatus } from "../operator/admin-client.ts";
import { print, printJson, printTable, type Row, type Tone } from "../operator/terminal.ts";

const TONES: Record<words.Mood, Tone> = { error: "red", warning: "yellow", active: "bold", calm: "green" };
/** Beyond those that Automations read. One provider can have ten thousand. */
const OTHER_KEYS_SHOWN = 20;

export async function status({ output }: { output?: string }): Promise<void> {
  const snapshot = await fetchStatus();
  if (output === "json") return printJson(snapshot);

  const { time, problems, overrides, automations, targets } = snapshot;
  const { mood, trouble, amounts, names, why, battery } = briefingOf(snapshot);
  const reasons = why.map(({ text, since }) => (since ? `${text} (began ${words.ago(since, time)})` : text));
  print({ text: `${trouble} ${amounts}`, tone: TONES[mood] });
  print(
    ...[names, reasons.length > 0 ? `Why: ${listSome(reasons, 3, "; ")}.` : "", ...battery].filter(Boolean),
  );
  if (snapshot.dryRun) print({ text: words.DRY_RUN_NOTICE, tone: "yellow" });
  for (const override of overrides) print({ text: words.describeOverride(override, time), tone: "yellow" });

  printTable(["PROBLEM", "AFFECTS"], problems.map(problemRow));
  printTable(["PROVIDER", "HEARD", "KEY", "VALUE"], providerRows(snapshot));
  printTable(
    ["AUTOMATION", "STATE", "READY", "APPLIED", "WHEN"],
    automations.map((each) => automationRow(each, time)),
  );
  printTable(
    ["TARGET", "STATE", "LEVEL", "BASELINE", "HELD BY", "SINCE"],
    targets.map((each) => targetRow(each, time)),
  );
  if (automations.length === 0) print("", "There are no Automations yet.");
}

const problemRow = ({ severity, reason, message, subjects }: Problem): Row => ({
  cells: [{ text: reason, tone: TONES[severity] }, listSome(subjects)],
  notes: [message],
});

function providerRows({ providers, overrides, time }: Snapshot): Row[] {
  return providers.flatMap((provider) => {
    const keys = words.keysShown(provider, overrides);
    const shown = keys.slice(0, provider.watched.length + OTHER_KEYS_SHOWN);
    const lines: Row["cells"][] = shown.map(({ key, value, overridden }) => [
      key,
      overridden
        ? { text: `${value} (override)`, tone: "yellow" }
        : (value ?? { text: "not reported", tone: "dim" }),
    ]);
    if (keys.length > shown.length)
      lines.push([{ text: `and ${keys.length - shown.length} more: use -o json`, tone: "dim" }]);
    const [first = [], ...rest] = lines;
    const age = {
      text: words.describeAge(provider, time),
      tone: provider.stale ? ("yellow" as const) : undefined,
    };
    return [
      { cells: [provider.name, age, ...first] },
      ...rest.map((cells) => ({ cells: ["", "", ...cells] })),
    ];
  });
}

function automationRow(automation: AutomationView, now: string): Row {
  const { id, ready, applied, when = "", matching } = automation;
  const wait = words.describeWait(automation, now);
  return {
    cells: [
      id,
      { text: words.describeState(automation), tone: matching ? "bold" : undefined },
      ready?.status === "False" ? { text: ready.reason, tone: "red" } : ready ? "yes" : "",
      applied?.status === "True" ? "yes" : (applied?.reason ?? ""),
      when,
    ],
    notes: wait ? [wait] : [],
  };
}

function targetRow(target: TargetView, now: string): Row {
  const { ref, state, claimedAt, returnsTo, baseline, staysAsItIs } = target;
  const failure = words.describeFailure(target, now);
  return {
    cells: [
      ref,
      words.isExempt(target) ? "exempt" : state,
      words.describeHeldLevel(target),
      words.describeBaseline(target),
      listSome(words.holdersOf(target)),
      claimedAt ? words.ago(claimedAt, now) : "",
    ],
    notes: [
      ...(failure ? [{ text: failure, tone: "red" as const }] : []),
      ...(staysAsItIs || (returnsTo ?? baseline) !== baseline ? [words.describeReturn(target)] : []),
      ...words.describeTarget(target),
    ],
  };
}
