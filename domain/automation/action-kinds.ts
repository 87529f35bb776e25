import type { KindEntry } from "../holds/kinds/entry.ts";
import type { TargetKind } from "../holds/kinds/kind.ts";
import { ANY_KIND, nameableKinds, resolveKinds } from "../holds/kinds/registry.ts";
import type { StructuralSchema } from "../resources/definition.ts";
import { celHas, celList } from "../resources/schema.ts";
import type { ActionType } from "./action-types.ts";
import type { TargetSpec } from "./target-schema.ts";

// Which kinds an action may name depends on the settings. The rules are said twice: in code, and in CEL for the CRD.

type Resolved = { ok: true; value: TargetKind[] } | { ok: false; message: string; field?: keyof TargetSpec };

const SCALE = "kubernetes.scale";
const PLACES = ["namespace", "namespaceSelector"] as const;

const needsCount = (counted: string) => `${SCALE} needs a target of kind ${counted}`;
const takesNoPlace = (kind: string, field: string) => `a ${kind} is cluster-scoped, so it takes no ${field}`;
const NEEDS_NAME = "this kind is held by name only, so it takes no selector or namespaceSelector";

/** The kinds that an action acts on in this install, or why it can act on none. */
export function kindsOfAction(type: ActionType, target: TargetSpec): Resolved {
  const resolved = resolveKinds(target);
  if (!resolved.ok) return { ok: false, message: resolved.error, field: "kind" };
  const kinds = resolved.value.filter(({ count }) => count || type !== SCALE);
  const [kind] = kinds;
  if (!kind) return { ok: false, message: needsCount(kindLists().counted.join(" or ")) };
  if (target.kind === ANY_KIND) return { ok: true, value: kinds };
  const place = PLACES.find((field) => target[field] !== undefined);
  if (place && !kind.namespaced)
    return { ok: false, message: takesNoPlace(target.kind, place), field: place };
  if (kind.entry.foundBy === "name" && (target.selector || target.namespaceSelector))
    return { ok: false, message: NEEDS_NAME, field: "kind" };
  return { ok: true, value: kinds };
}

/** The lists that the CRD's rules are made from. The chart works the same ones out from its values. */
export function kindLists() {
  const kinds = nameableKinds();
  const names = [...new Set(kinds.map(({ entry }) => entry.kind))];
  const called = (name: string) => kinds.filter(({ entry }) => entry.kind === name);
  const whereAll = (test: (entry: KindEntry) => unknown) =>
    names.filter((name) => called(name).every(({ entry }) => test(entry)));
  const uncounted = whereAll(({ scale }) => !scale);
  return {
    names,
    shared: names.filter((name) => called(name).length > 1 && !called(name)[0]?.isBuiltIn),
    counted: names.filter((name) => !uncounted.includes(name)),
    uncounted,
    clusterScoped: whereAll(({ clusterScoped }) => clusterScoped),
    nameOnly: whereAll(({ foundBy }) => foundBy === "name"),
  };
}

export type KindList = keyof ReturnType<typeof kindLists>;

/** Any version of its group will do. An older API server prices anything that splits a text as if it were endless. */
export const isKindInCel = (kind: string, groupPrefix: string): string =>
  `self.target.kind == '${kind}' && self.target.apiVersion.startsWith('${groupPrefix}')`;

/**
 * The rules on an action. Each lets a kind that it does not list pass, and leaves it to the enum: before 1.30 the
 * API server runs these on a write of status too, which must go through for a kind that was turned off.
 */
export function kindRules(
  inCel: (list: KindList) => string,
  inWords: (list: KindList) => string,
  isAnyKind: string,
) {
  const unlessIn = (list: KindList, rule: string) =>
    `!has(self.target) || !(self.target.kind in ${inCel(list)}) || ${rule}`;
  const has = (field: string) => celHas(field, "self.target");
  return [
    { rule: unlessIn("uncounted", `self.type != '${SCALE}'`), message: needsCount(inWords("counted")) },
    ...PLACES.map((field) => ({
      rule: unlessIn("clusterScoped", `!${has(field)}`),
      message: takesNoPlace(inWords("clusterScoped"), field),
    })),
    {
      rule: unlessIn("nameOnly", `!${has("selector")} && !${has("namespaceSelector")}`),
      message: NEEDS_NAME,
    },
    {
      rule: unlessIn("shared", has("apiVersion")),
      message: "several enabled kinds have this name; add apiVersion",
    },
    {
      rule: unlessIn("names", `!${has("apiVersion")} || ${isAnyKind}`),
      message: "no enabled kind has this name and this apiVersion",
    },
  ];
}

/** Closes the list of kinds in the schema of an Automation's spec, so that a typo is not found in mid-outage. */
export function closeKinds(spec: StructuralSchema): StructuralSchema {
  const lists = kindLists();
  const rules = kindRules(
    (list) => celList(lists[list]),
    (list) => lists[list].join(" or "),
    nameableKinds()
      .map(({ entry }) => isKindInCel(entry.kind, entry.apiVersion.replace(/\/.*/, "/")))
      .join(" || "),
  );
  for (const field of ["actions", "onExit"]) {
    const action = spec.properties?.[field]?.items ?? {};
    Object.assign(action.properties?.target?.properties?.kind ?? {}, { enum: [...lists.names, ANY_KIND] });
    action["x-kubernetes-validations"] = [...(action["x-kubernetes-validations"] as object[]), ...rules];
  }
  return spec;
}
