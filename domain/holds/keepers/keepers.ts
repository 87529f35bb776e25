import type { KubeObject } from "../../resources/object.ts";
import { KEDA_PAUSED } from "../kinds/catalogue.ts";
import type { KindEntry } from "../kinds/entry.ts";
import { groupOf, kindFrom, kindNameOf, type TargetKind } from "../kinds/kind.ts";

export const KEEPER_NAMES = ["hpa", "keda", "flux", "argocd"] as const;

export type KeeperName = (typeof KEEPER_NAMES)[number];

/** A keeper that is held back by a hold on an object of its own. Flux is not: it honours a mark on the target. */
export interface ObjectKeeper {
  name: KeeperName;
  kindName: string;
  /** Its kind, from the catalogue's entry of that name if there is one. `isOn`: this install holds it back. */
  kind(listed: TargetKind | undefined, isOn: boolean): TargetKind;
  /** The level that a hold of its target implies, if any. */
  levelFor(
    target: { towards?: number; level: number },
    own: { baseline: number; held?: number },
  ): number | undefined;
  /** It would undo its target's restore too, so it is released first. */
  goesBackFirst?: boolean;
}

type ScaleTarget = { scaleTargetRef?: { apiVersion?: string; kind?: string; name: string } };

function scaleTargetOf({ metadata, spec }: KubeObject): string[] {
  const { apiVersion = "apps/v1", kind = "Deployment", name } = (spec as ScaleTarget)?.scaleTargetRef ?? {};
  return name ? [`${kindNameOf({ apiVersion, kind })}/${metadata.namespace}/${name}`] : [];
}

const [MIN, MAX] = ["/spec/minReplicas", "/spec/maxReplicas"];
/** An HPA's level is the count that its bounds pin. These two are above any count. */
const [FROM_ONE, FROM_ZERO] = [2 ** 31 - 2, 2 ** 31 - 1];
const AUTOSCALER: KindEntry = {
  apiVersion: "autoscaling/v2",
  kind: "HorizontalPodAutoscaler",
  plural: "horizontalpodautoscalers",
};

/** KEDA makes, rewrites and deletes its own HPA, so that one is never touched. */
export const isKedas = ({ metadata }: KubeObject): boolean =>
  metadata.ownerReferences?.some(({ apiVersion }) => groupOf(apiVersion) === "keda.sh") ?? false;

const hpa: ObjectKeeper = {
  name: "hpa",
  kindName: kindNameOf(AUTOSCALER),
  kind: () => ({
    ...kindFrom(AUTOSCALER),
    pointers: [MIN, MAX],
    words: { [FROM_ONE]: "autoscaling", [FROM_ZERO]: "autoscaling from 0" },
    levelOf({ [MIN]: min, [MAX]: max }) {
      if ((min ?? 1) === max) return Number(max);
      return min === 0 ? FROM_ZERO : FROM_ONE;
    },
    fieldsAt(level, baseline) {
      if (level < FROM_ONE) return { ...baseline, [MIN]: level, [MAX]: level };
      return baseline[MIN] === 0 && level === FROM_ONE ? { ...baseline, [MIN]: 1 } : baseline;
    },
    madeValid: (fields) =>
      Number(fields[MIN]) > Number(fields[MAX]) ? { ...fields, [MIN]: fields[MAX] } : fields,
    readKeeper: (object) => ({ keeps: isKedas(object) ? [] : scaleTargetOf(object) }),
  }),
  levelFor({ towards, level }, { baseline, held }) {
    if (towards === undefined) return held;
    if (towards > 0) return towards;
    // Until the target is at 0, free bounds would let it grow. From then on an ordinary HPA stands aside.
    if (level > 0 && held !== undefined) return held;
    return baseline === FROM_ZERO ? FROM_ONE : undefined;
  },
  goesBackFirst: true,
};

const FROZEN = 1;

const keda: ObjectKeeper = {
  name: "keda",
  kindName: "ScaledObject.keda.sh",
  kind(listed, isOn) {
    const kind = {
      ...(listed as TargetKind),
      readKeeper: (object: KubeObject) => ({ keeps: scaleTargetOf(object) }),
    };
    if (!isOn) return kind;
    // `kubernetes.pause` takes its target to 0. As a keeper it only has to leave the count alone, a level above that.
    return {
      ...kind,
      pointers: [...new Set([...kind.pointers, KEDA_PAUSED])],
      words: ["paused", "frozen", "running"],
      levelOf: (fields) => kind.levelOf(fields) && (fields[KEDA_PAUSED] === "true" ? FROZEN : FROZEN + 1),
      fieldsAt: (level, baseline) =>
        level === FROZEN ? { ...baseline, [KEDA_PAUSED]: "true" } : kind.fieldsAt(level, baseline),
    };
  },
  levelFor: (_target, { baseline }) => (baseline > FROZEN ? FROZEN : undefined),
};

type Application = KubeObject<
  { destination?: { server?: string; name?: string } },
  { resources?: { group?: string; kind: string; namespace?: string; name: string }[] }
>;

function readApplication({ spec, status }: Application) {
  const { server = "", name = "" } = spec?.destination ?? {};
  return {
    keeps: (status?.resources ?? []).map(({ group = "", kind, namespace, name }) =>
      [kindNameOf({ apiVersion: `${group}/`, kind }), namespace, name].filter(Boolean).join("/"),
    ),
    deploysElsewhere: !/^$|^in-cluster$|kubernetes\.default\.svc/.test(server || name),
  };
}

const argocd: ObjectKeeper = {
  name: "argocd",
  kindName: "Application.argoproj.io",
  kind: (listed) => ({
    ...(listed as TargetKind),
    readKeeper: (object) => readApplication(object as Application),
  }),
  levelFor: () => 0,
};

export const OBJECT_KEEPERS: readonly ObjectKeeper[] = [hpa, keda, argocd];

export const keeperOfKind = ({ name }: TargetKind): ObjectKeeper | undefined =>
  OBJECT_KEEPERS.find(({ kindName }) => kindName === name);
