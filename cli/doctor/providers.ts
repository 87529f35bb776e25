import picomatch from "picomatch";
import { count } from "../../domain/wording.ts";
import { type Log, messageOf } from "../../infra/log.ts";
import { readUpsd } from "../../infra/nut/upsd.ts";
import type { HomeAssistantSettings } from "../../infra/settings/home-assistant.ts";
import type { NutSettings } from "../../infra/settings/nut.ts";
import type { ProviderSettings } from "../../infra/settings/providers.ts";
import type { UnifiSettings } from "../../infra/settings/unifi.ts";
import { type Finding, findingsAbout } from "./finding.ts";

const LOGIN_TIMEOUT_MS = 10_000;

/** Reads each polled provider once, and stores nothing. */
export async function checkProviders({ nut, unifi, homeassistant }: ProviderSettings, log: Log) {
  const checks: Record<keyof ProviderSettings, Promise<Finding[]> | undefined> = {
    nut: nut && checkNut(nut),
    unifi: unifi && checkUnifi(unifi, log),
    homeassistant: homeassistant && checkHomeAssistant(homeassistant),
  };
  const findings = (await Promise.all(Object.values(checks))).flatMap((found) => found ?? []);
  return findings.length > 0 ? findings : [findingsAbout("Providers").ok("none is polled: webhooks only")];
}

async function checkNut(settings: NutSettings): Promise<Finding[]> {
  const { ok, fail } = findingsAbout("NUT");
  const fix =
    "Check NUT_SERVERS, that the driver runs, and that upsd.conf LISTENs on an address reached from here.";
  const servers = settings.servers.map(async (server) => {
    const { variables, faults } = await readUpsd(server, settings);
    return [
      ...[...variables].map(([ups, values]) =>
        ok(`${ups}@${server.id} is ${values.get("ups.status") ?? "silent"}`),
      ),
      ...faults.map((fault) => fail(fault, fix)),
    ];
  });
  return (await Promise.all(servers)).flat();
}

async function checkUnifi(settings: UnifiSettings, log: Log): Promise<Finding[]> {
  const { ok, warn, fail } = findingsAbout("UniFi");
  const source = (await import("../../infra/unifi/source.ts")).createUnifiSource(settings, log);
  try {
    const { state, complete } = await source.read();
    const keys = count(Object.keys(state).length, "key");
    return [
      complete
        ? ok(`${settings.url} gives ${keys}`)
        : warn(`one of two requests failed, leaving ${keys}`, "The workers' logs name it and the cause."),
      ...(await checkUnifiLogin(settings)),
    ];
  } catch (error) {
    return [fail(messageOf(error), "Check UNIFI_URL, UNIFI_SITE and the credentials.")];
  } finally {
    await source.close();
  }
}

/** Polls with an API key never try the login, so a wrong one would first show in an outage. */
async function checkUnifiLogin(settings: UnifiSettings): Promise<Finding[]> {
  const { ok, fail } = findingsAbout("UniFi");
  const { wlans, poePorts, outlets } = settings.allowlists;
  const needsLogin = settings.registration || [wlans, poePorts, outlets].some(({ length }) => length > 0);
  if (!settings.apiKey || !needsLogin) return [];

  const fix = "Set UNIFI_USERNAME and UNIFI_PASSWORD to a local account without a second factor.";
  const { ConsoleSession, hasLogin } = await import("../../infra/unifi/session.ts");
  if (!hasLogin(settings)) return [fail("actions and the alarm rule need a login, and there is none", fix)];
  const session = new ConsoleSession(settings);
  try {
    await session.once(AbortSignal.timeout(LOGIN_TIMEOUT_MS), (client) => client.read("health"));
    return [ok("the login works")];
  } catch (error) {
    return [fail(messageOf(error), fix)];
  } finally {
    await session.end();
  }
}

async function checkHomeAssistant({
  url,
  token: secret,
  entities,
}: HomeAssistantSettings): Promise<Finding[]> {
  const { ok, warn, fail } = findingsAbout("Home Assistant");
  const tokenFix = "Set HOMEASSISTANT_TOKEN to a long-lived access token, made on your profile page.";
  const token = secret?.();
  if (!token) return [fail("there is no token", tokenFix)];

  const { HomeAssistantLink, TokenRefused } = await import("../../infra/home-assistant/link.ts");
  const link = new HomeAssistantLink({ url, token, allows: picomatch(entities), onChange() {}, onLost() {} });
  try {
    const { size } = await link.read();
    if (size > 0) return [ok(`${url} answers; entities that may be followed: ${size}`)];
    return [warn(`${url} has no entity within ${entities.join(", ")}`, "Widen HOMEASSISTANT_ENTITIES.")];
  } catch (error) {
    return [
      fail(
        `${url}: ${messageOf(error)}`,
        error instanceof TokenRefused ? tokenFix : "Check HOMEASSISTANT_URL.",
      ),
    ];
  } finally {
    link.close();
  }
}
