import { RESOURCE_NAMES } from "../guards/cells.ts";
import type { ContainerJson, PodObject } from "./objects.ts";
import type { Change } from "./pod.ts";
import { BASELINE_RESOURCES, formatBaseline, RESIZED_LABEL } from "./records.ts";

const CONTAINER_LISTS = ["initContainers", "containers"] as const;

/** The container's `resources` after the changes, or undefined if none of them concerns it. */
function resourcesAfter({ name, resources }: ContainerJson, changes: readonly Change[]) {
  const own = changes.filter(({ container }) => container === name);
  if (own.length === 0) return undefined;
  const next = { ...resources };
  for (const { usage, resource, value } of own)
    next[usage] = { ...next[usage], [RESOURCE_NAMES[resource]]: value };
  return next;
}

/** A strategic merge patch for `pods/resize`. */
export function resizePatch({ metadata: { resourceVersion }, spec }: PodObject, changes: readonly Change[]) {
  const lists = CONTAINER_LISTS.flatMap((list) => {
    const containers = (spec?.[list] ?? []).flatMap((container) => {
      const resources = resourcesAfter(container, changes);
      return resources ? [{ name: container.name, resources }] : [];
    });
    return containers.length > 0 ? [[list, containers] as const] : [];
  });
  return { metadata: { resourceVersion }, spec: Object.fromEntries(lists) };
}

/** A merge patch that writes the pod's record, or strips it if the baseline is empty. */
export function recordPatch({ metadata: { resourceVersion } }: PodObject, baseline: readonly Change[]) {
  const isKept = baseline.length > 0;
  return {
    metadata: {
      resourceVersion,
      labels: { [RESIZED_LABEL]: isKept ? "true" : null },
      annotations: { [BASELINE_RESOURCES]: isKept ? formatBaseline(baseline) : null },
    },
  };
}

/** A JSON Patch that gives an incoming pod its sizes and its record. */
export function admissionPatch(
  { metadata, spec }: PodObject,
  changes: readonly Change[],
  baseline: Change[],
) {
  const add = (path: string, value: object) => ({ op: "add", path, value });
  const sizes = CONTAINER_LISTS.flatMap((list) =>
    (spec?.[list] ?? []).flatMap((container, index) => {
      const resources = resourcesAfter(container, changes);
      return resources ? [add(`/spec/${list}/${index}/resources`, resources)] : [];
    }),
  );
  return [
    ...sizes,
    add("/metadata/labels", { ...metadata.labels, [RESIZED_LABEL]: "true" }),
    add("/metadata/annotations", { ...metadata.annotations, [BASELINE_RESOURCES]: formatBaseline(baseline) }),
  ];
}
