import { deployment } from "../support/index.ts";
import { percentile, populate, startFleet } from "./fleet.ts";

const WARM_UP = 60;
const SAMPLES = 200;
const GAP_MS = 20;

/** Reactor is timed until a watch shows the level. The bare client is timed until its second answer. */
async function sample(fleet) {
  const reportedAt = performance.now();
  const [shedAt] = await Promise.all([fleet.levels.untilDown(1), fleet.report("one", "out")]);
  await fleet.idle(GAP_MS);
  await Promise.all([fleet.levels.untilAllUp(), fleet.report("one", "ok")]);
  await fleet.idle(GAP_MS);

  const from = performance.now();
  await fleet.bare.shed("one-0");
  const bare = performance.now() - from;
  await fleet.bare.restore("one-0");
  await fleet.idle(GAP_MS);
  return { reactor: shedAt - reportedAt, bare };
}

/** Webhook to level written, for each setup. Their samples are interleaved, so that noise falls on all alike. */
export async function measureLatency(setups: { workers?: number; unrelated?: number }[]) {
  const fleets = [];
  for (const { workers, unrelated = 0 } of setups) {
    const prepare = async (kube) => {
      await populate(kube, "one", 1);
      await populate(kube, "other", unrelated);
    };
    const fleet = await startFleet({ workers, prepare });
    await fleet.bareKube.create(deployment("one-0"));
    await fleet.report("other", "ok");
    await fleet.idle(1_000);
    fleets.push({ ...fleet, samples: [] });
  }
  for (let round = -WARM_UP; round < SAMPLES; round++) {
    for (const fleet of fleets) {
      const times = await sample(fleet);
      if (round >= 0) fleet.samples.push(times);
    }
  }
  await Promise.all(fleets.map(({ stack }) => stack.stop()));

  const spread = (values) => ({ p50: percentile(values, 0.5), p99: percentile(values, 0.99) });
  return fleets.map(({ samples }) => ({
    reactor: spread(samples.map(({ reactor }) => reactor)),
    bare: spread(samples.map(({ bare }) => bare)),
  }));
}
