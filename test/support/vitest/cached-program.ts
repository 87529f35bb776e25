import { copyFileSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { build } from "esbuild";
import { scratchFolder } from "../cleanup.ts";
import { BUILT_PROGRAM, ROOT } from "../commands.ts";

const IMPORTS_THEN_BODY = /^(.*"\.\/chunks\/[^"]+";)(.*)$/s;

/** One character beyond ASCII would double the memory that the script takes, and slow down each start. */
const toAscii = (code: string) =>
  code.replace(/[\u0080-\uffff]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);

/**
 * Copies the build into a form that starts from V8's code cache, and gives the copy's path. The tests start
 * Reactor hundreds of times, and Node 20 cannot cache ES modules, so the copy is one CommonJS script.
 */
export async function cachedProgram() {
  const folder = scratchFolder();
  // CommonJS has no top-level await.
  const contents = readFileSync(BUILT_PROGRAM, "utf8").replace(IMPORTS_THEN_BODY, "$1(async()=>{$2})()");
  const { outputFiles } = await build({
    stdin: { contents, resolveDir: dirname(BUILT_PROGRAM) },
    bundle: true,
    packages: "external",
    format: "cjs",
    platform: "node",
    minifyWhitespace: true,
    // Cached code can use neither `import.meta` nor `import()`, so the launcher passes both in.
    define: { "import.meta": "importMeta" },
    logLevel: "error",
    write: false,
  });
  const script = outputFiles[0].text.replace(/^#!.*/, "").replaceAll('import("', 'importModule("');
  const wrapped = `(function(require,importMeta,importModule){"use strict";${script}\n})`;
  writeFileSync(join(folder, "script.js"), toAscii(wrapped));
  symlinkSync(join(ROOT, "node_modules"), join(folder, "node_modules"));
  copyFileSync(new URL("./cached-launcher.cjs", import.meta.url), join(folder, "reactor.cjs"));
  return join(folder, "reactor.cjs");
}
