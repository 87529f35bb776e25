import { isRecord, type Parsed, parsed, refused } from "../../parsed.ts";
import { type AlertGroup, clip } from "../../state/report.ts";
import { keyFault, textOf } from "../fields.ts";
import type { Delivery, Provider, Understood } from "../provider.ts";
import { alertmanagerMerger } from "./merge.ts";

const ALERT_PREFIX = "alert.";

export const alertmanager: Provider = {
  name: "alertmanager",
  keys: [`${ALERT_PREFIX}<alertname>`],
  valuesOf: (key) =>
    key.startsWith(ALERT_PREFIX) && key !== ALERT_PREFIX ? ["resolved", "firing"] : undefined,
  spell: (key) => key.replace(/^alert\./i, ALERT_PREFIX),
  merger: alertmanagerMerger,
  webhook: () => ({
    read: readAlertmanager,
    form: '{"alerts":[{"status":"firing","labels":{"alertname":"OnBattery"}}]}',
  }),
};

function readAlertmanager({ body }: Delivery): Parsed<Understood> {
  const notification = body.kind === "data" && isRecord(body.data) ? body.data : {};
  if (!Array.isArray(notification.alerts)) return refused('The body has no "alerts" list.');

  const alerts: AlertGroup["alerts"] = [];
  const faults: string[] = [];
  for (const entry of notification.alerts) {
    const alert = readAlert(entry);
    if (alert.ok) alerts.push(alert.value);
    else faults.push(alert.error);
  }
  const [fault] = faults;
  if (fault !== undefined && alerts.length === 0) return refused(fault);

  const truncated = Number(textOf(notification.truncatedAlerts)) > 0;
  const state = new Map<string, string>();
  for (const { key, firing } of alerts) {
    if (firing) state.set(key, "firing");
    else if (!truncated && !state.has(key)) state.set(key, "resolved");
  }
  const notes = [
    fault && `${faults.length} of the alerts could not be read. ${fault}`,
    truncated && "The list was cut short by max_alerts, so it resolves nothing.",
    alerts.length === 0 && "The notification lists no alerts.",
  ];
  const id = digest(`${textOf(notification.receiver)}\n${textOf(notification.groupKey)}`);
  return parsed({
    state: Object.fromEntries(state),
    alerts: { id, truncated, alerts },
    note: notes.filter(Boolean).join(" ") || undefined,
  });
}

function readAlert(entry: unknown): Parsed<AlertGroup["alerts"][number]> {
  const alert = isRecord(entry) ? entry : {};
  const labels = isRecord(alert.labels) ? alert.labels : {};
  const name = textOf(labels.alertname);
  if (!name) return refused('An alert has no "alertname" label.');
  // Alertmanager does not retry a 400, so one odd name must not cost the others their news.
  const fault = keyFault(ALERT_PREFIX + name);
  if (fault) return refused(fault);
  const status = textOf(alert.status)?.toLowerCase();
  if (status !== "firing" && status !== "resolved") {
    return refused(`The status of the alert ${clip(name)} must be firing or resolved.`);
  }
  const labelSet = Object.keys(labels)
    .sort()
    .map((label) => [label, textOf(labels[label])]);
  return parsed({
    key: ALERT_PREFIX + name,
    id: digest(JSON.stringify(labelSet)),
    firing: status === "firing",
  });
}

/** Two lanes of FNV-1a. Labels can be long and private, and only their identity matters. */
function digest(text: string): string {
  let [low, high] = [0x811c9dc5, 0xcbf29ce4];
  for (let index = 0; index < text.length; index += 1) {
    low = Math.imul(low ^ text.charCodeAt(index), 0x01000193);
    high = Math.imul(high ^ (low >>> 13), 0x5bd1e995);
  }
  return [high, low].map((lane) => (lane >>> 0).toString(16).padStart(8, "0")).join("");
}
