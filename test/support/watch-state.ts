import { KEYS } from "../../infra/redis/keys.ts";
import { connectRedis, eventually } from "./index.ts";
import { valuesIn } from "./provider-state.ts";

/** Looks into a stack's Redis at what one provider has reported. */
export function watchState(stack, provider: string) {
  const redis = connectRedis(stack.redis.url);
  const reports = (list) => `${KEYS.reports}:${list}`;
  return {
    redis,
    async state() {
      const stored = Object.entries(await redis.hgetall(KEYS.readings(provider)));
      return valuesIn(stored.map(([key, reading]) => [key, JSON.parse(reading)]));
    },
    /** Waits until every report has been handled, deferred ones too. */
    settled: () =>
      eventually(
        async () => (await redis.exists(...["wait", "prioritized", "active", "delayed"].map(reports))) === 0,
      ),
  };
}
