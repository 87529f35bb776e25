// Other tests run a CommonJS copy of the build, which would hide a chunk that fails only as an ES module.
import { readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { BUILT_PROGRAM, run } from "../../support/commands.ts";

test("every chunk of the build loads as an ES module", async () => {
  const folder = join(dirname(BUILT_PROGRAM), "chunks");
  const chunks = readdirSync(folder).map((name) => join(folder, name));
  const script = "for (const chunk of process.argv.slice(1)) await import(chunk)";

  expect(chunks).not.toEqual([]);
  expect(await run(process.execPath, ["--input-type=module", "-e", script, ...chunks])).toEqual({
    code: 0,
    stdout: "",
    stderr: "",
  });
});
