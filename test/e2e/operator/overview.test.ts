import { beforeAll, expect, test } from "vitest";
import { deployment, launchBrowser, scaleTo, startStack, when } from "../../support/index.ts";
import { automate, post } from "./support.ts";

const MARKUP = `<img src=x onerror="document.title='run'">&amp;${"w".repeat(200)}`;

let stack;
let page;
const complaints: string[] = [];
const textOf = (selector: string) => page.locator(selector).innerText();

beforeAll(async () => {
  const [started, browser] = await Promise.all([startStack(), launchBrowser()]);
  stack = started;
  await stack.kube.createAll(deployment("web", 3), deployment("api", 2));
  await stack.report("nut", { ups: "online" });
  await automate(stack, "shed", { when: when("nut", { ups: "on-battery" }), actions: [scaleTo("web", 0)] });
  await automate(stack, "trim", {
    when: when("nut", { ups: "on-battery" }),
    actions: [scaleTo("web", 1), scaleTo("api", 1)],
  });
  page = await browser.newPage({
    viewport: { width: 360, height: 400 },
    httpCredentials: { username: "admin", password: stack.env.REACTOR_ADMIN_PASSWORD },
  });
  page.on("console", (message) => complaints.push(message.text()));
  page.on("pageerror", (error) => complaints.push(error.message));
  await page.goto(stack.worker.adminUrl);
});

test("follows an outage by itself, and keeps the scroll position and the selection", async () => {
  await expect.poll(() => textOf("h1")).toBe("No problems. Nothing is held.");
  const row = page.locator("#automations h3", { hasText: "trim" });
  await row.selectText();
  await row.evaluate((element) => element.scrollIntoView());
  const scrolled = await page.evaluate(() => scrollY);
  expect(scrolled).toBeGreaterThan(0);
  const selection = () => page.evaluate(() => getSelection().toString());
  expect(await selection()).toBe(`${stack.namespace}/trim`);

  await post(stack, "state/set", { state: ["nut:ups=on-battery"] });
  await stack.report("sensor", { note: MARKUP });
  await expect.poll(() => textOf("h1")).toBe("No problems. 2 targets are held.");
  await expect
    .poll(() => textOf("#targets"))
    .toMatch(/web\s+.* held\s+0 replicas · baseline 3 replicas · held by .*shed[\s\S]*trim is outvoted/);
  expect(await textOf("#notices")).toContain("nut:ups is overridden to on-battery (reported: online)");
  expect(await textOf("#timeline")).toContain("shed matches");
  expect(await selection()).toBe(`${stack.namespace}/trim`);
  // Rows have appeared above, and the browser follows the one that was being read.
  expect(await page.evaluate(() => scrollY)).toBeGreaterThanOrEqual(scrolled);
});

test("shows a value as text, fits a phone, and breaks none of its own policy", async () => {
  await expect.poll(() => textOf("#providers")).toContain(MARKUP);
  expect(await page.locator("img").count()).toBe(0);
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBeLessThanOrEqual(360);
  expect(complaints).toEqual([]);
});

test("has a light and a dark scheme", async () => {
  const brightness = async (colorScheme: string) => {
    await page.emulateMedia({ colorScheme });
    return Number(/\d+/.exec(await page.evaluate(() => getComputedStyle(document.body).backgroundColor)));
  };
  expect(await brightness("light")).toBeGreaterThan(200);
  expect(await brightness("dark")).toBeLessThan(50);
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
  await expect.poll(() => textOf("h1")).toContain("2 targets are held.");
});

test("filters, and links to the jobs behind what it shows", async () => {
  await page.getByLabel("Filter").fill("/API");
  await page.keyboard.press("Enter");
  await expect
    .poll(() => page.locator("#targets h3").allInnerTexts())
    .toEqual([`Deployment/${stack.namespace}/api`]);
  await page.setViewportSize({ width: 1200, height: 800 });
  await page.getByRole("link", { name: "Decisions" }).click();
  await expect.poll(() => textOf("body")).toContain(`Deployment/${stack.namespace}/web`);
});
