import { ActionFailure } from "../../domain/actions/failure.ts";
import { refOf } from "../../domain/targets/ref.ts";
import { formatTime } from "../../domain/time.ts";
import type { Availability } from "../kubernetes/availability.ts";
import type { KubeClient } from "../kubernetes/client.ts";
import { hasStatus } from "../kubernetes/errors.ts";
import { pathOf, targetPath } from "../kubernetes/paths.ts";
import { messageOf } from "../log.ts";
import type { SenderServices } from "./senders.ts";

/** The API server was away before anything was sent. The world may have moved since, so decide again. */
export class OutageOver extends Error {}

const SECRETS = { apiVersion: "v1", plural: "secrets" };
const RESTARTED_AT = "kubectl.kubernetes.io/restartedAt";

interface Cluster {
  kube: KubeClient;
  availability: Availability;
  signal: AbortSignal;
}

/** What edge actions need of the API server. */
export function clusterServices({
  kube,
  availability,
  signal,
}: Cluster): Pick<SenderServices, "readSecret" | "restart"> {
  return {
    async readSecret(namespace, name) {
      const secret = await kube
        .find<{ data?: Record<string, string> }>(pathOf(SECRETS, namespace, name))
        .catch(async (error) => {
          if (await availability.waitedOut(error)) throw new OutageOver(messageOf(error));
          throw new ActionFailure(`cannot read Secret ${name}: ${messageOf(error)}`);
        });
      if (!secret) throw new ActionFailure(`Secret ${name} does not exist in namespace ${namespace}`);
      const entries = Object.entries(secret.data ?? {});
      return new Map(
        entries.map(([key, value]) => [
          key,
          Buffer.from(value ?? "", "base64")
            .toString()
            .trim(),
        ]),
      );
    },

    async restart(workload, timeoutMs) {
      const ref = refOf(workload);
      // The time is fixed first, so that writing it again after an outage cannot roll the pods twice.
      const patch = {
        spec: { template: { metadata: { annotations: { [RESTARTED_AT]: formatTime(Date.now()) } } } },
      };
      for (;;) {
        try {
          await kube.patch(targetPath(ref), patch, { timeoutMs });
          return;
        } catch (error) {
          if (!signal.aborted && (await availability.waitedOut(error))) continue;
          const where = hasStatus(error, 403)
            ? `target ${ref} not reachable with current RBAC (another namespace needs cluster-wide permissions)`
            : ref;
          throw new ActionFailure(`${where}: ${messageOf(error)}`);
        }
      }
    },
  };
}
