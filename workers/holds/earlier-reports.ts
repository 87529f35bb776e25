import { providersOf } from "../../domain/automation/conditions.ts";
import type { Claimant } from "../../domain/holds/claimant.ts";
import type { Backlog } from "../../domain/state/triage.ts";
import type { Lanes } from "../../infra/queues/lanes.ts";
import type { WaitAside } from "../../infra/queues/slots.ts";
import { sharing, sleep } from "../../infra/timing.ts";

/** Most waits are for the report behind the release itself, whose job is about to end. */
const BRIEF_WAITS_MS = [1, 2, 4, 8, 16];
const LOOK_AGAIN_MS = 100;
/** A pass that waits decides again this often, in case a new claim now has to shed its target. */
const LONGEST_WAIT_MS = 1_000;

/** The worker began to shut down while a pass was waiting. Another has to make that pass. */
export class Interrupted extends Error {}

/** By providers, so that a thousand waiting releases make one request. */
const shareLook = sharing<Backlog>();

/** The reports that were accepted before a pass came to release. One may say "stay down", so it waits for them. */
export class EarlierReports {
  waitedMs = 0;
  readonly #lanes: Lanes;
  readonly #waitAside: WaitAside;
  readonly #signal: AbortSignal;
  readonly #heard = new Set<string>();
  /** The order of the last report that is waited for. Later ones are not, or a flood would never let go. */
  #through?: number;

  constructor(lanes: Lanes, waitAside: WaitAside, signal: AbortSignal) {
    this.#lanes = lanes;
    this.#waitAside = waitAside;
    this.#signal = signal;
  }

  /** Waits a while for those that these Automations could act on. While it gives true, decide and ask again. */
  async waitFor(claimants: readonly Claimant[]): Promise<boolean> {
    const named = claimants.flatMap(({ automation, verdict }) =>
      verdict.inForce ? providersOf(automation.spec) : [],
    );
    const providers = [...new Set(named)].filter((name) => !this.#heard.has(name)).sort();
    if (providers.length === 0) return false;

    const startedAt = performance.now();
    const { latest, oldestUnhandled } = await this.#lanes.backlog(providers);
    this.#through ??= latest;
    if (oldestUnhandled > this.#through || (await this.#untilHandled(providers, this.#through))) {
      for (const name of providers) this.#heard.add(name);
    }
    this.waitedMs += performance.now() - startedAt;
    return true;
  }

  async #untilHandled(providers: readonly string[], through: number): Promise<boolean> {
    const look = () => shareLook(providers.join(), () => this.#lanes.backlog(providers));
    const areHandled = async () => (await look()).oldestUnhandled > through;
    for (const ms of this.waitedMs < LONGEST_WAIT_MS ? BRIEF_WAITS_MS : []) {
      await sleep(ms);
      if (await areHandled()) return true;
    }
    return this.#waitAside(async () => {
      for (let waited = 0; waited < LONGEST_WAIT_MS; waited += LOOK_AGAIN_MS) {
        await sleep(LOOK_AGAIN_MS - (performance.now() % LOOK_AGAIN_MS), this.#signal);
        if (this.#signal.aborted) throw new Interrupted("this worker is stopping, so another will finish it");
        if (await areHandled()) return true;
      }
      return false;
    });
  }
}
