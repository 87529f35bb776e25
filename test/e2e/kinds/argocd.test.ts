// Applications are in a namespace of their own, so this Reactor watches a whole cluster.
import { beforeAll, expect, test } from "vitest";
import { deployment, eventually, startStack } from "../../support/index.ts";
import { clusterWithKinds, ownedBy, resource, startApplication } from "../../support/operators.ts";
import { barrier, outage, released, settled } from "../../support/outage.ts";

const env = { REACTOR_KEEPERS: "argocd", REACTOR_RESYNC_INTERVAL: "1s", REACTOR_RETRY_BASE: "100ms" };
const SKIP = "argocd.argoproj.io/skip-reconcile";

const keepersOf = async (name: string, kube) => (await kube.status(name)).targets?.[0].keepers;

let own;
let home;
beforeAll(async () => {
  const argo = await clusterWithKinds({}, ["Application", "ApplicationSet"]);
  own = await startStack({
    cluster: { ...argo, shared: false },
    namespace: "apps",
    env: { ...env, REACTOR_TRUSTED_NAMESPACES: "apps" },
  });
  home = await argo.namespace("argocd");
});
const isSkipped = async ({ application }) =>
  (await home.get(application)).metadata.annotations?.[SKIP] === "true";

test("an Application, and the one that manages it, are held until the last target is released, through an emptied Redis", async () => {
  const [one, two] = [outage(own, "one"), outage(own, "two")];
  const app = await startApplication(own.kube, home, "media", [deployment("one", 2), deployment("two", 3)]);
  // It manages itself too, which must not keep it held.
  const root = await startApplication(
    home,
    home,
    "root",
    ["media", "root"].map((name) => resource("Application", name, { project: "default" })),
  );
  await Promise.all([one.automate(), two.automate(), one.begin(), two.begin()]);
  await Promise.all(
    ["one", "two"].map((name) => settled(own.kube, name, { matching: true, reason: "InEffect" })),
  );
  await app.again();
  expect([
    await own.kube.replicas("one"),
    await own.kube.replicas("two"),
    await isSkipped(app),
    await isSkipped(root),
  ]).toEqual([0, 0, true, true]);
  expect((await own.cli(["plan", "lab:one=ok"])).stdout).toContain(`keeper ${app.ref} is held back`);

  await own.redis.restart({ empty: true });
  await own.worker.restart();
  await eventually(async () => {
    await one.end();
    expect(await own.kube.annotations("one")).toEqual({});
  });
  await barrier(own);
  expect([await own.kube.replicas("two"), await isSkipped(app), await isSkipped(root)]).toEqual([
    0,
    true,
    true,
  ]);
  expect((await home.annotations(app.application))["claimed-by"]).toBe(two.id);

  await two.end();
  await expect
    .poll(async () => [await own.kube.replicas("two"), await isSkipped(app), await isSkipped(root)])
    .toEqual([3, false, false]);
  for (const each of [app, root]) each.stop();
});

test("a forged tracking id holds no Application", async () => {
  const app = await startApplication(own.kube, home, "victim", []);
  const annotations = { "argocd.argoproj.io/tracking-id": "victim:apps/Deployment:apps/forged" };
  const lab = outage(own, "forged");
  await own.kube.create(deployment("forged", 1, { annotations }));
  await lab.automate();
  await lab.begin();
  await settled(own.kube, "forged", { matching: true });
  expect(await keepersOf("forged", own.kube)).toMatchObject([
    { held: false, problem: expect.stringContaining("lists the target") },
  ]);
  expect(await isSkipped(app)).toBe(false);
  app.stop();
});

test("an untrusted namespace sheds its own, and holds no Application outside it", async () => {
  const tenant = await own.cluster.namespace("tenant");
  const app = await startApplication(tenant, home, "tenant", [deployment("web", 2)]);
  app.stop();
  const lab = outage({ ...own, kube: tenant }, "web");
  await lab.automate();
  await lab.begin();
  await settled(tenant, "web", { matching: true });
  expect(await keepersOf("web", tenant)).toMatchObject([
    { ref: app.ref, held: false, problem: expect.stringContaining("REACTOR_TRUSTED_NAMESPACES") },
  ]);
  expect([await tenant.replicas("web"), await isSkipped(app)]).toEqual([0, false]);
});

test("an Application that cannot be written does not stop the shed, is reported, and is held in the next outage", async () => {
  const app = await startApplication(own.kube, home, "refused", [deployment("refused", 2)]);
  app.stop();
  const policy = await home.refuseWrites("Application/refused");
  const lab = outage(own, "refused");
  await lab.automate();
  await lab.begin();
  await settled(own.kube, "refused", { matching: true, reason: "InEffect" });
  expect(await own.kube.replicas("refused")).toBe(0);
  await expect
    .poll(() => own.kube.events("refused", "KeeperNotHeld"))
    .toMatchObject([{ note: expect.stringContaining("refused by the test's policy") }]);
  await expect.poll(async () => (await own.cli(["status"])).stdout).toContain("gave up after 5 attempts");

  await lab.end();
  await released(own.kube, "refused");
  await policy.allow();
  await lab.begin();
  await expect
    .poll(() => keepersOf("refused", own.kube))
    .toEqual([{ keeper: "argocd", ref: app.ref, held: true }]);
});

test("an ApplicationSet that would wipe the hold is told what to preserve", async () => {
  const set = await home.create(
    resource("ApplicationSet", "fleet", { preservedFields: { annotations: [SKIP] } }),
  );
  (
    await startApplication(own.kube, home, "generated", [deployment("generated", 2)], {
      ownerReferences: ownedBy(set),
    })
  ).stop();
  await outage(own, "generated").automate();
  await settled(own.kube, "generated", {});
  const lacking = ["baseline-fields", "claimed-at", "claimed-by"].map(
    (name) => `reactor.robbeverhelst.com/${name}`,
  );
  const plan = async () => (await own.cli(["plan", "lab:generated=out"])).stdout;
  expect(await plan()).toContain(
    `argocd/fleet would wipe its hold; add ${lacking.join(", ")} to that object's spec.preservedFields.annotations`,
  );
  await home.patch(set, { spec: { preservedFields: { annotations: [SKIP, ...lacking] } } });
  expect(await plan()).not.toContain("would wipe");
});
