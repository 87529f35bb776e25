import { writeFileSync } from "node:fs";
import { kindsReference } from "./kinds-reference.ts";
import { REFERENCE_PATH, resourceReference } from "./resource-reference.ts";

writeFileSync(new URL(`../${REFERENCE_PATH}`, import.meta.url), resourceReference());
writeFileSync(new URL("../docs/reference/kinds.md", import.meta.url), kindsReference());
