import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { secret } from "../support/edge-actions.ts";
import { connectRedis, onCleanup, startRedis, startStack } from "../support/index.ts";
import { barrier, released, settled, watchReplicas } from "../support/outage.ts";
import { startReceiver } from "../support/receiver.ts";
import { NAMESPACE, writeStored } from "./stored.ts";

const stored = JSON.parse(readFileSync(`${import.meta.dirname}/v1/outage.json`, "utf8"));

// Each Deployment's levels from the upgrade on, while the outage lasts. `record.ts` says how each came to be.
const TAKEN_OVER = {
  web: [0],
  patient: [0],
  "handed-over": [0],
  first: [0],
  second: [3, 0],
  ended: [0, 3],
  failing: [0, 3],
  interrupted: [0, 3],
  clearing: [0, 3],
  drilled: [0, 3],
};

test("the fixture has waiting, active and delayed jobs", () => {
  const lists = [
    "state-changes:wait",
    "state-changes:delayed",
    "targets:active",
    "targets:delayed",
    "actions:delayed",
  ];
  expect(Object.keys(stored.keys)).toEqual(expect.arrayContaining(lists.map((name) => `reactor:v1:${name}`)));
});

test("what v1 stored in mid-outage is taken over without a bounce, and released rightly", async () => {
  const [redis, chat] = await Promise.all([startRedis(), startReceiver()]);
  onCleanup(chat.stop);
  const names = Object.keys(TAKEN_OVER);
  let [histories, annotations] = [[], {}];
  const stack = await startStack({
    namespace: NAMESPACE,
    env: { REDIS_URL: redis.url, REACTOR_RESIZE: "true", REACTOR_ACTION_ALLOWED_DESTINATIONS: chat.url },
    async prepare(kube) {
      await kube.create(secret("chat", { url: `${chat.url}/outage` }));
      await writeStored(stored, kube, connectRedis(redis.url));
      histories = await Promise.all(names.map((name) => watchReplicas(kube, name)));
      annotations = await kube.annotations("web");
    },
  });
  const { kube } = stack;
  const levels = () => Promise.all(names.map((name) => kube.replicas(name)));

  await expect.poll(levels).toEqual(Object.values(TAKEN_OVER).map((history) => history.at(-1)));
  await expect.poll(() => chat.bodiesAt("/outage")).toEqual(["on battery"]);
  await barrier(stack);
  const seen = await Promise.all(histories.map((history) => history()));
  expect(Object.fromEntries(names.map((name, at) => [name, seen[at]]))).toEqual(TAKEN_OVER);
  expect(await kube.annotations("web")).toEqual(annotations);
  expect(await kube.annotations("handed-over")).toMatchObject({ "claimed-by": `${NAMESPACE}/heir` });
  expect(await kube.annotations("small")).toHaveProperty("held-resources");
  expect((await settled(kube, "battery", { matching: true })).presumed).toBeUndefined();

  await stack.report("nut", { ups: "online" });
  await stack.report("unifi", { wan: "primary" });
  await stack.report("lab", { staged: "ok" });
  await kube.delete("Automation/patient");
  for (const name of [...names, "StatefulSet/db"])
    expect([name, await released(kube, name)]).toEqual([name, 3]);
  await released(kube, "CronJob/nightly");
  expect((await kube.get("CronJob/nightly")).spec.suspend).toBe(false);
  await expect.poll(() => kube.annotations("small")).toEqual({});
  expect(chat.requests).toHaveLength(1);
});
