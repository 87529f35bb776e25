import type { Outage } from "../../domain/history/outages.ts";
import * as words from "../../domain/history/wording.ts";
import { listSome } from "../../domain/wording.ts";
import { fetchHistory } from "../operator/admin-client.ts";
import { print, printJson, printTable, type Row } from "../operator/terminal.ts";

export async function history({ output }: { output?: string }): Promise<void> {
  const answer = await fetchHistory();
  if (output === "json") return printJson(answer);
  if (answer.outages.length === 0) return print("No outage is recorded yet.");
  printTable(
    ["STARTED", "LENGTH", "CAUSE", "TARGETS", "SHED IN", "RESTORED IN"],
    answer.outages.map(outageRow),
  );
}

function outageRow(outage: Outage): Row {
  const { startedAt, state, cause, drill, targets, automations, lengthSeconds, failedCount } = outage;
  const took = (seconds?: number) =>
    seconds === undefined || targets === 0 ? "" : words.describeSeconds(seconds);
  const readings = words.describeGauges(words.gaugesOf(outage));
  return {
    cells: [
      startedAt,
      `${words.describeSeconds(lengthSeconds)}${state === "ongoing" ? " so far" : ""}`,
      `${cause}${drill ? " (drill)" : ""}`,
      String(targets),
      took(outage.shedSeconds),
      state === "restoring" ? { text: "not yet", tone: "yellow" } : took(outage.restoreSeconds),
    ],
    notes: [
      listSome(automations),
      ...(failedCount > 0
        ? [{ text: `failed: ${words.describeFailed(outage, String)}`, tone: "red" as const }]
        : []),
      ...(readings ? [readings] : []),
    ],
  };
}
