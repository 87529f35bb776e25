import { readdirSync } from "node:fs";
import { describe, test } from "vitest";
import { BUILT_PROGRAM } from "../../support/commands.ts";
import { eventually, run, runReactor, scratchFolder, startServer } from "../../support/index.ts";
import { descendantsOf, stillRunning } from "../../support/processes.ts";

const { PATH, HOME, XDG_CACHE_HOME, KUBEBUILDER_ASSETS } = process.env;

function startDemo(...args: string[]) {
  const TMPDIR = scratchFolder();
  const env = { PATH, HOME, XDG_CACHE_HOME, KUBEBUILDER_ASSETS, TMPDIR };
  const demo = startServer(process.execPath, [BUILT_PROGRAM, "demo", ...args], { env });
  return { ...demo, text: () => demo.tail(200), leftovers: () => readdirSync(TMPDIR) };
}

describe.concurrent("reactor demo", () => {
  test("plays the outage, prints commands that work, and leaves nothing after Ctrl-C", async ({ expect }) => {
    const demo = startDemo();
    await demo.waitUntil(() => demo.text().includes("Its page"));
    expect(demo.text()).toMatch(
      /qbittorrent +0 replicas +was 1, held by pause-on-backup-wan and shed-on-battery/,
    );
    expect(demo.text()).toContain("wants qbittorrent at 1, defers to shed-on-battery");
    expect(demo.text()).toMatch(/HorizontalPodAutoscaler\/web +spec.maxReplicas +6 +1 +6\n/);
    expect(demo.text()).toMatch(/Cluster\/db +cnpg.io\/hibernation +absent +"on" +absent\n/);
    expect(demo.text()).toMatch(/on battery +60 % +45m +down +down +up +on, Ready +no +stage 2 waits/);
    expect(demo.text()).toContain("a simulated machine is switched off");
    const night = demo.text().match(/^ +on (battery|mains) +\d+ %.*/gm);
    const databaseAndMachine = night.map((row) => row.split(/ {2,}/).slice(6, 9).join("; "));
    expect(databaseAndMachine.slice(4, 11)).toEqual([
      "down; on, Ready; no",
      "down; draining; yes",
      "down; shutting down; yes",
      "down; off; yes",
      "down; off; yes",
      "down; booting; yes",
      "up; on, Ready; no",
    ]);
    expect(demo.text()).toContain("Every step ended as expected.");

    const printed = (part: string) =>
      demo
        .text()
        .split("\n")
        .find((line) => line.includes(part));
    const page = await fetch(/http\S+/.exec(printed("Its page"))[0]);
    expect(await page.text()).toContain("Stage 3");
    const type = (part: string) => run("sh", ["-ec", `${printed("export")}\n${printed(part)}`]);
    await type("curl -d ONBATT");
    await type("wan/backup");
    await eventually(async () => {
      const { stdout } = await type("reactor.js status");
      expect(stdout).toMatch(/transcoder.*shed-on-battery/);
      expect(stdout).toMatch(/CronJob.*pause-on-backup-wan/);
    });
    expect((await type("reactor.js plan")).stdout).toContain("Deployment/rack/apps");
    expect((await fetch(/http\S+/.exec(printed("Bull Board"))[0])).status).toBe(200);

    const servers = await descendantsOf(demo.pid);
    expect(servers.length).toBeGreaterThanOrEqual(6);
    expect(await demo.kill("SIGINT")).toEqual({ code: 0, signal: null });
    expect(demo.leftovers()).toEqual([]);
    await expect.poll(() => stillRunning(servers)).toEqual([]);
  });

  test("with --once, exits 0 when the outage is over", async ({ expect }) => {
    const demo = startDemo("--once");
    expect(await demo.exited).toEqual({ code: 0, signal: null });
    expect(demo.text()).toMatch(
      /as expected[\s\S]*Cause +nut:ups is on-battery.*\n.*shed in .*restored in .*\n +Bought +load 550 → 40 W, runtime 27 → 45 min\n +Its page +http\S+\/outages\/.*$/,
    );
    expect(demo.leftovers()).toEqual([]);
  });

  test("leaves nothing even when it is killed while starting", async ({ expect }) => {
    const demo = startDemo("--once");
    await demo.waitUntil(() => demo.leftovers().length === 2);
    const servers = await descendantsOf(demo.pid);
    expect(servers).not.toEqual([]);

    await demo.kill("SIGKILL");

    await expect.poll(() => stillRunning(servers)).toEqual([]);
    await expect.poll(demo.leftovers).toEqual([]);
  });

  test("says in one message what to install when it can neither find nor fetch a server", async ({
    expect,
  }) => {
    const empty = scratchFolder();
    const { code, stderr } = await runReactor(["demo", "--once"], { env: { PATH: empty, HOME: empty } });
    expect(stderr.trim().split("\n")).toEqual([
      expect.stringMatching(/redis-server, etcd, kube-apiserver.*micromamba, mamba or conda/),
    ]);
    expect(code).toBe(1);
  });
});
