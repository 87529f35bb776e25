// One cluster-wide release, from UniFi Reactor in mid-outage to its removal. Each test goes on from the last.
import { beforeAll, expect, test } from "vitest";
import { CHART, EVERYTHING, helm, PREDECESSOR, parseObjects, render } from "../../support/helm.ts";
import {
  automation,
  cronJob,
  deployment,
  eventually,
  scaleTo,
  startCluster,
  when,
} from "../../support/index.ts";
import { ANNOTATION_PREFIX } from "../../support/kube.ts";
import { releaseIn } from "../../support/release.ts";

const onBattery = when("nut", { ups: "on-battery" });
const WEB = { kind: "Deployment", namespace: "media", name: "web" };
let kube, media, release, worker, ingest;

const report = async (event: string) => expect(await ingest.post("/webhooks/nut", event)).toBe(202);

beforeAll(async () => {
  const cluster = await startCluster({ crds: false });
  kube = await cluster.namespace("power", { "pod-security.kubernetes.io/enforce": "restricted" });
  media = await cluster.namespace("media", { shed: "true" });
  release = releaseIn(kube);

  await release.deploy({}, { chart: PREDECESSOR });
  const hold = { "baseline-replicas": "3", "claimed-by": "power/shed", "claimed-at": "2026-01-01T03:00:00Z" };
  const annotations = Object.fromEntries(
    Object.entries(hold).map(([name, value]) => [ANNOTATION_PREFIX + name, value]),
  );
  await media.create(deployment("web", 0, { annotations }));
  const finalizers = [`${ANNOTATION_PREFIX}release-claims`];
  const shed = automation("shed", { when: onBattery, actions: [scaleTo(WEB, 0)] }, { finalizers });
  await eventually(() => kube.create(shed));
  await kube.patch("Automation/shed", { status: { matching: true } }, "status");
});

test("--reuse-values on UniFi Reactor's release is refused with the fix", async () => {
  await expect(release.deploy({}, { args: ["--reuse-values"] })).rejects.toThrow("--reset-then-reuse-values");
});

test("an upgrade in mid-outage keeps the hold, and mains then restores the old baseline", async () => {
  const uids = () =>
    Promise.all(
      ["Deployment/reactor", "Service/reactor-webhook"].map(
        async (ref) => (await kube.get(ref)).metadata.uid,
      ),
    );
  const before = await uids();
  const notes = await release.deploy({}, { args: ["--reset-then-reuse-values"] });
  expect(await uids()).toEqual(before);
  expect((await kube.get("Deployment/reactor")).spec.template.spec.containers).toMatchObject([
    { args: ["worker"] },
  ]);
  expect(notes).toContain("http://reactor-webhook.power.svc:9090/webhooks/nut");
  expect(notes).toContain("http://127.0.0.1:8081/queues");

  [worker, ingest] = await Promise.all([release.start(), release.start("reactor-ingest")]);
  await expect.poll(async () => (await kube.status("shed")).targets).toMatchObject([{ effective: 0 }]);
  expect(await media.replicas("web")).toBe(0);

  await report("ONLINE");
  await expect.poll(() => media.replicas("web")).toBe(3);
  await expect.poll(() => media.annotations("web")).toEqual({});
});

test("the generated token and password are required, and a further upgrade keeps them", async () => {
  const secret = await release.secret("reactor-auth");
  expect(new Set(Object.values(secret)).size).toBe(3);
  expect(await ingest.post("/webhooks/nut", "ONBATT", secret.REACTOR_ADMIN_PASSWORD)).toBe(401);
  const headers = { authorization: `Basic ${btoa(`admin:${secret.REACTOR_ADMIN_PASSWORD}`)}` };
  expect((await fetch(`${worker.adminUrl}/queues`)).status).toBe(401);
  expect((await fetch(`${worker.adminUrl}/queues`, { headers })).status).toBe(200);

  await release.deploy();
  expect(await release.secret("reactor-auth")).toEqual(secret);
});

test("under its own account it sheds across namespaces, in stages, but never itself", async () => {
  await media.create(cronJob("backup"));
  const jobs = { kind: "CronJob", selector: {}, namespaceSelector: { matchLabels: { shed: "true" } } };
  const staged = [scaleTo(WEB, 0), { type: "kubernetes.cronjob.suspend", target: jobs, stage: 1 }];
  await kube.create(automation("staged", { when: onBattery, actions: staged, stageTimeoutSeconds: 5 }));
  await kube.create(automation("itself", { when: onBattery, actions: [scaleTo("reactor-redis", 0)] }));
  await media.create(
    automation("intruder", { when: onBattery, actions: [scaleTo({ ...WEB, namespace: "power" }, 0)] }),
  );

  await report("ONBATT");
  await expect.poll(async () => (await media.get("CronJob/backup")).spec.suspend).toBe(true);
  expect(await media.replicas("web")).toBe(0);
  await expect.poll(() => kube.events("shed", "TargetHeld")).not.toEqual([]);
  await expect.poll(() => kube.condition("itself", "Applied")).toMatchObject({ reason: "TargetProtected" });
  await expect
    .poll(() => media.condition("intruder", "Ready"))
    .toMatchObject({ reason: "NamespaceNotTrusted" });
  await media.delete("Automation/intruder");
  await expect.poll(() => media.find("Automation/intruder")).toBeUndefined();
  expect(await worker.exec(["doctor"])).toMatchObject({ code: 0 });
});

test("the alerts and the dashboard name only metrics that exist", async () => {
  const on = { enabled: true };
  const { all } = await render({ metrics: { rules: on, dashboard: on } });
  const queries = JSON.stringify(all("PrometheusRule", "GrafanaDashboard").map(({ spec }) => spec));
  const scrapes = await Promise.all(
    [worker, ingest].map(async ({ adminUrl }) => (await fetch(`${adminUrl}/metrics`)).text()),
  );
  const names = new Set(queries.match(/reactor_\w+/g).map((name) => name.replace(/_bucket$/, "")));
  expect([...names].filter((name) => !scrapes.join().includes(`# TYPE ${name} `))).toEqual([]);
});

test("the API server accepts every object, and every pod meets the restricted standard", async () => {
  const yaml = await helm(["template", "other", CHART, "-n", "power", "--set", "crds.install=false"], {
    values: EVERYTHING,
  });
  for (const object of parseObjects(yaml)) {
    await kube.create(object, { dryRun: true });
    const spec = object.spec?.template?.spec;
    if (spec)
      await kube.create(
        { apiVersion: "v1", kind: "Pod", metadata: { name: "trial" }, spec },
        { dryRun: true },
      );
  }
});

test("uninstalling in mid-outage restores everything, and leaves the Automations", async () => {
  expect(await worker.kill("SIGTERM")).toMatchObject({ code: 0 });
  await release.uninstall();
  expect(await kube.find("Deployment/reactor")).toBeUndefined();
  expect(await media.replicas("web")).toBe(3);
  expect((await media.get("CronJob/backup")).spec.suspend).toBe(false);
  expect((await kube.list("Automation")).map(({ metadata }) => metadata.finalizers)).toEqual([
    undefined,
    undefined,
    undefined,
  ]);
});
