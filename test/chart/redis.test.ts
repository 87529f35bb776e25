import { existsSync, readdirSync, statSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Redis } from "ioredis";
import { beforeAll, describe, test } from "vitest";
import { render } from "../support/helm.ts";
import { onCleanup, scratchFolder } from "../support/index.ts";
import { runRedisPod } from "../support/release.ts";

const PASSWORD = `a/b#c "d" $e`;
let container;

beforeAll(async () => {
  [container] = (await render()).podOf("Deployment/reactor-redis").containers;
});

async function start(folder: string) {
  const server = await runRedisPod(container, `${PASSWORD}\n`, folder);
  const client = new Redis(server.url, { password: PASSWORD, retryStrategy: null });
  onCleanup(() => client.disconnect());
  return { server, client };
}

/** A data folder that holds two writes, and the path of the file that they are in. */
async function usedFolder() {
  const folder = scratchFolder();
  const { server, client } = await start(folder);
  await client.set("first", "1");
  await client.set("second", "2");
  const exit = await server.kill("SIGTERM");
  const log = readdirSync(join(folder, "appendonlydir")).find((name) => name.endsWith(".incr.aof"));
  return { folder, exit, file: join(folder, "appendonlydir", log) };
}

describe.concurrent("the bundled Redis", () => {
  test("it stops cleanly, keeps its data, and evicts nothing", async ({ expect }) => {
    const { folder, exit } = await usedFolder();
    expect(exit.code).toBe(0);
    const { client } = await start(folder);
    expect(await client.mget("first", "second")).toEqual(["1", "2"]);
    expect(await client.info()).toContain("maxmemory_policy:noeviction");
    expect(await client.config("GET", "requirepass")).toEqual(["requirepass", PASSWORD]);
  });

  test("a write cut short by the power loses that write alone", async ({ expect }) => {
    const { folder, file } = await usedFolder();
    truncateSync(file, statSync(file).size - 3);
    expect(await (await start(folder)).client.mget("first", "second")).toEqual(["1", null]);
  });

  test("an unreadable file is set aside", async ({ expect }) => {
    const { folder, file } = await usedFolder();
    writeFileSync(file, Buffer.alloc(4_096, "?\n"));
    expect(await (await start(folder)).client.dbsize()).toBe(0);
    expect(existsSync(file.replace("appendonlydir", "appendonlydir.unreadable"))).toBe(true);
  });
});
