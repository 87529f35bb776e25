import type { KubeObject } from "../../domain/resources/object.ts";
import { TARGET_KINDS, type TargetKindName } from "../../domain/targets/kinds.ts";
import type { TargetRef } from "../../domain/targets/ref.ts";
import type { CallOptions, KubeClient } from "./client.ts";
import { pathOf } from "./paths.ts";

const AUTOSCALERS = { apiVersion: "autoscaling/v2", plural: "horizontalpodautoscalers" };

type Autoscaler = KubeObject<{ scaleTargetRef: { apiVersion?: string; kind: string; name: string } }>;

/** Which targets of a namespace a HorizontalPodAutoscaler drives, and which one does. */
export type FindAutoscalers = (namespace: string, options?: CallOptions) => Promise<Map<TargetRef, string>>;

/** Lists, and nothing else: that is the one verb that the chart grants. Passes that overlap share a request. */
export function autoscalerFinder(kube: KubeClient): FindAutoscalers {
  const inFlight = new Map<string, Promise<Map<TargetRef, string>>>();

  async function list(namespace: string, options?: CallOptions) {
    const driven = new Map<TargetRef, string>();
    for (const { metadata, spec } of await kube.list<Autoscaler>(pathOf(AUTOSCALERS, namespace), options)) {
      const { apiVersion = "", kind = "", name } = spec?.scaleTargetRef ?? {};
      const targetKind = Object.hasOwn(TARGET_KINDS, kind) ? TARGET_KINDS[kind as TargetKindName] : undefined;
      if (!targetKind?.scalable || groupOf(targetKind.apiVersion) !== groupOf(apiVersion)) continue;
      driven.set(`${kind}/${namespace}/${name}`, `HorizontalPodAutoscaler/${namespace}/${metadata.name}`);
    }
    return driven;
  }

  return (namespace, options) => {
    const request =
      inFlight.get(namespace) ?? list(namespace, options).finally(() => inFlight.delete(namespace));
    inFlight.set(namespace, request);
    return request;
  };
}

const groupOf = (apiVersion: string) => apiVersion.split("/")[0];
