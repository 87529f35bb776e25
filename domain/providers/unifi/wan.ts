import { isRecord } from "../../parsed.ts";
import type { Disagreement, KeysRead } from "./fields.ts";
import { amountOf, type Fields, fieldsOf, recordsOf, slugOf, textOf } from "./fields.ts";
import type { Thresholds } from "./options.ts";

interface Link {
  index: number;
  block: Fields;
}

interface Uplink {
  wan?: "primary" | "backup";
  /** What the console's other tables call the live link: `WAN`, `WAN2`… */
  label?: string;
  disagreements: Disagreement[];
}

/** `wan`, `wan.quality` and `isp`. `health` is undefined when it could not be fetched. */
export function readWan(devices: Fields[], health: Fields | undefined, thresholds: Thresholds): KeysRead {
  const gateway = devices.find((device) => linksOf(device).length > 0);
  if (!gateway) return { state: {} };

  const { wan, label, disagreements } = liveUplink(gateway);
  const ofLiveLink = (table: unknown) => (label === undefined ? undefined : fieldsOf(table)[label]);

  const status = textOf(ofLiveLink(gateway.last_wan_status));
  if (status !== undefined && status !== "online") disagreements.push("wan-not-online");

  const statistics = fieldsOf(ofLiveLink(health?.uptime_stats));
  const anyHasUptime = Object.values(fieldsOf(health?.uptime_stats)).some(hasUptime);
  if (label !== undefined && anyHasUptime && !hasUptime(statistics))
    disagreements.push("wan-health-disagrees");

  const carriers = [fieldsOf(ofLiveLink(gateway.active_geo_info)).isp_name, health?.isp_name, gateway.isp];
  // A failed request must not read as a change of carrier.
  const isp = carriers.map(slugOf).find(Boolean) ?? (health && "unknown");

  return { state: { wan, "wan.quality": qualityOf(statistics, thresholds), isp }, disagreements };
}

function linksOf(device: Fields): Link[] {
  return Object.entries(device).flatMap(([field, block]) => {
    const index = Number(/^wan(\d+)$/.exec(field)?.[1]);
    return index >= 1 && isRecord(block) ? [{ index, block }] : [];
  });
}

/** A cellular link never has `is_uplink`: in a failover to it, only the uplink's interface name tells. */
function liveUplink(gateway: Fields): Uplink {
  const links = linksOf(gateway);
  const uplinkName = textOf(fieldsOf(gateway.uplink).name);
  const claiming = links.filter(({ block }) => block.is_uplink === true);
  const claimed = sole(claiming);
  const named = sole(
    links.filter(({ block }) => uplinkName && [block.ifname, block.name].includes(uplinkName)),
  );

  if (claimed) {
    const disagrees = named !== undefined && roleOf(named) !== roleOf(claimed);
    return uplinkOver(claimed, disagrees ? ["wan-uplink-disagrees"] : []);
  }
  if (named) return uplinkOver(named, ["wan-uplink-unclaimed"]);
  if (claiming.length > 1) return { wan: "backup", disagreements: ["wan-uplink-ambiguous"] };
  return { disagreements: [] };
}

const sole = (links: Link[]) => (links.length === 1 ? links[0] : undefined);

const roleOf = ({ index }: Link) => (index === 1 ? "primary" : "backup");

const uplinkOver = (link: Link, disagreements: Disagreement[]): Uplink => ({
  wan: roleOf(link),
  label: link.index === 1 ? "WAN" : `WAN${link.index}`,
  disagreements,
});

const hasUptime = (statistics: unknown) => Boolean(amountOf(fieldsOf(statistics).uptime));

function qualityOf(statistics: Fields, { minAvailabilityPercent, maxLatencyMs }: Thresholds) {
  const availability = figureOf(statistics, "availability");
  if (availability === undefined) return undefined;
  const latency = figureOf(statistics, "latency_average");
  const slow = latency !== undefined && latency > maxLatencyMs;
  return slow || availability < minAvailabilityPercent ? "degraded" : "good";
}

/** The link's own figure, or else the mean of its monitors'. */
function figureOf(statistics: Fields, field: string): number | undefined {
  const monitors = [...recordsOf(statistics.monitors), ...recordsOf(statistics.alerting_monitors)];
  const figures = monitors.flatMap((monitor) => amountOf(monitor[field]) ?? []);
  const mean =
    figures.length > 0 ? figures.reduce((sum, figure) => sum + figure) / figures.length : undefined;
  return amountOf(statistics[field]) ?? mean;
}

/** A failover changes the link and the carrier together, so one without the other is worth a look. */
export function loneMoves(previous: KeysRead["state"], current: KeysRead["state"]): Disagreement[] {
  const values = [previous.wan, current.wan, previous.isp, current.isp];
  if (values.some((value) => value === undefined || value === "unknown")) return [];
  const wanMoved = previous.wan !== current.wan;
  const ispMoved = previous.isp !== current.isp;
  if (wanMoved === ispMoved) return [];
  return [wanMoved ? "wan-moved-without-isp" : "isp-moved-without-wan"];
}
