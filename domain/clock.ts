// Reactor keeps two kinds of time, both in epoch milliseconds. An instant is on its own clock, which all
// its processes share and which never steps: waits and orders use that. A date is what people and the
// cluster see, and NTP may move it by hours.

/** How dates relate to instants at present. */
export interface Calendar {
  /** A date minus its instant. Zero until the time of day has been stepped. */
  offset: number;
  /** The latest steps, newest first: the offset before each, and its instant. */
  steps: readonly { offset: number; at: number }[];
}

export interface Present {
  now: number;
  calendar: Calendar;
}

/** One comparison of Reactor's clock with the date on Redis's host. The latest is kept in Redis. */
export interface Beat extends Calendar {
  now: number;
  date: number;
}

export const UNSTEPPED: Calendar = { offset: 0, steps: [] };
export const BEAT_MS = 1_000;
const SMALLEST_STEP_MS = 1_500;
const STEPS_KEPT = 8;
/** Clocks that are set rightly, as two hosts' are, differ by less than this. */
export const CLOCK_TOLERANCE_MS = 60_000;

export const dateOf = (instant: number, { offset } = UNSTEPPED): number => instant + offset;
export const instantOf = (date: number, { offset } = UNSTEPPED): number => date - offset;

/** Nothing that has already happened can have such a date, so the time of day has since been set back. */
export const isInTheFuture = (date: number, today: number): boolean => date > today + CLOCK_TOLERANCE_MS;

const steppedAt = ({ steps }: Calendar): number => steps[0]?.at ?? 0;

/** The latest instant at which the clock showed this date. One that it never showed is from before the last step. */
export function writtenBy(date: number, now: number, calendar: Calendar): number {
  const spans = [{ offset: calendar.offset, at: now }, ...calendar.steps];
  // The spans overlap, because a process that is busy or cut off from Redis hears of a step late.
  const instants = spans.flatMap(({ offset, at }, index) => {
    const [instant, from] = [date - offset, spans[index + 1]?.at ?? 0];
    return from - CLOCK_TOLERANCE_MS <= instant && instant <= at + CLOCK_TOLERANCE_MS ? instant : [];
  });
  return instants.length > 0 ? Math.max(...instants) : steppedAt(calendar);
}

/** When a wait began that only the cluster remembers. A step may start it again, but never cuts it short. */
export const waitingSince = (date: number, now: number, calendar: Calendar): number =>
  Math.min(now, Math.max(instantOf(date, calendar), steppedAt(calendar)));

/**
 * The beat after the stored one. `own` is the clock of a process that is already running: it knows how
 * much time has passed, so to it a jump in the date is a step. One that is starting must believe the date.
 */
export function nextBeat(stored: Beat | undefined, date: number, own?: Omit<Beat, "date">): Beat {
  const shared = stored && stored.now + timePassed(date - stored.date, own !== undefined);
  const now = own ? Math.max(own.now, shared ?? 0) : (shared ?? date);
  // Redis may have been emptied, or gone back to before a step that this process knows of.
  const { offset, steps } =
    own && (!stored || steppedAt(own) > steppedAt(stored)) ? own : (stored ?? UNSTEPPED);
  if (Math.abs(date - now - offset) < SMALLEST_STEP_MS) return { now, date, offset, steps };
  return {
    now,
    date,
    // Whole seconds, so that processes which each measure the step agree on it.
    offset: Math.round((date - now) / 1_000) * 1_000,
    steps: [{ offset, at: now + BEAT_MS }, ...steps].slice(0, STEPS_KEPT),
  };
}

function timePassed(byDate: number, isRunning: boolean): number {
  if (isRunning) return byDate >= 0 && byDate <= SMALLEST_STEP_MS ? byDate : 0;
  // The last process may have run for most of a beat after its last one, and no instant may come twice.
  return byDate < 0 ? BEAT_MS : byDate;
}
