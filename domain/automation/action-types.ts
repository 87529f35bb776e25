/** Each sort of hold has a driver, and is arbitrated apart from the others on the same target. */
export const DRIVER_NAMES = ["level", "resize", "power"] as const;

export type DriverName = (typeof DRIVER_NAMES)[number];

export interface ActionTraits {
  /** The driver that holds its target. An edge action has none: it happens once, on a transition. */
  driver?: DriverName;
  /** The blocks that this type requires. They are rejected on every type that does not list them. */
  requires: readonly string[];
  /** The optional field that states its level. */
  levelField?: "replicas" | "suspended" | "cordoned";
  /** The level that it always asks for. */
  level?: number;
  /** Those of the built-in kinds that it takes. Without this, it takes any kind that can have its level. */
  kinds?: readonly string[];
  /** It acts with the credentials of the install, so only a trusted namespace may use it. */
  needsTrust?: boolean;
}

const WORKLOADS = ["Deployment", "StatefulSet"] as const;

const level = (levelField: ActionTraits["levelField"], kinds?: ActionTraits["kinds"]): ActionTraits => ({
  driver: "level",
  requires: ["target"],
  levelField,
  kinds,
});
const edge = (block: string): ActionTraits => ({ requires: [block] });
const onConsole = (block: string): ActionTraits => ({ ...edge(block), needsTrust: true });

export const ACTION_TYPES = {
  "kubernetes.scale": level("replicas"),
  "kubernetes.pause": { driver: "level", requires: ["target"], level: 0 } as ActionTraits,
  "kubernetes.cronjob.suspend": level("suspended", ["CronJob"]),
  "kubernetes.cordon": level("cordoned", ["Node"]),
  "kubernetes.node.powerOff": { driver: "power", requires: ["target"], kinds: ["Node"] } as ActionTraits,
  "kubernetes.resize": { driver: "resize", requires: ["target", "resize"], kinds: WORKLOADS } as ActionTraits,
  "kubernetes.restart": { ...edge("target"), kinds: WORKLOADS } as ActionTraits,
  "http.request": edge("request"),
  "notification.ntfy": edge("notification"),
  "notification.discord": edge("notification"),
  "notification.slack": edge("notification"),
  "notification.pushover": edge("notification"),
  "notification.telegram": edge("notification"),
  "notification.gotify": edge("notification"),
  "homeassistant.service": edge("homeAssistant"),
  "qbittorrent.pause": edge("qbittorrent"),
  "qbittorrent.resume": edge("qbittorrent"),
  "unifi.wlan.enable": onConsole("wlan"),
  "unifi.wlan.disable": onConsole("wlan"),
  "unifi.poe.cycle": onConsole("poe"),
  "unifi.outlet.cut": onConsole("outlet"),
  "unifi.outlet.restore": onConsole("outlet"),
} satisfies Record<string, ActionTraits>;

export type ActionType = keyof typeof ACTION_TYPES;

export const ACTION_TYPE_NAMES = Object.keys(ACTION_TYPES) as [ActionType, ...ActionType[]];

export const typesWhere = (test: (traits: ActionTraits) => boolean): ActionType[] =>
  ACTION_TYPE_NAMES.filter((type) => test(ACTION_TYPES[type]));

export const isHoldAction = ({ type }: { type: ActionType }): boolean =>
  ACTION_TYPES[type].driver !== undefined;

/** Notifications go ahead of stages, and whatever became of the targets. */
export const isNotification = ({ type }: { type: string }): boolean => type.startsWith("notification.");

export const isEdgeAction = (action: { type: ActionType }): boolean => !isHoldAction(action);
