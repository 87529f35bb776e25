// Makes the manual's pictures from the built program on real servers: the overview in mid-outage, and the demo's outage.
import { join } from "node:path";
import {
  automation,
  cronJob,
  deployment,
  eventually,
  launchBrowser,
  PROGRAM,
  ROOT,
  scaleTo,
  startCluster,
  startServer,
  startStack,
  stopEverything,
  when,
} from "../test/support/index.ts";

const onBattery = when("nut", { ups: "on-battery" });
const suspend = { type: "kubernetes.cronjob.suspend", target: { kind: "CronJob", name: "transcode" } };

try {
  const stack = await startStack({
    cluster: await startCluster(),
    namespace: "media",
    env: { REACTOR_ADMIN_PASSWORD: undefined },
  });
  await stack.report("nut", {
    ups: "online",
    "ups.battery": "normal",
    "ups.runtime": "ample",
    "ups.load": "normal",
  });
  await stack.report("unifi", { wan: "primary", internet: "ok" });
  await stack.kube.createAll(
    deployment("jellyfin", 2),
    deployment("qbittorrent", 3),
    deployment("postgres", 1),
    cronJob("transcode"),
    automation("shed-on-battery", {
      when: onBattery,
      actions: [scaleTo("jellyfin", 0), scaleTo("qbittorrent", 0), suspend],
    }),
    automation("stop-database", { when: { ...onBattery, for: "10m" }, actions: [scaleTo("postgres", 0)] }),
    automation("metered-wan", {
      when: when("unifi", { wan: "backup" }),
      actions: [scaleTo("qbittorrent", 1)],
    }),
  );
  await stack.report("unifi", { wan: "backup" });
  await eventually(async () => (await stack.kube.replicas("qbittorrent")) === 1);
  await stack.report("nut", {
    ups: "on-battery",
    "ups.charge": "97",
    "ups.runtime.seconds": "2040",
    "ups.power.watts": "140",
  });

  const browser = await launchBrowser();
  const page = await browser.newPage({
    viewport: { width: 1120, height: 830 },
    deviceScaleFactor: 1.5,
    colorScheme: "dark",
  });
  await page.goto(stack.worker.adminUrl);
  await page.getByText("3 targets are held.").waitFor();
  await page.locator("#targets").getByText("is outvoted").waitFor();
  await page.locator("#outages").getByText("3 targets shed").waitFor();
  await page.screenshot({ path: join(ROOT, "docs/overview.png") });

  // Only on a terminal does the demo take its time.
  const demo = startServer("script", ["-qfc", `exec node '${PROGRAM}' demo`, "/dev/null"]);
  const address = await eventually(() => /http\S+\/outages\/\S+Z/.exec(demo.tail(5))?.[0] ?? false, {
    timeout: 180_000,
  });
  await page.emulateMedia({ colorScheme: "light" });
  await page.goto(address);
  await page.screenshot({ path: join(ROOT, "docs/outage.png") });
  await demo.kill("SIGTERM");
} finally {
  await stopEverything();
}
