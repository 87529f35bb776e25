import type { Arrival, Debounce, Report } from "../../domain/reports/report.ts";
import { redisKey } from "../../infra/redis/connection.ts";
import type { WorkerContext } from "../context.ts";

export type Observation = Omit<Report, "provider" | "source" | "poll">;

/** What a poller may use: the worker's context, and its own key of the `polls` queue. */
export interface PollerContext extends WorkerContext {
  /** Asks for a poll now or at an instant. Requests that are close together share one. */
  prompt(at?: { dueAt: number; why: string }): Promise<void>;
  countDisagreements(signals: readonly string[]): void;
}

/** Hands on what a poll has read. An `early` part of it is no debounce sample. */
export type Publish = (
  observation: Observation,
  options?: { complete?: boolean; early?: boolean },
) => Promise<void>;

/** Reads one provider. At most one `poll` runs at a time, over all workers. */
export interface Poller {
  interval: number;
  /** The least time from one poll to a prompted one. */
  minGap?: number;
  debounce?: Debounce;
  /** Rejects, with no secret in the message, when the provider could not be read. */
  poll(publish: Publish): Promise<void>;
  /** Whether a webhook's report is to be merged now. */
  onDelivery?(report: Report, arrival: Arrival): Promise<boolean>;
  close?(): Promise<void> | void;
}

export const pollKey = (provider: string, name: string): string => redisKey(`polling:${provider}:${name}`);
