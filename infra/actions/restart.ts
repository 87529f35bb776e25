import type { Action } from "../../domain/automation/action-schema.ts";
import { refOf, type TargetAddress } from "../../domain/targets/ref.ts";
import { blockOf, type Sender } from "./sender.ts";

/** Throws an `ActionFailure`. */
export type RestartWorkload = (workload: TargetAddress, timeoutMs: number) => Promise<void>;

const DEFAULT_TIMEOUT_SECONDS = 30;

function workloadOf(action: Action, ownNamespace: string): TargetAddress {
  const { kind, name = "", namespace } = blockOf(action, "target");
  return { kind, name, namespace: namespace || ownNamespace };
}

export const restartSender = (restart: RestartWorkload): Sender => ({
  verb: "applied to",
  destinationOf: (action, namespace) => refOf(workloadOf(action, namespace)),
  async prepare(action, { namespace }) {
    const workload = workloadOf(action, namespace);
    const timeoutMs = (action.timeoutSeconds ?? DEFAULT_TIMEOUT_SECONDS) * 1_000;
    return { destination: refOf(workload), repeatable: false, attempt: () => restart(workload, timeoutMs) };
  },
});
