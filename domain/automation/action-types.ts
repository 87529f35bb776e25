import type { TargetKindName } from "../targets/kinds.ts";

export interface ActionTraits {
  /** A level action holds a state and is arbitrated. An edge action happens once, on a transition. */
  nature: "level" | "edge";
  /** The blocks that this type requires. They are rejected on every type that does not list them. */
  requires: readonly string[];
  /** The optional field that states its level. */
  levelField?: "replicas" | "suspended" | "cordoned";
  kinds?: readonly TargetKindName[];
}

const WORKLOADS = ["Deployment", "StatefulSet"] as const;

const level = (levelField: ActionTraits["levelField"], kinds: ActionTraits["kinds"]): ActionTraits => ({
  nature: "level",
  requires: ["target"],
  levelField,
  kinds,
});
const edge = (block: string): ActionTraits => ({ nature: "edge", requires: [block] });

export const ACTION_TYPES = {
  "kubernetes.scale": level("replicas", WORKLOADS),
  "kubernetes.cronjob.suspend": level("suspended", ["CronJob"]),
  "kubernetes.cordon": level("cordoned", ["Node"]),
  "kubernetes.resize": { nature: "level", requires: ["target", "resize"], kinds: WORKLOADS } as ActionTraits,
  "kubernetes.restart": { ...edge("target"), kinds: WORKLOADS } as ActionTraits,
  "http.request": edge("request"),
  "notification.ntfy": edge("notification"),
  "notification.discord": edge("notification"),
  "notification.slack": edge("notification"),
  "homeassistant.service": edge("homeAssistant"),
  "qbittorrent.pause": edge("qbittorrent"),
  "qbittorrent.resume": edge("qbittorrent"),
  "unifi.wlan.enable": edge("wlan"),
  "unifi.wlan.disable": edge("wlan"),
  "unifi.poe.cycle": edge("poe"),
  "unifi.outlet.cut": edge("outlet"),
  "unifi.outlet.restore": edge("outlet"),
} satisfies Record<string, ActionTraits>;

export type ActionType = keyof typeof ACTION_TYPES;

export const ACTION_TYPE_NAMES = Object.keys(ACTION_TYPES) as [ActionType, ...ActionType[]];

export const typesWhere = (test: (traits: ActionTraits) => boolean): ActionType[] =>
  ACTION_TYPE_NAMES.filter((type) => test(ACTION_TYPES[type]));

export const isLevelAction = ({ type }: { type: ActionType }): boolean =>
  ACTION_TYPES[type].nature === "level";

/** Notifications go ahead of stages, and whatever became of the targets. */
export const isNotification = ({ type }: { type: string }): boolean => type.startsWith("notification.");

export const isEdgeAction = (action: { type: ActionType }): boolean => !isLevelAction(action);
