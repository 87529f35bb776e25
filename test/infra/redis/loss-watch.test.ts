import { expect, onTestFinished, test, vi } from "vitest";
import { LossWatch } from "../../../infra/redis/loss-watch.ts";
import { connectRedis, eventually, startRedis } from "../../support/index.ts";

test("a worker that hears of a drop late dates it by Redis's last answer", async () => {
  const redis = connectRedis((await startRedis()).url);
  const stopping = new AbortController();
  const watch = new LossWatch(redis, { now: () => Date.now(), started: Promise.resolve() }, stopping.signal);
  await eventually(async () => (await redis.dbsize()) === 1);
  stopping.abort();

  const thawedAt = Date.now() + 600_000;
  vi.setSystemTime(thawedAt);
  onTestFinished(() => void vi.useRealTimers());
  redis.disconnect();
  await eventually(() => watch.answeredBeforeDropAt > 0);

  expect(Math.max(watch.lossAt, watch.answeredBeforeDropAt)).toBeLessThan(thawedAt - 500_000);
});
