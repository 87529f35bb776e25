import { Registry } from "prom-client";
import { expect, onTestFinished, test, vi } from "vitest";
import { createLog } from "../../infra/log.ts";
import { checkPolled, startPolls } from "../../workers/polls/polls.ts";
import { connectRedis, startRedis } from "../support/index.ts";

const log = createLog({ level: "silent", format: "json" });
const settings = { pollInterval: 60_000 };

test("a poll's values are checked like a webhook's, so an odd one ends no outage", async () => {
  const stopping = new AbortController();
  onTestFinished(() => stopping.abort());
  const answers = [" Backup\n", "cellular"];
  const poll = (publish) => publish({ state: { wan: answers.shift() } });
  const polling = { provider: "unifi", start: () => ({ poll }) };
  const queue = { process: vi.fn(), signal: vi.fn() };
  const stateChanges = { latestOrder: async () => 0, enqueueReport: vi.fn() };
  const redis = connectRedis((await startRedis()).url);
  startPolls(queue, [{ polling, settings }], new Registry(), {
    redis,
    stateChanges,
    log,
    signal: stopping.signal,
  });
  const [runJob] = queue.process.mock.calls[0];

  await runJob("unifi");
  await expect(runJob("unifi")).rejects.toThrow('"cellular" is not a value of unifi wan');
  expect(stateChanges.enqueueReport.mock.calls).toMatchObject([[{ state: { wan: "backup" } }]]);
});

test("a provider's check that throws is one finding of doctor's", async () => {
  const polling = { provider: "generator", check: () => Promise.reject(new Error("no answer")) };
  expect(await checkPolled({ polling, settings }, log)).toMatchObject([
    { level: "fail", subject: "generator", message: "no answer" },
  ]);
});
