import { EventEmitter, once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Queue } from "bullmq";
import { afterAll, beforeAll, describe, test } from "vitest";
import { KEY_PREFIX } from "../../../infra/redis/connection.ts";
import { startTelegram, TELEGRAM } from "../../support/chat-services.ts";
import { notify, request, restart, secret, settledResults, switched } from "../../support/edge-actions.ts";
import {
  connectRedis,
  deployment,
  freePort,
  onCleanup,
  ROOT,
  scaleTo,
  scratchFolder,
  startStack,
} from "../../support/index.ts";
import { loopbackCertificate, startReceiver } from "../../support/receiver.ts";

let stack;
let kube;
let redis;
let hooks;
let telegram;
let latePort;
let deadUrl;
const answers = new Map();

beforeAll(async () => {
  const [pem, authority] = [await loopbackCertificate(), join(scratchFolder(), "ca.pem")];
  writeFileSync(authority, pem);
  hooks = await startReceiver((sent, response) => answers.get(sent.path)?.(response) ?? 200, { pem });
  telegram = await startTelegram();
  onCleanup(telegram.stop);
  latePort = await freePort();
  deadUrl = `http://127.0.0.1:${await freePort()}`;
  const env = {
    REACTOR_ACTION_ALLOWED_DESTINATIONS: `${hooks.url},http://127.0.0.1:${latePort},${deadUrl},${telegram.url}`,
    TZ: "Asia/Kolkata",
    NODE_EXTRA_CA_CERTS: authority,
    HTTPS_PROXY: deadUrl,
    REACTOR_TRUSTED_NAMESPACES: "elsewhere",
    REACTOR_RETRY_BASE: "20ms",
    REACTOR_RESYNC_INTERVAL: "2s",
    REACTOR_CONCURRENCY: "1",
  };
  stack = await startStack({ workers: 3, env });
  kube = stack.kube;
  redis = connectRedis(stack.redis.url);
});
afterAll(() => hooks.stop());

const turn = (name, value) => stack.report("test", { [name]: value });
const results = (name) => () => settledResults(kube, name);
const reasons = async (name, reason) => (await kube.events(name, reason)).map(({ note }) => note);

/** What Bull Board shows of an Automation's jobs in one state. */
async function jobsOf(name, state) {
  const queue = new Queue("actions", { connection: redis, prefix: KEY_PREFIX });
  const jobs = (await queue.getJobs([state])).filter(({ data }) => data.key === `${stack.namespace}/${name}`);
  await queue.close();
  return jobs.map(({ failedReason, returnvalue }) => String(failedReason ?? returnvalue));
}

const success = { status: "Success", attempts: 1 };

describe.concurrent("with three workers", () => {
  test("duplicate webhooks send once per transition, in order, after the level", async ({ expect }) => {
    const levels = [];
    answers.set("/once", async () => levels.push(await kube.replicas("once")) && 200);
    const say = (step) =>
      request(`${hooks.url}/once`, { body: `${step} {{ .Matching }} {{ .From }}>{{ .To }}` });
    await kube.createAll(
      deployment("once", 3),
      switched("once", [say("a"), scaleTo("once", 0), say("b")], { onExit: [say("c")] }),
    );
    await expect.poll(() => kube.condition("once", "Ready")).toBeDefined();
    const burst = (value) => Promise.all(Array.from({ length: 10 }, () => turn("once", value)));

    await burst("on");
    await expect
      .poll(results("once"))
      .toEqual(
        Array(2).fill({ ...success, type: "http.request", destination: hooks.url, time: expect.any(String) }),
      );
    await burst("on");
    await burst("off");
    await expect.poll(results("once")).toMatchObject([{ ...success, onExit: true }]);

    expect(hooks.bodiesAt("/once")).toEqual(["a true >on", "b true >on", "c false on>off"]);
    expect(levels).toEqual([0, 0, 3]);
    await expect
      .poll(() => reasons("once", "EdgeActionSent"))
      .toEqual(Array(3).fill(`http.request delivered to ${hooks.url} after 1 attempt(s)`));
  });

  test("a restart stamps the pod template and claims nothing", async ({ expect }) => {
    await kube.createAll(deployment("dns", 2), switched("restart", [restart("absent"), restart("dns")]));
    await turn("restart", "on");
    await expect.poll(results("restart")).toMatchObject([
      { status: "Failed", attempts: 1, reason: expect.stringContaining("not found") },
      { ...success, destination: `Deployment/${stack.namespace}/dns` },
    ]);
    const { spec } = await kube.get("Deployment/dns");
    expect(spec.template.metadata.annotations["kubectl.kubernetes.io/restartedAt"]).toMatch(/^\d{4}-.*Z$/);
    expect(await kube.annotations("dns")).toEqual({});
    expect(await kube.condition("restart", "Ready")).toMatchObject({ status: "True" });
    const counted = { type: "kubernetes.restart", kind: "edge", on_exit: "false" };
    await expect.poll(() => stack.metric("reactor_actions_total", { ...counted, result: "success" })).toBe(1);
    expect(await stack.metric("reactor_actions_total", { ...counted, result: "error" })).toBe(1);
    expect(await stack.metric("reactor_action_duration_seconds_count", { type: counted.type })).toBe(2);
  });

  test("an untrusted namespace restarts nothing elsewhere and writes to no console", async ({ expect }) => {
    const other = await stack.cluster.namespace();
    await other.create(deployment("theirs"));
    const wlan = { type: "unifi.wlan.disable", wlan: { name: "Guest" } };
    await kube.create(
      switched("untrusted", [restart("theirs", other.namespace), wlan, request(`${hooks.url}/own`)]),
    );
    await turn("untrusted", "on");
    const skipped = { status: "Skipped", reason: expect.stringContaining("REACTOR_TRUSTED_NAMESPACES") };
    await expect.poll(results("untrusted")).toMatchObject([skipped, skipped, success]);
    expect((await other.get("Deployment/theirs")).metadata.generation).toBe(1);
  });

  test("when a target gives up, only the notification goes", async ({ expect }) => {
    await kube.createAll(
      secret("spent", { url: `${hooks.url}/topic` }),
      switched("spent", [
        scaleTo("missing", 0),
        request(`${hooks.url}/spent`),
        notify("spent", "{{ .Name }}"),
      ]),
    );
    await turn("spent", "on");
    await expect
      .poll(results("spent"))
      .toMatchObject([{ status: "Skipped", reason: expect.stringContaining("/missing") }, success]);
    expect([hooks.bodiesAt("/spent"), hooks.bodiesAt("/topic")]).toEqual([[], ["spent"]]);
    await expect.poll(() => kube.events("spent", "EdgeActionSkipped")).toMatchObject([{ type: "Warning" }]);
  });

  test("a Secret is read anew for each send, and trimmed", async ({ expect }) => {
    const say = [notify("rotated", "{{ .To }}")];
    await kube.createAll(
      secret("rotated", { url: `${hooks.url}/old` }),
      switched("rotated", say, { onExit: say }),
    );
    await turn("rotated", "on");
    await expect.poll(results("rotated")).toMatchObject([success]);
    await kube.patch("Secret/rotated", {
      stringData: { url: `${hooks.url}/new`, authorization: " Bearer new\n" },
    });
    await turn("rotated", "off");
    await expect.poll(results("rotated")).toMatchObject([{ ...success, onExit: true }]);
    expect(hooks.bodiesAt("/old")).toEqual(["on"]);
    expect(hooks.requests.find(({ path }) => path === "/new").headers.authorization).toBe("Bearer new");
  });

  test("a flip during a job that fails is still sent", async ({ expect }) => {
    const gate = new EventEmitter();
    answers.set("/refusing", () => once(gate, "open").then(() => 400));
    const onExit = [request(`${hooks.url}/afterwards`)];
    await kube.create(switched("refusing", [request(`${hooks.url}/refusing`)], { onExit }));
    await turn("refusing", "on");
    await expect.poll(() => hooks.bodiesAt("/refusing")).toHaveLength(1);
    await turn("refusing", "off");
    await expect.poll(() => kube.status("refusing")).toMatchObject({ matching: false });
    gate.emit("open");
    await expect.poll(results("refusing")).toMatchObject([{ ...success, onExit: true }]);
    await expect
      .poll(() => jobsOf("refusing", "failed"))
      .toEqual([expect.stringContaining("responded 400 Bad Request")]);
  });

  test("messages tell what became of the targets, by default and by template", async ({ expect }) => {
    const chat = (message?) => ({
      type: "notification.telegram",
      notification: { secretRef: { name: "bot" }, message },
    });
    const say = [
      chat(),
      chat("{{ range .Targets }}{{ .Level }}/{{ .Baseline }}, {{ end }}{{ len .Failed }} {{ .Duration }}."),
    ];
    const when = { provider: "apcupsd", state: { ups: "on-battery" } };
    await kube.createAll(
      secret("bot", { url: telegram.url, token: `bot${TELEGRAM.token}\n`, chat_id: `${TELEGRAM.chat_id}\n` }),
      deployment("told-a", 3),
      deployment("told-b", 2),
      switched("told", [scaleTo("told-a", 0), scaleTo("told-b", 1), scaleTo("told-c", 0), ...say], {
        when,
        onExit: say,
      }),
    );
    const texts = () => telegram.messages.map(({ text }) => text);
    await stack.report("apcupsd", { ups: "on-battery", "ups.charge": "97", "ups.runtime.seconds": "2040" });
    await expect.poll(results("told")).toMatchObject([success, success]);
    const { startedAt } = (await kube.status("told")).history[0];
    const since = new Date(startedAt).toLocaleTimeString("en-GB", {
      timeZone: "Asia/Kolkata",
      timeStyle: "short",
    });
    await stack.report("apcupsd", { ups: "online" });
    await expect.poll(texts).toHaveLength(4);
    expect(texts()).toEqual([
      `On battery since ${since}. 1 workload stopped, 1 scaled down; told-c failed. Battery 97 %, 34 min left.`,
      "0 replicas/3 replicas, 1 replica/2 replicas, /, 1 .",
      expect.stringMatching(
        /^Power is back after \d+ s\. 2 of 3 workloads restored; told-c failed to shed\.$/,
      ),
      expect.stringMatching(/^3 replicas\/3 replicas, 2 replicas\/2 replicas, \/, 1 \d+ s\.$/),
    ]);
  });

  test("the examples in the manual run", async ({ expect }) => {
    answers.set("/api/v2/auth/login", (response) => response.writeHead(200, { "set-cookie": "SID=1" }).end());
    await kube.createAll(
      deployment("ddns"),
      secret("qbittorrent", { username: "u", password: "p" }),
      secret("ntfy", { url: `${hooks.url}/example-topic` }),
      secret("home-assistant", { authorization: "Bearer t" }),
      secret("status-page", { url: `${hooks.url}/status-page` }),
    );
    for (const name of ["failover-actions", "outage-actions"]) {
      const manifest = readFileSync(join(ROOT, `docs/examples/${name}.yaml`), "utf8");
      await kube.apply(
        manifest.replace(/^ {2}namespace: .*/m, "").replaceAll(/url: .*/g, `url: ${hooks.url}`),
      );
    }
    await Promise.all([stack.report("unifi", { wan: "backup" }), stack.report("nut", { ups: "on-battery" })]);
    await expect.poll(results("pause-torrents-on-backup")).toMatchObject([success, success]);
    await expect.poll(results("heater-off-on-battery")).toMatchObject([success, success]);
    expect(JSON.parse(hooks.bodiesAt("/status-page")[0])).toMatchObject({
      outage: true,
      state: { ups: "on-battery" },
    });
  });

  test("a flip while suspended is not replayed", async ({ expect }) => {
    const say = [request(`${hooks.url}/paused`, { body: "{{ .To }}" })];
    await kube.create(switched("paused", say, { onExit: say, suspend: true }));
    await turn("paused", "on");
    await expect.poll(() => kube.status("paused")).toMatchObject({ matching: true });
    await kube.patch("Automation/paused", { spec: { suspend: false } });
    await expect.poll(() => kube.condition("paused", "Ready")).toMatchObject({ reason: "Reconciled" });
    await turn("paused", "off");
    await expect.poll(results("paused")).toMatchObject([{ onExit: true }]);
    expect(hooks.bodiesAt("/paused")).toEqual(["off"]);
  });

  test("a destination that is still booting is reached later, and holds up nothing", async ({ expect }) => {
    await kube.create(
      switched("late", [request(`http://127.0.0.1:${latePort}/`), request(`${hooks.url}/next`)]),
    );
    await turn("late", "on");
    await expect
      .poll(async () => (await kube.status("late")).edgeActions)
      .toMatchObject([
        { status: "Failed", reason: expect.stringContaining("refused; trying again until") },
        success,
      ]);

    const late = await startReceiver(undefined, { port: latePort });
    onCleanup(late.stop);
    await expect.poll(results("late")).toMatchObject([{ status: "Success" }, success]);
    expect([late.requests.length, hooks.bodiesAt("/next").length]).toEqual([1, 1]);
    // The job that failed had set the timer that led here.
    expect(await jobsOf("late", "failed")).toContainEqual(
      expect.stringMatching(/^(http.request failed: .*refused.*\n)+http.request delivered/),
    );
    await expect
      .poll(() => jobsOf("late", "completed"))
      .toContainEqual(expect.stringContaining(`:${latePort} after`));
  });

  test("the next flip ends the wait for a dead destination", async ({ expect }) => {
    await kube.create(switched("dead", [request(deadUrl)], { onExit: [request(`${hooks.url}/dead`)] }));
    await turn("dead", "on");
    await expect.poll(async () => (await kube.status("dead")).edgeActions?.[0].attempts).toBeGreaterThan(1);
    await turn("dead", "off");
    await expect.poll(results("dead")).toMatchObject([{ ...success, onExit: true }]);
    await expect
      .poll(async () => (await reasons("dead", "EdgeActionFailed")).at(-1))
      .toContain("gave up: the condition has changed again");
  });

  test("destinations that hang delay no level and no other Automation", async ({ expect }) => {
    const gate = new EventEmitter();
    const opened = once(gate, "open");
    answers.set("/hang", () => opened.then(() => 200));
    const hang = { ...request(`${hooks.url}/hang`), timeoutSeconds: 600 };
    const names = ["hang-1", "hang-2", "hang-3", "hang-4"];
    await kube.createAll(
      deployment("hang", 2),
      ...names.map((name) => switched(name, [scaleTo("hang", 0), hang])),
      switched("prompt", [request(`${hooks.url}/prompt`)]),
    );
    const all = (value) => stack.report("test", Object.fromEntries(names.map((name) => [name, value])));
    await all("on");
    await expect.poll(() => hooks.bodiesAt("/hang")).toHaveLength(names.length);

    await Promise.all([all("off"), turn("prompt", "on")]);
    await expect.poll(results("prompt")).toMatchObject([success]);
    await expect.poll(() => kube.replicas("hang")).toBe(2);
    gate.emit("open");
    for (const name of names) await expect.poll(results(name)).toMatchObject([success]);
  });
});
