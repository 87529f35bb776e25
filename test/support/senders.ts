import { SAMPLE_DATA } from "../../domain/templates/data.ts";
import { renderTemplate } from "../../domain/templates/render.ts";
import { deliver } from "../../infra/actions/sender.ts";
import { createSenders } from "../../infra/actions/senders.ts";
import { createOutbound } from "../../infra/outbound/client.ts";
import { readActionSettings } from "../../infra/settings/actions.ts";
import { SettingsReader } from "../../infra/settings/reader.ts";

export const allowlistOf = (entries: string) =>
  readActionSettings(new SettingsReader({ REACTOR_ACTION_ALLOWED_DESTINATIONS: entries })).allowlist;

/** Sends one action as a worker would, without a cluster. Pauses between attempts are listed, not waited out. */
export async function sendAction(
  action,
  { allow, secret = {}, to = "backup", budgetMs = 60_000, targets = [] },
) {
  const allowlist = allowlistOf(allow);
  const secretsRead = [];
  async function readSecret(namespace, name) {
    secretsRead.push(`${namespace}/${name}`);
    return new Map(Object.entries(secret));
  }
  const senders = createSenders({ allowlist, outbound: createOutbound(allowlist), readSecret });
  const data = { namespace: "media", name: "shed", provider: "unifi", matching: true, key: "wan", from: "" };
  const prepared = await senders[action.type].prepare(action, {
    namespace: "media",
    date: Date.parse("2026-03-02T03:12:09Z"),
    render: (template, options) =>
      renderTemplate(template, { ...SAMPLE_DATA, ...data, to, state: { wan: to }, targets }, options),
    defaultMessage: () => "The default.",
  });
  const pauses = [];
  const outcome =
    "refusal" in prepared
      ? { status: "Failed", reason: prepared.refusal }
      : await deliver(prepared, budgetMs, async (ms) => pauses.push(ms));
  return { ...outcome, destination: prepared.destination, pauses, secretsRead };
}
