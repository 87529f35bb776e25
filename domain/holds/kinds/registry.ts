import { type Parsed, parsed, refused } from "../../parsed.ts";
import { suggest } from "../../validation/finding.ts";
import { KEEPER_NAMES, type KeeperName, OBJECT_KEEPERS } from "../keepers/keepers.ts";
import { BUILT_IN, CATALOGUE } from "./catalogue.ts";
import type { KindEntry } from "./entry.ts";
import { groupOf, kindFrom, resourceOf, type TargetKind } from "./kind.ts";
import { whyRefused } from "./refused.ts";

/** What an install may hold, beyond the built-in kinds. */
export interface KindSettings {
  /** Entries of the catalogue, as `plural.group`. */
  enabled: readonly string[];
  custom: readonly KindEntry[];
  keepers: readonly KeeperName[];
}

/** In a target block: every kind that a selector may find. */
export const ANY_KIND = "*";

export const KINDS_SETTING = "REACTOR_KINDS (kinds.enabled in the chart)";
export const KEEPERS_SETTING = "REACTOR_KEEPERS (keepers in the chart)";

function createRegistry({ enabled, custom, keepers }: KindSettings) {
  const known = new Map(
    [...BUILT_IN, ...CATALOGUE, ...custom].map(kindFrom).map((kind) => [kind.name, kind]),
  );
  const keeperKinds = OBJECT_KEEPERS.map((keeper) => {
    const kind = keeper.kind(known.get(keeper.kindName), keepers.includes(keeper.name));
    known.set(kind.name, kind);
    return { keeper, kind };
  });
  const nameable = [...known.values()].filter(
    (kind) => kind.isBuiltIn || custom.includes(kind.entry) || enabled.includes(resourceOf(kind)),
  );
  const keeping = keeperKinds.flatMap(({ keeper, kind }) => (keepers.includes(keeper.name) ? kind : []));
  return { known, nameable, keeping, keepers, enabled: new Set([...nameable, ...keeping]) };
}

// Refs are plain text, and almost every rule needs the kind behind one. So the kinds are a table like
// `PROVIDERS`, which differs only in that a command fills it in from the settings before it does anything else.
let registry = createRegistry({ enabled: [], custom: [], keepers: [] });

export function useKinds(settings: Partial<KindSettings>): void {
  registry = createRegistry({ enabled: [], custom: [], keepers: [], ...settings });
}

/** Every kind that this version could hold, turned on or not. */
export const knownKinds = (): TargetKind[] => [...registry.known.values()];
/** Those that an Automation may name. */
export const nameableKinds = (): readonly TargetKind[] => registry.nameable;
/** Those of the keepers that are turned on. */
export const keeperKinds = (): readonly TargetKind[] => registry.keeping;
/** Both of those together: all that this install may write. */
export const enabledKinds = (): TargetKind[] => [...registry.enabled];

export const isEnabled = (kind: TargetKind | undefined): boolean =>
  kind !== undefined && registry.enabled.has(kind);
export const holdsBack = (keeper: KeeperName): boolean => registry.keepers.includes(keeper);
export const enabledKeepers = (): KeeperName[] => KEEPER_NAMES.filter(holdsBack);

export const findKind = (name: string): TargetKind | undefined => registry.known.get(name);

/** For the kind of a ref that Reactor has made itself. */
export function kindNamed(name: string): TargetKind {
  const kind = findKind(name);
  if (!kind) throw new Error(`${name} is not a kind that this version knows`);
  return kind;
}

type KindName = { kind: string; apiVersion?: string };

const answersTo =
  ({ kind, apiVersion }: KindName) =>
  (each: TargetKind) =>
    each.entry.kind === kind &&
    (apiVersion === undefined || groupOf(apiVersion) === groupOf(each.apiVersion));

/** The kinds that a target block stands for, or why it stands for none. */
export function resolveKinds(block: KindName): Parsed<TargetKind[]> {
  if (block.kind === ANY_KIND)
    return parsed(
      registry.nameable.filter(({ namespaced, entry }) => namespaced && (entry.foundBy ?? "*") === "*"),
    );
  const [first, ...others] = registry.nameable.filter(answersTo(block));
  if (!first) return refused(whyNotNameable(block));
  // A built-in kind keeps its bare name, or enabling a namesake would break the Automations that are there.
  if (others.length === 0 || first.isBuiltIn) return parsed([first]);
  const choices = [first, ...others].map(({ apiVersion }) => apiVersion).join(" or ");
  return refused(`several enabled kinds are called ${block.kind}; add apiVersion: ${choices}`);
}

function whyNotNameable(block: KindName): string {
  const { kind, apiVersion } = block;
  const known = knownKinds().find(answersTo(block));
  if (known) return `${kind} ${howToEnable(known.name)}`;
  const reason = whyRefused(kind, apiVersion && groupOf(apiVersion));
  if (reason) return `${kind} is refused: ${reason}`;
  const namesake = knownKinds().find(answersTo({ kind }));
  if (namesake) return `${kind} is not a kind of ${apiVersion}; did you mean ${namesake.apiVersion}?`;
  const names = [...new Set(registry.nameable.map(({ entry }) => entry.kind))];
  return `"${kind}" is not allowed; ${suggest(kind, names)}`;
}

/** The rest of a sentence about a kind that is off. */
export function howToEnable(name: string): string {
  const kind = findKind(name);
  if (!kind) return "is not enabled; add its entry to REACTOR_KINDS_FILE (kinds.custom in the chart)";
  if (CATALOGUE.includes(kind.entry)) return `is not enabled; add ${resourceOf(kind)} to ${KINDS_SETTING}`;
  const keeper = OBJECT_KEEPERS.find(({ kindName }) => kindName === name)?.name;
  return `is held only as a keeper of its target, with ${keeper} in ${KEEPERS_SETTING}`;
}
