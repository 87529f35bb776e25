import { type Advice, adviseOnHold, UNSEEN_KEEPERS } from "../../domain/holds/keepers/advice.ts";
import { OBJECT_KEEPERS } from "../../domain/holds/keepers/keepers.ts";
import type { TargetRef } from "../../domain/holds/kinds/ref.ts";
import { holdsBack, kindNamed } from "../../domain/holds/kinds/registry.ts";
import type { Target } from "../../domain/holds/kinds/target.ts";
import type { KubeClient } from "./client.ts";
import { listTargets } from "./target-reads.ts";

/** For `plan` and `doctor`: what would undo these holds, as far as this account may read that. */
export async function adviseOnHolds(
  kube: KubeClient,
  holds: readonly { target: Target; level: number }[],
  namespace: string | undefined,
): Promise<Advice[]> {
  if (holds.length === 0) return [];
  const keepers = new Map<TargetRef, Target>();
  let isBlind = false;
  for (const { name, kindName } of OBJECT_KEEPERS.filter((keeper) => !holdsBack(keeper.name))) {
    const listed = await listTargets(kube, kindNamed(kindName), namespace).catch(() => "forbidden");
    for (const { target } of Array.isArray(listed) ? listed : []) keepers.set(target.ref, target);
    // A GitOps tool leaves its mark on the target. An autoscaler leaves none.
    isBlind ||= listed === "forbidden" && name === "hpa";
  }
  const advice = holds.flatMap(({ target, level }) => adviseOnHold(target, level, keepers));
  if (isBlind && holds.some(({ target }) => target.kind.count)) advice.push(UNSEEN_KEEPERS);
  return [...new Map(advice.map((each) => [each.message, each])).values()];
}
