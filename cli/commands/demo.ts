import { once as nextEvent } from "node:events";
import { relative } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import type { History } from "../../domain/history/outages.ts";
import { describeGain, describeResult, describeSeconds, outagePath } from "../../domain/history/wording.ts";
import { formatDuration } from "../../domain/time.ts";
import { eventually } from "../../infra/sandbox/eventually.ts";
import { playApplication } from "../demo/application.ts";
import { type Homelab, startHomelab } from "../demo/homelab.ts";
import { playLadder } from "../demo/ladder.ts";
import { bold, dim, green, printTable } from "../demo/print.ts";
import { NAMESPACE } from "../demo/samples.ts";
import { printScene, readScene, summarize } from "../demo/scene.ts";
import { STORY, type Step } from "../demo/story.ts";

const READING_PAUSE_MS = 2_000;

/** Plays an outage on throwaway servers, and returns the exit status. With `once` it does not stay up. */
export async function demo({ once = false } = {}): Promise<number> {
  const stops: (() => Promise<unknown>)[] = [];
  async function stopAll(): Promise<void> {
    for (const stop of stops.splice(0).reverse()) await stop();
  }
  let interrupted = false;
  // npm passes the terminal's Ctrl-C on, so it can come twice.
  for (const signal of ["SIGINT", "SIGTERM"]) {
    process.on(signal, async () => {
      if (interrupted) return;
      interrupted = true;
      await stopAll();
      console.log("\nStopped the servers and removed their data.");
      // Whatever was still starting ends with this process.
      process.exit(once ? 1 : 0);
    });
  }

  try {
    console.log(
      `${bold("Reactor demo")}: a throwaway homelab on 127.0.0.1. No cluster of yours is touched.\n`,
    );
    const isWatched = !once && process.stdout.isTTY;
    const homelab = await startHomelab((stop) => stops.push(stop));
    for (const [index, step] of STORY.entries()) {
      console.log(`\n${bold(`${index + 1}. ${step.title}`)}`);
      await play(step, homelab);
      if (isWatched) await sleep(READING_PAUSE_MS);
    }
    const title = "Another night, with an application under an autoscaler, Flux and a database operator";
    console.log(`\n${bold(`${STORY.length + 1}. ${title}`)}`);
    await playApplication(homelab.kube, homelab.notify);
    console.log(
      `\n${bold(`${STORY.length + 2}. A long night: the battery drains, and only as much stops as has to`)}`,
    );
    await playLadder(homelab, isWatched);
    console.log(`\n${green("✓")} Every step ended as expected.`);
    if (!once) printInvitation(homelab);
    await printOutage(homelab, once);
    return once ? 0 : await untilExit();
  } catch (error) {
    if (interrupted) return await untilExit();
    throw error;
  } finally {
    await stopAll();
  }
}

const untilExit = async (): Promise<number> => (await nextEvent(process, "exit"))[0];

async function play({ cause, play, expected, moral }: Step, homelab: Homelab): Promise<void> {
  const sentAt = performance.now();
  const answer = await play(homelab);
  if (answer.status !== 202)
    throw new Error(`The webhook was answered ${answer.status}: ${await answer.text()}`);

  const scene = await eventually(
    async () => {
      const current = await readScene(homelab.kube);
      const found = summarize(current);
      const name = Object.keys(expected).find((key) => !isDeepStrictEqual(found[key], expected[key]));
      if (!name) return current;
      throw new Error(
        `${name} should be ${JSON.stringify(expected[name])}, but is ${JSON.stringify(found[name])}.`,
      );
    },
    { interval: 15 },
  );
  console.log(dim(`   ${cause}. ${formatDuration(performance.now() - sentAt)} later:\n`));
  printScene(scene);
  if (moral) console.log(`\n   ${moral}`);
}

/** The long night, as Reactor itself recorded it. */
async function printOutage({ adminUrl }: Homelab, isAboutToStop: boolean): Promise<void> {
  const outage = await eventually(async () => {
    const { outages } = (await (await fetch(`${adminUrl}/api/history`)).json()) as History;
    return outages[0]?.state === "over" && outages[0];
  });
  const page = `${adminUrl}/${outagePath(outage.startedAt)}`;
  console.log(`\n${bold("The story of that last night")}\n`);
  printTable([
    ["Cause", `${outage.cause}, for ${describeSeconds(outage.lengthSeconds)}`],
    ["Result", describeResult(outage)],
    ["Bought", green(describeGain(outage))],
    ["Its page", isAboutToStop ? `${page} ${dim("(it stays up without --once)")}` : page],
  ]);
}

function printInvitation({ adminUrl, kubeconfig, nutUrl, wanSwitchUrl, program }: Homelab): void {
  const reactor = `node ${shellWord(relative(".", program))}`;
  console.log(`\n${bold("Your turn.")} It all stays up until Ctrl-C.\n`);
  printTable([
    ["Overview", `${adminUrl}/`],
    ["Queues (Bull Board)", `${adminUrl}/queues`],
  ]);
  console.log(`
   ${dim("# In another terminal, look around")}
   export KUBECONFIG=${shellWord(kubeconfig)} REACTOR_ADMIN_URL=${adminUrl}
   kubectl -n ${NAMESPACE} get automations,deployments,cronjobs
   ${reactor} survey
   ${reactor} status
   ${reactor} history
   ${reactor} plan nut:ups=on-battery nut:ups.runtime.seconds=600

   ${dim("# Cut the power, and restore it")}
   curl -d ONBATT '${nutUrl}'
   curl -d ONLINE '${nutUrl}'

   ${dim("# Make the stand-in console fail over, and back")}
   curl -kX POST ${wanSwitchUrl}/backup
   curl -kX POST ${wanSwitchUrl}/primary`);
}

const shellWord = (text: string) => (/^[\w./@-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`);
