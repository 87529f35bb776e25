import { type Fields, recordsOf, slugOf, textOf } from "./fields.ts";
import { type Findings, namedKeys } from "./findings.ts";

/** The name that an outlet has until someone says what is plugged into it. */
export const PLACEHOLDER_OUTLET_NAME = /^ *[Oo]utlet[ _-]+[0-9]+ *$/;

const RELAY = new Map<unknown, string>([
  [true, "on"],
  [false, "off"],
]);

/** `outlet.<name or index>`, of the first device that has outlets. Gateways send an empty table. */
export function readOutlets(adopted: Fields[]): Findings {
  const table =
    adopted.map((device) => recordsOf(device.outlet_table)).find(({ length }) => length > 0) ?? [];
  const identified = table.filter((outlet) => labelOf(outlet) !== "");
  return namedKeys(
    identified.map((outlet) => [`outlet.${labelOf(outlet)}`, RELAY.get(outlet.relay_state)]),
    "outlet-name-shared",
  );
}

function labelOf({ name, index }: Fields): string {
  const slug = PLACEHOLDER_OUTLET_NAME.test(textOf(name) ?? "") ? "" : slugOf(name);
  return slug || (Number.isSafeInteger(index) ? String(index) : "");
}
