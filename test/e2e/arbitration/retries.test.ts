import { createServer } from "node:net";
import { beforeAll, describe, test } from "vitest";
import { deployment, onCleanup, scaleTo, startStack } from "../../support/index.ts";
import { outage, settled } from "../../support/outage.ts";

// An hour's backoff, so that only what ends a backoff can bring a second attempt.
const env = { REACTOR_RETRY_BASE: "1h", REACTOR_CONCURRENCY: "2" };

let stack;
let kube;
beforeAll(async () => {
  stack = await startStack({ env });
  kube = stack.kube;
});

/** An Automation whose first attempt has failed, on a target that would now accept a second. */
async function inBackoff(name) {
  const lab = outage(stack, name);
  await kube.create(deployment(name, 3));
  const { allow } = await kube.refuseWrites(name);
  await stack.report("lab", { [`${name}.charge`]: "40" });
  await lab.automate({ when: { ...lab.when, match: [{ key: `${name}.charge`, below: 50 }] } });
  await lab.begin();
  await settled(kube, name, { matching: true, reason: "ActionFailed" });
  await allow();
}

describe.concurrent("a backoff ends at once", () => {
  test.for([
    ["state", (name) => stack.report("lab", { [`${name}.charge`]: null })],
    ["spec", (name) => kube.patch(`Automation/${name}`, { spec: { reversal: "Baseline" } })],
    ["target", (name) => kube.scale(name, 2)],
  ])("on a change of the %s", async ([name, change], { expect }) => {
    await inBackoff(name);
    await change(name);
    await expect.poll(() => kube.replicas(name)).toBe(0);
  });

  test("but not when a number moves without crossing its threshold", async ({ expect }) => {
    await inBackoff("number");
    await stack.report("lab", { "number.charge": "39" });
    await expect.poll(async () => (await kube.status("number")).observedState["number.charge"]).toBe("39");
    expect((await kube.status("number")).lastExecution).toMatchObject({ status: "Failed", attempts: 1 });
    expect(await kube.replicas("number")).toBe(3);
  });
});

test("a backoff ends when a worker starts", async ({ expect }) => {
  await inBackoff("restarted");
  await stack.worker.restart();
  await expect.poll(() => kube.replicas("restarted")).toBe(0);
});

test("targets that hang are bounded by timeoutSeconds, and fill no slot that another needs", async ({
  expect,
}) => {
  const silent = createServer((socket) => socket.on("error", () => {}).resume());
  await new Promise((resolve) => silent.listen(0, "127.0.0.1", resolve));
  onCleanup(() => void silent.close());
  const hung = ["hung-1", "hung-2", "hung-3"];
  await kube.createAll(...hung.map((name) => deployment(name, 1, { labels: { hung: stack.namespace } })));
  const webhook = await kube.create({
    apiVersion: "admissionregistration.k8s.io/v1",
    kind: "ValidatingWebhookConfiguration",
    metadata: { name: stack.namespace },
    webhooks: [
      {
        name: "silent.example.com",
        clientConfig: { url: `https://127.0.0.1:${silent.address().port}` },
        rules: [
          { apiGroups: ["apps"], apiVersions: ["v1"], operations: ["UPDATE"], resources: ["deployments"] },
        ],
        objectSelector: { matchLabels: { hung: stack.namespace } },
        admissionReviewVersions: ["v1"],
        sideEffects: "None",
        timeoutSeconds: 30,
      },
    ],
  });
  onCleanup(() => kube.delete(webhook));
  const probe = ["annotate", "deployment/hung-1", "a=b", "--dry-run=server", "--request-timeout=500ms"];
  await expect.poll(() => kube.kubectl(probe).catch(() => "hangs")).toBe("hangs");

  const actions = [...hung.map((name) => scaleTo(name, 0, { timeoutSeconds: 6 })), scaleTo("prompt", 0)];
  await outage(stack, "prompt").shed(1, { actions });
  await expect
    .poll(async () => (await kube.condition("prompt", "Ready")).message)
    .toContain("timed out after 6s");
  const passes = stack.logs().filter(({ target }) => /hung|prompt/.test(target ?? ""));
  expect(passes[0]).toMatchObject({ msg: "target written", target: `Deployment/${stack.namespace}/prompt` });
});

test("a sequence that moves on gives a failing target no new budget", async ({ expect }) => {
  await kube.createAll(...["first", "second", "third"].map((name) => deployment(name)));
  await kube.refuseWrites("first");
  const actions = ["first", "second", "third"].map((name, stage) => scaleTo(name, 0, { stage }));
  const lab = outage(stack, "ladder");
  await lab.automate({ actions, stageTimeoutSeconds: 1 });
  await lab.begin();
  await expect.poll(() => kube.events("ladder", "TargetHeld")).toHaveLength(2);
  expect(
    stack.logs().filter(({ msg, target }) => msg === "target failed" && target.endsWith("/first")),
  ).toHaveLength(1);
});
