import type { Parsed } from "../../domain/parsed.ts";
import { alarmRule, deliveryUrl, hasRuleTitled } from "../../domain/unifi/alarm-rule.ts";
import type { UnifiSettings } from "../settings/unifi.ts";
import { ConsoleError } from "./errors.ts";
import { ConsoleSession, hasLogin } from "./session.ts";

/** Creates Reactor's Alarm Manager rule unless one has its title. It never edits or deletes a rule. */
export async function ensureAlarmRule(
  settings: UnifiSettings,
  { publicUrl, ruleTitle: title, token: secret }: NonNullable<UnifiSettings["registration"]>,
  signal: AbortSignal,
): Promise<"created" | "found"> {
  const token = secret?.();
  if (!token) throw new ConsoleError("it needs UNIFI_WEBHOOK_TOKEN or REACTOR_WEBHOOK_TOKEN");
  if (!hasLogin(settings)) throw new ConsoleError("it needs UNIFI_USERNAME and UNIFI_PASSWORD");
  const url = accepted(deliveryUrl(publicUrl));

  const session = new ConsoleSession(settings);
  try {
    return await session.once(signal, async (client) => {
      const rule = accepted(alarmRule(await client.alarms("/manifest"), { title, url, token }));
      if (hasRuleTitled(await client.alarms(""), title)) return "found";
      await client.alarms("", rule);
      return "created";
    });
  } finally {
    await session.end();
  }
}

function accepted<T>(result: Parsed<T>): T {
  if (!result.ok) throw new ConsoleError(result.error);
  return result.value;
}
