import { beforeAll, describe, test } from "vitest";
import { startProxiedStack } from "../../support/api-proxy.ts";
import { connectRedis, eventually, startStack } from "../../support/index.ts";
import { ANNOTATION_PREFIX } from "../../support/kube.ts";
import { barrier, outage, released, settled } from "../../support/outage.ts";
import { resizeTo, sized } from "../../support/resize.ts";
import { watchState } from "../../support/watch-state.ts";

const [BASELINE, HELD, OTHER] = [4, 0, 7];

// The table of docs/reliability.md. `now` is the level once Reactor has looked, `after` once the outage is reported over.
const CELLS = [
  // annotations, level, record, matches, now, after
  ["present", HELD, "open", true, HELD, BASELINE],
  ["present", HELD, "open", false, BASELINE, BASELINE],
  ["present", HELD, "finished", true, HELD, BASELINE],
  ["present", HELD, "finished", false, BASELINE, BASELINE],
  ["present", HELD, "missing", true, HELD, BASELINE],
  ["present", HELD, "missing", false, HELD, BASELINE],
  ["present", OTHER, "open", true, HELD, BASELINE],
  ["present", OTHER, "open", false, BASELINE, BASELINE],
  ["present", OTHER, "finished", true, HELD, OTHER],
  ["present", OTHER, "finished", false, OTHER, OTHER],
  ["present", OTHER, "missing", true, HELD, BASELINE],
  ["present", OTHER, "missing", false, OTHER, OTHER],
  ["absent", HELD, "open", true, HELD, BASELINE],
  ["absent", HELD, "open", false, BASELINE, BASELINE],
  ["absent", HELD, "finished", true, HELD, HELD],
  ["absent", HELD, "finished", false, HELD, HELD],
  ["absent", HELD, "missing", true, HELD, HELD],
  ["absent", HELD, "missing", false, HELD, HELD],
  ["absent", OTHER, "open", true, HELD, BASELINE],
  ["absent", OTHER, "open", false, OTHER, OTHER],
  ["absent", OTHER, "finished", true, HELD, OTHER],
  ["absent", OTHER, "finished", false, OTHER, OTHER],
  ["absent", OTHER, "missing", true, HELD, OTHER],
  ["absent", OTHER, "missing", false, OTHER, OTHER],
].map(([annotations, level, record, matches, now, after]) => {
  const name = `${annotations}-${level}-${record}-${matches}`;
  return { name, annotations, level, record, matches, now, after };
});

const prefixed = (annotations, value = (kept) => kept) =>
  Object.fromEntries(
    Object.entries(annotations).map(([name, kept]) => [ANNOTATION_PREFIX + name, value(kept)]),
  );

/** Brings each cell about while Reactor is cut off from the API server, so that it meets them whole. */
async function arrange(cells, { losesData }) {
  const stack = await startProxiedStack({ env: { REACTOR_RESYNC_INTERVAL: "500ms" } });
  const { kube, proxy } = stack;
  const marks = await Promise.all(
    cells.map(async ({ name, record, matches }) => {
      const lab = outage(stack, name);
      await lab.shed(BASELINE);
      const annotations = await kube.annotations(name);
      if (record === "finished" || (record === "missing" && !matches)) {
        await lab.end();
        await settled(kube, name, { matching: false });
      }
      return annotations;
    }),
  );

  proxy.cutOff(true);
  for (const [at, { name, annotations, level, matches }] of cells.entries()) {
    await kube.scale(name, level);
    const written = prefixed(marks[at], (kept) => (annotations === "present" ? kept : null));
    await kube.patch(`Deployment/${name}`, { metadata: { annotations: written } });
    if (!losesData) await stack.report("lab", { [name]: matches ? "out" : "ok" });
  }
  if (losesData) await connectRedis(stack.redis.url).flushall();
  await watchState(stack, "lab").settled();
  proxy.cutOff(false);
  return stack;
}

describe.concurrent.for([false, true])("Redis has lost its data: %s", (losesData) => {
  const cells = CELLS.filter(({ record }) => (record === "missing") === losesData);
  let stack;
  beforeAll(async () => {
    stack = await arrange(cells, { losesData });
    await barrier(stack);
  });

  test.for(cells)(
    "annotations $annotations, level $level, record $record, matching $matches",
    async (cell, { expect }) => {
      const { name, annotations, level, record, matches, now, after } = cell;
      const { kube } = stack;
      const isPresumed = annotations === "present" && level === HELD && record === "missing";
      const seen = async () => [await kube.replicas(name), "claimed-by" in (await kube.annotations(name))];
      await expect.poll(seen).toEqual([now, matches || isPresumed]);
      await settled(kube, name, { matching: matches || isPresumed });
      expect(await seen()).toEqual([now, matches || isPresumed]);
      await outage(stack, name).end();
      await settled(kube, name, { matching: false });
      expect(await released(kube, name)).toBe(after);
    },
  );
});

describe.concurrent("after the outage", () => {
  let stack;
  beforeAll(async () => {
    stack = await startStack();
  });

  /** A copy of a workload from an outage that is now over. */
  async function backUp(name) {
    const lab = outage(stack, name);
    await lab.shed(BASELINE);
    const copy = JSON.parse(await stack.kube.kubectl(["get", `deployment/${name}`, "-o", "json"]));
    await lab.end();
    await released(stack.kube, name);
    await settled(stack.kube, name, { matching: false });
    return { ...copy, metadata: { name, annotations: copy.metadata.annotations } };
  }

  test.for(["replace", "apply", "apply --server-side --force-conflicts"])(
    "a copy of the held workload, put back by kubectl %s, returns to its baseline",
    async (command, { expect }) => {
      const name = `copy-${command.length}`;
      const input = JSON.stringify(await backUp(name));
      await eventually(() => stack.kube.kubectl([...command.split(" "), "-f", "-"], { input }));
      expect(await released(stack.kube, name)).toBe(BASELINE);
    },
  );

  test("a workload that its owner has parked is not started by what a rollback revives", async ({
    expect,
  }) => {
    const { metadata } = await backUp("parked");
    await stack.kube.scale("parked", HELD);
    // `kubectl rollout undo` writes as this manager. The drift tests run it for real.
    await stack.kube.kubectl([
      "patch",
      "deployment/parked",
      "--field-manager=kubectl",
      "-p",
      JSON.stringify({ metadata }),
    ]);
    expect(await released(stack.kube, "parked")).toBe(HELD);
  });
});

test("the revived record of a resize starts no match, though Redis is empty", async ({ expect }) => {
  const stack = await startStack({ env: { REACTOR_RESIZE: "true" } });
  const { kube } = stack;
  const lab = outage(stack, "web");
  await kube.create(sized("web", 1));
  await lab.automate({ actions: [resizeTo("web", { requests: { cpu: "100m" } })] });
  await lab.begin();
  await settled(kube, "web", { matching: true });
  const annotations = prefixed(await kube.annotations("web"));
  await lab.end();
  await settled(kube, "web", { matching: false });
  await stack.worker.kill();
  await stack.redis.restart({ empty: true });
  await kube.patch("Deployment/web", { metadata: { annotations } });
  await stack.worker.restart();

  await expect.poll(() => kube.annotations("web")).toEqual({});
  expect(await kube.status("web")).toMatchObject({ matching: false, transition: 2 });
});

test("annotations that a release could not remove do not undo what the owner sets meanwhile", async ({
  expect,
}) => {
  const stack = await startProxiedStack({ env: { REACTOR_RETRY_BASE: "500ms" } });
  const lab = outage(stack, "web");
  await lab.shed(BASELINE);
  const refusal = stack.proxy.fail(/^PATCH .*deployments\/web\?/, 500);
  await lab.end();
  await eventually(() => refusal.hits() > 0);
  await stack.kube.scale("web", 2);
  refusal.end();
  expect(await released(stack.kube, "web")).toBe(2);
});
