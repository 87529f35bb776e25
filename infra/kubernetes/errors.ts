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
