import { CLOCK_TOLERANCE_MS } from "../clock.ts";

/** A console can lag its own alarm, so a poll may not contradict a webhook for this long. */
const STATED_VALUE_STANDS_MS = 15_000;
const HISTORY_LENGTH = 8;
const OVERTAKEN = "a later report has already set it";

/** When Redis accepted a report. */
export interface Arrival {
  /** The job's id. Redis counts it up, so it orders reports whichever worker handles them first. */
  order: number;
  /** An instant. */
  acceptedAt: number;
}

/** What is stored for one key of one provider. */
export interface Reading extends Standing {
  /** Null once withdrawn. The entry stays, so that an older report cannot bring the key back. */
  value: string | null;
  history?: History;
}

export type Readings = ReadonlyMap<string, Reading>;

/** A provider keeps its own bookkeeping under keys that start with this. Automations never see them. */
export const PRIVATE_KEY_PREFIX = "\u0000";
export const privateKey = (...parts: string[]): string => PRIVATE_KEY_PREFIX + parts.join(PRIVATE_KEY_PREFIX);
export const isPrivateKey = (key: string): boolean => key.startsWith(PRIVATE_KEY_PREFIX);

/** What one report says of one key. */
export interface Statement extends Arrival {
  value: string | null;
  sentAt?: number;
  poll?: { beganAfter: number; scheduled: boolean; samples: number };
  /** A deferred webhook stands in for a poll, so the next poll may overrule it at once. */
  deferred?: true;
}

/** A key's value, with what is needed to judge the next statement. */
export interface Standing extends Arrival {
  value: string | null;
  sentAt?: number;
  /** When a webhook stated this value. */
  statedAt?: number;
  /** Set when the latest report to give this value was a poll. */
  polled?: true;
  /** Another value that polls have begun to see. */
  candidate?: { value: string; count: number };
}

/** The latest statements in arrival order, so that one handled late can still take its place among them. */
export interface History {
  base?: Standing;
  statements: Statement[];
}

export interface Applied {
  reading: Reading;
  /** Why the statement did not set the value. */
  setAside?: string;
}

const isNear = (a: number | undefined, b: number, within: number): a is number =>
  a !== undefined && Math.abs(a - b) <= within;

/** Senders' times count only when both are near Reactor's clock. */
const isDatedBefore = (a: { sentAt?: number }, b: { sentAt?: number }, now: number): boolean =>
  isNear(a.sentAt, now, CLOCK_TOLERANCE_MS) &&
  isNear(b.sentAt, now, CLOCK_TOLERANCE_MS) &&
  a.sentAt < b.sentAt;

export const stillStands = (statedAt: number | undefined, pollAt: number): boolean =>
  isNear(statedAt, pollAt, STATED_VALUE_STANDS_MS);

/** A lower order that was accepted much later: Redis has lost its counter and is counting again. */
const counterRestarted = (stored: Arrival, next: Arrival): boolean =>
  next.order <= stored.order && next.acceptedAt > stored.acceptedAt + CLOCK_TOLERANCE_MS;

export const arrivedAfter = (next: Arrival, stored: Arrival): boolean =>
  counterRestarted(stored, next) || (next.order > stored.order && !counterRestarted(next, stored));

/** The reading as if this statement had been handled in the order in which it arrived. */
export function applyStatement(stored: Reading | undefined, statement: Statement): Applied {
  if (stored && counterRestarted(stored, statement)) return applyStatement(undefined, statement);
  const { base, statements } = stored?.history ?? { base: stored, statements: [] };
  if (stored && [stored, ...statements].some(({ order }) => order === statement.order)) {
    return { reading: stored };
  }
  if (stored && base && statement.order <= base.order) {
    // It is older than the history, so only the sender's time can still speak for it.
    if (statement.poll || !isDatedBefore(base, statement, base.acceptedAt)) {
      return { reading: stored, setAside: OVERTAKEN };
    }
    const { order, acceptedAt } = base;
    return replay({ ...standingOf(statement), order, acceptedAt }, statements, statement);
  }
  return replay(base, [...statements, statement].sort(byOrder), statement);
}

const byOrder = (a: Arrival, b: Arrival) => a.order - b.order;

function replay(start: Standing | undefined, statements: Statement[], added: Statement): Applied {
  const latest = statements.at(-1) ?? added;
  const history: History = { base: start, statements: [] };
  let standing = start;
  let setAside: string | undefined;
  for (const [index, statement] of statements.entries()) {
    const step = judge(standing, statement);
    standing = step.standing;
    if (statement === added) setAside = step.setAside;

    const dependsOnThePast = statement.poll !== undefined || statement.sentAt !== undefined;
    const isRecent =
      statements.length - index <= HISTORY_LENGTH &&
      isNear(statement.acceptedAt, latest.acceptedAt, CLOCK_TOLERANCE_MS);
    if (dependsOnThePast && isRecent) history.statements.push(statement);
    else Object.assign(history, { base: standing, statements: [] });
  }
  const settled = standing ?? standingOf(added);
  if (settled.value !== added.value) setAside ??= OVERTAKEN;
  return { reading: history.statements.length > 0 ? { ...settled, history } : settled, setAside };
}

function standingOf({ value, order, acceptedAt, sentAt, poll, deferred }: Statement): Standing {
  return {
    value,
    order,
    acceptedAt,
    ...(sentAt !== undefined && { sentAt }),
    ...(poll ? { polled: true } : !deferred && { statedAt: acceptedAt }),
  };
}

interface Step {
  standing: Standing;
  setAside?: string;
}

function judge(current: Standing | undefined, next: Statement): Step {
  if (!current) return { standing: standingOf(next) };
  const keep = (why: string): Step => ({ standing: current, setAside: why });
  if (next.poll && next.value === current.value) return { standing: confirm(current, next) };
  if (isDatedBefore(next, current, next.acceptedAt))
    return keep("the sender dated it before the stored value");
  if (!next.poll) return { standing: standingOf(next) };

  if (current.order > next.poll.beganAfter) return keep("a report was accepted after this poll began");
  const changedSince = isDatedBefore({ sentAt: current.sentAt ?? current.statedAt }, next, next.acceptedAt);
  if (stillStands(current.statedAt, next.acceptedAt) && !changedSince) {
    return keep("a webhook stated another value less than 15s ago");
  }
  return debounce(current, next, next.poll);
}

function confirm({ candidate, ...current }: Standing, next: Statement): Standing {
  const countGoesOn = candidate && !next.poll?.scheduled;
  const { order, acceptedAt } = next;
  return { ...current, order, acceptedAt, polled: true, ...(countGoesOn && { candidate }) };
}

function debounce(current: Standing, next: Statement, poll: NonNullable<Statement["poll"]>): Step {
  if (poll.samples <= 1 || current.value === null || next.value === null) {
    return { standing: standingOf(next) };
  }
  if (!poll.scheduled) return { standing: current, setAside: "it is debounced, and this poll was prompted" };
  const count = current.candidate?.value === next.value ? current.candidate.count + 1 : 1;
  if (count >= poll.samples) return { standing: standingOf(next) };
  return {
    standing: { ...current, candidate: { value: next.value, count } },
    setAside: `${next.value} has been read ${count} of ${poll.samples} times`,
  };
}
