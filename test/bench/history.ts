import { KEYS } from "../../infra/redis/keys.ts";
import { Samples } from "../../infra/redis/samples.ts";
import { connectRedis, startRedis } from "../support/index.ts";
import { percentile, populate, startFleet } from "./fleet.ts";

const [MINUTE, DAY] = [60_000, 86_400_000];

/** The median times of the overview and of `/api/status`, in turn, during a third outage of so many targets. */
export async function measureOverview(targets: number) {
  const fleet = await startFleet({ prepare: (kube) => populate(kube, "all", targets) });
  await fleet.idle(2_500);
  for (const value of ["out", "ok", "out", "ok", "out"]) {
    const done = value === "out" ? fleet.levels.untilDown(targets) : fleet.levels.untilAllUp();
    await Promise.all([done, fleet.report("all", value)]);
    await fleet.idle(2_500);
  }
  const times = { "/api/status": [], "/": [], "/?q=all-9": [] };
  for (let round = 0; round < 21; round++) {
    for (const [path, taken] of Object.entries(times)) {
      const startedAt = performance.now();
      const response = await fleet.stack.admin(path);
      if (!response.ok) throw new Error(`${path} answered ${response.status}.`);
      await response.arrayBuffer();
      taken.push(performance.now() - startedAt);
    }
  }
  await fleet.stack.stop();
  const [status, overview, filtered] = Object.values(times).map((taken) => percentile(taken, 0.5));
  return { status, overview, filtered };
}

/** What Redis holds after a provider has reported eight numbers every 10 s for 31 days, on a simulated clock. */
export async function measureSamples({ flipEveryMinutes }: { flipEveryMinutes: number }) {
  const redis = connectRedis((await startRedis()).url);
  const samples = new Samples(redis);
  const start = Date.now();
  for (let flipAt = 0; flipAt < 31 * DAY; flipAt += flipEveryMinutes * MINUTE) {
    await redis.hset(KEYS.sampled, "nut", start + flipAt);
    const instants = Array.from({ length: flipEveryMinutes * 6 }, (_, index) => flipAt + index * 10_000);
    const numbersAt = (at: number) =>
      Object.fromEntries(
        Array.from({ length: 8 }, (_, key) => [`unit.rack-${key}.runtime.seconds`, (at % 999_983) / 100]),
      );
    await Promise.all(instants.map((at) => samples.add("nut", { at: start + at, numbers: numbersAt(at) })));
  }
  const key = KEYS.samples("nut");
  return { kept: await redis.xlen(key), mb: (await redis.memory("USAGE", key, "SAMPLES", 0)) / 2 ** 20 };
}
