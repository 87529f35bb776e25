import { stringify } from "yaml";
import { customResourceDefinition } from "../../domain/resources/definition.ts";
import { RESOURCES } from "../../domain/resources/index.ts";

/** As YAML 1.1, which is how kubectl reads it. */
export function crds(): void {
  const options = { version: "1.1", aliasDuplicateObjects: false, lineWidth: 0 } as const;
  const documents = RESOURCES.map((resource) => stringify(customResourceDefinition(resource), options));
  process.stdout.write(documents.join("---\n"));
}
