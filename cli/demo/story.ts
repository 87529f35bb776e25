import type { Homelab } from "./homelab.ts";
import { ON_BACKUP_WAN, ON_BATTERY } from "./samples.ts";
import type { Summary } from "./scene.ts";

export interface Step {
  title: string;
  /** How Reactor hears of it. */
  cause: string;
  play(homelab: Homelab): Promise<Response>;
  expected: Summary;
  moral?: string;
}

const claiming = (sees: string) => ({ sees, matching: true, applied: "InEffect" });
const idle = (sees: string, applied = "InEffect") => ({ sees, matching: false, applied });
const outvoted = (sees: string) => idle(sees, "DeferredToOtherAutomation");

const AT_REST: Summary = {
  qbittorrent: { level: "1 replica" },
  transcoder: { level: "3 replicas" },
  backup: { level: "running" },
  [ON_BACKUP_WAN]: idle("wan=primary"),
  [ON_BATTERY]: idle("ups=online"),
};

const held = (level: string, baseline: string, ...heldBy: string[]) => ({ level, baseline, heldBy });

export const STORY: Step[] = [
  {
    title: "A quiet evening",
    cause: "upsmon posts ONLINE to /webhooks/nut",
    play: (homelab) => homelab.notify("ONLINE"),
    expected: AT_REST,
  },
  {
    title: "The fibre goes down, and the WAN fails over to a metered link",
    cause: "UniFi posts an alarm to /webhooks/unifi, and Reactor asks the console what changed",
    play: (homelab) => homelab.switchWan("backup"),
    expected: {
      ...AT_REST,
      qbittorrent: held("0 replicas", "1", ON_BACKUP_WAN),
      backup: held("suspended", "running", ON_BACKUP_WAN),
      [ON_BACKUP_WAN]: claiming("wan=backup"),
      [ON_BATTERY]: outvoted("ups=online"),
    },
    moral: "What was there is written on each target first, so it can be put back whatever crashes.",
  },
  {
    title: "Then the power fails",
    cause: "upsmon posts ONBATT to /webhooks/nut",
    play: (homelab) => homelab.notify("ONBATT"),
    expected: {
      qbittorrent: held("0 replicas", "1", ON_BACKUP_WAN, ON_BATTERY),
      transcoder: held("1 replica", "3", ON_BATTERY),
      backup: held("suspended", "running", ON_BACKUP_WAN),
      [ON_BACKUP_WAN]: claiming("wan=backup"),
      [ON_BATTERY]: claiming("ups=on-battery"),
    },
    moral: "Both now hold qbittorrent. Its baseline is still 1, not the 0 that Reactor set itself.",
  },
  {
    title: "The fibre is back, but the rack is still on battery",
    cause: "UniFi posts another alarm to /webhooks/unifi",
    play: (homelab) => homelab.switchWan("primary"),
    expected: {
      ...AT_REST,
      qbittorrent: held("0 replicas", "1", ON_BATTERY),
      transcoder: held("1 replica", "3", ON_BATTERY),
      [ON_BACKUP_WAN]: outvoted("wan=primary"),
      [ON_BATTERY]: claiming("ups=on-battery"),
    },
    moral: "The backup may run again. qbittorrent stays down, and the status says who holds it.",
  },
  {
    title: "The power returns",
    cause: "upsmon posts ONLINE to /webhooks/nut",
    play: (homelab) => homelab.notify("ONLINE"),
    expected: AT_REST,
    moral: "Everything is as it was, and no annotation is left behind.",
  },
];
