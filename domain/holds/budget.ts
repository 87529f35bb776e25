import { formatDuration } from "../time.ts";

export interface RetryPolicy {
  baseMs: number;
  attempts: number;
  /** How long a release that has spent its budget rests before it gets a new one. */
  releaseRestMs: number;
}

/** A run of failed attempts at one target. */
export interface Failure {
  error: string;
  at: number;
  attempts: number;
  spent: boolean;
  /** The inputs that these attempts were made on. Other inputs get a budget of their own. */
  budget: string;
  /** Absent when only a change will bring another attempt. */
  retryAt?: number;
}

const MAX_DELAY_MS = 60_000;
const DELETION_STEP = 2.5;

/** Attempts that a release may fail before a deletion goes ahead without it. */
export const DELETION_ATTEMPTS = 3;

interface FailedAttempt {
  error: string;
  budget: string;
  now: number;
  /** It would have given something back. No state change may ever come for that, so it never stops. */
  releasing: boolean;
  /** A deletion waits for it. */
  deleting?: boolean;
}

/** Counts one more failed attempt, and says when the next is due. */
export function failureAfter(
  previous: Failure | undefined,
  attempt: FailedAttempt,
  policy: RetryPolicy,
): Failure {
  const { error, budget, now, releasing, deleting } = attempt;
  const attempts = previous?.budget === budget && !previous.spent ? previous.attempts + 1 : 1;
  const spent = attempts >= policy.attempts;
  const failure = { error, at: now, attempts, spent, budget };
  if (spent) return releasing ? { ...failure, retryAt: now + policy.releaseRestMs } : failure;
  const delay = policy.baseMs * (deleting ? DELETION_STEP * attempts : 2 ** (attempts - 1));
  return { ...failure, retryAt: now + Math.min(delay, MAX_DELAY_MS) };
}

/** Whether a backoff, or a spent budget, still stands between this pass and the target. */
export const mustWait = (failure: Failure | undefined, budget: string, now: number): failure is Failure =>
  failure?.budget === budget && now < (failure.retryAt ?? Infinity);

export function describeFailure({ error, attempts, spent, retryAt, at }: Failure): string {
  if (!spent)
    return `attempt ${attempts} failed, will try again in ${formatDuration((retryAt ?? at) - at)}: ${error}`;
  const rest =
    retryAt === undefined ? "" : ` (a release also starts again every ${describeRest(retryAt - at)})`;
  return `giving up after ${attempts} attempts, will try again on the next state change: ${error}${rest}`;
}

const describeRest = (ms: number) => (ms === 300_000 ? "five minutes" : formatDuration(ms));
