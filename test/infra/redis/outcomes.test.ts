import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { Outcomes } from "../../../infra/redis/outcomes.ts";
import { LEVEL_FORMAT } from "../../../workers/holds/drivers/level/format.ts";
import { RESIZE_FORMAT } from "../../../workers/holds/drivers/resize/driver.ts";
import { connectRedis, ROOT, startRedis } from "../../support/index.ts";

const { keys: V1 } = JSON.parse(readFileSync(join(ROOT, "test/releases/v1/outage.json"), "utf8"));

async function storeOfV1(key, format) {
  const redis = connectRedis((await startRedis()).url);
  await redis.hset(key, V1[key].value);
  const log = { warn: vi.fn() };
  return { redis, log, outcomes: new Outcomes(redis, log, format), refs: Object.keys(V1[key].value).sort() };
}

test.each([
  ["reactor:v1:outcomes", LEVEL_FORMAT],
  ["reactor:v1:resize-outcomes", RESIZE_FORMAT],
])("%s is written back as the first release wrote it, so a rollback can read it", async (key, format) => {
  const { redis, outcomes, refs } = await storeOfV1(key, format);
  const read = await outcomes.read();
  expect([...read.keys()].sort()).toEqual(refs);
  await redis.del(key);

  for (const [ref, outcome] of read) {
    await outcomes.store(ref, await outcomes.load(ref, []), undefined, { outcome });
    expect(JSON.parse(await redis.hget(key, ref))).toEqual(JSON.parse(V1[key].value[ref]));
  }
});

test("an outcome of another shape is reported once, and hides no other", async () => {
  const { redis, log, outcomes, refs } = await storeOfV1("reactor:v1:outcomes", LEVEL_FORMAT);
  const later = "Deployment/upgrade/later";
  await redis.hset("reactor:v1:outcomes", later, '{"version":2}');

  expect([...(await outcomes.read()).keys()].sort()).toEqual(refs);
  expect((await outcomes.load(later, [])).outcome).toBeUndefined();
  expect(log.warn.mock.calls).toEqual([[{ target: later }, expect.stringContaining("cannot read")]]);
});
