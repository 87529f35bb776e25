import { isKedas } from "../../domain/holds/keepers/keepers.ts";
import { kindNameOf } from "../../domain/holds/kinds/kind.ts";
import { kindNameIn, type TargetRef } from "../../domain/holds/kinds/ref.ts";
import { findKind, holdsBack } from "../../domain/holds/kinds/registry.ts";
import type { KubeObject } from "../../domain/resources/object.ts";
import { sharing } from "../timing.ts";
import type { CallOptions, KubeClient } from "./client.ts";
import { pathOf } from "./paths.ts";

const AUTOSCALERS = { apiVersion: "autoscaling/v2", plural: "horizontalpodautoscalers" };

type Autoscaler = KubeObject<{ scaleTargetRef: { apiVersion?: string; kind: string; name: string } }>;

/** Which targets of a namespace a HorizontalPodAutoscaler drives, and which one does. */
export type FindAutoscalers = (namespace: string, options?: CallOptions) => Promise<Map<TargetRef, string>>;

/**
 * Lists, and nothing else: that is the one verb that the chart grants. Passes that overlap share a request.
 * It leaves out the autoscalers that are held back as keepers.
 */
export function autoscalerFinder(kube: KubeClient): FindAutoscalers {
  const share = sharing<Map<TargetRef, string>>();

  async function list(namespace: string, options?: CallOptions) {
    const driven = new Map<TargetRef, string>();
    for (const autoscaler of await kube.list<Autoscaler>(pathOf(AUTOSCALERS, namespace), options)) {
      if (holdsBack(isKedas(autoscaler) ? "keda" : "hpa")) continue;
      const { apiVersion = "", kind = "", name } = autoscaler.spec?.scaleTargetRef ?? {};
      const ref = `${kindNameOf({ apiVersion, kind })}/${namespace}/${name}`;
      if (findKind(kindNameIn(ref))?.entry.autoscaled !== false)
        driven.set(ref, `HorizontalPodAutoscaler/${namespace}/${autoscaler.metadata.name}`);
    }
    return driven;
  }

  return (namespace, options) => share(namespace, () => list(namespace, options));
}
