import { readFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "./commands.ts";

/** The YAML block of a page that holds this text, with the example address replaced by a real one. */
export function yamlFromDocs(page: string, containing: string, ingestUrl: string) {
  const blocks = readFileSync(join(ROOT, "docs", page), "utf8").matchAll(/^```yaml\n(.*?)^```/gms);
  const block = [...blocks].map(([, yaml]) => yaml).find((yaml) => yaml.includes(containing));
  if (!block) throw new Error(`docs/${page} has no YAML block with ${containing}`);
  return block.replaceAll("http://reactor.example:9090", ingestUrl);
}
