import { describeCells, describeFindings, describeLevelOf } from "../../domain/operator/findings.ts";
import type { Plan, PlannedAction, PlannedAutomation, PlannedTarget } from "../../domain/operator/plan.ts";
import { DRY_RUN_NOTICE } from "../../domain/operator/wording.ts";
import { overrideName } from "../../domain/state/state-view.ts";
import { formatDuration } from "../../domain/time.ts";
import { count, listSome } from "../../domain/wording.ts";
import { UsageError } from "../../infra/usage-error.ts";
import { send } from "../operator/admin-client.ts";
import { print, printJson, printTable, type Row } from "../operator/terminal.ts";

export interface PlanFlags {
  filename?: string[];
  namespace?: string;
  output?: string;
}

export async function plan(state: string[], { filename = [], namespace, output }: PlanFlags): Promise<void> {
  if (state.length + filename.length === 0)
    throw new UsageError("Give a state, such as nut:ups=on-battery, or a file with -f.");
  const files =
    filename.length > 0
      ? await (await import("../operator/manifest-files.ts")).readAutomations(filename)
      : undefined;
  const answer = await send("plan", { state, automations: files?.automations, namespace });
  answer.warnings.unshift(...(files?.warnings ?? []));
  if (output === "json") return printJson(answer);

  for (const each of answer.state)
    print(`If ${overrideName(each)} were ${each.value} (now ${each.current ?? "not reported"})`);
  if (filename.length > 0) print(`If ${listSome(filename)} were applied`);
  printTable(["AUTOMATION", "WOULD", "WHEN"], answer.automations.map(automationRow));
  printTable(["TARGET", "WOULD", "LEVEL", "WHEN", "HELD BY"], answer.targets.map(targetRow));
  printTable(["EDGE ACTION", "ON", "WHEN", "AUTOMATION"], answer.edgeActions.map(actionRow));
  print("", ...answer.warnings.map((text) => ({ text, tone: "yellow" as const })));
  if (answer.dryRun) print({ text: DRY_RUN_NOTICE, tone: "yellow" });
  print({ text: `${summaryOf(answer)} Nothing was written.`, tone: "bold" });
}

const describeDelay = (seconds: number) =>
  seconds > 0 ? `after ${formatDuration(seconds * 1_000)}` : "at once";

function automationRow({
  id,
  mode,
  source,
  matching,
  wouldMatch,
  afterSeconds,
  waitingFor,
  obstacle,
}: PlannedAutomation): Row {
  const marks = [source, mode !== "active" && mode].filter(Boolean);
  const [flips, stays] = wouldMatch ? ["start matching", "keep matching"] : ["stop matching", "stay idle"];
  return {
    cells: [
      marks.length > 0 ? `${id} (${marks.join(", ")})` : id,
      matching === wouldMatch ? { text: stays, tone: "dim" } : flips,
      afterSeconds === undefined ? (waitingFor ? `until ${waitingFor}` : "") : describeDelay(afterSeconds),
    ],
    notes: obstacle ? [{ text: obstacle, tone: "yellow" }] : [],
  };
}

const CHANGES = { hold: "be held", release: "be released", none: "not change" };

function targetRow(target: PlannedTarget): Row {
  const { ref, change, afterSeconds, stage, heldBy, previews, error } = target;
  const when = [describeDelay(afterSeconds), stage !== undefined && `stage ${stage}`].filter(Boolean);
  return {
    cells: [
      ref,
      error ? { text: "fail", tone: "red" } : CHANGES[change],
      describeChange(target),
      change === "none" ? "" : (afterSeconds === 0 && stage !== undefined ? when.slice(1) : when).join(", "),
      listSome(heldBy),
    ],
    notes: [
      ...(error ? [error] : []),
      ...describeFindings(target),
      ...previews.map(
        ({ id, wants }) =>
          `${id} would ask for ${wants === undefined ? "a resize" : describeLevelOf(target, wants)}, but is not in force`,
      ),
    ],
  };
}

function describeChange(target: PlannedTarget): string {
  const { resize, change, from, to } = target;
  if (resize) return change === "release" ? "the resize ends" : describeCells(target);
  const describe = (level: number) => describeLevelOf(target, level);
  if (from === undefined || to === undefined) return "";
  return from === to ? describe(to) : `${describe(from)} → ${describe(to)}`;
}

const actionRow = ({ automation, type, subject = "", afterSeconds, skipped }: PlannedAction): Row => ({
  cells: [type, subject, describeDelay(afterSeconds), automation],
  notes: skipped ? [`skipped: ${skipped}`] : [],
});

function summaryOf({ targets, edgeActions }: Plan): string {
  const changed = targets.filter(
    ({ change, resize, from, to }) => change !== "none" && (resize || from !== to),
  );
  const sent = edgeActions.filter(({ skipped }) => !skipped);
  const amount = new Set(changed.map(({ ref }) => ref)).size;
  const levels = amount > 0 ? `${count(amount, "target")} would change` : "No target would change";
  return `${levels}${sent.length > 0 ? `, and ${count(sent.length, "edge action")} would be sent` : ""}.`;
}
