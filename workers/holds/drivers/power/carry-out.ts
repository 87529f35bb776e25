import { ActionFailure } from "../../../../domain/actions/failure.ts";
import type { PowerWrites } from "../../../../domain/power/explain.ts";
import type { PowerHold } from "../../../../domain/power/hold.ts";
import type { PowerTiming } from "../../../../domain/power/next-step.ts";
import { nameOf } from "../../../../domain/power/objects.ts";
import type { CallOptions, KubeClient } from "../../../../infra/kubernetes/client.ts";
import { isConflict, KubeError } from "../../../../infra/kubernetes/errors.ts";
import { evictAll } from "../../../../infra/kubernetes/nodes.ts";
import { REQUEST_TIMEOUT_MS } from "../../../../infra/power/switches.ts";
import type { Answer } from "./look.ts";

export interface CarryOutDeps {
  kube: KubeClient;
  timing: PowerTiming;
  options(): CallOptions;
  /** Puts a hold on the Node, if nobody has changed that since it was read. */
  record(hold: PowerHold | undefined): Promise<void>;
  /**
   * Records the answer to a request: that it was accepted, or that it surely had no effect. Switching changes
   * the Node's status, so unlike `record` this fails only if someone has changed the hold itself.
   */
  amend(hold: PowerHold | undefined): Promise<void>;
}

/**
 * Takes one step. A request is recorded before it is sent, and that write is conditional,
 * so of two workers only one sends it, and one that dies leaves "it may have been sent".
 */
export async function carryOut(
  { kube, timing, options, record, amend }: CarryOutDeps,
  before: PowerHold | undefined,
  { hold, act, pods = [], switch: machine }: Answer,
  writes: PowerWrites,
): Promise<void> {
  // A worker that is frozen in here must not send its request once another has stopped waiting for it.
  const deadline = performance.now() + Math.min(REQUEST_TIMEOUT_MS, timing.shutdownMs / 2);
  await record(hold).catch(async (error) => {
    // The webhook that refuses this write may be waiting for this very machine. A request that is safe to repeat needs no record.
    if (act === "on" && machine?.mayToggle.on === false && error instanceof KubeError && !isConflict(error))
      await machine.press("on", REQUEST_TIMEOUT_MS).catch(() => {});
    throw error;
  });
  if (act === "evict") return evictAll(kube, pods, options);
  if (!act || !hold || !machine) return;

  try {
    const timeLeft = deadline - performance.now();
    if (timeLeft <= 0) throw new ActionFailure("recording the request took too long", "unreached");
    await machine.press(act, timeLeft);
  } catch (error) {
    if (!(error instanceof ActionFailure)) throw error;
    writes.refusal = `the request to switch it ${act} failed: ${error.message}`;
    if (error.kind === "transient") return;
    // Switching on has no budget to spend: it is tried again for ever.
    if (act === "on")
      return amend({ ...hold, phase: "off", ons: hold.ons - 1, refusals: (hold.refusals ?? 0) + 1 });
    await amend(before);
    throw new Error(writes.refusal);
  }
  writes.pressed = { direction: act, means: machine.means[act] };
  if (act === "on") return;
  writes.undrained = pods.map(nameOf);
  await amend({ ...hold, accepted: true });
}
