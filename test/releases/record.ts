// Records what a release offers and stores, for the tests beside this file. Usage: see docs/development.md.

import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { startProxiedStack } from "../support/api-proxy.ts";
import { notify, secret } from "../support/edge-actions.ts";
import {
  automation,
  connectRedis,
  cronJob,
  deployment,
  eventually,
  freePort,
  PROGRAM,
  scaleTo,
  statefulSet,
  stopEverything,
  when,
} from "../support/index.ts";
import { outage, settled } from "../support/outage.ts";
import { resizeTo, sized } from "../support/resize.ts";
import { NAMESPACE, readStored } from "./stored.ts";
import { surfaceOf } from "./surface.ts";

/** Brings about an outage with every sort of unfinished work, and kills the worker in the middle of it. */
async function midOutage() {
  const chat = `http://127.0.0.1:${await freePort()}`;
  const env = { REACTOR_RESIZE: "true", REACTOR_RETRY_BASE: "8s", REACTOR_ACTION_ALLOWED_DESTINATIONS: chat };
  const stack = await startProxiedStack({ namespace: NAMESPACE, workers: 1, env });
  const { kube, proxy } = stack;
  const lab = (name: string) => outage(stack, name);
  const onBattery = [
    scaleTo("web", 0),
    scaleTo({ kind: "StatefulSet", name: "db" }, 1),
    { type: "kubernetes.cronjob.suspend", target: { kind: "CronJob", name: "nightly" } },
    resizeTo("small", { requests: { cpu: "100m" } }),
    notify("chat", "on battery"),
  ];
  await kube.createAll(
    ...["web", "first", "second", "drilled"].map((name) => deployment(name, 3)),
    statefulSet("db", 3),
    cronJob("nightly"),
    sized("small", 1),
    secret("chat", { url: `${chat}/outage` }),
    automation("battery", { when: when("nut", { ups: "on-battery" }), actions: onBattery }),
    automation("heir", { when: when("unifi", { wan: "backup" }), actions: [scaleTo("handed-over", 0)] }),
  );
  await stack.report("nut", { ups: "on-battery" });
  await stack.report("unifi", { wan: "primary" });
  await Promise.all(["ended", "handed-over", "failing", "interrupted"].map((name) => lab(name).shed(3)));
  await lab("clearing").shed(3, { when: { ...lab("clearing").when, clearFor: "8s" } });
  await lab("patient").shed(3, { when: { ...lab("patient").when, clearFor: "1h" } });
  await lab("drilled").automate();
  await lab("staged").automate({
    actions: [scaleTo("first", 0), scaleTo("second", 0, { stage: 1 })],
    stageTimeoutSeconds: 8,
  });
  await settled(kube, "battery", { matching: true });

  await stack.cli(["state", "set", "lab:drilled=out", "--for", "8s"]);
  const refused = proxy.fail(/^PATCH .*\/failing\/scale/, 500);
  const hung = proxy.fail(/^PATCH .*\/interrupted\/scale/, "hang");
  await stack.report("lab", {
    staged: "out",
    clearing: "ok",
    patient: "ok",
    failing: "ok",
    interrupted: "ok",
  });
  await eventually(async () => {
    const [staged, failing, drilled] = await Promise.all(
      ["staged", "failing", "drilled"].map((name) => kube.status(name)),
    );
    return Boolean(
      staged.stage && drilled.drill && failing.lastExecution.reason && refused.hits() && hung.hits(),
    );
  });
  await stack.worker.kill();
  await stack.report("lab", { ended: "ok", "handed-over": "ok" });
  await stack.report("unifi", { wan: "backup" });
  return readStored(kube, connectRedis(stack.redis.url));
}

const folder = join(import.meta.dirname, process.argv[2]);
try {
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, "surface.txt"), `${(await surfaceOf(dirname(dirname(PROGRAM)))).join("\n")}\n`);
  const { storedAt, objects, keys } = await midOutage();
  const lines = (items: string[]) => items.join(",\n");
  writeFileSync(
    join(folder, "outage.json"),
    `{"storedAt":${storedAt},"objects":[\n${lines(objects.map((object) => JSON.stringify(object)))}\n],"keys":{\n${lines(
      Object.entries(keys).map(([key, entry]) => `${JSON.stringify(key)}:${JSON.stringify(entry)}`),
    )}\n}}\n`,
  );
} finally {
  await stopEverything();
}
process.exit();
