import { Registry } from "prom-client";
import { adminApp } from "../../../handlers/admin/app.ts";
import { workerRoutes } from "../../../handlers/admin/worker-routes.ts";
import { createLog } from "../../../infra/log.ts";

export const CALM = {
  time: "2026-01-01T03:00:00Z",
  version: "test",
  dryRun: false,
  problems: [],
  overrides: [],
  providers: [],
  automations: [],
  targets: [],
  timeline: [],
};

/** A worker's admin port, whose commands answer with the request as it was understood. */
export function testApp({
  host = "127.0.0.1",
  password,
  basePath,
  whyNotReady,
  status = async () => CALM,
  patienceMs,
} = {}) {
  const calls = [];
  const echo = async (request) => {
    calls.push(request);
    return request;
  };
  const operations = {
    status,
    history: async () => ({ time: CALM.time, outages: [] }),
    plan: echo,
    "state/set": echo,
    "state/clear": echo,
    "state/forget": echo,
    retry: echo,
  };
  const app = adminApp({
    settings: { address: { host, port: 0 }, password: password && (() => password), basePath },
    log: createLog({ level: "silent", format: "json" }),
    registry: new Registry(),
    whyNotReady: async () => whyNotReady,
    queues: () => [],
    whyRedisIsUnusable: async () => undefined,
    workerRoutes: workerRoutes({ operations, whyNotReady: async () => whyNotReady, patienceMs }),
  });
  const post = (route: string, body: unknown, headers = {}) =>
    app.request(`/api/${route}`, {
      method: "POST",
      headers,
      body: typeof body === "string" ? body : JSON.stringify(body),
    });
  return { app, calls, post };
}
