/** A request to the API server that failed. Without a `status`, no answer came. */
export class KubeError extends Error {
  readonly status?: number;
  readonly timedOut: boolean;
  readonly retryAfterMs?: number;
  /** The object that the answer is about. A 404 without one means that the route itself is unknown. */
  readonly about?: string;

  constructor(
    message: string,
    details: Partial<Pick<KubeError, "status" | "timedOut" | "retryAfterMs" | "about">>,
  ) {
    super(message);
    this.status = details.status;
    this.timedOut = details.timedOut ?? false;
    this.retryAfterMs = details.retryAfterMs;
    this.about = details.about;
  }
}

export const hasStatus = (error: unknown, ...statuses: number[]): error is KubeError =>
  error instanceof KubeError && error.status !== undefined && statuses.includes(error.status);

export const isConflict = (error: unknown): boolean => hasStatus(error, 409);

export function errorFromAnswer(status: number, body: string, retryAfter?: string): KubeError {
  let answer: { message?: string; details?: { name?: string } } = {};
  try {
    answer = JSON.parse(body) ?? {};
  } catch {
    // A proxy, or a server that is still starting, answers in plain text.
  }
  return new KubeError(answer.message ?? `the API server answered ${status} ${body.trim().slice(0, 200)}`, {
    status,
    about: answer.details?.name,
    retryAfterMs: Number(retryAfter) * 1_000 || undefined,
  });
}

/** Something that a decision rested on has changed. Like a conflict, it means "decide again". */
export class Superseded extends Error {}

/**
 * The one loop around conditional writes. When a write loses, or finds its object gone, `attempt` runs again
 * for as long as `mayRetry` allows. On a retry it must read afresh whatever it decides from.
 */
export async function retryOnConflict<T>(
  attempt: (isRetry: boolean) => Promise<T>,
  mayRetry: (tries: number) => boolean,
): Promise<T> {
  for (let tries = 1; ; tries++) {
    try {
      return await attempt(tries > 1);
    } catch (error) {
      // A 404 about no object means an unknown route, as on a server that is starting. One more look settles that.
      const isGone = hasStatus(error, 404) && (error.about !== undefined || tries === 1);
      if (!(isGone || isConflict(error) || error instanceof Superseded) || !mayRetry(tries)) throw error;
    }
  }
}

/** For the `catch` of a list that an install may not be allowed. */
export const noneIfForbidden = (error: unknown): Promise<never[]> =>
  hasStatus(error, 403) ? Promise.resolve([]) : Promise.reject(error);
