import { mkdirSync, readdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

const root = fileURLToPath(new URL("..", import.meta.url));
const chunks = join(root, "dist/chunks");

// Bundled CommonJS packages expect these three, which an ES module lacks.
const commonJsGlobals = [
  'import{createRequire as __createRequire}from"node:module";',
  "const require=__createRequire(import.meta.url),",
  "__filename=import.meta.filename,__dirname=import.meta.dirname;",
].join("");

const { outputFiles } = await build({
  absWorkingDir: root,
  entryPoints: { reactor: "cli/main.ts" },
  outdir: "dist",
  chunkNames: "chunks/[name]-[hash]",
  bundle: true,
  splitting: true,
  format: "esm",
  platform: "node",
  target: "node20.19",
  // Names stay, for stack traces and for libraries that tell errors apart by them.
  // Shortening them with `keepNames` on would add a call to every closure.
  minifyWhitespace: true,
  minifySyntax: true,
  // Bull Board finds its page's files beside its own at run time.
  // node-unifi names deasync, in code that never runs.
  external: ["@bull-board/*", "deasync"],
  banner: { js: commonJsGlobals },
  logLevel: "warning",
  write: false,
}).catch(() => process.exit(1));

// Each file is replaced in one step, so a program that starts during a build never reads half of one.
for (const { path, text } of outputFiles) {
  const isEntry = dirname(path) !== chunks;
  const draft = join(root, `dist/.draft-${process.pid}`);
  mkdirSync(chunks, { recursive: true });
  writeFileSync(draft, isEntry && !text.startsWith("#!") ? `#!/usr/bin/env node\n${text}` : text, {
    mode: isEntry ? 0o755 : 0o644,
  });
  renameSync(draft, path);
}

const current = new Set(outputFiles.map(({ path }) => path));
for (const name of readdirSync(chunks)) {
  if (!current.has(join(chunks, name))) rmSync(join(chunks, name), { force: true });
}
