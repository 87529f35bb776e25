import { execFileSync } from "node:child_process";
import { existsSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { cacheFolder, findOnPath } from "../../infra/sandbox/programs.ts";

const PYTHON = "python=3.13";

/** A Python that has this pinned package: the one that `variable` names, or one installed once into the cache. */
export function pythonWith(requirement: string, variable: string) {
  if (process.env[variable]) return process.env[variable];
  const prefix = cacheFolder(requirement.replace("==", "-"));
  const [python, marker] = [join(prefix, "bin/python"), join(prefix, ".complete")];
  if (existsSync(marker)) return python;

  const installer = ["micromamba", "mamba", "conda"].map((name) => findOnPath(name)).find(Boolean);
  if (!installer) throw new Error(`Install micromamba, mamba or conda, or set ${variable}.`);
  process.stderr.write(`Installing ${requirement} into ${prefix} (first run only)\n`);
  rmSync(prefix, { recursive: true, force: true });
  const run = (path, args) => execFileSync(path, args, { stdio: ["ignore", "ignore", "inherit"] });
  run(installer, [
    "create",
    "--yes",
    "--prefix",
    prefix,
    "--override-channels",
    "-c",
    "conda-forge",
    PYTHON,
    "pip",
  ]);
  run(python, ["-m", "pip", "install", "--root-user-action=ignore", requirement]);
  writeFileSync(marker, "");
  return python;
}
