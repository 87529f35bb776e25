import { cpus } from "node:os";
import { parseArgs } from "node:util";
import { stopEverything } from "../support/index.ts";
import { measureAdmission } from "./admission.ts";
import { measureFanOut, measureRecovery } from "./fan-out.ts";
import { measureOverview, measureSamples } from "./history.ts";
import { measureIngest } from "./ingest.ts";
import { measureFlood, measureHungKind, measureStageWait } from "./isolation.ts";
import { measureIdleKinds, measureMixedKinds } from "./kinds.ts";
import { measureLatency } from "./latency.ts";
import { measureMemory } from "./memory.ts";
import { measureScaleDuringResize } from "./resize.ts";

const number = (value: number, digits = 0) => value.toLocaleString("en", { maximumFractionDigits: digits });
const ms = (value: number) => `${number(value, value < 100 ? 1 : 0)} ms`;
const spread = ({ p50, p99 }) => `${ms(p50)}, p99 ${ms(p99)}`;
const workersOf = (count?: number) => (count ? `${count} worker${count > 1 ? "s" : ""}` : "serve");

/** Prints one row. A required figure that is missed fails the run. */
function row(
  work: string,
  reactor: string,
  bare: string,
  figure?: { value: number; unit: string; most?: number; least?: number },
) {
  const { value, unit, most = Infinity, least = 0 } = figure ?? {};
  const required = most < Infinity ? `≤ ${most}${unit}` : least > 0 ? `≥ ${least}${unit}` : "";
  const missed = value > most || value < least;
  if (missed) process.exitCode = 1;
  const result = figure ? `${number(value, 2)}${unit}${missed ? " MISSED" : ""}` : "";
  console.log(`| ${[work, reactor, bare, result, required].join(" | ")} |`);
}

const ratio = (value: number, most?: number) => ({ value, unit: "×", most });

function fanOutRow(
  work: string,
  { reactor, slowest, bare, settled, requests, workerMb, redisMb, workers },
  most?: number,
) {
  const costs = `statuses done at ${ms(settled)}; ${number(requests, 1)} API requests a target`;
  const sizes = `worker ${number(workerMb)} MB, Redis ${number(redisMb)} MB`;
  row(
    `${work}, ${workersOf(workers)}`,
    `${ms(reactor)}, slowest ${ms(slowest)}; ${costs}; ${sizes}`,
    ms(bare),
    ratio(reactor / bare, most),
  );
}

const PARTS = {
  async latency() {
    for (const workers of [undefined, 1, 2, 4]) {
      const [{ reactor, bare }] = await measureLatency([{ workers }]);
      const work = `Webhook to level written, ${workersOf(workers)}`;
      row(work, spread(reactor), spread(bare), ratio(reactor.p50 / bare.p50, 2));
    }
    const pair = await measureLatency([{ workers: 1 }, { workers: 1, unrelated: 1_000 }]);
    const [alone, crowded] = pair.map(({ reactor }) => reactor);
    row(
      "The same beside 1,000 unrelated Automations",
      spread(crowded),
      `${ms(alone.p50)} beside none`,
      ratio(crowded.p50 / alone.p50, 1.25),
    );
  },
  async "fan-out"() {
    const [hundred] = await measureFanOut({ targets: 100, rounds: 5 });
    fanOutRow("One report sheds 100 targets", hundred);
    const thousand = await measureFanOut({ targets: 1_000, workers: [1, 2, 4] });
    for (const result of thousand) fanOutRow("One report sheds 1,000 targets", result, 2);
    const [together] = await measureFanOut({ targets: 1_000, perAutomation: 1_000 });
    fanOutRow("The same, all in one Automation", together, 2);
    row(
      "1,000 targets against 100",
      ms(thousand[0].reactor),
      `${ms(hundred.reactor)} for 100`,
      ratio(thousand[0].reactor / hundred.reactor, 12),
    );
  },
  async kinds() {
    const { reactor, bare, first } = await measureMixedKinds(300);
    row(
      "One report sheds 300 objects of six kinds",
      `${ms(reactor)}, the first time ${ms(first)}`,
      ms(bare),
      ratio(reactor / bare, 1.5),
    );
  },
  async "idle-kinds"() {
    const [all, none] = await measureIdleKinds();
    const work = "with every kind enabled and installed, and none named";
    row(
      `Idle memory ${work}`,
      `${number(all.mb)} MB`,
      `${number(none.mb)} MB with none`,
      ratio(all.mb / none.mb, 1.1),
    );
    row(
      "API requests in 90 s, likewise",
      `${all.requests}`,
      `${none.requests} with none`,
      ratio(all.requests / none.requests, 1.1),
    );
  },
  async ingest() {
    for (const repeats of [false, true]) {
      const { reactor, bare } = await measureIngest({ repeats });
      const work = `Ingest throughput, ${repeats ? "one report repeated" : "each report different"}`;
      row(work, `${number(reactor)} a second`, `${number(bare)} a second`, {
        value: reactor / bare,
        unit: "×",
        least: 0.3,
      });
    }
  },
  async isolation() {
    const within = (work: string, took: number, most?: number) =>
      row(work, "", "", { value: took / 1_000, unit: " s", most });
    within("A power cut in a flood that no Automation names", await measureFlood({ named: false }), 2);
    within("The same in a flood that one names", await measureFlood({ named: true }), 2);
    within("A shed while writes to 200 CronJobs hang", await measureHungKind(), 2);
    within("From a stage of 200 targets to the next", await measureStageWait());
  },
  async memory() {
    for (const [automations, most] of [
      [20, 150],
      [1_000, 300],
    ]) {
      const { idle, busy } = await measureMemory(automations);
      const work = `Memory of serve, idle with ${number(automations)} Automations`;
      row(work, `${number(busy)} MB right after an outage`, "", {
        value: Math.round(idle),
        unit: " MB",
        most,
      });
    }
  },
  async history() {
    const { status, overview, filtered } = await measureOverview(1_000);
    row(
      "The overview with 1,000 held targets",
      ms(overview),
      `${ms(status)} for /api/status`,
      ratio(overview / status, 3),
    );
    row("The same, filtered", ms(filtered), "", ratio(filtered / status, 3));
    for (const [flips, flipEveryMinutes] of [
      ["two flips a day", 720],
      ["a flip every 10 minutes", 10],
    ]) {
      const { kept, mb } = await measureSamples({ flipEveryMinutes });
      row(`A month of samples, with ${flips}`, `${number(kept)} kept`, "", {
        value: mb,
        unit: " MB",
        most: 5,
      });
    }
  },
  async recovery() {
    row("Work resumes after SIGKILL of a worker", "", "", {
      value: (await measureRecovery()) / 1_000,
      unit: " s",
      most: 15,
    });
  },
  async admission() {
    const { p50Ms, p99Ms } = await measureAdmission();
    row("Pod admission, p99", `p50 ${ms(p50Ms)}`, "", { value: p99Ms, unit: " ms", most: 20 });
  },
  async resize() {
    const { pods, resizeMs, idleP50Ms, busyP50Ms, busyMaxMs } = await measureScaleDuringResize();
    const during = `${ms(busyP50Ms)}, slowest ${ms(busyMaxMs)}; the resize took ${ms(resizeMs)}`;
    row(
      `A scale write while ${pods} pods resize`,
      during,
      `${ms(idleP50Ms)} at rest`,
      ratio(busyP50Ms / idleP50Ms),
    );
  },
  async large() {
    const [result] = await measureFanOut({ targets: 10_000, rounds: 1 });
    fanOutRow("One report sheds 10,000 targets", result);
  },
};

const { positionals } = parseArgs({ allowPositionals: true });
const chosen = positionals.length > 0 ? positionals : Object.keys(PARTS).filter((name) => name !== "large");
if (chosen.some((name) => !Object.hasOwn(PARTS, name))) {
  console.error(`Usage: npm run bench -- [${Object.keys(PARTS).join("] [")}]`);
  process.exit(2);
}

console.log(`Node ${process.version}, ${cpus().length} × ${cpus()[0].model}\n`);
console.log("| Work | Reactor | Baseline | Result | Required |\n|---|---|---|---|---|");
try {
  for (const name of chosen) {
    await PARTS[name]();
    // Each part starts on a fresh etcd.
    await stopEverything();
  }
} finally {
  await stopEverything();
}
