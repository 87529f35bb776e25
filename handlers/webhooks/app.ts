import { Hono } from "hono";
import { STATE_FORMAT, WEBHOOK_FORMATS } from "../../domain/providers/delivery.ts";
import { PROVIDER_NAME } from "../../domain/providers/vocabulary.ts";
import { deliveryHandler, json, type Route, type WebhookDeps } from "./deliver.ts";

const STATE_ROUTE = "/webhooks/state/";

/** Letter case, doubled slashes and a trailing one do not make another route. */
const canonical = (path: string) => path.toLowerCase().replace(/\/+/g, "/").replace(/\/$/, "");

export function webhookApp(deps: WebhookDeps): Hono {
  const routes = new Map<string, Route>();
  for (const [provider, format] of WEBHOOK_FORMATS) {
    routes.set(`/webhooks/${provider}`, { provider, format });
  }
  const unknownRoute = `No such route. POST to ${[...routes.keys()].join(", ")} or /webhooks/state/<provider>, a name of up to 63 of a-z, 0-9 and "-".`;
  const unifi = routes.get("/webhooks/unifi");
  if (unifi && deps.settings.unifiPath) routes.set(canonical(deps.settings.unifiPath), unifi);

  function routeOf(path: string): Route | undefined {
    const provider = path.startsWith(STATE_ROUTE) ? path.slice(STATE_ROUTE.length) : "";
    return (
      routes.get(path) ?? (PROVIDER_NAME.test(provider) ? { provider, format: STATE_FORMAT } : undefined)
    );
  }

  const deliver = deliveryHandler(deps);
  return new Hono().all("*", ({ req }) => {
    const route = routeOf(canonical(req.path));
    return route ? deliver(req.raw, route) : json(404, { error: unknownRoute });
  });
}
