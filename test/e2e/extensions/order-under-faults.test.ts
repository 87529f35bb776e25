import { beforeAll, describe, test } from "vitest";
import { startProxiedStack } from "../../support/api-proxy.ts";
import { notify, request, secret, settledResults } from "../../support/edge-actions.ts";
import {
  automation,
  deployment,
  eventually,
  onCleanup,
  scaleTo,
  startCluster,
  statefulSet,
} from "../../support/index.ts";
import { POD_CONTROLLERS, startKubelet } from "../../support/kubelet.ts";
import { barrier, outage, released, settled } from "../../support/outage.ts";
import { startReceiver } from "../../support/receiver.ts";
import { readyPods, strategy } from "../../support/resize.ts";
import { watchState } from "../../support/watch-state.ts";

let stack;
let hooks;
beforeAll(async () => {
  hooks = await startReceiver();
  onCleanup(hooks.stop);
  const env = {
    REACTOR_ACTION_ALLOWED_DESTINATIONS: hooks.url,
    REACTOR_GUARDS: "true",
    REACTOR_RESYNC_INTERVAL: "2s",
  };
  stack = await startProxiedStack({ cluster: await startCluster({ controllers: POD_CONTROLLERS }), env });
});

const callsTo = (name) =>
  hooks.requests.flatMap(({ path }) => (path.startsWith(`/${name}/`) ? path.split("/")[2] : []));

/** In a namespace of its own: an app in stage 0 and its database in stage 1, both running. */
async function twoStages(name, { actions = [], ...spec } = {}) {
  const kube = await stack.cluster.namespace(name);
  const kubelet = await startKubelet(kube);
  await kube.createAll(
    deployment("app"),
    deployment("db"),
    secret("chat", { url: `${hooks.url}/${name}/chat` }),
  );
  await Promise.all(["app", "db"].map((app) => readyPods(kube, app, 1)));
  const lab = outage(stack, name);
  await kube.create(
    automation(name, {
      when: lab.when,
      actions: [scaleTo("app", 0), scaleTo("db", 0, { stage: 1 }), ...actions],
      ...spec,
    }),
  );
  return { kube, kubelet, lab, levels: () => Promise.all([kube.replicas("app"), kube.replicas("db")]) };
}

describe.concurrent("a stage", () => {
  test.for([500, "hang"])(
    "keeps its timeout when listing its pods answers %s",
    async (answer, { expect }) => {
      const name = `unlisted-${answer}`;
      const kube = await stack.cluster.namespace(name);
      const lab = outage(stack, name);
      // Already without pods, so that the stage waits for the list alone and not for a busy controller.
      await kube.createAll(statefulSet("app", 0), deployment("db"));
      await expect
        .poll(() => kube.get("StatefulSet/app"))
        .toMatchObject({ status: { observedGeneration: 1 } });
      const actions = [scaleTo({ kind: "StatefulSet", name: "app" }, 0), scaleTo("db", 0, { stage: 1 })];
      await kube.create(automation(name, { when: lab.when, actions, stageTimeoutSeconds: 8 }));
      stack.proxy.fail(new RegExp(`^GET .*/${name}/pods`), answer);
      await lab.begin();
      await expect.poll(() => kube.replicas("db")).toBe(0);
      await expect
        .poll(() => kube.events(name, "StageTimedOut"))
        .toMatchObject([{ note: expect.stringContaining("(the API server") }]);
    },
  );

  test.for([500, "hang"])(
    "is shed and restored while writes to status answer %s",
    async (answer, { expect }) => {
      const name = `mute-${answer}`;
      const { lab, levels } = await twoStages(name);
      stack.proxy.fail(new RegExp(`^PATCH .*/${name}/status`), answer);
      await lab.begin();
      await expect.poll(levels).toEqual([0, 0]);
      await lab.end();
      await expect.poll(levels).toEqual([1, 1]);
    },
  );

  test("lists a namespace's pods once for each look, not once for each target", async ({ expect }) => {
    const kube = await stack.cluster.namespace("many");
    const lab = outage(stack, "many");
    for (let index = 0; index < 30; index++)
      await kube.create(deployment(`app-${index}`, 0, { labels: { tier: "app" } }));
    await kube.create(deployment("db"));
    const apps = { kind: "Deployment", selector: { matchLabels: { tier: "app" } } };
    await kube.create(
      automation("many", { when: lab.when, actions: [scaleTo(apps, 0), scaleTo("db", 0, { stage: 1 })] }),
    );
    await lab.begin();
    await expect.poll(() => kube.replicas("db")).toBe(0);
    const lists = stack.requests.filter((line) => line.includes("/namespaces/many/pods"));
    expect(lists.length).toBeGreaterThan(0);
    expect(lists.length).toBeLessThan(30);
  });
});

describe.concurrent("an edge action", () => {
  test("waits for the last stage's pods both ways, and a notification does not", async ({ expect }) => {
    const { kube, kubelet, lab, levels } = await twoStages("nas", {
      actions: [request(`${hooks.url}/nas/off`), notify("chat", "shedding")],
      onExit: [request(`${hooks.url}/nas/on`)],
    });
    const letItStop = await kubelet.keepTerminating("db");
    await lab.begin();
    await expect.poll(levels).toEqual([0, 0]);
    await expect.poll(() => callsTo("nas")).toContain("chat");
    await barrier(stack);
    expect(callsTo("nas")).toEqual(["chat"]);
    await letItStop();
    await expect.poll(() => callsTo("nas")).toEqual(["chat", "off"]);

    const letItStart = await kubelet.keepUnready("app");
    await lab.end();
    expect(await released(kube, "app")).toBe(1);
    await barrier(stack);
    expect(callsTo("nas")).toEqual(["chat", "off"]);
    await letItStart();
    await expect.poll(() => callsTo("nas")).toEqual(["chat", "off", "on"]);
  });

  test("goes ahead when the last stage times out", async ({ expect }) => {
    const { kube, kubelet, lab } = await twoStages("stuck", {
      actions: [request(`${hooks.url}/stuck/off`)],
      stageTimeoutSeconds: 3,
    });
    await kubelet.keepTerminating("db");
    await lab.begin();
    await expect.poll(() => callsTo("stuck")).toEqual(["off"]);
    await expect
      .poll(() => kube.events("stuck", "StageTimedOut"))
      .toContainEqual(expect.objectContaining({ note: expect.stringContaining("stuck/db") }));
  });

  test("is skipped when a guard has blocked the shed before it, as plan foretells", async ({ expect }) => {
    const { kube } = stack;
    const lab = outage(stack, "paused");
    const annotations = { "reactor.robbeverhelst.com/pause-until": "infinite" };
    await kube.createAll(
      deployment("paused", 1, { annotations }),
      strategy("careful"),
      secret("chat", { url: `${hooks.url}/paused/chat` }),
    );
    await lab.automate({
      strategyRef: { name: "careful" },
      actions: [scaleTo("paused", 0), request(`${hooks.url}/paused/off`), notify("chat", "shedding")],
    });
    await lab.reportCalm();
    expect((await stack.cli(["plan", "lab:paused=out"])).stdout).toContain(`${lab.ref} could not be set`);
    await lab.begin();
    await expect
      .poll(() => settledResults(kube, "paused"))
      .toMatchObject([
        { status: "Skipped", reason: expect.stringContaining(lab.ref) },
        { status: "Success" },
      ]);
    expect(callsTo("paused")).toEqual(["chat"]);
  });

  test.for([
    ["is sent for each of 20 flips between two status writes", 20, 20, 0],
    ["is said to be lost when there are more flips than status has room for", 60, 50, 1],
  ])("%s", async ([_, flips, sent, warnings], { expect }) => {
    const { kube } = stack;
    const name = `flaps-${flips}`;
    const lab = outage(stack, name);
    await kube.create(secret(name, { url: `${hooks.url}/${name}/chat` }));
    await lab.automate({ actions: [notify(name, "on")], onExit: [notify(name, "off")] });
    await lab.end();
    await settled(kube, name, { matching: false });
    const refusal = stack.proxy.fail(new RegExp(`^PATCH .*/${name}/status`), 500);
    for (let flip = 0; flip < flips; flip++) await (flip % 2 ? lab.end() : lab.begin());
    await watchState(stack, "lab").settled();
    refusal.end();
    await eventually(
      async () =>
        (await kube.status(name)).transition === flips && (await settledResults(kube, name)) !== undefined,
    );
    expect(callsTo(name)).toHaveLength(sent);
    expect(await kube.events(name, "EdgeActionSkipped")).toHaveLength(warnings);
  });

  test("is not sent again when status comes back from a backup", async ({ expect }) => {
    const { kube } = stack;
    const lab = outage(stack, "restored");
    await lab.automate({
      actions: [request(`${hooks.url}/restored/off`)],
      onExit: [request(`${hooks.url}/restored/on`)],
    });
    for (const [report, calls] of [
      [lab.begin, 1],
      [lab.end, 2],
    ]) {
      await report();
      await eventually(
        async () =>
          callsTo("restored").length === calls && (await settledResults(kube, "restored")) !== undefined,
      );
    }
    await kube.patch("Automation/restored", { status: null }, "status");
    await expect
      .poll(() => settledResults(kube, "restored"))
      .toMatchObject([{ status: "Skipped", onExit: true }]);
    expect(callsTo("restored")).toEqual(["off", "on"]);
  });
});
