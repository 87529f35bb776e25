import { writeFileSync } from "node:fs";
import { REFERENCE_PATH, resourceReference } from "./resource-reference.ts";

writeFileSync(new URL(`../${REFERENCE_PATH}`, import.meta.url), resourceReference());
