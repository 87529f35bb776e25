import { EventEmitter, once } from "node:events";
import { ActionFailure } from "../../domain/actions/failure.ts";

/** No longer than connecting may take, so that a queue for a dead host does not use up a transition's time. */
const PATIENCE_MS = 5_000;

/** Runs at most `limit` requests to one origin at once. One that gets no turn counts as never having connected. */
export function connectionLimit(limit: number, patienceMs = PATIENCE_MS) {
  const open = new Map<string, number>();
  const closings = new EventEmitter().setMaxListeners(0);
  const openTo = (origin: string) => open.get(origin) ?? 0;

  return async <T>(origin: string, request: () => Promise<T>): Promise<T> => {
    const signal = AbortSignal.timeout(patienceMs);
    while (openTo(origin) >= limit) {
      await once(closings, origin, { signal }).catch(() => {
        throw new ActionFailure(
          `${origin}: the ${limit} connections that it allows stayed busy`,
          "unreached",
        );
      });
    }
    open.set(origin, openTo(origin) + 1);
    try {
      return await request();
    } finally {
      open.set(origin, openTo(origin) - 1);
      closings.emit(origin);
    }
  };
}
