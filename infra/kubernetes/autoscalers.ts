import { groupKindOf, groupOf, KINDS } from "../../domain/holds/kinds/catalogue.ts";
import type { TargetRef } from "../../domain/holds/kinds/ref.ts";
import type { KubeObject } from "../../domain/resources/object.ts";
import { sharing } from "../timing.ts";
import type { CallOptions, KubeClient } from "./client.ts";
import { pathOf } from "./paths.ts";

const AUTOSCALERS = { apiVersion: "autoscaling/v2", plural: "horizontalpodautoscalers" };

type Autoscaler = KubeObject<{ scaleTargetRef: { apiVersion?: string; kind: string; name: string } }>;

/** Which targets of a namespace a HorizontalPodAutoscaler drives, and which one does. */
export type FindAutoscalers = (namespace: string, options?: CallOptions) => Promise<Map<TargetRef, string>>;

/** Lists, and nothing else: that is the one verb that the chart grants. Passes that overlap share a request. */
export function autoscalerFinder(kube: KubeClient): FindAutoscalers {
  const share = sharing<Map<TargetRef, string>>();

  async function list(namespace: string, options?: CallOptions) {
    const driven = new Map<TargetRef, string>();
    for (const { metadata, spec } of await kube.list<Autoscaler>(pathOf(AUTOSCALERS, namespace), options)) {
      const { apiVersion = "", kind = "", name } = spec?.scaleTargetRef ?? {};
      const groupKind = `${kind}.${groupOf(apiVersion)}`;
      const scaled = KINDS.find((each) => each.scalable && groupKindOf(each) === groupKind);
      if (!scaled) continue;
      driven.set(
        `${scaled.name}/${namespace}/${name}`,
        `HorizontalPodAutoscaler/${namespace}/${metadata.name}`,
      );
    }
    return driven;
  }

  return (namespace, options) => share(namespace, () => list(namespace, options));
}
