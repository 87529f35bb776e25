import { addressOf, kindOf } from "../holds/kinds/ref.ts";
import { knownKinds } from "../holds/kinds/registry.ts";
import { API_VERSION } from "../resources/names.ts";
import type { Load } from "./survey.ts";

/** Pauses on battery, in a dry run, what a selector could find. Without a `namespace` it needs a trusted one. */
export function firstAutomation(
  loads: readonly Load[],
  namespace: string | undefined,
  isSystem: (namespace: string) => boolean,
) {
  const actions = loads.flatMap(({ ref, why }) => {
    const address = addressOf(ref);
    if (why || (!namespace && isSystem(address.namespace ?? ""))) return [];
    const { entry, isBuiltIn } = kindOf(ref);
    const isShared = !isBuiltIn && knownKinds().filter((each) => each.entry.kind === entry.kind).length > 1;
    const target = {
      apiVersion: isShared ? entry.apiVersion : undefined,
      kind: entry.kind,
      namespace: namespace ? undefined : address.namespace,
      name: address.name,
    };
    return { type: "kubernetes.pause", target };
  });
  return {
    apiVersion: API_VERSION,
    kind: "Automation",
    metadata: { name: "shed-on-battery", namespace },
    spec: { dryRun: true, when: { provider: "nut", state: { ups: "on-battery" }, for: "30s" }, actions },
  };
}
