import { Hono } from "hono";
import { bodyLimit } from "hono/body-limit";
import { findingsOf } from "../../domain/guards/findings.ts";
import { type HeldWorkload, planAdmission } from "../../domain/resize/admission.ts";
import { type PodObject, readPod } from "../../domain/resize/objects.ts";
import { admissionPatch } from "../../domain/resize/patches.ts";
import { type Log, messageOf } from "../../infra/log.ts";

/** Twice the largest object that the API server takes. */
const MAX_REVIEW_BYTES = 6 * 1024 * 1024;

export interface AdmissionDeps {
  /** The pod's workload, if that holds a resize. */
  heldWorkloadOf(namespace: string, pod: PodObject): Promise<HeldWorkload | undefined>;
  dryRun: boolean;
  log: Log;
}

interface AdmissionRequest {
  uid: string;
  kind?: { kind: string };
  operation?: string;
  subResource?: string;
  namespace: string;
  object: PodObject & { metadata: { generateName?: string } };
}

export function admissionApp({ heldWorkloadOf, dryRun, log }: AdmissionDeps): Hono {
  async function patchFor({ kind, operation, subResource, namespace, object }: AdmissionRequest) {
    if (dryRun || kind?.kind !== "Pod" || operation !== "CREATE" || subResource) return undefined;
    const workload = await heldWorkloadOf(namespace, object);
    if (!workload) return undefined;
    const { changes, baseline, blocks, filters } = planAdmission(readPod(object), workload);
    log.info(
      {
        target: workload.ref,
        pod: object.metadata.name ?? object.metadata.generateName,
        ...findingsOf({ blocks, filters }),
      },
      changes.length > 0 ? "pod admitted at the held size" : "pod admitted unchanged",
    );
    return changes.length > 0 ? admissionPatch(object, changes, baseline) : undefined;
  }

  return new Hono()
    .on("GET", ["/healthz", "/readyz"], (context) => context.text("ok\n"))
    .post("/mutate-pods", bodyLimit({ maxSize: MAX_REVIEW_BYTES }), async (context) => {
      const review = await context.req.json<{ request?: AdmissionRequest } | null>().catch(() => undefined);
      const request = review?.request;
      if (typeof request?.uid !== "string") {
        return context.json({ error: "The body must be an AdmissionReview with request.uid." }, 400);
      }
      const patch = await patchFor(request).catch((error) => {
        log.warn(
          { namespace: request.namespace, error: messageOf(error) },
          "pod admitted unchanged after an error",
        );
      });
      const mutation = patch && {
        patchType: "JSONPatch",
        patch: Buffer.from(JSON.stringify(patch)).toString("base64"),
      };
      return context.json({
        apiVersion: "admission.k8s.io/v1",
        kind: "AdmissionReview",
        response: { uid: request.uid, allowed: true, ...mutation },
      });
    });
}
