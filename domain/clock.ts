// Reactor keeps two kinds of time, both in epoch milliseconds. An instant is on its own clock, which all
// its processes share and which never steps: waits and orders use that. A date is what people and the
// cluster see, and NTP may move it by hours.

/** How dates relate to instants at present. */
export interface Calendar {
  /** A date minus its instant. Zero until the time of day has been stepped. */
  offset: number;
  /** The instant by which every process had heard of the last step. Zero if there has been none. */
  steppedAt: number;
}

/** One comparison of Reactor's clock with the date on Redis's host. The latest is kept in Redis. */
export interface Beat extends Calendar {
  now: number;
  date: number;
}

export const UNSTEPPED: Calendar = { offset: 0, steppedAt: 0 };
export const BEAT_MS = 1_000;
const SMALLEST_STEP_MS = 1_500;
/** Clocks that are set rightly, as two hosts' are, differ by less than this. */
export const CLOCK_TOLERANCE_MS = 60_000;

export const dateOf = (instant: number, { offset } = UNSTEPPED): number => instant + offset;
export const instantOf = (date: number, { offset } = UNSTEPPED): number => date - offset;

/** Nothing that has already happened can have such a date, so the time of day has since been set back. */
export const isInTheFuture = (date: number, today: number): boolean => date > today + CLOCK_TOLERANCE_MS;

/** The latest instant at which a past date can have been written, on either side of the last step. */
export function writtenBy(date: number, now: number, calendar: Calendar): number {
  if (isInTheFuture(date, dateOf(now, calendar))) return calendar.steppedAt;
  return Math.max(instantOf(date, calendar), calendar.steppedAt);
}

/** When a wait began that only the cluster remembers. A step may start it again, but never cuts it short. */
export const waitingSince = (date: number, now: number, calendar: Calendar): number =>
  Math.min(now, Math.max(instantOf(date, calendar), calendar.steppedAt));

/**
 * The beat after the stored one. `own` is the clock of a process that is already running: it knows how
 * much time has passed, so to it a jump in the date is a step. One that is starting must believe the date.
 */
export function nextBeat(stored: Beat | undefined, date: number, own?: Omit<Beat, "date">): Beat {
  const shared = stored && stored.now + timePassed(date - stored.date, own !== undefined);
  const now = own ? Math.max(own.now, shared ?? 0) : (shared ?? date);
  const { offset } = stored ?? own ?? UNSTEPPED;
  if (Math.abs(date - now - offset) < SMALLEST_STEP_MS) {
    return { now, date, offset, steppedAt: Math.max(stored?.steppedAt ?? 0, own?.steppedAt ?? 0) };
  }
  // Whole seconds, so that processes which each measure the step agree on it.
  return { now, date, offset: Math.round((date - now) / 1_000) * 1_000, steppedAt: now + BEAT_MS };
}

function timePassed(byDate: number, isRunning: boolean): number {
  if (isRunning) return byDate >= 0 && byDate <= SMALLEST_STEP_MS ? byDate : 0;
  // The last process may have run for most of a beat after its last one, and no instant may come twice.
  return byDate < 0 ? BEAT_MS : byDate;
}
