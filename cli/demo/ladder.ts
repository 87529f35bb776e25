import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { stringify } from "yaml";
import type { AutomationStatus } from "../../domain/automation/status.ts";
import { API_VERSION } from "../../domain/resources/names.ts";
import type { KubeObject } from "../../domain/resources/object.ts";
import { formatDuration } from "../../domain/time.ts";
import { eventually } from "../../infra/sandbox/eventually.ts";
import type { Homelab } from "./homelab.ts";
import { SPARE } from "./machines.ts";
import { dim, green, printRow, yellow } from "./print.ts";
import { deployment } from "./samples.ts";

const NAMESPACE = "rack";

/** One workload for each stage but the last, with what it draws. */
const WATTS = { games: 200, apps: 150, database: 100 };
const NAMES = Object.keys(WATTS);
const SPARE_WATTS = 60;
const IDLE_WATTS = 40;
const JOULES_PER_PERCENT = 9_000;
const MS_PER_PERCENT = 110;
const MS_PER_BEAT = 500;
const COLUMN_WIDTHS = [10, 6, 7, 5, 4, 8, 13, 8];

const MANIFESTS = [
  { apiVersion: "v1", kind: "Namespace", metadata: { name: NAMESPACE } },
  ...NAMES.map((name) => ({ ...deployment(name, 1), metadata: { name, namespace: NAMESPACE } })),
  {
    apiVersion: API_VERSION,
    kind: "Automation",
    metadata: { name: "outlast", namespace: NAMESPACE },
    spec: {
      when: { provider: "nut", state: { ups: "on-battery" } },
      until: { provider: "nut", match: [{ key: "ups.charge", above: 80 }] },
      stages: [
        {
          stage: 1,
          when: { provider: "nut", match: [{ key: "ups.runtime.seconds", below: 1_800 }], for: "2s" },
        },
        { stage: 2, when: { provider: "nut", match: [{ key: "ups.charge", below: 25 }] } },
        { stage: 3, when: { provider: "nut", match: [{ key: "ups.charge", below: 15 }] } },
      ],
      actions: [
        ...NAMES.map((name, stage) => ({
          type: "kubernetes.scale",
          stage,
          target: { kind: "Deployment", name },
          replicas: 0,
        })),
        { type: "kubernetes.node.powerOff", stage: 3, target: { kind: "Node", name: SPARE } },
      ],
    },
  },
]
  .map((manifest) => stringify(manifest))
  .join("---\n");

type Workload = KubeObject<{ replicas: number }>;

/** What the spare machine's Node must show in each state of its power. */
const NODE_WHILE = {
  on: { isReady: true, isCordoned: false },
  draining: { isReady: true, isCordoned: true },
  "shutting down": { isReady: true, isCordoned: true },
  off: { isReady: false, isCordoned: true },
  booting: { isReady: false, isCordoned: true },
};

interface Beat {
  onBattery: boolean;
  charge: number;
  /** This workload's pods become Ready. */
  ready?: string;
  /** The spare machine gets to the end of this. */
  finishes?: "drain" | "shutdown" | "boot";
  /** How many workloads must then be down, what the machine must be if not on, and what status must say. */
  down: number;
  spare?: keyof typeof NODE_WHILE;
  says: string;
}

const waitsAbove = (stage = 0) => `restoring: stage ${stage} waits for stage ${stage + 1}`;

const NIGHT: Beat[] = [
  { onBattery: false, charge: 100, down: 0, says: "idle" },
  { onBattery: true, charge: 100, down: 1, says: "stage 1 waits at its gate" },
  { onBattery: true, charge: 80, down: 1, says: "stage 1 waits at its gate" },
  { onBattery: true, charge: 60, down: 2, says: "stage 2 waits at its gate" },
  { onBattery: true, charge: 24, down: 3, says: "stage 3 waits at its gate" },
  { onBattery: true, charge: 14, down: 3, spare: "draining", says: "shedding stage 3" },
  {
    onBattery: true,
    charge: 13,
    finishes: "drain",
    down: 3,
    spare: "shutting down",
    says: "shedding stage 3",
  },
  { onBattery: true, charge: 12, finishes: "shutdown", down: 3, spare: "off", says: "every stage is shed" },
  { onBattery: false, charge: 50, down: 3, spare: "off", says: "ends when nut:ups.charge is above 80" },
  { onBattery: false, charge: 81, down: 3, spare: "booting", says: waitsAbove(2) },
  { onBattery: false, charge: 83, finishes: "boot", down: 2, says: waitsAbove(1) },
  { onBattery: false, charge: 85, ready: "database", down: 1, says: waitsAbove(0) },
  { onBattery: false, charge: 90, ready: "apps", down: 0, says: "idle" },
];

function describeStatus({ matching, pending, stage }: AutomationStatus): string {
  if (pending) return `ends when ${pending.waitingFor}`;
  if (!stage) return matching ? "matching" : "idle";
  if (!matching) return waitsAbove(stage.holding);
  if (stage.holding !== undefined) return `shedding stage ${stage.holding}`;
  return stage.next === undefined ? "every stage is shed" : `stage ${stage.next} waits at its gate`;
}

/**
 * Drains a simulated battery and charges it again. Its runtime follows from what is running, as a real one's does.
 * For someone who is watching, the charge moves a percent at a time.
 */
export async function playLadder({ kube, machines, reportUps }: Homelab, isWatched: boolean): Promise<void> {
  const refOf = (name: string) => `Deployment/${NAMESPACE}/${name}`;
  const read = (name: string) => kube.get<Workload>(refOf(name));
  const finish = await machines.holdChanges();
  let reported = "";

  /** No controller runs here, so this says that a workload's pods are as its spec asks. */
  function observe({ metadata, spec }: Workload) {
    const replicas = spec?.replicas;
    const status = { observedGeneration: metadata.generation, replicas, readyReplicas: replicas };
    return kube.patch(refOf(metadata.name), { status }, "status");
  }

  async function measure({ onBattery, charge }: Pick<Beat, "onBattery" | "charge">) {
    const workloads = await Promise.all(NAMES.map(read));
    const isUp = workloads.map(({ spec }) => Boolean(spec?.replicas));
    await Promise.all(workloads.filter((_, at) => !isUp[at]).map(observe));
    const spare = await machines.readSpare();
    const idleWatts = IDLE_WATTS + (spare.power === "off" ? 0 : SPARE_WATTS);
    const watts = Object.values(WATTS).reduce((sum, each, at) => sum + (isUp[at] ? each : 0), idleWatts);
    const runtime = Math.round((charge * JOULES_PER_PERCENT) / watts);
    const variables = {
      "ups.status": onBattery ? "OB" : "OL",
      "battery.charge": charge,
      "battery.runtime": runtime,
      "ups.realpower": watts,
    };
    if (reported !== JSON.stringify(variables)) await reportUps(variables);
    reported = JSON.stringify(variables);
    return { isUp, spare, runtime };
  }

  async function play(beat: Beat, { charge: from }: Beat): Promise<string[]> {
    await measure({ ...beat, charge: from });
    for (let charge = from; isWatched && charge !== beat.charge; charge += Math.sign(beat.charge - from)) {
      await measure({ ...beat, charge });
      await sleep(MS_PER_PERCENT);
    }
    if (beat.ready) await observe(await read(beat.ready));
    if (beat.finishes) await finish[beat.finishes]();
    const { spare: state = "on" } = beat;
    const wanted = {
      isUp: NAMES.map((_, stage) => stage >= beat.down),
      spare: { power: state, node: NODE_WHILE[state] },
      says: beat.says,
      opensAt: undefined,
    };
    const runtime = await eventually(async () => {
      const { isUp, spare, runtime } = await measure(beat);
      const { status = {} } = await kube.get<KubeObject<unknown, AutomationStatus>>(
        `Automation/${NAMESPACE}/outlast`,
      );
      const found = { isUp, spare, says: describeStatus(status), opensAt: status.gates?.opensAt };
      if (isDeepStrictEqual(found, wanted)) return runtime;
      throw new Error(
        `At ${beat.charge} % it should be ${JSON.stringify(wanted)}, but is ${JSON.stringify(found)}.`,
      );
    });
    if (isWatched) await sleep(MS_PER_BEAT);
    const levels = wanted.isUp.map((isUp) => (isUp ? green("up") : yellow("down")));
    const machine = state === "on" ? ["on, Ready", "no"].map(green) : [state, "yes"].map(yellow);
    const power = beat.onBattery ? "on battery" : "on mains";
    return [
      power,
      `${beat.charge} %`,
      formatDuration(runtime * 1_000),
      ...levels,
      ...machine,
      dim(beat.says),
    ];
  }

  console.log(
    dim(
      "   games stop at once, apps when less than 30m is left, the database below 25 %.\n" +
        "   Below 15 % a simulated machine is switched off, over Redfish. Nothing returns before 80 %:\n",
    ),
  );
  await kube.apply(MANIFESTS);
  printRow(["", "charge", "runtime", ...NAMES, "machine", "cordoned"].map(dim), COLUMN_WIDTHS);
  for (const [index, beat] of NIGHT.entries())
    printRow(await play(beat, NIGHT[index - 1] ?? beat), COLUMN_WIDTHS);
  console.log(
    "\n   Stopping the games bought enough time at first, so the apps ran on.\n" +
      "   The machine came back first. The database waited until its Node was Ready and uncordoned,\n" +
      "   and each later workload until the one before it was Ready.",
  );
}
