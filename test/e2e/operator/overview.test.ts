import pMap from "p-map";
import { beforeAll, expect, test } from "vitest";
import { PLAIN_HTTP_HOST } from "../../support/browser.ts";
import { deployment, eventually, launchBrowser, scaleTo, startStack, when } from "../../support/index.ts";
import { flawsOf, PHONE } from "../../support/pages.ts";
import { startReverseProxy } from "../../support/reverse-proxy.ts";
import { automate } from "./support.ts";

const MARKUP = `<img src=x onerror="document.title='run'">&amp;${"w".repeat(200)}`;

let stack, page, root;
const complaints: string[] = [];
const requested: string[] = [];
const textOf = (selector: string) => page.locator(selector).innerText();
const rowOf = (list: string, name: string) =>
  page.locator(`#${list} > ul > li`, { has: page.locator("h3", { hasText: new RegExp(`/${name}$`) }) });

/** By keyboard. It gives the question and then the answer. */
async function press(button, { confirms = true } = {}) {
  await button.focus();
  await page.keyboard.press("Enter");
  const question = await textOf("#question");
  for (const key of confirms ? ["Tab", "Enter"] : []) await page.keyboard.press(key);
  if (confirms) await expect.poll(() => page.getByRole("status").innerText()).toMatch(/\.\s|\.$/);
  const answer = await textOf("#answer");
  await page.keyboard.press("Enter");
  return `${question}\n${answer}`;
}

beforeAll(async () => {
  const env = { REACTOR_RETRY_ATTEMPTS: "1" };
  const [started, browser] = await Promise.all([startStack({ env }), launchBrowser()]);
  stack = started;
  await stack.kube.createAll(deployment("web", 3), deployment("api", 2));
  await stack.report("nut", { ups: "online", "ups.charge": "100", "ups.runtime.seconds": "660" });
  const onBattery = when("nut", { ups: "on-battery" });
  await automate(stack, "shed", { when: onBattery, actions: [scaleTo("web", 0)] });
  await automate(stack, "later", {
    when: { ...onBattery, for: "10m" },
    actions: [scaleTo("api", 0)],
    reversal: "None",
  });
  await automate(stack, "trim", {
    when: when("sensor", { note: MARKUP }),
    actions: [scaleTo("web", 1), scaleTo("api", 1)],
    onExit: [scaleTo("web", 3), scaleTo("api", 5)],
  });
  await stack.report("sensor", { note: "fine" });

  // As behind an Ingress: under a prefix, over plain HTTP, with the host hidden from Reactor.
  const proxy = await startReverseProxy(stack.worker.adminUrl, "/ops/reactor");
  root = `${proxy.url.replace("127.0.0.1", PLAIN_HTTP_HOST)}/`;
  page = await browser.newPage({
    viewport: PHONE,
    timezoneId: "Asia/Kolkata",
    httpCredentials: { username: "admin", password: stack.env.REACTOR_ADMIN_PASSWORD },
  });
  page.on("console", (message) => complaints.push(message.text()));
  page.on("pageerror", (error) => complaints.push(error.message));
  page.on("request", (request) => requested.push(request.url()));
  await page.goto(root);
});

test("a button asks first, and a drill that it starts answers four questions on a phone's first screen", async () => {
  await expect.poll(() => page.title()).toBe("No problems. Nothing is held. · Reactor");
  const drill = rowOf("automations", "shed").getByRole("button", { name: "Drill" });
  expect(await press(drill, { confirms: false })).toContain("as if nut:ups=on-battery?");
  expect(requested.filter((url) => url.includes("/api/"))).toEqual([]);
  expect(await press(drill)).toContain("/shed now matches");

  await expect.poll(() => textOf("#held")).toContain("1 target is held.");
  const startedAt = await eventually(async () => (await stack.kube.status("shed")).history[0].startedAt);
  const inKolkata = new Date(Date.parse(startedAt) + 5.5 * 3_600_000).toISOString().slice(11, 16);
  expect(await textOf("header")).toMatch(
    new RegExp(
      `^No problems.*on-battery \\(drill\\), since .*${inKolkata}.*runtime 11 min.*later: starts in \\d+m.*1 target is held`,
      "s",
    ),
  );
  const bottom = await page.locator("header").evaluate((header) => header.offsetTop + header.offsetHeight);
  expect(bottom).toBeLessThan(PHONE.height);
  expect(await textOf("#notices")).toContain("nut:ups is overridden to on-battery (reported: online)");
});

test("follows the outage by itself, keeps the selection, and shows who wins and what comes back", async () => {
  const heading = rowOf("automations", "trim").locator("h3");
  await heading.selectText();
  await heading.evaluate((element) => element.scrollIntoView());
  const scrolled = await page.evaluate(() => scrollY);

  await stack.report("sensor", { note: MARKUP });
  await expect.poll(() => rowOf("targets", "api").innerText()).toContain("1 replica · returns to 5 replicas");
  await expect
    .poll(() => rowOf("targets", "web").innerText())
    .toMatch(
      /0 replicas · returns to 3 replicas · held by \S+\/shed\s+\S+trim is outvoted by \S+shed: it wants 1 replica\n/,
    );
  expect(await page.evaluate(() => getSelection().toString())).toBe(`${stack.namespace}/trim`);
  // Rows have appeared above, and the browser follows the one that was being read.
  expect(await page.evaluate(() => scrollY)).toBeGreaterThanOrEqual(scrolled);
  expect(await textOf("#providers")).toContain(MARKUP);
  expect(await textOf("#why")).toContain("<img src=x");
  expect(await flawsOf(page)).toEqual([]);

  await stack.report("sensor", { note: "fine" });
  await expect
    .poll(() => rowOf("targets", "web").innerText())
    .toMatch(/trim has ended, but is outvoted by \S+shed/);
  expect(await rowOf("automations", "trim").innerText()).toMatch(/outvoted.*web held by \S+shed/s);
});

test("buttons exempt a target for an hour, and end the exemption and the drill", async () => {
  const button = (name: string) => page.getByRole("button", { name: new RegExp(`^${name}(: .*/web)?$`) });
  expect(await press(button("Exempt"))).toMatch(/web is exempt until .*, which is in 1h/);
  await expect.poll(() => stack.kube.replicas("web")).toBe(3);
  expect(await press(button("End exemption"))).toContain("is no longer exempt");
  await expect.poll(() => stack.kube.replicas("web")).toBe(0);
  await stack.report("nut", { "ups.charge": "61", "ups.runtime.seconds": "2040" });
  expect(await press(button("End drill"))).toContain("nut:ups is no longer overridden.");
  await expect.poll(() => textOf("#held")).toContain("Nothing is held.");
});

test("the outage has a page, with its curves and its steps", async () => {
  await page.locator("#outages").getByRole("link", { name: "nut:ups is on-battery" }).click();
  await expect.poll(() => textOf("header")).toMatch(/over.*restored in.*runtime 11 → 34 min/s);
  expect(await textOf("#steps")).toMatch(/on-battery.*Shed.*Ended: sensor:note is <img src=x.*Restored/s);
  const curve = await page.locator("figure.runtime .curve").boundingBox();
  expect(Math.min(curve.width, curve.height)).toBeGreaterThan(40);
  expect(await flawsOf(page)).toEqual([]);
  await page.getByRole("link", { name: "Overview" }).click();
});

test("300 targets that a policy refuses are one problem, and once they are shed, one step", async () => {
  const labels = { fleet: "yes" };
  await pMap(Array(300).keys(), (at) => stack.kube.create(deployment(`app-${at}`, 2, { labels })), {
    concurrency: 8,
  });
  const policy = await stack.kube.refuseWrites("app-0", { all: true, message: "change <b>freeze</b>" });
  const fleet = { kind: "Deployment", selector: { matchLabels: labels } };
  await automate(stack, "fleet", { when: when("unifi", { wan: "backup" }), actions: [scaleTo(fleet, 0)] });
  await stack.report("unifi", { wan: "backup" });

  await expect.poll(() => page.title()).toBe("1 problem. 300 targets are not shed. · Reactor");
  expect(await textOf("#problems")).toMatch(/300 targets\s+RetryBudgetExhausted.*change <b>freeze<\/b>/s);
  expect(await rowOf("targets", "app-0").innerText()).toMatch(
    /not shed\s+2 replicas, should be 0 replicas · claimed by \S+fleet.*freeze.*gave up after 1 attempt/s,
  );
  expect(await flawsOf(page)).toEqual([]);

  await policy.allow();
  expect(await press(page.getByRole("button", { name: "Retry all" }))).toContain(
    "app-299 is being tried again.",
  );
  await expect.poll(() => page.title()).toBe("No problems. 300 targets are held. · Reactor");
  expect(await textOf("#timeline")).toMatch(/\d+ targets held.*300 targets failed.*unifi: wan is backup/s);
  const step = page.locator("#timeline details", { hasText: "300 targets failed" });
  await step.locator("summary").click();
  // The next update puts the title back, and must leave the step open.
  await page.evaluate('document.title = ""');
  await expect.poll(() => page.title()).not.toBe("");
  expect(await step.innerText()).toContain("change <b>freeze</b>");
});

test("filters, and leads to one target's and one report's jobs and back", async () => {
  await page.getByLabel("Filter").fill("/APP-299");
  await page.keyboard.press("Enter");
  await expect.poll(() => page.locator("#targets h3 mark").allInnerTexts()).toEqual(["/app-299"]);
  await page.locator("#targets").getByRole("link", { name: "Jobs" }).click();
  await expect.poll(() => textOf("#root")).toContain(`Deployment/${stack.namespace}/app-299`);
  expect(await textOf("#root")).not.toContain("app-298");

  await page.getByRole("link", { name: "Overview" }).click();
  await page.getByRole("link", { name: "Job: unifi: wan is backup" }).click();
  await expect.poll(() => textOf("#root")).toContain("backup");
  await page.getByRole("link", { name: "Overview" }).click();
  await page.waitForURL(root);
});

test("has loaded nothing from elsewhere, run no markup and broken none of its own policy", async () => {
  expect(requested.filter((url) => !url.startsWith(root))).toEqual([]);
  expect(await page.locator("img, main b").count()).toBe(0);
  expect(complaints).toEqual([]);
});

test("says when it has lost contact, and when Redis is away, and recovers", async () => {
  await stack.worker.kill();
  await expect.poll(() => page.getByRole("alert").isVisible()).toBe(true);
  expect(await textOf("#lost")).toContain("Lost contact with Reactor");
  await stack.redis.kill();
  await stack.worker.restart({ ready: false });
  await expect.poll(() => textOf("header")).toContain("Redis does not answer");
  expect(await page.getByRole("alert").isVisible()).toBe(false);
  await stack.redis.restart();
  await expect.poll(() => page.title()).toContain("300 targets are held.");
});
