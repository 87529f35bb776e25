import { beforeAll, describe, expect, test } from "vitest";
import { standInCrd } from "../../../infra/sandbox/stand-in-crd.ts";
import { startProxiedStack } from "../../support/api-proxy.ts";
import {
  automation,
  deployment,
  eventually,
  pause,
  runReactor,
  scaleTo,
  startStack,
  when,
} from "../../support/index.ts";
import {
  applyAs,
  clusterWithKinds,
  installCrdsFor,
  kindsFile,
  resource,
  stateOf,
} from "../../support/operators.ts";
import { barrier, outage, released, settled } from "../../support/outage.ts";

const type = (kind: string, more = {}) => ({
  apiVersion: "example.com/v1",
  kind,
  plural: `${kind.toLowerCase()}s`,
  ...more,
});
const WIDGET = type("Widget", {
  scale: "subresource",
  pause: { "/spec/paused": true, "/metadata/annotations/example.com~1asleep": "yes" },
  stopped: 'status.phase == "Asleep"',
});
const GADGET = type("Gadget", { pause: { "/spec/power/saving/on": true } });
const LATE = type("Latecomer", { scale: "/spec/size" });
const STRICT = type("Strict", { pause: { "/spec/pasued": true } });
const FLEET = type("Fleet", { pause: { "/spec/paused": true }, clusterScoped: true });
const NAMESAKE = { ...type("Pooler", { pause: { "/spec/paused": true } }), plural: "pools" };
const object = ({ apiVersion, kind }, name: string, spec = {}, metadata = {}) => ({
  apiVersion,
  kind,
  metadata: { name, ...metadata },
  spec,
});

let env;
let cluster;
let stack;
let kube;
beforeAll(async () => {
  env = {
    REACTOR_KINDS: "schedules.velero.io,poolers.postgresql.cnpg.io",
    REACTOR_KINDS_FILE: kindsFile([WIDGET, GADGET, LATE, STRICT, FLEET, NAMESAKE]),
    REACTOR_RESYNC_INTERVAL: "1s",
    REACTOR_RETRY_BASE: "100ms",
  };
  // As before 1.30: a write is refused if any field is invalid, changed or not.
  const flags = ["--emulated-version=1.31", "--feature-gates=CRDValidationRatcheting=false"];
  cluster = await clusterWithKinds(env, ["Schedule", "Pooler"], { flags });
  const strict = standInCrd(STRICT);
  strict.spec.versions[0].schema.openAPIV3Schema.properties.spec = {
    type: "object",
    properties: { paused: { type: "boolean" } },
  };
  const crds = [standInCrd(WIDGET, ".spec.size"), standInCrd(GADGET), standInCrd(FLEET), strict];
  await Promise.all(crds.map((crd) => cluster.kube.apply(JSON.stringify(crd))));
  stack = await startStack({ cluster, env: { ...env, REACTOR_TRUSTED_NAMESPACES: "elsewhere" } });
  kube = stack.kube;
});

// It goes first, since it counts the watches of the whole cluster.
test("a kind is watched only while it is named or held, and what is held is found with nothing to go by", async () => {
  const own = await startProxiedStack({ cluster, env });
  const watches = () => own.requests.filter((line) => /schedules\?watch=true/.test(line)).length;
  await barrier(own);
  expect(watches()).toBe(0);

  const lab = outage(own, "watched");
  await own.kube.create(resource("Schedule", "nightly"));
  await lab.automate({ actions: [pause("Schedule/nightly")] });
  await lab.begin();
  await settled(own.kube, "watched", { matching: true });
  await own.worker.kill();
  await own.kube.patch("Automation/watched", { metadata: { finalizers: null } });
  await own.kube.delete("Automation/watched");
  await own.redis.restart({ empty: true });
  await own.worker.restart();
  await expect
    .poll(async () => [
      (await own.kube.get("Schedule/nightly")).spec,
      await own.kube.annotations("Schedule/nightly"),
    ])
    .toEqual([{}, {}]);

  const open = async () =>
    /apiserver_longrunning_requests\{.*resource="schedules".*verb="WATCH".*\} (\d+)/.exec(
      await own.kube.request("GET", "/metrics"),
    )[1];
  await expect.poll(open, { interval: 500 }).toBe("0");
});

describe.concurrent("a kind of the user's own", () => {
  test("is scaled through its subresource, wherever that keeps the count, and paused by its fields", async ({
    expect,
  }) => {
    const [power, wan] = [outage(stack, "widget"), outage(stack, "widget-wan")];
    await applyAs(kube, "owner", object(WIDGET, "one", { size: 4, colour: "red" }));
    const before = await stateOf(kube, "Widget/one");
    const specNow = async () => (await kube.get("Widget/one")).spec;
    await power.automate({ actions: [pause("Widget/one")] });
    await wan.automate({ actions: [scaleTo({ kind: "Widget", name: "one" }, 1)] });
    await settled(kube, "widget-wan", {});
    // The command has none of the worker's settings.
    const bare = { env: { REACTOR_KINDS_FILE: "", REACTOR_KINDS: "" } };
    expect((await stack.cli(["plan", "lab:widget=out"], bare)).stdout).toMatch(
      /Widget.example.com\S+ +be held +4 replicas → paused/,
    );

    await wan.begin();
    await expect.poll(specNow).toEqual({ size: 1, colour: "red" });
    await kube.patch("Widget/one", { spec: { size: 3 } });
    await expect.poll(specNow).toEqual({ size: 1, colour: "red" });
    await power.begin();
    await expect
      .poll(() => kube.get("Widget/one"))
      .toMatchObject({ metadata: { annotations: { "example.com/asleep": "yes" } }, spec: { paused: true } });
    await settled(kube, "widget", { matching: true });
    expect((await stack.cli(["status"], bare)).stdout).toMatch(
      /Widget.example.com\S+ +held +paused +4 replicas/,
    );
    await power.end();
    await expect.poll(specNow).toEqual({ size: 1, colour: "red" });
    await wan.end();
    await expect.poll(() => stateOf(kube, "Widget/one")).toEqual(before);

    await wan.begin();
    await expect.poll(specNow).toEqual({ size: 1, colour: "red" });
    await applyAs(kube, "owner", object(WIDGET, "one", { size: 7, colour: "red" }));
    await wan.end();
    await expect
      .poll(async () => [await specNow(), await kube.annotations("Widget/one")])
      .toEqual([{ size: 7, colour: "red" }, {}]);
  });

  test("gets the parents that a pointer lacks, and loses those that are still empty", async ({ expect }) => {
    const lab = outage(stack, "gadgets");
    const specs = { bare: undefined, some: { power: {} }, grown: { colour: "red" } };
    await kube.createAll(...Object.entries(specs).map(([name, spec]) => ({ ...object(GADGET, name), spec })));
    await lab.automate({ actions: [pause({ kind: "Gadget", selector: {} })] });
    await lab.begin();
    const all = async () =>
      Object.fromEntries((await kube.list("Gadget")).map(({ metadata, spec }) => [metadata.name, spec]));
    const power = { saving: { on: true } };
    await expect.poll(all).toEqual({ bare: { power }, some: { power }, grown: { colour: "red", power } });
    await kube.patch("Gadget/grown", { spec: { power: { volts: 12 } } });
    await lab.end();
    await expect.poll(all).toEqual({ ...specs, grown: { colour: "red", power: { volts: 12 } } });
  });

  test("whose CRD drops the field fails, and says why", async ({ expect }) => {
    const lab = outage(stack, "strict");
    await kube.create(object(STRICT, "one"));
    await lab.automate({ actions: [pause("Strict/one")] });
    await lab.begin();
    await settled(kube, "strict", { matching: true, reason: "RetryBudgetExhausted" });
    expect((await kube.condition("strict", "Ready")).message).toContain("did not keep /spec/pasued");
    await lab.end();
    await expect.poll(() => kube.annotations("Strict/one")).toEqual({});
  });

  test("that is cluster-scoped needs a trusted namespace", async ({ expect }) => {
    await kube.create(object(FLEET, "all"));
    const lab = outage(stack, "fleet");
    await lab.automate({ actions: [pause("Fleet/all")] });
    await lab.begin();
    await settled(kube, "fleet", { matching: true });
    expect([(await kube.condition("fleet", "Ready")).reason, (await kube.get("Fleet/all")).spec]).toEqual([
      "NamespaceNotTrusted",
      {},
    ]);
  });

  test("whose CRD comes late, and goes again, disturbs nothing else", async ({ expect }) => {
    const lab = outage(stack, "late");
    const labels = { tier: "late" };
    await kube.create(deployment("late", 2, { labels }));
    await lab.automate({ actions: [pause({ kind: "*", selector: { matchLabels: labels } })] });
    await lab.begin();
    await settled(kube, "late", { matching: true, reason: "InEffect" });
    await kube.apply(JSON.stringify(standInCrd(LATE)));
    await kube.create(object(LATE, "one", { size: 3 }, { labels }));
    await expect.poll(async () => (await kube.get("Latecomer/one")).spec.size).toBe(0);

    await kube.delete("CustomResourceDefinition/latecomers.example.com");
    await expect.poll(async () => (await kube.status("late")).targetCount).toBe(1);
    await lab.end();
    expect(await released(kube, "late")).toBe(2);
    await settled(kube, "late", { matching: false, reason: "InEffect" });
    await expect.poll(async () => (await stack.cli(["status"])).stdout).not.toContain("Latecomer");
  });
});

test.concurrent.for([
  [pause("Widget/a"), undefined],
  [pause({ kind: "Pooler", apiVersion: "example.com/v1", name: "a" }), undefined],
  [pause({ kind: "Pooler", apiVersion: "postgresql.cnpg.io/v2", name: "a" }), undefined],
  [scaleTo({ kind: "*", selector: {} }, 1), undefined],
  [pause("Widgit/a"), "did you mean Widget?"],
  [pause("DaemonSet/a"), "add daemonsets.apps to REACTOR_KINDS (kinds.enabled in the chart)"],
  [pause("Kafka/a"), "Kafka is refused: Strimzi cannot scale"],
  [pause("HorizontalPodAutoscaler/a"), "with hpa in REACTOR_KEEPERS"],
  [pause("Pooler/a"), "add apiVersion: postgresql.cnpg.io/v1 or example.com/v1"],
  [pause({ kind: "Schedule", apiVersion: "example.com/v1", name: "a" }), "did you mean velero.io/v1?"],
  [pause("*/a"), "needs a selector"],
  [pause({ kind: "Fleet", namespace: "n", name: "a" }), "a Fleet is cluster-scoped"],
  [
    scaleTo({ kind: "Schedule", name: "a" }, 0),
    "needs a target of kind Deployment or StatefulSet or Pooler or Widget or Latecomer",
  ],
  [
    { type: "kubernetes.restart", target: { kind: "Deployment", apiVersion: "example.com/v1", name: "a" } },
    "needs a target of kind",
  ],
])("the API server and validate agree on %j", async ([action, complaint], { expect }) => {
  const manifest = automation("tried", { when: when("lab", { a: "b" }), actions: [action] });
  const [isAccepted, { code, stdout }] = await Promise.all([
    kube.create(manifest, { dryRun: true }).then(
      () => true,
      (error) => error.status !== 422,
    ),
    runReactor(["validate", "-"], { env, input: JSON.stringify(manifest) }),
  ]);
  expect([isAccepted, code]).toEqual([!complaint, complaint ? 1 : 0]);
  expect(stdout).toContain(complaint ?? "0 errors");
});

test("doctor checks the targets though a kind that is off cannot be listed", async () => {
  const own = await startProxiedStack({ cluster, env });
  own.proxy.fail(/\/helmreleases/, 500);
  expect((await own.cli(["doctor"])).stdout).toMatch(/^ok +Targets/m);
});

test("a kind that is turned off fails only its own action, is reported while held, and lets its Automation be deleted", async () => {
  const own = await startProxiedStack({ cluster, env });
  const lab = outage(own, "off");
  await own.kube.create(resource("Schedule", "nightly"));
  await lab.shed(2, { actions: [scaleTo("off", 0), pause("Schedule/nightly")] });
  const ref = `Schedule.velero.io/${own.namespace}/nightly`;

  const off = { REACTOR_KINDS: "" };
  await installCrdsFor(own.kube, { ...env, ...off });
  await own.worker.restart({ env: off });
  await lab.end();
  expect(await released(own.kube, "off")).toBe(2);
  await settled(own.kube, "off", { matching: false, reason: "ActionFailed" });
  const advice = "is not enabled; add schedules.velero.io to REACTOR_KINDS";
  expect((await own.kube.condition("off", "Ready")).message).toMatch(
    new RegExp(`kubernetes.pause: Schedule ${advice}.*${ref}: kind-disabled: it is still held`),
  );
  expect((await own.cli(["status"])).stdout).toMatch(new RegExp(`KindDisabled +${ref}`));

  // With the rights that the chart now gives.
  const [, role] = await own.kube.createAll(
    { apiVersion: "v1", kind: "ServiceAccount", metadata: { name: "reactor" } },
    {
      apiVersion: "rbac.authorization.k8s.io/v1",
      kind: "Role",
      metadata: { name: "reactor" },
      rules: [
        {
          apiGroups: ["apps", "batch", "example.com", "reactor.robbeverhelst.com"],
          resources: ["*"],
          verbs: ["*"],
        },
      ],
    },
  );
  const roleRef = { apiGroup: "rbac.authorization.k8s.io", kind: "Role", name: "reactor" };
  await own.kube.create({
    ...role,
    kind: "RoleBinding",
    metadata: { name: "reactor" },
    rules: undefined,
    roleRef,
    subjects: [{ kind: "ServiceAccount", name: "reactor" }],
  });
  const limited = { env: { ...off, KUBECONFIG: (await own.kube.asServiceAccount("reactor")).kubeconfig } };
  await eventually(async () =>
    expect((await own.cli(["release", "--dry-run"], limited)).stdout).toContain(
      `${ref}: skipped: it is still held`,
    ),
  );
  const { stdout } = await own.cli(["doctor"], limited);
  expect(stdout.split("\n").filter((line) => line.includes(`${ref}: it is still held`))).toHaveLength(1);

  // Kubernetes 1.25 refuses a write of its status too.
  own.proxy.fail(/^PATCH .*automations\/off\/status/, 422);
  await own.kube.delete("Automation/off");
  await expect.poll(() => own.kube.find("Automation/off")).toBeUndefined();
  expect((await own.cli(["doctor"], limited)).stdout).toContain(`${ref}: it is still held`);
  await own.worker.restart({ env });
  await expect.poll(async () => (await own.kube.get("Schedule/nightly")).spec).toEqual({});
});
