// Lets `npm run demo` and `npm test` be the first thing typed in a fresh clone.
import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";

if (!existsSync("node_modules/esbuild")) {
  console.log("Installing dependencies…");
  const flags = ["--include=dev", "--ignore-scripts", "--no-audit", "--no-fund"];
  process.exit(spawnSync("npm", ["ci", ...flags], { stdio: "inherit" }).status ?? 1);
}
