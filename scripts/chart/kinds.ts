import { isKindInCel, kindRules } from "../../domain/automation/action-kinds.ts";
import { BUILT_IN, CATALOGUE } from "../../domain/holds/kinds/catalogue.ts";
import type { KindEntry } from "../../domain/holds/kinds/entry.ts";
import { groupOf } from "../../domain/holds/kinds/kind.ts";
import { REFUSED } from "../../domain/holds/kinds/refused.ts";

/** What roles and the CRD depend on. */
const outline = ({ apiVersion, kind, plural, clusterScoped, scale, foundBy }: KindEntry) => ({
  apiVersion,
  kind,
  plural,
  clusterScoped,
  scale,
  foundBy,
});

/** What `templates/_kinds.tpl` needs to know of the catalogue. */
export const kindsFile = () => ({
  builtIn: BUILT_IN.map(outline),
  catalogue: CATALOGUE.map(outline),
  refused: REFUSED.map(({ apiVersion, ...rest }) => ({ group: groupOf(apiVersion), ...rest })),
  rules: kindRules(
    (list) => `<${list}>`,
    (list) => `<${list} in words>`,
    "<any kind>",
  ),
  isKind: isKindInCel("%s", "%s"),
});
