import { type Log, messageOf } from "../log.ts";
import { sleep, within } from "../timing.ts";
import type { KubeClient } from "./client.ts";
import { hasStatus, KubeError } from "./errors.ts";

const PROBE_TIMEOUT_MS = 3_000;
const PROBE_INTERVAL_MS = 250;
/** A job gives its key back this often, in case only this worker is cut off. */
const LONGEST_WAIT_MS = 5_000;

/** Tells an outage of the API server, which costs no attempts, from the failure of one request. */
export class Availability {
  readonly #kube: KubeClient;
  readonly #log: Log;
  readonly #signal: AbortSignal;
  readonly #listeners: (() => void)[] = [];
  #probe?: Promise<boolean>;
  #outage?: Promise<void>;
  #mayProbe = false;

  constructor(kube: KubeClient, log: Log, signal: AbortSignal) {
    this.#kube = kube;
    this.#log = log;
    this.#signal = signal;
    // Learns whether we may ask, before the first outage.
    void this.isReady();
  }

  onReturn(listener: () => void): void {
    this.#listeners.push(listener);
  }

  /** True if the error was the API server's own, after giving it a while to return. The caller then goes again. */
  async waitIfOutage(error: unknown): Promise<boolean> {
    if (!(error instanceof KubeError)) return false;
    if (error.status === 429) {
      await sleep(Math.min(error.retryAfterMs ?? 1_000, LONGEST_WAIT_MS), this.#signal);
      return true;
    }
    if (!this.#outage && (await this.isReady())) {
      // A dropped connection is never the target's fault, even if the server is already back.
      const dropped = error.status === undefined && !error.timedOut;
      if (dropped) await sleep(PROBE_INTERVAL_MS, this.#signal);
      return dropped;
    }
    this.#outage ??= this.#watchOutage(error);
    await within(LONGEST_WAIT_MS, this.#outage);
    return true;
  }

  /** Like `waitIfOutage`, for a job that is to be signalled again. Gives its result, if that was the cause. */
  async excuse(error: unknown): Promise<string | undefined> {
    const cause = (error instanceof Error && error.cause) || error;
    if (!(await this.waitIfOutage(cause))) return undefined;
    return `waiting for the API server, which costs no attempt: ${messageOf(cause)}`;
  }

  isReady(): Promise<boolean> {
    this.#probe ??= this.#kube
      .stream("/readyz", () => {}, { timeoutMs: PROBE_TIMEOUT_MS })
      .then(
        () => {
          this.#mayProbe = true;
          return true;
        },
        // A starting server forbids everything. One that has never let us ask just cannot be asked.
        (error) => hasStatus(error, 403, 404) && !this.#mayProbe,
      )
      .finally(() => {
        this.#probe = undefined;
      });
    return this.#probe;
  }

  async #watchOutage(error: KubeError): Promise<void> {
    this.#log.warn({ error: error.message }, "the API server is away; work waits for it");
    do await sleep(PROBE_INTERVAL_MS, this.#signal);
    while (!this.#signal.aborted && !(await this.isReady()));
    this.#outage = undefined;
    if (this.#signal.aborted) return;
    this.#log.info("the API server is back");
    for (const listener of this.#listeners) listener();
  }
}
