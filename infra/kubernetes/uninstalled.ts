import { sharing, sleep } from "../timing.ts";
import type { KubeClient } from "./client.ts";
import { hasStatus } from "./errors.ts";
import type { ResourceType } from "./paths.ts";

/** Behind a load balancer, a server that is ready and one that is starting can answer in turn. */
const STEADY_FOR_MS = 2_000;
const LOOK_AGAIN_MS = 250;
const PROBE = { timeoutMs: 3_000 };

/**
 * Gives a check of whether a kind's CRD is really gone. A plain 404 does not prove it: an API server that
 * is starting gives one too, and so does a proxy with nothing behind it. In doubt the answer is no.
 */
export function uninstallCheck(
  kube: KubeClient,
  { apiVersion, plural }: ResourceType,
): () => Promise<boolean> {
  let absent: { since: number; seenAt: number } | undefined;
  const share = sharing<boolean>();

  async function isAbsentNow(): Promise<boolean> {
    await kube.stream("/readyz", () => {}, PROBE);
    const served = await kube
      .get<{ resources: { name: string }[] }>(`/apis/${apiVersion}`, PROBE)
      .catch((error) => (hasStatus(error, 404) ? { resources: [] } : Promise.reject(error)));
    return served.resources.every(({ name }) => name !== plural);
  }

  async function check(): Promise<boolean> {
    while (await isAbsentNow().catch(() => false)) {
      const now = performance.now();
      absent = { since: absent && now - absent.seenAt < STEADY_FOR_MS ? absent.since : now, seenAt: now };
      if (now - absent.since >= STEADY_FOR_MS) return true;
      await sleep(LOOK_AGAIN_MS);
    }
    absent = undefined;
    return false;
  }

  return () => share(plural, check);
}
