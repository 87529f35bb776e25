import type { TargetFile } from "../infra/redis/outcomes.ts";
import { sleep } from "../infra/sleep.ts";

const LONGEST_WAIT_MS = 10_000;

/** The reports that were accepted before a pass began. One may say "stay down", so a release waits for them. */
export class Backlog {
  waitedMs = 0;
  #through?: number;

  /** True, after a short wait, while some are unhandled. The caller then reads the file again. */
  async waitedFor({ reports }: Pick<TargetFile, "reports">): Promise<boolean> {
    this.#through ??= reports.latest;
    if (reports.oldestUnhandled > this.#through || this.waitedMs >= LONGEST_WAIT_MS) return false;
    const from = performance.now();
    await sleep(Math.min(1 + this.waitedMs / 4, 100));
    this.waitedMs += performance.now() - from;
    return true;
  }
}
