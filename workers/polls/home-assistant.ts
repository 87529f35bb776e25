import { hash } from "node:crypto";
import picomatch from "picomatch";
import { ENTITY_ID, type EntityState, entityReport } from "../../domain/providers/home-assistant/entity.ts";
import type { HomeAssistantLink } from "../../infra/home-assistant/link.ts";
import { messageOf } from "../../infra/log.ts";
import type { HomeAssistantSettings } from "../../infra/settings/home-assistant.ts";
import { followKeys } from "./followed-keys.ts";
import { type Poller, type PollerContext, pollKey } from "./poller.ts";

const PROVIDER = "homeassistant";
const CHANGE_KEPT_MS = 60_000;
const REFUSED = pollKey(PROVIDER, "refused-token");
const REFUSAL = "It is not tried again, lest this address be banned: set a new HOMEASSISTANT_TOKEN.";

/** Changes come over each worker's own link. Polls open it, check that it is alive, and repair what it missed. */
export function homeAssistantPoller(context: PollerContext, settings: HomeAssistantSettings): Poller {
  const { redis, stateChanges, ledger, log, signal } = context;
  const matches = picomatch(settings.entities);
  const allows = (entity: string) => ENTITY_ID.test(entity) && matches(entity);
  const failed = (error: unknown) =>
    log.warn({ error: messageOf(error) }, "A Home Assistant change was not stored");
  const followed = followKeys(context, PROVIDER, allows, () => context.prompt().catch(failed));
  let current: { link: HomeAssistantLink; identity: string } | undefined;
  let refused: string | undefined;

  /** Every linked worker hears of a change, and the first to say so reports it. */
  async function reportChange(entity: string, state: EntityState) {
    const change = pollKey(PROVIDER, `change:${entity}:${state.sentAt}:${state.value}`);
    if (!(await redis.set(change, 1, "PX", CHANGE_KEPT_MS, "NX"))) return;
    await stateChanges.enqueueReport({
      provider: PROVIDER,
      source: "poll",
      ...entityReport([[entity, state]]),
    });
  }

  async function readEntities() {
    const token = settings.token?.();
    if (!token) throw new Error("there is no token: set HOMEASSISTANT_TOKEN to a long-lived access token");
    const identity = hash("sha256", `${settings.url}\n${token}`);
    // Both remember a refusal: Redis for the other workers, and this one in case Redis is emptied.
    if (refused === identity) await redis.set(REFUSED, identity);
    refused = (await redis.get(REFUSED)) ?? undefined;
    if (refused === identity) throw new Error(`Home Assistant has refused this token. ${REFUSAL}`);

    const { HomeAssistantLink, TokenRefused } = await import("../../infra/home-assistant/link.ts");
    if (current?.identity !== identity || current.link.isClosed) {
      signal.throwIfAborted();
      current?.link.close();
      const link = new HomeAssistantLink({
        url: settings.url,
        token,
        allows,
        onChange: (entity, state) => followed.has(entity) && reportChange(entity, state).catch(failed),
        onLost: () =>
          signal.aborted ||
          context.prompt({ dueAt: context.clock.now() + 1_000, why: "the link was lost" }).catch(failed),
      });
      current = { link, identity };
    }
    try {
      return await current.link.read();
    } catch (error) {
      if (!(error instanceof TokenRefused))
        throw new Error(`Home Assistant cannot be read: ${messageOf(error)}`);
      refused = identity;
      await redis.set(REFUSED, identity);
      throw new Error(`Home Assistant has refused this token (${error.message}). ${REFUSAL}`);
    }
  }

  return {
    interval: settings.pollInterval,

    async poll(publish) {
      const entities = await readEntities();
      const { state, sentAt } = entityReport(followed.all().map((entity) => [entity, entities.get(entity)]));
      // An entity that is no longer followed would go stale, and mislead the next Automation that names it.
      for (const [entity, { polled, value }] of await ledger.readings(PROVIDER)) {
        if (polled && value !== null && followed.isComplete() && !followed.has(entity)) state[entity] = null;
      }
      await publish({ state, sentAt, label: "no followed entity has a value" });
    },

    close: () => current?.link.close(),
  };
}
