import { EventEmitter, once } from "node:events";
import { describe, test } from "vitest";
import { request, settledResults, switched } from "../../support/edge-actions.ts";
import {
  connectRedis,
  deployment,
  onCleanup,
  scaleTo,
  startCluster,
  startStack,
} from "../../support/index.ts";
import { startReceiver } from "../../support/receiver.ts";

/** A stack, and a receiver that leaves the first request to each path under /held unanswered until `answer`. */
async function start(options = {}) {
  const gate = new EventEmitter();
  const opened = once(gate, "open").then(() => 200);
  const hooks = await startReceiver(({ path }) =>
    path.startsWith("/held") && hooks.bodiesAt(path).length === 1 ? opened : 200,
  );
  onCleanup(hooks.stop);
  const env = {
    REACTOR_ACTION_ALLOWED_DESTINATIONS: hooks.url,
    REACTOR_RESYNC_INTERVAL: "1s",
    ...options.env,
  };
  const stack = await startStack({ ...options, env });
  return {
    stack,
    kube: stack.kube,
    call: (path, more?) => ({ ...request(hooks.url + path, more), timeoutSeconds: 600 }),
    calls: () => hooks.requests.map(({ path }) => path).sort(),
    results: (name) => () => settledResults(stack.kube, name),
    answer: () => gate.emit("open"),
  };
}

const success = { status: "Success" };

describe.concurrent("a transition", () => {
  test("survives a kill before a send, and does not repeat an unsafe send that the kill cut short", async ({
    expect,
  }) => {
    const { stack, kube, call, calls, results } = await start();
    await kube.createAll(
      switched("before", [call("/done"), call("/held-safe", { method: "PUT" }), call("/owed")]),
      switched("during", [call("/held-unsafe"), call("/then")]),
    );
    await stack.report("test", { before: "on", during: "on" });
    await expect.poll(calls).toEqual(["/done", "/held-safe", "/held-unsafe"]);

    await stack.worker.kill();
    await stack.worker.restart();
    await expect.poll(results("before")).toMatchObject([success, success, success]);
    await expect
      .poll(results("during"))
      .toMatchObject([{ status: "Failed", reason: expect.stringContaining("outcome unknown") }, success]);
    expect(calls()).toEqual(["/done", "/held-safe", "/held-safe", "/held-unsafe", "/owed", "/then"]);
  });

  test("is neither repeated nor lost when Redis is emptied in mid-outage", async ({ expect }) => {
    const { stack, kube, call, calls, results, answer } = await start();
    await kube.createAll(
      deployment("web", 2),
      switched("sent", [scaleTo("web", 0), call("/enter")], { onExit: [call("/exit")] }),
      switched("owing", [call("/held"), call("/owed")]),
    );
    await stack.report("test", { sent: "on", owing: "on" });
    await expect.poll(results("sent")).toMatchObject([success]);
    await expect.poll(calls).toEqual(["/enter", "/held"]);

    await connectRedis(stack.redis.url).flushall();
    await kube.create(switched("witness", [call("/witness")]));
    await stack.report("test", { sent: "on", owing: "on", witness: "on" });
    await expect.poll(results("witness")).toMatchObject([success]);
    answer();
    await expect.poll(results("owing")).toMatchObject([success, success]);

    await stack.report("test", { sent: "off" });
    await expect.poll(results("sent")).toMatchObject([{ onExit: true }]);
    expect(calls()).toEqual(["/enter", "/exit", "/held", "/owed", "/witness"]);
  });

  test("keeps its results through an outage of the API server, and goes on if it still holds", async ({
    expect,
  }) => {
    const cluster = await startCluster();
    const { stack, kube, call, calls, results, answer } = await start({ cluster });
    await kube.createAll(
      switched("lasting", [call("/held"), call("/then")]),
      switched("ending", [call("/held-too"), call("/too-late")]),
    );
    await stack.report("test", { lasting: "on", ending: "on" });
    await expect.poll(calls).toEqual(["/held", "/held-too"]);

    await cluster.apiServer.kill();
    answer();
    await stack.report("test", { ending: "off" });
    await cluster.apiServer.restart();
    await expect.poll(results("lasting")).toMatchObject(Array(2).fill({ ...success, attempts: 1 }));
    await expect.poll(results("ending")).toMatchObject([success, { status: "Skipped" }]);
    expect(calls()).toEqual(["/held", "/held-too", "/then"]);
  });

  test("sends nothing in an install-wide dry run", async ({ expect }) => {
    const { stack, kube, call, calls, results } = await start({ env: { REACTOR_DRY_RUN: "true" } });
    await kube.createAll(deployment("web", 2), switched("dry", [scaleTo("web", 0), call("/dry")]));
    await stack.report("test", { dry: "on" });
    await expect
      .poll(results("dry"))
      .toMatchObject([{ status: "Skipped", reason: "dry run: this action was not sent" }]);
    expect(calls()).toEqual([]);
  });
});
