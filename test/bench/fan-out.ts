import { deployment } from "../support/index.ts";
import { inParallel } from "./bare-client.ts";
import { namesOf, percentile, populate, residentMb, startFleet } from "./fleet.ts";

const BARE_CONCURRENCY = 16;

async function round(fleet, names) {
  const requestsBefore = await fleet.apiRequests();
  const reportedAt = performance.now();
  const [shedAt] = await Promise.all([fleet.levels.untilDown(names.length), fleet.report("all", "out")]);
  await fleet.idle();
  const settled = performance.now() - reportedAt;
  const requests = ((await fleet.apiRequests()) - requestsBefore) / names.length;
  await Promise.all([fleet.levels.untilAllUp(), fleet.report("all", "ok")]);
  await fleet.idle();

  const from = performance.now();
  await inParallel(names, BARE_CONCURRENCY, fleet.bare.shed);
  const bare = performance.now() - from;
  await inParallel(names, BARE_CONCURRENCY, fleet.bare.restore);
  return { reactor: shedAt - reportedAt, bare, settled, requests };
}

/** One report sheds every target: the median of some rounds, for each number of workers in turn. */
export async function measureFanOut({ targets, perAutomation = 1, workers = [1], rounds = 3 }) {
  const names = namesOf("all", targets);
  const fleet = await startFleet({
    workers: workers[0],
    prepare: (kube) => populate(kube, "all", targets, perAutomation),
  });
  const { stack, redis } = fleet;
  await inParallel(names, BARE_CONCURRENCY, (name) => fleet.bareKube.create(deployment(name)));
  await fleet.report("all", "ok");

  const results = [];
  for (const count of workers) {
    while (stack.workers.length < count) stack.workers.push(await stack.start("worker"));
    await fleet.idle(2_500);
    const samples = [];
    while (samples.length < rounds) samples.push(await round(fleet, names));
    const median = (name) =>
      percentile(
        samples.map((each) => each[name]),
        0.5,
      );
    results.push({
      workers: count,
      reactor: median("reactor"),
      slowest: Math.max(...samples.map(({ reactor }) => reactor)),
      bare: median("bare"),
      settled: median("settled"),
      requests: median("requests"),
      workerMb: residentMb(stack.worker.pid()),
      redisMb: Number(/used_memory:(\d+)/.exec(await redis.info("memory"))[1]) / 2 ** 20,
    });
  }
  await stack.stop();
  return results;
}

/** From SIGKILL of one of two workers, in the middle of a shed, until the other has finished its jobs too. */
export async function measureRecovery(targets = 100) {
  const fleet = await startFleet({ workers: 2, prepare: (kube) => populate(kube, "all", targets) });
  await fleet.report("all", "ok");
  await fleet.idle(2_500);
  await Promise.all([fleet.levels.untilDown(targets / 10), fleet.report("all", "out")]);
  const killedAt = performance.now();
  await fleet.stack.worker.kill("SIGKILL");
  const doneAt = await fleet.levels.untilDown(targets);
  await fleet.stack.stop();
  return doneAt - killedAt;
}
