import { isRecord } from "../../parsed.ts";
import { BASELINE_MARKS } from "../annotations.ts";

// What GitOps tools write on the objects that they manage, and what they honour there.

type Labels = Readonly<Record<string, string>>;

/** What a GitOps tool can be told from. An object with a controller has only a copy of its owner's. */
interface Marked {
  labels: Labels;
  annotations: Labels;
  controller?: string;
}

/** By the annotation that Reactor has set: its value before, or null. */
export type Marks = Readonly<Record<string, string | null>>;

const FLUX = [
  {
    group: "kustomize.toolkit.fluxcd.io",
    kind: "Kustomization",
    mark: "kustomize.toolkit.fluxcd.io/reconcile",
  },
  { group: "helm.toolkit.fluxcd.io", kind: "HelmRelease", mark: "helm.toolkit.fluxcd.io/driftDetection" },
];
export const FLUX_MARKS = FLUX.map(({ mark }) => mark);
export const DISABLED = "disabled";

const TRACKING_ID = "argocd.argoproj.io/tracking-id";
export const GITOPS_ANNOTATIONS = [...FLUX_MARKS, TRACKING_ID];

/** The Flux objects that apply this one, each with the mark that makes it leave this one alone. */
export function fluxKeepersOf({ labels, annotations, controller }: Marked) {
  return (controller ? [] : FLUX).flatMap(({ group, kind, mark }) => {
    const [name, namespace = ""] = [labels[`${group}/name`], labels[`${group}/namespace`]];
    const isMarked = [labels[mark], annotations[mark]].some((value) => value?.toLowerCase() === DISABLED);
    return name
      ? { ref: [`${kind}.${group}`, namespace, name].filter(Boolean).join("/"), mark, isMarked }
      : [];
  });
}

/** The marks that an object still lacks. One that was there before is not Reactor's, and stays. */
export const marksToSet = (object: Marked): Marks =>
  Object.fromEntries(
    fluxKeepersOf(object).flatMap(({ mark, isMarked }) =>
      isMarked ? [] : [[mark, object.annotations[mark] ?? null]],
    ),
  );

/** The marks that an object's own annotations say are Reactor's. */
export function marksIn(annotations: Labels): Marks {
  const json = annotations[BASELINE_MARKS];
  try {
    const marks: unknown = json === undefined ? {} : JSON.parse(json);
    const isMark = ([name, before]: [string, unknown]) =>
      FLUX_MARKS.includes(name) && (before === null || typeof before === "string");
    return Object.fromEntries(Object.entries(isRecord(marks) ? marks : {}).filter(isMark)) as Marks;
  } catch {
    return {};
  }
}

/** The Application that an object's tracking id names. An id that is about another object is a copy. */
export function trackingApplicationOf(
  { annotations, controller }: Marked,
  self: { group: string; kind: string; name: string },
): { namespace?: string; name: string } | undefined {
  const [application, type, path] = annotations[TRACKING_ID]?.split(":") ?? [];
  if (!application || controller || type !== `${self.group}/${self.kind}` || !path?.endsWith(`/${self.name}`))
    return undefined;
  const [name = "", namespace] = application.split("_").reverse();
  return { namespace, name };
}
