import { isDeepStrictEqual } from "node:util";
import { autoscaler } from "../support/fixtures.ts";
import { resource } from "../support/operators.ts";
import { GROUP_OF, type Model, NAMESPACE } from "./model.ts";
import { fold, type Violation } from "./reference.ts";
import { PREFIX } from "./sighting.ts";

// The soak's keepers. No controller runs, so they undo nothing: what is checked is that Reactor holds and restores them.

const BOUNDS = { "/spec/minReplicas": 1, "/spec/maxReplicas": 20 };
const SKIP = "/metadata/annotations/argocd.argoproj.io~1skip-reconcile";
const AT_REST = { HorizontalPodAutoscaler: BOUNDS, Application: { [SKIP]: null } };

export const isKeeper = ({ kind }) => kind in AT_REST;

const targetsOf = ({ targets }: Model, application: string) =>
  [...targets.values()].filter((target) => target.application === application);

export async function createKeepers(kube, model: Model) {
  const targets = [...model.targets.values()];
  for (const { name } of targets.filter(({ autoscaled }) => autoscaled))
    await kube.create(autoscaler(name, ...Object.values(BOUNDS)));
  for (const name of new Set(targets.flatMap(({ application }) => application ?? []))) {
    const resources = targetsOf(model, name).map(({ kind, name }) => ({
      group: GROUP_OF[kind],
      kind,
      namespace: NAMESPACE,
      name,
    }));
    await kube.patch(await kube.create(resource("Application", name)), { status: { resources } }, "status");
  }
}

export function keeperSightingOf({ kind, metadata: { name, annotations = {} }, spec }) {
  const fields =
    kind === "Application"
      ? { [SKIP]: annotations["argocd.argoproj.io/skip-reconcile"] ?? null }
      : { "/spec/minReplicas": spec.minReplicas, "/spec/maxReplicas": spec.maxReplicas };
  const baseline = JSON.parse(annotations[`${PREFIX}baseline-fields`] ?? "{}").fields;
  const holders = (annotations[`${PREFIX}claimed-by`]?.split(",") ?? []).map(
    (id: string) => id.split("/")[1],
  );
  return { kind, name, fields, baseline, holders };
}

export type KeeperSighting = ReturnType<typeof keeperSightingOf>;

/** For every version: it is as its owner made it, or it says what that was. */
export const hasTrueBaseline = ({ kind, fields, baseline }: KeeperSighting) =>
  isDeepStrictEqual(baseline ?? fields, AT_REST[kind]);

export function keeperDifferences(model: Model, seen: KeeperSighting): Violation[] {
  const { kind, name } = seen;
  const names = kind === "Application" ? targetsOf(model, name).map((target) => target.name) : [name];
  // At 0 an HPA stands aside by itself.
  const folds = names
    .map((each) => fold(model, each))
    .filter(({ level }) => kind === "Application" || level > 0);
  const holders = [...new Set(folds.flatMap((each) => each.holders))].sort();
  const held =
    kind === "Application"
      ? { [SKIP]: "true" }
      : { "/spec/minReplicas": folds[0]?.level, "/spec/maxReplicas": folds[0]?.level };
  const wanted =
    holders.length > 0
      ? { fields: held, baseline: AT_REST[kind] }
      : { fields: AT_REST[kind], baseline: undefined };
  if (isDeepStrictEqual(seen, { kind, name, holders, ...wanted })) return [];
  const text = `the keeper is ${JSON.stringify(seen)}, but should be ${JSON.stringify({ ...wanted, holders })}`;
  return [{ rule: "a keeper is held exactly while its targets are", about: [name, ...names], text }];
}
