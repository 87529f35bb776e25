import { readFile } from "node:fs/promises";
import { KEEPER_NAMES, type KeeperName } from "../../domain/holds/keepers/keepers.ts";
import { BUILT_IN, CATALOGUE } from "../../domain/holds/kinds/catalogue.ts";
import type { KindEntry } from "../../domain/holds/kinds/entry.ts";
import { groupKindOf, resourceOf } from "../../domain/holds/kinds/kind.ts";
import { whyRefused } from "../../domain/holds/kinds/refused.ts";
import type { KindSettings } from "../../domain/holds/kinds/registry.ts";
import { suggest } from "../../domain/validation/finding.ts";
import { messageOf } from "../log.ts";
import type { Environment, SettingsReader } from "./reader.ts";
import { readSettings } from "./settings.ts";

const FILE = "REACTOR_KINDS_FILE";

export const readKindsPath = (reader: SettingsReader): string | undefined => reader.text(FILE);

export function readKindSettings(reader: SettingsReader, custom: readonly KindEntry[] = []): KindSettings {
  return { enabled: readEnabled(reader, custom), custom, keepers: readKeepers(reader) };
}

/** The kinds and keepers that the settings turn on. Stops with every fault at once. */
export async function loadKindSettings(environment: Environment = process.env): Promise<KindSettings> {
  const path = readSettings(readKindsPath, environment);
  const { entries, faults } = path ? await loadKindsFile(path) : { entries: [], faults: [] };
  return readSettings((reader) => {
    for (const fault of faults) reader.fault(`${FILE}:`, fault);
    return readKindSettings(reader, entries);
  }, environment);
}

async function loadKindsFile(path: string): Promise<{ entries: KindEntry[]; faults: string[] }> {
  // A worker without such a file need not load a YAML parser.
  const { readCustomKinds } = await import("../../domain/validation/custom-kinds.ts");
  return readFile(path).then(
    (bytes) => readCustomKinds(path, bytes),
    (error) => ({ entries: [], faults: [`${path} cannot be read (${error.code ?? messageOf(error)})`] }),
  );
}

function readEnabled(reader: SettingsReader, custom: readonly KindEntry[]): string[] {
  const names = CATALOGUE.map(resourceOf);
  return reader.list("REACTOR_KINDS").flatMap((given) => {
    if (given === "*") return names;
    const typed = given.toLowerCase();
    const entry = [...BUILT_IN, ...CATALOGUE, ...custom].find((each) =>
      [resourceOf(each), groupKindOf(each).toLowerCase()].includes(typed),
    );
    if (entry) return resourceOf(entry);
    const [plural = "", ...group] = typed.split(".");
    const refusal = whyRefused(plural, group.join(".") || undefined);
    const likely = CATALOGUE.find((each) => [each.plural, each.kind.toLowerCase()].includes(plural));
    const advice = likely ? `did you mean ${resourceOf(likely)}?` : suggest(typed, names);
    const problem = refusal ? `is refused: ${refusal}` : `is not in the catalogue; ${advice}`;
    reader.fault("REACTOR_KINDS", `has the entry "${given}", which ${problem}`);
    return [];
  });
}

function readKeepers(reader: SettingsReader): KeeperName[] {
  return reader.list("REACTOR_KEEPERS").flatMap((given) => {
    const keeper = KEEPER_NAMES.find((name) => name === given.toLowerCase());
    if (!keeper)
      reader.fault(
        "REACTOR_KEEPERS",
        `has the entry "${given}", which is no keeper; ${suggest(given, KEEPER_NAMES)}`,
      );
    return keeper ?? [];
  });
}
