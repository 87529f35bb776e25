import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { Pool } from "undici";
import { connectRedis, eventually } from "../support/index.ts";
import { startCappedStack } from "./capped-stack.ts";

const CONNECTIONS = 32;
const STAGES = 4;
const PATIENTLY = { timeout: 900_000, interval: 100 };
/** Once the limits are reached, the second half of a flood may leave this much more behind than the first. */
const GROWTH_ALLOWED = 1.25;

/** In turn: a repeat, a sensor's next value, a new key, a new provider and a mistake. */
function delivery(index: number): [provider: string, state: object] {
  return [
    ["nut", { "ups.load": "normal" }],
    ["sensors", { temperature: String(index) }],
    ["sensors", { [`sensor-${index}`]: "x".repeat(100) }],
    [`site-${index}`, { door: "open" }],
    ["nut", { ups: "onbatery" }],
  ][index % 5];
}

const megabytes = (bytes: number) => Math.round(bytes / 1e5) / 10;

/** Sends deliveries as fast as they are answered, with a power cut in their midst. Gives what went wrong. */
export async function flood(deliveries: number): Promise<string[]> {
  const stack = await startCappedStack();
  const redis = connectRedis(stack.redis.url);
  const pool = new Pool(stack.ingest.ingestUrl, { connections: CONNECTIONS });
  const headers = { "x-reactor-token": stack.env.REACTOR_WEBHOOK_TOKEN };
  const answers: Record<number, number> = {};
  const memory = (field: string) =>
    1024 * Number(readFileSync(`/proc/${stack.ingest.pid()}/status`, "utf8").match(`${field}:\\s*(\\d+)`)[1]);
  const redisMemory = async (field: string) =>
    Number((await redis.info("memory")).match(`${field}:(\\d+)`)[1]);

  const countWaiting = async () =>
    (await redis.llen("reactor:v1:state-changes:wait")) +
    (await redis.zcard("reactor:v1:state-changes:prioritized"));

  async function cutThePower() {
    const from = performance.now();
    const waiting = await countWaiting();
    await stack.report("nut", { ups: "on-battery" });
    await eventually(async () => (await stack.kube.replicas("web")) === 0, PATIENTLY);
    return `the power cut landed in ${((performance.now() - from) / 1_000).toFixed(1)} s, behind ${waiting} reports`;
  }

  let sent = 0;
  let landed: Promise<string>;
  async function sendUpTo(last: number) {
    while (sent < last) {
      const [provider, state] = delivery(sent++);
      if (sent === Math.ceil(deliveries * 0.7)) landed = cutThePower();
      const request = {
        method: "POST",
        path: `/webhooks/state/${provider}`,
        headers,
        body: JSON.stringify({ state }),
      };
      const { statusCode, body } = await pool.request(request);
      await body.dump();
      answers[statusCode] = (answers[statusCode] ?? 0) + 1;
    }
  }

  const sizes = [];
  for (let stage = 1; stage <= STAGES; stage++) {
    const from = performance.now();
    await Promise.all(Array.from({ length: CONNECTIONS }, () => sendUpTo((deliveries * stage) / STAGES)));
    await eventually(async () => (await countWaiting()) === 0, PATIENTLY);
    const seconds = Math.round((performance.now() - from) / 1_000);
    await sleep(1_000);
    sizes.push({
      deliveries: sent,
      seconds,
      "Redis keys": await redis.dbsize(),
      "Redis MB": megabytes(await redisMemory("used_memory")),
      "process MB": megabytes(memory("VmRSS")),
    });
  }
  await pool.close();
  console.table(sizes);
  console.log(await landed);
  console.log(`answers: ${JSON.stringify(answers)}`);
  console.log(
    `peaks: Redis ${megabytes(await redisMemory("used_memory_peak"))} MB, process ${megabytes(memory("VmHWM"))} MB`,
  );

  const [halfway, end] = [sizes[STAGES / 2 - 1], sizes.at(-1)];
  const growing = ["Redis keys", "Redis MB", "process MB"].filter(
    (size) => end[size] > halfway[size] * GROWTH_ALLOWED,
  );
  const unexpected = Object.keys(answers).filter((status) => !["202", "400", "429"].includes(status));
  return [
    ...growing.map((size) => `${size} keeps growing`),
    ...unexpected.map((status) => `${answers[status]} answers were ${status}`),
  ];
}
