import { findOnPath } from "../../infra/sandbox/programs.ts";
import { onCleanup } from "./cleanup.ts";

const NAMES = ["chromium", "chromium-browser", "google-chrome"];

/** A name for loopback that the browser does not trust as it does localhost, so it sends no Sec-Fetch headers. */
export const PLAIN_HTTP_HOST = "reactor.test";

/** Headless Chromium, which can reach nothing but loopback. */
export async function launchBrowser() {
  const executablePath = process.env.CHROMIUM_PATH ?? NAMES.map((name) => findOnPath(name)).find(Boolean);
  if (!executablePath) throw new Error("Cannot find Chromium: install it, or set CHROMIUM_PATH.");
  const { chromium } = await import("playwright-core");
  const browser = await chromium.launch({
    executablePath,
    args: [
      "--disable-gpu",
      "--disable-quic",
      `--host-resolver-rules=MAP ${PLAIN_HTTP_HOST} 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost`,
    ],
  });
  onCleanup(() => browser.close());
  return browser;
}
