import { amountOf, type Fields, textOf } from "./fields.ts";
import type { Findings } from "./findings.ts";

const INTERNET = new Map<unknown, string>([
  ["ok", "ok"],
  ["warning", "degraded"],
  ["error", "down"],
]);

export const readInternet = (www: Fields): Findings => ({ state: { internet: INTERNET.get(www.status) } });

/** From the counts of access points: the subsystem's own status does not say what it means. */
export function readWifi(wlan: Fields): Findings {
  const adopted = amountOf(wlan.num_adopted);
  const disconnected = amountOf(wlan.num_disconnected);
  if (!adopted || disconnected === undefined) return { state: {} };

  const wifi = disconnected >= adopted ? "error" : disconnected > 0 ? "warning" : "ok";
  const status = textOf(wlan.status) ?? wifi;
  return { state: { wifi }, disagreements: status === wifi ? [] : ["wifi-status-disagrees"] };
}
