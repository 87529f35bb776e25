import {
  type Advice,
  adviseOnApplicationSet,
  adviseOnHold,
  isApplicationSet,
  keepersAmong,
  UNSEEN_KEEPERS,
} from "../../domain/holds/keepers/advice.ts";
import { OBJECT_KEEPERS } from "../../domain/holds/keepers/keepers.ts";
import { addressOf, type TargetRef } from "../../domain/holds/kinds/ref.ts";
import { holdsBack, kindNamed } from "../../domain/holds/kinds/registry.ts";
import type { Target } from "../../domain/holds/kinds/target.ts";
import type { KubeClient } from "./client.ts";
import { pathOf } from "./paths.ts";
import { listTargets } from "./target-reads.ts";

const APPLICATION_SETS = { apiVersion: "argoproj.io/v1alpha1", plural: "applicationsets" };
const READ_TIMEOUT_MS = 3_000;

/** For an Application that an ApplicationSet generates: what that lacks. One that cannot be read may lack it all. */
export async function adviseOnGenerator(
  kube: KubeClient,
  { controller }: Target,
): Promise<string | undefined> {
  if (!isApplicationSet(controller)) return undefined;
  const { namespace, name } = addressOf(controller);
  const set = kube.find(pathOf(APPLICATION_SETS, namespace, name), { timeoutMs: READ_TIMEOUT_MS });
  return adviseOnApplicationSet(controller, await set.catch(() => undefined));
}

/** For `plan` and `doctor`: what would undo these holds, as far as this account may read that. */
export async function adviseOnHolds(
  kube: KubeClient,
  holds: readonly { target: Target; level: number }[],
  namespace: string | undefined,
): Promise<Advice[]> {
  if (holds.length === 0) return [];
  const keepers = new Map<TargetRef, Target>();
  let isBlind = false;
  for (const { name, kindName } of OBJECT_KEEPERS) {
    const listed = await listTargets(kube, kindNamed(kindName), namespace).catch(() => "forbidden");
    for (const { target } of Array.isArray(listed) ? listed : []) keepers.set(target.ref, target);
    // A GitOps tool leaves its mark on the target. An autoscaler leaves none.
    isBlind ||= listed === "forbidden" && name === "hpa" && !holdsBack(name);
  }
  const advice = holds.flatMap(({ target, level }) => adviseOnHold(target, level, keepers));
  const applications = holds.flatMap(({ target }) => [
    target,
    ...keepersAmong(target, keepers).flatMap(
      ({ keeper, ref }) => (holdsBack(keeper) && keepers.get(ref)) || [],
    ),
  ]);
  for (const application of new Set(applications)) {
    const fix = await adviseOnGenerator(kube, application);
    if (fix) advice.push({ message: `${application.ref} will not stay held`, fix: `${fix}.` });
  }
  if (isBlind && holds.some(({ target }) => target.kind.count)) advice.push(UNSEEN_KEEPERS);
  return [...new Map(advice.map((each) => [each.message, each])).values()];
}
