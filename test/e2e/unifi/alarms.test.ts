import { writeFileSync } from "node:fs";
import { beforeAll, expect, test } from "vitest";
import { pollKey } from "../../../workers/polls/poller.ts";
import {
  connectRedis,
  cronJob,
  deployment,
  eventually,
  scratchFolder,
  startStack,
} from "../../support/index.ts";
import { ALLOWLISTS, example, startConsole } from "../../support/unifi.ts";

let fake;
let stack;
let keyFile;

const alarm = async () => expect((await fake.deliverAlarm(stack.ingest.ingestUrl)).status).toBe(202);
const polls = () => fake.requests.filter(({ path }) => path.endsWith("/stat/health")).length;
const downloads = () => stack.kube.replicas("qbittorrent");

// No second scheduled poll falls within these tests, so only an alarm can bring news.
beforeAll(async () => {
  fake = await startConsole();
  keyFile = `${scratchFolder()}/key`;
  writeFileSync(keyFile, `${fake.apiKey}\n`);
  stack = await startStack({
    workers: 2,
    env: {
      ...fake.env,
      ...ALLOWLISTS,
      UNIFI_API_KEY_FILE: keyFile,
      UNIFI_POLL_INTERVAL: "24h",
      UNIFI_WEBHOOK_REGISTER: "true",
      UNIFI_WEBHOOK_PUBLIC_URL: "http://reactor.test:9090",
      LOG_LEVEL: "debug",
    },
    async prepare(kube) {
      await kube.createAll(deployment("qbittorrent", 3), cronJob("offsite-backup"));
      await kube.apply(example("unifi-metered-wan"));
    },
  });
  await eventually(async () => (await stack.kube.status("metered-wan"))?.observedState?.wan === "primary");
  await eventually(() => fake.rules.length > 0);
});

test("of two workers, one has registered the alarm rule", () => {
  expect(fake.rules.map(({ title }) => title)).toEqual(["unifi-reactor"]);
  expect(fake.requests.filter(({ path }) => path.endsWith("/manifest"))).toHaveLength(1);
});

test("an alarm prompts the poll that finds a cellular failover, and the next one the way back", async () => {
  fake.failOver();
  await alarm();
  await expect.poll(downloads).toBe(0);
  const signal = { provider: "unifi", signal: "wan-uplink-unclaimed" };
  expect(await stack.metric("reactor_provider_signal_disagreements_total", signal)).toBeGreaterThan(0);

  fake.failBack();
  await alarm();
  await expect.poll(downloads).toBe(3);
});

test("a console that lags its own alarm is asked again", async () => {
  const before = polls();
  await alarm();
  await expect.poll(polls).toBeGreaterThan(before);
  fake.failOver();
  await expect.poll(downloads).toBe(0);
});

test("a rotated API key is used without a restart", async () => {
  fake.apiKey = "fake-rotated-key";
  writeFileSync(keyFile, fake.apiKey);
  fake.failBack();
  await alarm();
  await expect.poll(downloads).toBe(3);
});

test("an Automation switches a WLAN and an outlet off and on again, once each", async () => {
  const { kube } = stack;
  const outcomes = async () =>
    (await kube.status("guests-and-bench"))?.edgeActions?.map(
      ({ status, destination }) => `${status} ${destination}`,
    );
  const switches = () => [fake.site.wlans[1].enabled, fake.site.ups.outlet_table[2].relay_state];
  const both = ["Success unifi/wlan/Guest", "Success unifi/outlet/02:00:00:00:00:03/5"];
  await kube.apply(example("unifi-cut-outlet"));

  fake.failOver();
  await Promise.all([alarm(), alarm()]);
  await expect.poll(outcomes).toEqual(both);
  expect(switches()).toEqual([false, false]);

  fake.failBack();
  await alarm();
  await expect.poll(outcomes).toEqual(both.toReversed());
  expect(switches()).toEqual([true, true]);
  expect(fake.writes.filter(({ method }) => method === "PUT")).toHaveLength(4);
});

test("a worker that starts during another's turn to register looks when that is over", async () => {
  const redis = connectRedis(stack.redis.url);
  await redis.set(pollKey("unifi", "registrar"), 1, "PX", 3_000);
  await stack.start("worker", { env: { UNIFI_WEBHOOK_RULE_TITLE: "renamed" } });
  await expect.poll(() => fake.rules.map(({ title }) => title)).toContain("renamed");
});

test("no secret of the console is in a log, a metric, an Event or Redis", async () => {
  const redis = connectRedis(stack.redis.url);
  await redis.config("SET", "rdbcompression", "no");
  const dumps = await Promise.all((await redis.keys("*")).map((key) => redis.dump(key)));
  const stored = dumps.join("\n");
  expect(stored).toContain("roam-mobile");
  const shown = [stack.logs(), await stack.metrics(), await stack.kube.list("Event")];
  // Every secret of the fake console, its cookie included, holds this.
  expect(JSON.stringify([stored, shown])).not.toContain("fake-");
});
