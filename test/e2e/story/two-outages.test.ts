import { beforeAll, expect, test } from "vitest";
import { automation, deployment, launchBrowser, scaleTo, startStack, when } from "../../support/index.ts";

let stack;

beforeAll(async () => {
  const shed = (name, condition) =>
    automation(name, { when: condition, actions: [scaleTo("qbittorrent", 0)] });
  stack = await startStack({
    workers: 2,
    prepare: (kube) =>
      kube.createAll(
        deployment("qbittorrent", 1),
        shed("on-backup-wan", when("unifi", { wan: "backup" })),
        shed("on-battery", when("nut", { ups: "on-battery" })),
      ),
  });
});

async function deliver(path: string, body?: unknown) {
  expect((await stack.webhook(path, body)).status).toBe(202);
}

test("a workload that two outages hold comes back only when both are over", async () => {
  const { kube, namespace } = stack;
  const [wan, battery] = [`${namespace}/on-backup-wan`, `${namespace}/on-battery`];
  const annotations = () => kube.annotations("qbittorrent");

  await deliver("/webhooks/unifi?state.wan=backup");
  await expect.poll(() => kube.replicas("qbittorrent")).toBe(0);
  expect(await annotations()).toEqual({
    "baseline-replicas": "1",
    "claimed-by": wan,
    "claimed-at": expect.stringMatching(/^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ$/),
  });

  await deliver("/webhooks/nut", "ONBATT");
  await expect
    .poll(annotations)
    .toMatchObject({ "baseline-replicas": "1", "claimed-by": `${wan},${battery}` });

  await deliver("/webhooks/unifi?state.wan=primary");
  await expect
    .poll(() => kube.status("on-backup-wan"))
    .toMatchObject({
      matching: false,
      targets: [
        { ref: `Deployment/${namespace}/qbittorrent`, desired: 1, effective: 0, deferredBy: [battery] },
      ],
    });
  expect(await kube.condition("on-backup-wan", "Ready")).toMatchObject({ status: "True" });
  expect(await kube.condition("on-backup-wan", "Applied")).toMatchObject({
    status: "False",
    reason: "DeferredToOtherAutomation",
  });
  expect(await kube.replicas("qbittorrent")).toBe(0);

  await deliver("/webhooks/nut", "ONLINE");
  await expect.poll(annotations).toEqual({});
  expect(await kube.replicas("qbittorrent")).toBe(1);
  await expect.poll(() => kube.condition("on-backup-wan", "Applied")).toMatchObject({ status: "True" });
});

test("Bull Board shows those jobs by name, with what each decided", async () => {
  const browser = await launchBrowser();
  const page = await browser.newPage({
    httpCredentials: { username: "admin", password: stack.env.REACTOR_ADMIN_PASSWORD },
  });
  const pageText = () => page.locator("body").innerText();
  const openCompleted = (queue: string) =>
    page.goto(`${stack.worker.adminUrl}/queues/queue/${queue}?status=completed`);

  await page.goto(`${stack.worker.adminUrl}/queues`);
  await expect.poll(pageText).toContain("statuses");

  await openCompleted("state-changes");
  await expect.poll(pageText).toContain("nut: ups=on-battery");
  expect(await pageText()).toContain("unifi: wan=backup");

  await openCompleted("targets");
  await expect.poll(pageText).toContain(`Deployment/${stack.namespace}/qbittorrent`);
  await expect.poll(pageText).toContain("released to 1 replica");
});
