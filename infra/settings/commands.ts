import { parsed, refused } from "../../domain/parsed.ts";
import type { Secret, SettingsReader } from "./reader.ts";

export interface AdminClientSettings {
  url: URL;
  password?: Secret;
}

/** For the commands that call a worker's admin API. */
export function readAdminClientSettings(reader: SettingsReader): AdminClientSettings {
  const url = reader.parse("REACTOR_ADMIN_URL", new URL("http://127.0.0.1:8081"), (text) => {
    const whole = text.includes("://") ? text : `http://${text}`;
    const given = /^https?:/i.test(whole) && URL.canParse(whole) ? new URL(whole) : undefined;
    if (!given) return refused("must be an http:// or https:// address, such as http://127.0.0.1:8081");
    return given.username || given.password
      ? refused("must not hold a password: put that in REACTOR_ADMIN_PASSWORD")
      : parsed(given);
  });
  return { url, password: reader.secret("REACTOR_ADMIN_PASSWORD") };
}

/** The worker Deployment that `reactor release` stops first. */
export function readManager(reader: SettingsReader): { namespace: string; name: string } | undefined {
  const [namespace, name] = [reader.text("MANAGER_NAMESPACE"), reader.text("MANAGER_DEPLOYMENT")];
  if (name && !namespace) reader.fault("MANAGER_NAMESPACE", "is not set, and MANAGER_DEPLOYMENT needs it");
  return name && namespace ? { namespace, name } : undefined;
}
