import { type Calendar, instantOf } from "../clock.ts";
import type { AlertGroup } from "../providers/alertmanager/notification.ts";
import type { UnitReport } from "../providers/nut/keys.ts";
import type { History, Standing } from "./reading.ts";

/** What a provider said, as it is stored in a `state-changes` job. It holds no secret and no raw body. */
export interface Report {
  provider: string;
  source: "webhook" | "poll";
  /** A null value withdraws the key. */
  state: State;
  /** The sender's own time for each key, in epoch milliseconds. Microseconds are the fraction. */
  sentAt?: Record<string, number>;
  poll?: Poll;
  /** Set on a report that was put off: it keeps the place at which it first arrived. */
  deferredFrom?: Arrival;
  /** NUT: what was said of each UPS. */
  units?: UnitReport[];
  /** Alertmanager: the alerts of one notification. */
  alerts?: AlertGroup;
  /** Beside `units` or `alerts`, `state` is only a summary of them, but for the keys listed here. */
  stated?: string[];
  /** What the delivery was about, for the name of a job that states nothing. */
  label?: string;
}

export type State = Record<string, string | null>;

export interface Poll {
  /** The latest order that Redis had given out when the poll began. */
  beganAfter: number;
  /** Only scheduled polls are debounce samples. */
  scheduled: boolean;
  /** Everything was read, so a key that an earlier poll gave and this one lacks is gone. */
  complete: boolean;
  debounce?: Debounce;
}

/** How many equal samples in a row change a value, by exact key or `prefix*`. */
export interface Debounce {
  default: number;
  keys: Readonly<Record<string, number>>;
}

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

/** What a report does to a provider's readings. */
export interface Merge {
  /** Readings to store, derived keys included. Undefined deletes the entry. */
  changes: Map<string, Reading | undefined>;
  /** Whether this counts as a good reading of the provider, for `observedAt`. */
  observed: boolean;
  /** Reports to enqueue for a later time, such as the lapse of a warning. */
  followUps: { report: Report; at: number }[];
  /** Why any part of the report was set aside. Shown as the job's result. */
  notes: string[];
}

/** A provider keeps its own bookkeeping under keys that start with this. Automations never see them. */
export const PRIVATE_KEY_PREFIX = "\u0000";

export const LIMITS = { keyLength: 253, valueLength: 1_024, keysPerReport: 1_000, keysPerProvider: 10_000 };

/** The report with its sender's dates as instants, so that they compare with its arrival. */
export function withInstants(report: Report, calendar: Calendar): Report {
  if (calendar.offset === 0) return report;
  const { sentAt, units } = report;
  return {
    ...report,
    sentAt:
      sentAt &&
      Object.fromEntries(Object.entries(sentAt).map(([key, date]) => [key, instantOf(date, calendar)])),
    units: units?.map((unit) => ({ ...unit, sentAt: unit.sentAt && instantOf(unit.sentAt, calendar) })),
  };
}
