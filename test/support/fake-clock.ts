import { existsSync, readdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { onCleanup, scratchFolder } from "./cleanup.ts";

export const HOUR = 3_600;

function library() {
  const path = readdirSync("/usr/lib")
    .map((folder) => join("/usr/lib", folder, "faketime/libfaketimeMT.so.1"))
    .find(existsSync);
  if (!path) throw new Error("Cannot find libfaketime: apt-get install libfaketime");
  return path;
}

/**
 * The time of day of the processes that get `env`, by libfaketime. Their monotonic clocks stay true, as
 * under NTP. With `lazily` a step takes up to a second to show, and the processes run much faster.
 */
export function fakeClock(seconds = 0, { lazily = false } = {}) {
  const file = join(scratchFolder(), "offset");
  const clock = {
    offset: 0,
    env: {
      PATH: process.env.PATH,
      LD_PRELOAD: library(),
      FAKETIME_TIMESTAMP_FILE: file,
      FAKETIME_DONT_FAKE_MONOTONIC: "1",
      ...(lazily ? { FAKETIME_CACHE_DURATION: "1" } : { FAKETIME_NO_CACHE: "1" }),
    },
    now: () => Date.now() + clock.offset * 1_000,
    step(by: number) {
      clock.offset += by;
      writeFileSync(`${file}.next`, `${clock.offset < 0 ? "" : "+"}${clock.offset}\n`);
      renameSync(`${file}.next`, file);
    },
  };
  clock.step(seconds);
  onCleanup(removeLeftovers);
  return clock;
}

/** libfaketime makes shared memory for each process, and one that is killed leaves it behind. */
function removeLeftovers() {
  for (const name of readdirSync("/dev/shm")) {
    const [, pid] = /faketime_(?:shm|sem)_(\d+)$/.exec(name) ?? [];
    if (pid && !existsSync(`/proc/${pid}`)) rmSync(join("/dev/shm", name), { force: true });
  }
}
