import { redisKey } from "./connection.ts";

/** Where the core keeps things. Values are JSON. `docs/architecture.md` describes each. */
export const KEYS = {
  /** BullMQ's keys for the `state-changes` queue start with this. */
  reports: redisKey("state-changes"),
  lane: (name: string) => redisKey(`lane:${name}`),
  laneEnds: redisKey("lane-ends"),
  replaceable: redisKey("replaceable"),
  clock: redisKey("clock"),
  epoch: redisKey("epoch"),
  version: redisKey("ledger-version"),
  turn: redisKey("ledger-turn"),
  providers: redisKey("providers"),
  readings: (provider: string) => redisKey(`readings:${provider}`),
  overrides: redisKey("overrides"),
  verdictSpecs: redisKey("subjects"),
  verdicts: redisKey("verdicts"),
  index: (topic: string) => redisKey(`index:${topic}`),
  deleted: (uid: string) => redisKey(`deleted:${uid}`),
  /** Each driver has these three, under a prefix of its own. */
  holds: (prefix: string) => ({
    records: redisKey(`${prefix}claims`),
    outcomes: redisKey(`${prefix}outcomes`),
    renewals: redisKey(`${prefix}renewals`),
  }),
  refusedLogins: redisKey("refused-logins"),
  notices: (id: string) => redisKey(`notices:${id}`),
  published: redisKey("published"),
  sent: redisKey("sent"),
  timeline: redisKey("timeline"),
  effects: redisKey("timeline-effects"),
  samples: (provider: string) => redisKey(`samples:${provider}`),
  sampled: redisKey("sampled"),
};
