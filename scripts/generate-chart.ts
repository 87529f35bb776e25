// Writes the chart's generated files. Run it after changing a resource's schema or values.yaml.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { CHART, generatedFiles } from "./chart/generated-files.ts";

for (const [path, content] of generatedFiles()) writeFileSync(join(CHART, path), content);
