import { beforeAll, describe, test } from "vitest";
import { secret } from "../../support/edge-actions.ts";
import { parseObjects } from "../../support/helm.ts";
import { startHomeAssistantStandIn } from "../../support/home-assistant-stand-in.ts";
import {
  automation,
  cronJob,
  deployment,
  freePort,
  runReactor,
  scaleTo,
  sharedCluster,
  startCluster,
  startRedis,
  when,
} from "../../support/index.ts";
import { startNut } from "../../support/nut.ts";
import { ALLOWLISTS, startConsole } from "../../support/unifi.ts";

const onBattery = when("nut", { ups: "on-battery" });
let cluster, redis, nut, unifi, home;

beforeAll(async () => {
  [cluster, redis, nut, unifi, home] = await Promise.all([
    sharedCluster(),
    startRedis({ config: ["requirepass right-password"] }),
    startNut(),
    startConsole(),
    startHomeAssistantStandIn("right-token", { "binary_sensor.grid": "on" }),
  ]);
});

const doctor = (kube, env = {}) =>
  runReactor(["doctor"], { env: { KUBECONFIG: kube.kubeconfig, WATCH_NAMESPACE: kube.namespace, ...env } });

const CHAT = "http://127.0.0.1:1";
const ALLOW_CHAT = { REACTOR_ACTION_ALLOWED_DESTINATIONS: CHAT };
const notify = (service, name) => ({
  type: `notification.${service}`,
  notification: { secretRef: { name } },
});

const services = () => ({
  ...unifi.env,
  REDIS_URL: redis.url,
  REDIS_PASSWORD: "right-password",
  NUT_SERVERS: nut.server,
  HOMEASSISTANT_URL: home.url,
  HOMEASSISTANT_TOKEN: "right-token",
});

describe.concurrent("reactor doctor", () => {
  test("a healthy installation passes every check", async ({ expect }) => {
    const kube = await cluster.namespace();
    await kube.createAll(
      deployment("web"),
      secret("chat", { url: CHAT, token: "t" }),
      automation("shed", { when: onBattery, actions: [scaleTo("web", 0), notify("gotify", "chat")] }),
    );
    const { code, stdout } = await doctor(kube, { ...services(), ...ALLOW_CHAT, REACTOR_RESIZE: "true" });
    expect(stdout.match(/(?<=^ok +)\S+/gm), stdout).toEqual(
      "Redis Kubernetes CRDs Permissions Automations Actions Targets NUT UniFi Home".split(" "),
    );
    expect(stdout).toContain(`rack@${nut.server} is OL`);
    expect(code).toBe(0);
  });

  test("each wrong credential is reported with its setting, and is not printed", async ({ expect }) => {
    const kube = (await cluster.namespace()).withToken("wrong-secret");
    const wrong = {
      REDIS_PASSWORD: "wrong-secret",
      UNIFI_API_KEY: "wrong-secret",
      HOMEASSISTANT_TOKEN: "wrong-secret",
    };
    const { code, stdout } = await doctor(kube, {
      ...services(),
      ...wrong,
      NUT_SERVERS: `attic@${nut.server}`,
    });
    for (const name of [...Object.keys(wrong), "KUBECONFIG", "NUT_SERVERS"]) expect(stdout).toContain(name);
    expect(stdout).toContain("5 failures");
    expect(stdout).not.toContain("wrong-secret");
    expect(code).toBe(1);
  });

  test.for([
    [{}, /^ok +UniFi +the login works/m],
    [{ UNIFI_PASSWORD: "wrong-secret" }, /^fail +UniFi .*to the login/m],
    [{ UNIFI_PASSWORD: "" }, /^fail +UniFi .*need a login/m],
  ])(
    "the login that UniFi actions need is tried, though polls use a key: %j",
    async ([env, line], { expect }) => {
      const { stdout } = await runReactor(["doctor"], {
        env: { KUBECONFIG: "/dev/null", ...unifi.env, ...ALLOWLISTS, ...env },
      });
      expect(stdout).toMatch(line);
    },
  );

  test("one thing that is down hides no other", async ({ expect }) => {
    const nowhere = `127.0.0.1:${await freePort()}`;
    const env = {
      KUBECONFIG: "/dev/null",
      REDIS_URL: `redis://${nowhere}`,
      NUT_SERVERS: `${nowhere},${nut.server}`,
    };
    const { stdout } = await runReactor(["doctor"], { env });
    expect(stdout).toMatch(
      /^fail +Redis .*ECONNREFUSED[\s\S]*^fail +Kubernetes[\s\S]*^fail +NUT[\s\S]*^ok +NUT/m,
    );
  });

  test("a Redis that evicts fails, and one that does not persist warns", async ({ expect }) => {
    const careless = await startRedis({ config: ["maxmemory-policy allkeys-lru", "appendonly no"] });
    const { stdout } = await doctor(await cluster.namespace(), { REDIS_URL: careless.url });
    expect(stdout).toMatch(/^fail +Redis .*allkeys-lru.*\n.*maxmemory-policy noeviction/m);
    expect(stdout).toMatch(/^warn +Redis .*\n.*appendonly yes/m);
  });

  test("it warns of a level that Argo CD or Flux owns, and of a target that is missing", async ({
    expect,
  }) => {
    const kube = await cluster.namespace();
    const apply = (manager, name, spec, ...flags) => {
      const input = JSON.stringify(deployment(name, 2, { spec, labels: { shed: "true" } }));
      return kube.kubectl(["apply", `--field-manager=${manager}`, ...flags, "-f", "-"], { input });
    };
    await Promise.all([
      apply("argocd-controller", "by-argo", {}),
      apply("kustomize-controller", "by-flux", {}, "--server-side"),
      apply("argocd-controller", "left-out", { replicas: undefined }),
    ]);
    const selected = { kind: "Deployment", selector: { matchLabels: { shed: "true" } } };
    await kube.create(
      automation("shed", { when: onBattery, actions: [scaleTo(selected, 0), scaleTo("wbe", 0)] }),
    );

    const { code, stdout } = await doctor(kube);
    expect(stdout).toContain(`Argo CD owns spec.replicas of Deployment/${kube.namespace}/by-argo, and`);
    expect(stdout).toContain("RespectIgnoreDifferences=true");
    expect(stdout).toContain(`Flux owns spec.replicas of Deployment/${kube.namespace}/by-flux, and`);
    expect(stdout).toContain(`cannot find Deployment/${kube.namespace}/wbe`);
    expect(code).toBe(0);
  });

  test("it warns of a CronJob that would start a missed run, and of no other", async ({ expect }) => {
    const kube = await cluster.namespace();
    const suspend = (name, suspended = true) => ({
      type: "kubernetes.cronjob.suspend",
      target: { kind: "CronJob", name },
      suspended,
    });
    await kube.createAll(
      ...["late", "resumed", "untouched"].map((name) => cronJob(name)),
      cronJob("bounded", false, { spec: { startingDeadlineSeconds: 300 } }),
      automation("shed", {
        when: onBattery,
        actions: [suspend("late"), suspend("bounded"), suspend("resumed", false)],
      }),
    );
    const { code, stdout } = await doctor(kube);
    expect(stdout).toMatch(
      /^warn +Targets +CronJob\/[\w-]+\/late will, on release.*\n.*startingDeadlineSeconds/m,
    );
    expect(code).toBe(0);
  });

  test("it warns of each notification that could not be sent", async ({ expect }) => {
    const kube = await cluster.namespace();
    await kube.createAll(
      secret("bot", { url: CHAT, token: "1:hunter2" }),
      secret("phone", { token: "hunter2", user: "hunter2" }),
      automation("tell", {
        when: onBattery,
        actions: [notify("telegram", "bot"), notify("pushover", "phone")],
        onExit: [notify("ntfy", "absent")],
      }),
    );
    const { stdout } = await doctor(kube, ALLOW_CHAT);
    expect(stdout.match(/^warn +Actions .*/gm)).toEqual([
      expect.stringContaining('notification.telegram: Secret bot needs the key "chat_id"'),
      expect.stringContaining("https://api.pushover.net:443 is not allowed"),
      expect.stringContaining("Secret absent does not exist"),
    ]);
    expect(stdout).not.toContain("hunter2");
  });

  test("it names an Automation that needs trust, and an account without a role", async ({ expect }) => {
    const kube = await cluster.namespace();
    const elsewhere = scaleTo({ kind: "Deployment", namespace: "default", name: "web" }, 0);
    await kube.create(automation("shed", { when: onBattery, actions: [elsewhere] }));
    await kube.create({ apiVersion: "v1", kind: "ServiceAccount", metadata: { name: "nobody" } });
    const untrusted = await doctor(kube, { REACTOR_TRUSTED_NAMESPACES: "power" });
    expect(untrusted.stdout).toContain(`Add ${kube.namespace} to REACTOR_TRUSTED_NAMESPACES`);
    expect((await doctor(await kube.asServiceAccount("nobody"))).stdout).toMatch(
      /^fail +Permissions .*get automations/m,
    );
  });

  test("it tells a missing CRD from one that is out of date", async ({ expect }) => {
    const { kube } = await startCluster({ crds: false });
    expect((await doctor(kube)).stdout).toMatch(/Automation is not installed\n.*reactor crds/);
    const [crd] = parseObjects((await runReactor(["crds"])).stdout);
    delete crd.spec.versions[0].schema.openAPIV3Schema.properties.spec.properties.stageTimeoutSeconds;
    await kube.apply(JSON.stringify(crd));
    await expect.poll(async () => (await doctor(kube)).stdout).toContain("drops spec.stageTimeoutSeconds");
  });
});
