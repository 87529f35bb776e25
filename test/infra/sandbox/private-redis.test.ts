import { readdirSync, writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import { createLog } from "../../../infra/log.ts";
import { startPrivateRedis } from "../../../infra/sandbox/private-redis.ts";
import { connectRedis, onCleanup, scratchFolder } from "../../support/index.ts";

const log = createLog({ level: "silent", format: "json" });

test.each([
  ["an intact folder is kept", "none", "", "backup"],
  ["a zeroed log is set aside", ".incr.aof", "\0".repeat(512), null],
  ["a garbled base is set aside", ".base.rdb", "REDIS0012 and then nonsense", null],
  ["an empty manifest is set aside", ".manifest", "", null],
  ["a garbled manifest is set aside", ".manifest", "nonsense\n", null],
])("%s", async (_name, suffix, content, remembered) => {
  const dataDir = `${scratchFolder()}/a folder`;
  const first = await startPrivateRedis({ dataDir, log });
  await connectRedis(first.url).set("wan", "backup");
  await first.stop();
  for (const name of readdirSync(`${dataDir}/appendonlydir`).filter((file) => file.endsWith(suffix))) {
    writeFileSync(`${dataDir}/appendonlydir/${name}`, content);
  }

  const second = await startPrivateRedis({ dataDir, log });
  onCleanup(second.stop);

  expect(await connectRedis(second.url).get("wan")).toBe(remembered);
  expect(readdirSync(dataDir).some((name) => name.includes("unreadable"))).toBe(remembered === null);
});
