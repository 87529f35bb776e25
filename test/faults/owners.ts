import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { targetManifest } from "./manifests.ts";
import { NAMESPACE } from "./model.ts";
import type { Random } from "./random.ts";
import { MARK, PREFIX, sightingOf } from "./sighting.ts";
import type { World } from "./world.ts";

// What people do to their own workloads. Each write is the one that kubectl would make, under its field manager.

const PAUSE_MS = 2_000;

/** A Deployment that no owner has touched in this round: a second write could rightly undo the first unseen. */
function untouched({ model, touched }: World, random: Random, prefer: (name: string) => unknown) {
  const names = model.shared.filter(
    (name) => model.targets.get(name).kind === "Deployment" && !touched.has(name),
  );
  const name = random.shuffled(names).find(prefer) ?? random.pick(names);
  touched.add(name);
  return name;
}

function write({ kube }: World, name: string, how: { method: string; type: string; as: string }, body) {
  const path = `/apis/apps/v1/namespaces/${NAMESPACE}/deployments/${name}?fieldManager=${how.as}`;
  return kube.request(how.method, path, body, { "content-type": `application/${how.type}` });
}

const APPLY = { method: "PATCH", type: "apply-patch+yaml", as: "owner&force=true" };
const REPLACE = { method: "PUT", type: "json", as: "kubectl-replace" };
const UNDO = { method: "PATCH", type: "json-patch+json", as: "kubectl" };

const marked = (annotations = {}) => ({
  ...annotations,
  [`${PREFIX}pause-until`]: undefined,
  [MARK]: randomUUID(),
});

export async function applyDuringHold(world: World, random: Random) {
  const { model, checker, history, insist } = world;
  const name = untouched(world, random, (each) => checker.latest.get(each).baseline !== undefined);
  const replicas = random.between(3, 9);
  checker.rebased(name, replicas);
  const manifest = targetManifest(model.targets.get(name));
  await insist(() => write(world, name, APPLY, { ...manifest, metadata: { name, annotations: marked() } }));
  history.note(`the owner of ${name} has applied ${replicas} replicas`);
}

/** An earlier version that had today's baseline, so that it ends the same whenever Reactor meets it. */
export async function replaceWithOldCopy(world: World, random: Random) {
  const { model, history, kube, insist } = world;
  const fitting = (name: string) =>
    copiesOf(world, name).filter((copy) => {
      const { baseline, level } = sightingOf(copy);
      return (baseline ?? level) === model.targets.get(name).baseline;
    });
  const name = untouched(world, random, (each) => fitting(each).some((copy) => sightingOf(copy).baseline));
  const copy = random.pick(fitting(name));
  if (!copy) return;
  mayRevive(world);
  await insist(async () => {
    const { labels, resourceVersion } = (await kube.get(`Deployment/${name}`)).metadata;
    const metadata = { name, labels, resourceVersion, annotations: marked(copy.metadata.annotations) };
    return write(world, name, REPLACE, {
      apiVersion: "apps/v1",
      kind: "Deployment",
      metadata,
      spec: copy.spec,
    });
  });
  history.note(`${name} is replaced with its version ${copy.metadata.resourceVersion}`);
}

/** Brings back the annotations of any earlier version, and leaves the level. */
export async function rollOutUndo(world: World, random: Random) {
  const { model, checker, history, kube, redis, insist } = world;
  // The telling case is an outdated baseline on a workload that nothing holds.
  const outdated = (name: string) =>
    copiesOf(world, name).filter(
      (copy) => ![undefined, model.targets.get(name).baseline].includes(sightingOf(copy).baseline),
    );
  const isTelling = (name: string) =>
    checker.latest.get(name).baseline === undefined && outdated(name).length > 0;
  const name = untouched(
    world,
    random,
    random.chance(0.6) ? isTelling : (each) => copiesOf(world, each).length > 2,
  );
  const copy = random.pick(outdated(name).length > 0 ? outdated(name) : copiesOf(world, name));
  mayRevive(world);
  // During a hold this wipes the baseline, which nothing could bring back if Redis lacked its copy too.
  const { claimedAt, version } = await insist(async () => {
    const seen = sightingOf(await kube.get(`Deployment/${name}`));
    const { claim } = JSON.parse(
      (await redis.ask("HGET", "reactor:v1:claims", `Deployment/${NAMESPACE}/${name}`)) ?? "{}",
    );
    if (seen.claimedAt !== (claim?.annotated ? claim.claimedAt : undefined)) return false;
    const { metadata } = await write(world, name, UNDO, [
      { op: "replace", path: "/metadata/resourceVersion", value: seen.version },
      { op: "add", path: "/metadata/annotations", value: marked(copy.metadata.annotations) },
    ]);
    return { ...seen, version: metadata.resourceVersion };
  });
  history.note(`${name} is rolled back to the annotations of its version ${copy.metadata.resourceVersion}`);
  await insist(async () => {
    const seen = checker.latest.get(name);
    const isRepaired = [claimedAt, sightingOf(copy).claimedAt].every((each) => each === seen.claimedAt);
    return !claimedAt || Number(seen.version) > Number(version) || (isRepaired && seen.version === version);
  });
}

/**
 * A claim from before Redis last lost data looks like one that it has just lost, and may hold until a report.
 * So such versions are brought back only in a round that has lost data anyway.
 */
function copiesOf({ copies, checker }: World, name: string) {
  const all = copies.get(name);
  return all.filter(({ losses }, at) => checker.lossy || losses === checker.losses || at === all.length - 1);
}

function mayRevive({ checker }: World) {
  if (checker.lossy) checker.lostData();
}

/** The pause annotation blocks the guarded claims on a workload for a moment. */
export async function pauseTarget(world: World, random: Random) {
  const { model, kube, insist } = world;
  const isGuarded = (name: string) =>
    [...model.rules.values()].some(({ guarded, levels }) => guarded && name in levels);
  const name = untouched(world, random, isGuarded);
  const pause = (until: string | null) =>
    insist(() =>
      kube.patch(`Deployment/${name}`, { metadata: { annotations: { [`${PREFIX}pause-until`]: until } } }),
    );
  await pause("infinite");
  await sleep(PAUSE_MS);
  await pause(null);
}
