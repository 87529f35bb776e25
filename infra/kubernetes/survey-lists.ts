import pMap from "p-map";
import { keeperOfKind } from "../../domain/holds/keepers/keepers.ts";
import { kindNameOf, resourceOf, type TargetKind } from "../../domain/holds/kinds/kind.ts";
import { refOf, type TargetRef } from "../../domain/holds/kinds/ref.ts";
import { REFUSED } from "../../domain/holds/kinds/refused.ts";
import { kindNamed, knownKinds } from "../../domain/holds/kinds/registry.ts";
import type { NodeObject } from "../../domain/power/objects.ts";
import type { KubeObject } from "../../domain/resources/object.ts";
import type { Listed } from "../../domain/survey/survey.ts";
import type { CallOptions, KubeClient } from "./client.ts";
import { KubeError } from "./errors.ts";
import { PODS, pathOf, UNFINISHED_PODS } from "./paths.ts";
import { listTargets, whyUnlisted } from "./target-reads.ts";

const CONCURRENCY = 8;

/** Not targets, but they say who runs which pods. */
const OTHERS: { apiVersion: string; kind: string; plural: string; options: CallOptions }[] = [
  {
    ...PODS,
    kind: "Pod",
    options: { query: { fieldSelector: UNFINISHED_PODS } },
  },
  { apiVersion: "apps/v1", kind: "ReplicaSet", plural: "replicasets", options: { metadataOnly: true } },
  ...REFUSED.flatMap(({ apiVersion, kinds }) =>
    Object.entries(kinds).map(([kind, plural]) => ({
      apiVersion,
      kind,
      plural,
      options: { metadataOnly: true },
    })),
  ),
];

/** A machine is judged by what runs on it, so without any of these none can be. */
const NEEDED_FOR_MACHINES = ["pods", "deployments.apps", "statefulsets.apps"];

/**
 * Lists all that a survey needs, and writes nothing. `forbidden` and `failed` are the resources that are left out.
 * There are `nodes` only if the whole cluster was asked for, and could be seen.
 */
export async function listForSurvey(
  kube: KubeClient,
  { namespace, selector }: { namespace?: string; selector?: string },
) {
  const listed = {
    targets: [] as Listed["targets"],
    others: new Map<TargetRef, KubeObject>(),
    chosen: new Set<TargetRef>(),
  };
  const forbidden = new Set<string>();
  const failed = new Map<string, string>();

  /** One kind that fails, as with a dead conversion webhook, spoils no other. A bad selector and a dead server do. */
  const tolerating =
    <Type extends { apiVersion: string; plural: string }>(work: (type: Type) => Promise<void>) =>
    (type: Type) =>
      work(type).catch((error) => {
        if (!(error instanceof KubeError) || (error.status ?? 0) < 500) throw error;
        failed.set(resourceOf(type), error.message);
      });

  async function list(
    type: Omit<(typeof OTHERS)[number], "options">,
    options: CallOptions,
    within = namespace,
  ) {
    const objects = await kube.list(pathOf(type, within), options).catch(whyUnlisted);
    if (objects === "forbidden") forbidden.add(resourceOf(type));
    return (Array.isArray(objects) ? objects : []).map(
      (object) => [refOf({ ...object.metadata, kind: kindNameOf(type) }), object] as const,
    );
  }

  /** The API server reads the selector. Owners and keepers are wanted whatever their labels, so they are listed without it. */
  async function choose(type: Parameters<typeof list>[0], all: readonly TargetRef[]) {
    const options = { query: { labelSelector: selector }, metadataOnly: true };
    const selected =
      selector && all.length > 0 ? new Set((await list(type, options)).map(([ref]) => ref)) : undefined;
    for (const ref of all) if (selected?.has(ref) ?? true) listed.chosen.add(ref);
  }

  const kinds = knownKinds().filter(({ optIn, namespaced }) => !optIn && (namespaced || !namespace));
  await pMap(
    kinds,
    tolerating(async (kind: TargetKind) => {
      // An Application is seldom in the namespace that it deploys to.
      const everywhere =
        keeperOfKind(kind)?.name === "argocd" ? await listTargets(kube, kind, undefined) : "forbidden";
      const read = everywhere === "forbidden" ? await listTargets(kube, kind, namespace) : everywhere;
      if (read === "forbidden") forbidden.add(resourceOf(kind));
      if (!Array.isArray(read)) return;
      listed.targets.push(...read);
      await choose(
        kind.entry,
        read.map(({ target }) => target.ref),
      );
    }),
    { concurrency: CONCURRENCY },
  );
  await pMap(
    OTHERS,
    tolerating(async ({ options, ...type }: (typeof OTHERS)[number]) => {
      const objects = await list(type, options);
      for (const [ref, object] of objects) listed.others.set(ref, object);
      await choose(
        type,
        objects.map(([ref]) => ref),
      );
    }),
    { concurrency: CONCURRENCY },
  );

  const nodes: NodeObject[] = [];
  const isComplete = NEEDED_FOR_MACHINES.every(
    (resource) => !forbidden.has(resource) && !failed.has(resource),
  );
  if (isComplete && !namespace && !selector) {
    await tolerating(async (kind: TargetKind) => {
      const objects = await kube.list<NodeObject>(pathOf(kind)).catch(whyUnlisted);
      if (Array.isArray(objects)) nodes.push(...objects);
    })(kindNamed("Node"));
  }
  return { listed, nodes, forbidden: [...forbidden].sort(), failed };
}
