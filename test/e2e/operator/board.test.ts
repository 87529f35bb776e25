import { once } from "node:events";
import { serve } from "@hono/node-server";
import { Worker } from "bullmq";
import { Hono } from "hono";
import { Registry } from "prom-client";
import { beforeAll, expect, test } from "vitest";
import { OWN_PAGE_HEADER } from "../../../handlers/admin/access.ts";
import { adminApp } from "../../../handlers/admin/app.ts";
import { boardLink, jobLink, jobsLink } from "../../../handlers/admin/board/links.ts";
import { createLog } from "../../../infra/log.ts";
import { findJobs } from "../../../infra/queues/find-jobs.ts";
import { QUEUE_NAMES, Queues } from "../../../infra/queues/queues.ts";
import { StateChanges } from "../../../infra/queues/state-changes.ts";
import { WorkQueue } from "../../../infra/queues/work-queue.ts";
import { connectRedis, KEY_PREFIX, watchUsability } from "../../../infra/redis/connection.ts";
import { startReactor } from "../../../infra/sandbox/reactor.ts";
import { PLAIN_HTTP_HOST } from "../../support/browser.ts";
import { freePort, launchBrowser, onCleanup, PROGRAM, startRedis } from "../../support/index.ts";
import { startReverseProxy } from "../../support/reverse-proxy.ts";

const WEB = "Deployment/media/web";
const LOGIN = { username: "admin", password: "secret" };
const AUTHORIZATION = { authorization: `Basic ${btoa("admin:secret")}` };

let redis, queues, admin, proxy, browser, page;
const posted = [];
const requested = [];

/** A worker's admin port on a real Redis, with a bare page and one route in place of the overview and `/api`. */
async function startAdmin() {
  const log = createLog({ level: "silent", format: "json" });
  const connection = connectRedis({ url: () => redis.url }, "impatient", log);
  onCleanup(() => connection.disconnect());
  await once(connection, "ready");
  const clock = { now: Date.now, set: async () => {} };
  queues = new Queues(connection, clock, log);
  const port = await freePort();
  const app = adminApp({
    settings: { address: { host: "127.0.0.1", port }, password: () => LOGIN.password },
    log,
    registry: new Registry(),
    whyNotReady: async () => "the API server is away, which is nothing to Bull Board",
    whyRedisIsUnusable: watchUsability(connection),
    queues: () => QUEUE_NAMES.map((name) => queues.queue(name)),
    findJobs: (queue, key) => findJobs(connection, queue, key),
    workerRoutes: new Hono()
      .get("/", (context) => context.html("<h1>The overview</h1>"))
      .post("/api/retry", async (context) => context.json(posted.push(await context.req.text()))),
  });
  const server = serve({ fetch: app.fetch, hostname: "127.0.0.1", port, overrideGlobalObjects: false });
  await once(server, "listening");
  const stop = () => server.close().closeAllConnections();
  onCleanup(stop);
  return {
    url: `http://127.0.0.1:${port}`,
    stateChanges: new StateChanges(queues, connection, clock),
    stop,
    start: () => server.listen(port, "127.0.0.1"),
  };
}

/** Gives `web` twelve jobs in five states, between those of `web-2`. */
async function addJobs() {
  const targets = new WorkQueue(queues, "targets");
  const worker = new Worker("targets", null, { connection: { url: redis.url }, prefix: KEY_PREFIX });
  for (let pass = 1; pass <= 9; pass++) {
    for (const key of [WEB, `${WEB}-2`]) {
      await targets.signal([key], `pass ${pass}`);
      const job = await worker.getNextJob("lock");
      if (pass === 5) await job.moveToFailed(new Error("refused"), "lock", false);
      else await job.moveToCompleted("held", "lock", false);
    }
  }
  await queues.queue("targets").add(`${WEB}: at work`, {});
  await worker.getNextJob("lock");
  await worker.close(true);
  await targets.signalAt(WEB, Date.now() + 3_600_000, "look again");
  await targets.signal([WEB, `${WEB}-2`]);
}

beforeAll(async () => {
  [redis, browser] = await Promise.all([startRedis(), launchBrowser()]);
  admin = await startAdmin();
  proxy = await startReverseProxy(admin.url, "/home/reactor");
  await addJobs();
  page = await browser.newPage({ httpCredentials: LOGIN, reducedMotion: "reduce" });
  page.on("request", (request) => requested.push(request.url()));
});

const text = (selector = "body") => page.locator(selector).innerText();
const jobNames = async () => (await text("main")).match(/^Deployment\/.*/gm) ?? [];
const get = (path: string) => fetch(`${admin.url}/${path}`, { headers: AUTHORIZATION });
const apiOf = (link: string) => link.replace(/queue\/(.*)/, "api/queues?activeQueue=$1");
const listed = async (path: string) =>
  (await (await get(path)).json()).queues.flatMap(({ jobs }) => jobs.map(({ name }) => name));

test("behind a proxy that strips a prefix, a key's link shows its jobs alone, newest first", async () => {
  const passes = (...numbers) => numbers.map((pass) => `${WEB}: pass ${pass}`);
  await page.goto(`${proxy.url}/${jobsLink("targets", WEB)}`);
  await expect
    .poll(jobNames)
    .toEqual([WEB, `${WEB}: look again`, `${WEB}: at work`, ...passes(9, 8, 7, 6, 5, 4, 3)]);
  expect(await text("#reactor-bar")).toContain(`Only the jobs of ${WEB}`);

  await page.locator("main").getByText("2", { exact: true }).last().click();
  await expect.poll(jobNames).toEqual(passes(2, 1));
  await page.getByRole("link", { name: /^failed/i }).click();
  await expect.poll(jobNames).toEqual(passes(5));
  await page.reload();
  await expect.poll(jobNames).toEqual(passes(5));

  await page.getByRole("link", { name: "All jobs" }).click();
  await expect.poll(jobNames).toContain(`${WEB}-2`);
  expect(page.url()).toBe(`${proxy.url}/${boardLink("targets")}`);
  await page.locator("#reactor-bar").getByRole("link", { name: "Overview" }).click();
  await page.waitForURL(`${proxy.url}/`);
  expect(requested.filter((url) => !url.startsWith(`${proxy.url}/`))).toEqual([]);
});

test("a provider's link finds its reports, and any key is only text", async () => {
  for (const provider of ["nut", "nut-2"])
    await admin.stateChanges.enqueueReport({ provider, source: "webhook", state: { ups: "on-battery" } });
  expect(await listed(apiOf(jobsLink("state-changes", "nut")))).toEqual(["nut: ups=on-battery"]);

  const odd = "<img src=x>/$& ~_2f_%é";
  await new WorkQueue(queues, "actions").signal([odd]);
  expect(await listed(apiOf(jobsLink("actions", odd)))).toEqual([odd]);
  expect(await (await get(jobsLink("actions", odd))).text()).toContain("&lt;img src=x&gt;/$&amp; ~_2f_%é");
});

test.each([boardLink("targets"), jobsLink("targets", WEB)])("%s is read-only", async (link) => {
  const url = `${admin.url}/${link.replace("queue/targets", "api/queues/targets/retry/failed")}`;
  expect((await fetch(url, { method: "PUT", headers: AUTHORIZATION })).status).toBe(405);
});

test("an open board says that Redis or Reactor is away, and recovers without a reload", async () => {
  const trouble = () => text("#reactor-trouble");
  // Timers are run forward, so that the test does not sit out each of the page's polls.
  const afterPoll = (look) => () => page.clock.fastForward(2_000).then(look);
  await page.clock.install();
  await page.goto(`${proxy.url}/${jobsLink("targets", `${WEB}-3`)}`);
  await expect.poll(text).toContain("statuses");
  await page.evaluate(() => Object.assign(window, { isFirstLoad: true }));

  await redis.kill();
  await expect.poll(afterPoll(trouble)).toContain("Redis is away");
  for (const link of [boardLink("targets"), jobsLink("targets", WEB)]) {
    const answer = await get(apiOf(link));
    expect([answer.status, await answer.json()]).toEqual([503, { error: "Redis does not answer." }]);
  }
  await redis.restart();
  await expect.poll(afterPoll(trouble)).toBe("");

  admin.stop();
  await expect.poll(afterPoll(trouble)).toContain("No contact with Reactor");
  admin.start();
  await new WorkQueue(queues, "targets").signal([`${WEB}-3`]);
  await expect.poll(afterPoll(jobNames)).toEqual([`${WEB}-3`]);
  await expect.poll(afterPoll(trouble)).toBe("");
  expect(await page.evaluate(() => window.isFirstLoad)).toBe(true);
});

test("over plain HTTP, behind a proxy that hides the host, only Reactor's own page can POST", async () => {
  const plain = (url: string) => url.replace("127.0.0.1", PLAIN_HTTP_HOST);
  const retry = `${plain(proxy.url)}/api/retry`;
  const post = (body: string, options) =>
    page.evaluate(
      ([url, init]) => fetch(url, init).then(({ status }) => status, String),
      [retry, { method: "POST", credentials: "include", body, ...options }],
    );
  const marked = { headers: { [OWN_PAGE_HEADER]: "1" } };

  await page.goto(`${plain(proxy.url)}/`);
  expect(await post("own", marked)).toBe(200);

  await page.goto(plain(admin.url));
  expect(await post("marked", marked)).toContain("Failed to fetch");
  expect(await post("blind", { mode: "no-cors" })).toBe(0);
  expect(posted).toEqual(["own"]);
});

test("cancelling the password prompt shows where the password is, also on a phone", async () => {
  // Playwright cancels the prompt once this password has been refused.
  const httpCredentials = { username: "admin", password: "forgotten" };
  const phone = await browser.newPage({ httpCredentials, viewport: { width: 320, height: 640 } });
  expect((await phone.goto(`${proxy.url}/`)).status()).toBe(401);
  expect(await phone.locator("pre").innerText()).toContain("kubectl -n reactor get secret reactor-auth");
  expect(await phone.evaluate(() => document.documentElement.scrollWidth)).toBe(320);
  await phone.close();
});

test("the program works behind a proxy that keeps the prefix, and ingest offers no overview", async () => {
  const env = {
    REDIS_URL: redis.url,
    REACTOR_WEBHOOK_TOKEN: "a-token-for-the-tests",
    REACTOR_ADMIN_PASSWORD: LOGIN.password,
    REACTOR_ADMIN_BASE_PATH: "/reactor/",
  };
  const ingest = await startReactor({ program: PROGRAM, role: "ingest", env });
  onCleanup(ingest.kill);
  const headers = { "X-Forwarded-Prefix": "/reactor" };
  const { url } = await startReverseProxy(ingest.adminUrl, "/reactor", { strips: false, headers });

  await page.goto(url);
  expect(page.url()).toBe(`${url}/`);
  await page.getByRole("link", { name: "Open the queues" }).click();
  await expect.poll(text).toContain("statuses");
  expect(await text("#reactor-bar")).toBe("");

  await page.goto(`${url}/${jobLink("targets", "1")}`);
  await expect.poll(text).toContain(`${WEB}: pass 1`);
  await page.goto(`${url}/${jobsLink("targets", `${WEB}-3`)}`);
  await expect.poll(jobNames).toEqual([`${WEB}-3`]);
});
