import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { onCleanup, run, scratchFolder } from "../../support/index.ts";

const SCRIPT = fileURLToPath(new URL("../../../infra/nut/notify.sh", import.meta.url));

test("an event is dated before upsc is asked, which may take long and fail", async () => {
  let form;
  const server = createServer(async (request, response) => {
    form = new URLSearchParams(await text(request));
    response.end();
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onCleanup(() => server.close());
  const folder = scratchFolder();
  writeFileSync(`${folder}/upsc`, `#!/bin/sh\ndate +%s.%N >${folder}/asked\nexit 1\n`, { mode: 0o755 });

  await run("sh", [SCRIPT], {
    env: {
      PATH: `${folder}:${process.env.PATH}`,
      NUT_CONFPATH: folder,
      REACTOR_URL: `http://127.0.0.1:${server.address().port}`,
      REACTOR_WEBHOOK_TOKEN: "token",
      NOTIFYTYPE: "ONLINE",
      UPSNAME: "rack",
    },
  });

  expect([form.get("event"), form.get("status")]).toEqual(["ONLINE", ""]);
  expect(Number(form.get("at"))).toBeLessThan(Number(readFileSync(`${folder}/asked`, "utf8")));
});
