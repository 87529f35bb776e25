import picomatch from "picomatch";
import { Document, isMap, stringify, visit } from "yaml";
import { firstAutomation } from "../../domain/survey/first-automation.ts";
import { type SurveyedMachine, surveyMachines } from "../../domain/survey/machines.ts";
import { type Requests, sumOf } from "../../domain/survey/requests.ts";
import { type Load, type Survey, surveyOf } from "../../domain/survey/survey.ts";
import { count, listSome } from "../../domain/wording.ts";
import { KubeClient } from "../../infra/kubernetes/client.ts";
import { hasStatus } from "../../infra/kubernetes/errors.ts";
import { listForSurvey } from "../../infra/kubernetes/survey-lists.ts";
import { readSettings, readSkippedNamespaces } from "../../infra/settings/settings.ts";
import { UsageError } from "../../infra/usage-error.ts";
import { print, printJson, printTable, type Row } from "../operator/terminal.ts";

export interface SurveyFlags {
  namespace?: string;
  selector?: string;
  output?: string;
  automation?: boolean;
}

/** Says what can be held in a cluster. It needs only a kubeconfig, and writes nothing. */
export async function survey(flags: SurveyFlags): Promise<void> {
  const { kubeconfig, skipped } = readSettings((reader) => ({
    kubeconfig: reader.text("KUBECONFIG"),
    skipped: readSkippedNamespaces(reader),
  }));
  const kube = new KubeClient(kubeconfig);
  const scope = { namespace: flags.namespace?.trim() || undefined, selector: flags.selector };
  const { listed, nodes, forbidden, failed } = await listForSurvey(kube, scope).catch((error) => {
    throw hasStatus(error, 400)
      ? new UsageError(`-l ${flags.selector} is not a label selector: ${error.message}`)
      : error;
  });
  if (forbidden.includes("deployments.apps") && listed.chosen.size === 0)
    throw new Error("This account may not list Deployments there; give -n a namespace in which it may.");

  const found = surveyOf(listed);
  const warnings =
    forbidden.length > 0
      ? [`This account may not list ${listSome(forbidden, 5)}, so those are left out.`]
      : [];
  for (const [resource, cause] of failed)
    warnings.push(`${resource} cannot be listed, and is left out: ${cause}`);
  const automation = flags.automation
    ? firstAutomation(found.loads, scope.namespace, picomatch(skipped))
    : undefined;
  if (automation?.spec.actions.length === 0)
    throw new Error("Nothing here can be paused; `reactor survey` without --automation says why.");

  const machines = surveyMachines(nodes, listed);
  if (flags.output === "json") printJson({ ...found, machines, warnings, automation });
  else if (automation) printAutomation(automation, found, warnings);
  else printLoads(found, machines, warnings);
}

const cpuOf = ({ millicores }: Requests) => `${millicores}m`;
const memoryOf = ({ memoryBytes }: Requests) => `${Math.ceil(memoryBytes / 2 ** 20)}Mi`;
const linesOf = (yaml: string) => yaml.trimEnd().split("\n");

const rowOf = ({ ref, requests, holdable, why, keepers }: Load): Row => ({
  cells: [
    ref,
    requests.millicores > 0 ? cpuOf(requests) : "-",
    requests.memoryBytes > 0 ? memoryOf(requests) : "-",
    holdable ? { text: "yes", tone: "green" } : { text: "no", tone: "yellow" },
    [...new Set(keepers.map(({ keeper }) => keeper))].join(", "),
  ],
  notes: why ? [why] : [],
});

const machineRow = ({ ref, switchable, why, phase }: SurveyedMachine): Row => ({
  cells: [ref, phase ?? (switchable ? { text: "yes", tone: "green" } : { text: "no", tone: "yellow" })],
  notes: why ? [why] : [],
});

function printLoads({ loads, values }: Survey, machines: SurveyedMachine[], warnings: string[]): void {
  printTable(["RUNS", "CPU", "MEMORY", "CAN BE HELD", "KEEPERS"], loads.map(rowOf));
  printTable(["MACHINE", "CAN BE SWITCHED OFF"], machines.map(machineRow));
  const [all, holdable] = [loads.filter(({ owner }) => !owner), loads.filter((load) => load.holdable)];
  const [total, saved] = [all, holdable].map((some) => sumOf(some.map(({ requests }) => requests))) as [
    Requests,
    Requests,
  ];
  const summary =
    `Reactor can hold ${holdable.length} of ${count(all.length, "load")}, which ask for ${cpuOf(saved)} of ${cpuOf(total)} ` +
    `CPU and ${memoryOf(saved)} of ${memoryOf(total)} memory.`;
  print("", ...warnings.map((text) => ({ text, tone: "yellow" as const })));
  print({ text: all.length > 0 ? summary : "Nothing here runs pods or starts work.", tone: "bold" });
  if (holdable.length === 0) return;
  print(
    "`reactor survey --automation` prints a first Automation. These are the chart values that it needs:",
    "",
  );
  print(...linesOf(stringify(values)));
}

function printAutomation(
  automation: ReturnType<typeof firstAutomation>,
  { values }: Survey,
  warnings: string[],
): void {
  const comments = [
    ...warnings,
    "It needs these chart values:",
    ...linesOf(stringify(values)).map((line) => `  ${line}`),
    automation.metadata.namespace
      ? "To hold a keeper in another namespace, as Argo CD's are, add this one to rbac.trustedNamespaces."
      : "Apply it in Reactor's own namespace, which may reach the others.",
    "Take out what must keep running. That includes each operator, which has to act on the pause of its own objects.",
    "Give databases `stage: 1`, and then remove dryRun.",
  ];
  // As YAML 1.1, which is how kubectl reads it, and with a line for each target.
  const document = new Document(automation, { version: "1.1" });
  visit(document, {
    Pair(_, { key, value }) {
      if (String(key) === "target" && isMap(value)) value.flow = true;
    },
  });
  print(
    ...comments.map((line) => `# ${line}`),
    ...linesOf(document.toString({ lineWidth: 0, directives: false })),
  );
}
