import { type KeeperRef, keepersAmong } from "../holds/keepers/advice.ts";
import { KEEPER_NAMES, type KeeperName, keeperOfKind } from "../holds/keepers/keepers.ts";
import { CATALOGUE } from "../holds/kinds/catalogue.ts";
import { resourceOf } from "../holds/kinds/kind.ts";
import { kindNameIn, type TargetRef } from "../holds/kinds/ref.ts";
import { whyKindIsRefused } from "../holds/kinds/refused.ts";
import { findKind } from "../holds/kinds/registry.ts";
import {
  controllingOwnerOf,
  isExcluded,
  isWorkloadOf,
  type Target,
  type TargetObject,
  whyDataIsLost,
  whyProtected,
  withWorkloads,
} from "../holds/kinds/target.ts";
import type { KubeObject } from "../resources/object.ts";
import { type Requests, requestsOfPod, requestsOfTemplate, sumOf } from "./requests.ts";

/** Everything that a survey has listed. */
export interface Listed {
  targets: { target: Target; object: TargetObject }[];
  /** By ref: the pods that have not ended, ReplicaSets, and objects of refused kinds. */
  others: ReadonlyMap<TargetRef, KubeObject>;
  /** The refs that `-n` and `-l` let through. */
  chosen: ReadonlySet<TargetRef>;
}

/** One thing that runs pods or starts work. */
export interface Load {
  ref: TargetRef;
  /** Of its pods, those of its children included. With no pod, what its template would ask for. */
  requests: Requests;
  holdable: boolean;
  /** Why it cannot be held; or, if it can, why no selector finds it. */
  why?: string;
  /** What controls it, and is to be held in its place. */
  owner?: TargetRef;
  keepers: KeeperRef[];
}

/** The answer of `reactor survey`. */
export interface Survey {
  loads: Load[];
  /** The chart values with which all that is holdable can be held. */
  values: { kinds: { enabled: string[] }; keepers: KeeperName[] };
}

export function surveyOf({ targets: read, others, chosen }: Listed): Survey {
  const targets = new Map(read.map(({ target }) => [target.ref, target]));
  const keeperObjects = new Map([...targets].filter(([, { keeps }]) => keeps));
  const owners = ownersAmong(targets, others);
  const requestsOf = tally(read, others, owners);

  function loadOf(ref: TargetRef): Load {
    const [target, owner] = [targets.get(ref), owners.get(ref)];
    const workloads = target?.kind.entry.workloads
      ? [...targets.values()].filter((each) => isWorkloadOf(target, each))
      : [];
    const whyNot = target
      ? whyDeclined(withWorkloads(target, workloads), owner)
      : whyNoTarget(ref, others.get(ref));
    const why = whyNot ?? (target && whyNotSelected(target));
    const keepers = target ? keepersAmong(target, keeperObjects) : [];
    return { ref, requests: requestsOf(ref), holdable: !whyNot, why, owner, keepers };
  }

  const refs = [...chosen].flatMap((ref) => {
    const [target, top] = [targets.get(ref), lineOf(ref, owners).at(-1) ?? ref];
    // A pod or a ReplicaSet is told of by what is above it, and so is the Job of a CronJob.
    if (!target || kindNameIn(top) === "CronJob") return top;
    return runsWork(target) ? [ref, top] : [];
  });
  const loads = [...new Set(refs)].map(loadOf).sort((a, b) => (placeOf(a.ref) < placeOf(b.ref) ? -1 : 1));

  const holdable = loads.filter((load) => load.holdable);
  const needed = new Set(holdable.map(({ ref }) => targets.get(ref)?.kind.entry));
  // A keeper's own keepers count too, as when Flux applies an HPA.
  const keepers = holdable
    .flatMap((load) => load.keepers)
    .flatMap((each) => [
      each,
      ...[keeperObjects.get(each.ref) ?? []].flat().flatMap((it) => keepersAmong(it, keeperObjects)),
    ]);
  const values = {
    kinds: { enabled: CATALOGUE.filter((entry) => needed.has(entry)).map(resourceOf) },
    keepers: KEEPER_NAMES.filter((name) => keepers.some(({ keeper }) => keeper === name)),
  };
  return { loads, values };
}

/** By namespace, and then by ref. */
const placeOf = (ref: TargetRef) => `${ref.split("/").at(-2)} ${ref}`;

/** Not a Node, an autoscaler or a GitOps object; nor something that has run to its end. */
const runsWork = ({ kind, skipped, stopped, ready }: Target) =>
  !kind.optIn &&
  !keeperOfKind(kind) &&
  kind.entry.foundBy !== "name" &&
  !(skipped && stopped && ready && !kind.entry.podSelector);

/** Each object's controller. A Node's static pods are its own business. */
function ownersAmong(
  targets: ReadonlyMap<TargetRef, Target>,
  others: Listed["others"],
): Map<TargetRef, TargetRef> {
  const owners = new Map<TargetRef, TargetRef>();
  for (const [ref, { metadata }] of others) {
    const owner = controllingOwnerOf(metadata);
    if (owner && kindNameIn(owner) !== "Node") owners.set(ref, owner);
  }
  for (const { ref, controller, workload, keeps } of targets.values()) {
    if (controller) owners.set(ref, controller);
    if (workload && !keeps) owners.set(workload, ref);
  }
  return owners;
}

/** An object, its controller, and so on upwards. */
function lineOf(ref: TargetRef, owners: ReadonlyMap<TargetRef, TargetRef>): TargetRef[] {
  const line = new Set([ref]);
  for (const each of line) line.add(owners.get(each) ?? each);
  return [...line];
}

function tally(read: Listed["targets"], others: Listed["others"], owners: ReadonlyMap<TargetRef, TargetRef>) {
  const [ofPods, ofTemplates] = [new Map<TargetRef, Requests>(), new Map<TargetRef, Requests>()];
  function add(totals: Map<TargetRef, Requests>, line: TargetRef[], requests: Requests): void {
    for (const ref of line) totals.set(ref, sumOf([requests, totals.get(ref)]));
  }
  for (const [ref, object] of others)
    if (kindNameIn(ref) === "Pod") add(ofPods, lineOf(ref, owners), requestsOfPod(object.spec));
  for (const { target, object } of read.filter(({ target }) => runsWork(target)))
    add(ofTemplates, lineOf(target.ref, owners), requestsOfTemplate(target, object));
  return (ref: TargetRef) => ofPods.get(ref) ?? ofTemplates.get(ref) ?? sumOf([]);
}

function whyDeclined(target: Target, owner: TargetRef | undefined): string | undefined {
  if (owner) return `${owner} owns it, and would undo a hold`;
  const protection = whyProtected(target);
  return protection ? `it is protected: ${protection}` : whyDataIsLost(target, 0);
}

function whyNotSelected(target: Target): string | undefined {
  if (isExcluded(target)) return "by name only: it is annotated to be left out";
  return target.skipped ? "by name only, and with care: it may serve the network or storage" : undefined;
}

function whyNoTarget(ref: TargetRef, object: KubeObject | undefined): string {
  const name = kindNameIn(ref);
  const refusal = whyKindIsRefused(name);
  if (refusal) return `its kind is refused: ${refusal}`;
  if (name === "Pod")
    return object && controllingOwnerOf(object.metadata)
      ? "it is a static pod of its Node"
      : "it has no controller that would bring it back";
  const known = findKind(name);
  return known
    ? `it is gone, or cannot be listed as ${known.apiVersion}`
    : "its kind is not in the catalogue; describe it in kinds.custom";
}
