import { qualified } from "../../resources/names.ts";
import type { KubeObject } from "../../resources/object.ts";
import { count as countOf } from "../../wording.ts";
import { BASELINE_FIELDS } from "../annotations.ts";
import { BUILT_IN } from "./catalogue.ts";
import type { KindEntry } from "./entry.ts";
import { type Expression, expression } from "./expression.ts";
import { type Fields, hasFields, type Pointer, stepsOf } from "./fields.ts";

/** Words for the levels that are not a number of replicas. */
export type LevelWords = Readonly<Record<number, string>>;

/** How a kind's fields map onto levels. A level is a number, and lower is more restrictive, so one fold serves all. */
export interface Levels {
  /** Every field that a hold may write. */
  pointers: readonly Pointer[];
  words: LevelWords;
  levelOf(fields: Fields): number;
  /** The fields at a level. Whatever that level says nothing about is as in the baseline. */
  fieldsAt(level: number, baseline: Fields): Fields;
  /** For a baseline that is partly old and partly newly declared: the nearest that the API server would accept. */
  madeValid?(fields: Fields): Fields;
}

/** What a keeper's object says of its targets. */
export interface Keeping {
  /** The refs of those whose level it would undo. */
  keeps: string[];
  /** They may be in another cluster, so a namesake here counts only if it names this keeper too. */
  deploysElsewhere?: boolean;
}

/** An entry of the catalogue, ready for use. */
export interface TargetKind extends Levels {
  entry: KindEntry;
  /** As refs write it: the bare kind for the four built-in ones, and else `Kind.group`. */
  name: string;
  apiVersion: string;
  plural: string;
  namespaced: boolean;
  isBuiltIn: boolean;
  /** The chart value without which an install has no rights on this kind, and which Automations need it. */
  optIn?: { value: string; forOneThat: string };
  /** The field that counts its pods, if it has one. */
  count?: Pointer;
  /** The count is written through the scale subresource. */
  usesScale: boolean;
  baselineAnnotation: string;
  stopped?: Expression;
  ready?: Expression;
  skip?: Expression;
  workload?: Expression;
  declines: { when: Expression; reason: string; message: string }[];
  readKeeper?(object: KubeObject): Keeping;
}

/** The count of a kind that has only `scale: subresource`. A live read puts the object's Scale there. */
export const SCALE_COUNT = "/scale/spec/replicas";

/** The API group, which is empty for the core one. */
export const groupOf = (apiVersion: string): string => apiVersion.replace(/(^v\d\w*$|\/.*)/, "");

const withGroup = (name: string, apiVersion: string) => [name, groupOf(apiVersion)].filter(Boolean).join(".");

/** `Kind.group`, also for a kind whose name leaves the group out. */
export const groupKindOf = ({ kind, apiVersion }: Pick<KindEntry, "kind" | "apiVersion">): string =>
  withGroup(kind, apiVersion);

/** `plural.group`, as kubectl and `REACTOR_KINDS` write a resource. */
export const resourceOf = ({ plural, apiVersion }: Pick<KindEntry, "plural" | "apiVersion">): string =>
  withGroup(plural, apiVersion);

const BUILT_IN_NAMES = new Map(BUILT_IN.map((entry) => [groupKindOf(entry), entry.kind]));

/** What refs call a kind, known or not. */
export function kindNameOf(type: Pick<KindEntry, "kind" | "apiVersion">): string {
  const groupKind = groupKindOf(type);
  return BUILT_IN_NAMES.get(groupKind) ?? groupKind;
}

export const describeLevel = ({ words }: Pick<Levels, "words">, level: number): string =>
  words[level] ?? countOf(level, "replica");

/** The same for a field of status, where programs compare with `1 replicas`. */
export const levelInStatus = ({ words }: Pick<Levels, "words">, level: number): string =>
  words[level] ?? `${level} replicas`;

const BUILT_IN_TRAITS: Record<string, Partial<TargetKind>> = {
  CronJob: { words: ["suspended", "running"] },
  Node: {
    words: ["cordoned", "schedulable"],
    optIn: { value: "rbac.allowNodeActions", forOneThat: "cordons" },
  },
};

export function kindFrom(entry: KindEntry): TargetKind {
  const { apiVersion, plural, scale, stopped, ready, skip, workloads, decline = [] } = entry;
  const name = kindNameOf(entry);
  const isBuiltIn = BUILT_IN_NAMES.has(groupKindOf(entry));
  const count = scale === "subresource" ? SCALE_COUNT : scale;
  const levels = levelsOf(entry, count);
  const compile = (text?: string) => (text === undefined ? undefined : expression(text));
  return {
    ...levels,
    entry,
    name,
    apiVersion,
    plural,
    namespaced: !entry.clusterScoped,
    isBuiltIn,
    count,
    usesScale: count === SCALE_COUNT || (isBuiltIn && count !== undefined),
    baselineAnnotation: isBuiltIn
      ? qualified(`baseline-${stepsOf(levels.pointers[0] ?? "").at(-1)}`)
      : BASELINE_FIELDS,
    stopped: compile(stopped),
    ready: compile(ready),
    skip: compile(skip),
    workload: workloads === "owned" ? undefined : compile(workloads),
    declines: decline.map((rule) => ({ ...rule, when: expression(rule.when) })),
    ...BUILT_IN_TRAITS[name],
  };
}

/** Level 0 is the `pause` fields if the kind has them. Any other level is its count, or 1 if it has none. */
function levelsOf(
  { pause, pauseInstead = {}, defaultCount = 1 }: KindEntry,
  count: Pointer | undefined,
): Levels {
  const switchIn = (fields: Fields): Fields | undefined =>
    Object.keys(pauseInstead).some((pointer) => fields[pointer] != null) ? pauseInstead : pause;
  const countIn = (fields: Fields) => (count ? Number(fields[count] ?? defaultCount) : 1);
  const switchedOn = (off: Fields) =>
    Object.entries(off).map(([pointer, value]) => [pointer, typeof value === "boolean" ? !value : null]);

  return {
    pointers: [...new Set([...(count ? [count] : []), ...Object.keys({ ...pause, ...pauseInstead })])],
    words: pause ? ["paused", ...(count ? [] : ["running"])] : [],
    levelOf(fields) {
      const off = switchIn(fields);
      return off && hasFields(fields, off) ? 0 : countIn(fields);
    },
    fieldsAt(level, baseline) {
      const off = switchIn(baseline);
      if (off && level === 0) return { ...baseline, ...off };
      const running = {
        ...baseline,
        ...(off && hasFields(baseline, off) && Object.fromEntries(switchedOn(off))),
      };
      return count && countIn(running) !== level ? { ...running, [count]: level } : running;
    },
  };
}
