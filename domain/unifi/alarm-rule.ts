import ipaddr from "ipaddr.js";
import { type Parsed, parsed, refused } from "../parsed.ts";
import { fieldsOf } from "../providers/unifi/fields.ts";

const WEBHOOK_ACTION = "network:webhook";
const WEBHOOK_PATH = "/webhooks/unifi";
const TRIGGERS = [
  "network:internet_disconnected",
  "network:high_latency_detected",
  "network:packet_loss_detected",
];

/** Where the console is to deliver. An address without a path gets the webhook's. */
export function deliveryUrl(publicUrl = ""): Parsed<string> {
  const url = URL.canParse(publicUrl) ? new URL(publicUrl) : undefined;
  if (!url || !["http:", "https:"].includes(url.protocol)) {
    return refused("UNIFI_WEBHOOK_PUBLIC_URL must be the http(s) URL at which the console reaches Reactor");
  }
  if (isOwnHost(url.hostname)) {
    return refused("UNIFI_WEBHOOK_PUBLIC_URL is a loopback address, at which the console would call itself");
  }
  if (url.pathname === "/") url.pathname = WEBHOOK_PATH;
  return parsed(url.href);
}

function isOwnHost(hostname: string): boolean {
  const host = hostname.replace(/^\[|\]$/g, "");
  if (!ipaddr.isValid(host)) return /(^|\.)localhost\.?$/.test(host);
  return ["loopback", "unspecified"].includes(ipaddr.process(host).range());
}

/** The rule to create, with those of our triggers that the console's manifest offers. */
export function alarmRule(
  manifest: unknown,
  rule: { title: string; url: string; token: string },
): Parsed<object> {
  const offered = new Set(valuesIn(manifest));
  if (!offered.has(WEBHOOK_ACTION)) return refused("the console's Alarm Manager offers no webhook action");
  const triggers = TRIGGERS.filter((id) => offered.has(id));
  if (triggers.length === 0)
    return refused("the console's Alarm Manager offers no trigger about the internet");

  const delivery = { url: rule.url, method: "POST", auth: { variant: "bearer", token: rule.token } };
  return parsed({
    title: rule.title,
    scope: { mode: "include", data: { site_id: "ALL_ITEMS" } },
    triggers_data: [triggers.map((id) => ({ id, data: {} }))],
    actions_data: [[{ id: WEBHOOK_ACTION, data: delivery }]],
  });
}

export const hasRuleTitled = (rules: unknown, title: string): boolean =>
  valuesIn(rules).some((value) => fieldsOf(value).title === title);

/** Every value at any depth: these answers are undocumented, so their layout is not relied on. */
function valuesIn(document: unknown): unknown[] {
  const values = [document];
  for (const value of values) {
    if (typeof value !== "object" || value === null) continue;
    for (const child of Object.values(value)) values.push(child);
  }
  return values;
}
