import { z } from "zod";
import { OBJECT_KEEPERS } from "../holds/keepers/keepers.ts";
import { BUILT_IN, CATALOGUE } from "../holds/kinds/catalogue.ts";
import { type KindEntry, kindEntry } from "../holds/kinds/entry.ts";
import { groupKindOf, groupOf, resourceOf } from "../holds/kinds/kind.ts";
import { whyRefused } from "../holds/kinds/refused.ts";
import { API_GROUP } from "../resources/names.ts";
import { isEqual } from "../status/merge-patch.ts";
import { error, type Finding, formatPath } from "./finding.ts";
import { decodeText, readManifests } from "./manifests.ts";
import { checkSchema } from "./schema-findings.ts";

const ENTRIES = z.array(kindEntry);

/** A user's own entries. Each fault has the file, the line and the cause. */
export function readCustomKinds(file: string, bytes: Uint8Array): { entries: KindEntry[]; faults: string[] } {
  const { manifests, faults: syntax } = readManifests(decodeText(bytes));
  const faults = syntax.map(({ line, message }) => ({ line, message }));
  const entries: KindEntry[] = [];
  for (const manifest of manifests) {
    const { findings, data = [] } = checkSchema(ENTRIES, manifest);
    for (const [index, entry] of data.entries()) {
      const refusal = whyNotAllowed(entry, entries);
      if (refusal) findings.push(error([index, "kind"], refusal));
      entries.push(entry);
    }
    for (const { path, message } of findings satisfies Finding[]) {
      const field = formatPath(path.slice(1));
      faults.push({ line: manifest.locate(path).line, message: field ? `${field}: ${message}` : message });
    }
  }
  return {
    entries,
    faults: faults.sort((a, b) => a.line - b.line).map(({ line, message }) => `${file}:${line}: ${message}`),
  };
}

function whyNotAllowed(entry: KindEntry, earlier: readonly KindEntry[]): string | undefined {
  const [name, group] = [groupKindOf(entry), groupOf(entry.apiVersion)];
  const isNamesake = (other: KindEntry) =>
    groupKindOf(other) === name || resourceOf(other) === resourceOf(entry);
  const refusal = whyRefused(entry.kind, group) ?? whyRefused(entry.plural, group);
  if (refusal) return `${name} is refused: ${refusal}`;
  if (group === API_GROUP) return `${name} is refused: it is Reactor's own`;
  if (earlier.some(isNamesake)) return `${name} has an entry already`;

  const listed = [...BUILT_IN, ...CATALOGUE].find(isNamesake);
  if (!listed) {
    const keeper = OBJECT_KEEPERS.find(({ kindName }) => kindName === name);
    return (
      keeper && `${name} is held as a keeper of its target; add ${keeper.name} to REACTOR_KEEPERS instead`
    );
  }
  if (listed.kind !== entry.kind || listed.plural !== entry.plural)
    return `to replace the entry for ${resourceOf(listed)}, write kind: ${listed.kind} and plural: ${listed.plural}`;
  // Their baselines are plain values, which earlier releases have written too.
  const switchOf = ({ scale, pause, pauseInstead, clusterScoped }: KindEntry) => [
    scale,
    pause,
    pauseInstead,
    clusterScoped,
  ];
  return BUILT_IN.includes(listed) && !isEqual(switchOf(listed), switchOf(entry))
    ? `${listed.kind} is built in, so an entry for it must keep ${JSON.stringify({ scale: listed.scale, pause: listed.pause, clusterScoped: listed.clusterScoped })}`
    : undefined;
}
