import { HOLD_ANNOTATIONS } from "../../domain/holds/annotations.ts";
import type { Baseline } from "../../domain/holds/baseline.ts";
import { DISABLED, type Marks } from "../../domain/holds/keepers/marks.ts";
import {
  changedFields,
  type Fields,
  leavesOf,
  type Pointer,
  patchOf,
} from "../../domain/holds/kinds/fields.ts";
import { SCALE_COUNT } from "../../domain/holds/kinds/kind.ts";
import { type FieldOwner, withoutReactor } from "../../domain/holds/kinds/ownership.ts";
import {
  isObserved,
  needsScaleRead,
  readMetadata,
  readTarget,
  type Target,
  type TargetObject,
} from "../../domain/holds/kinds/target.ts";
import { FIELD_MANAGER } from "../../domain/resources/names.ts";
import { forTheNext, sleep } from "../timing.ts";
import type { CallOptions, KubeClient } from "./client.ts";
import { Superseded } from "./errors.ts";
import { targetPath } from "./paths.ts";

// Every write here is conditional on the version that the decision was made from, and gives the target as it now is.

const OPERATOR_WAIT_MS = 5_000;
const LOOK_AGAIN_MS = 100;

export const writeAnnotations = (
  kube: KubeClient,
  target: Target,
  annotations: Record<string, string | null>,
  options?: CallOptions,
) => writeMetadata(kube, target, { annotations }, options);

export const nullsFor = (names: readonly string[]) => Object.fromEntries(names.map((name) => [name, null]));

/** Also gives up every field, or the owner's next server-side apply would conflict with Reactor. */
export async function removeHold(
  kube: KubeClient,
  target: Target,
  { marks = {}, owners }: { marks?: Marks; owners: readonly FieldOwner[] },
  options?: CallOptions,
): Promise<Target> {
  const ours = Object.fromEntries(
    Object.entries(marks).filter(([name]) => target.annotations[name] === DISABLED),
  );
  // A write that sets a value makes Reactor its owner, so that cannot be the last one.
  const unmarked = Object.values(ours).some(Boolean)
    ? await writeAnnotations(kube, target, ours, options)
    : target;
  // No cache keeps the field managers, and an answer from `/scale` lacks them.
  const { metadata } = await kube.get(targetPath(target.ref), { ...options, metadataOnly: true });
  const annotations = { ...nullsFor(HOLD_ANNOTATIONS), ...ours };
  return writeMetadata(
    kube,
    unmarked,
    { annotations, managedFields: withoutReactor(metadata, owners) },
    options,
  );
}

async function writeMetadata(
  kube: KubeClient,
  target: Target,
  changes: object,
  options?: CallOptions,
): Promise<Target> {
  const body = { metadata: { resourceVersion: target.resourceVersion, ...changes } };
  const { metadata } = await kube.patch(targetPath(target.ref), body, { ...options, metadataOnly: true });
  return { ...target, ...readMetadata(target.kind, metadata, target.countAt) };
}

/** Writes those of the fields that differ. */
export async function writeFields(kube: KubeClient, target: Target, fields: Fields, options?: CallOptions) {
  const { usesScale, count = "" } = target.kind;
  const changed = changedFields(target.fields, fields);
  if (!usesScale || !(count in changed)) return patchFields(kube, target, changed, options);
  const { [count]: replicas, ...others } = changed;
  return writeScale(kube, await patchFields(kube, target, others, options), Number(replicas), options);
}

async function patchFields(
  kube: KubeClient,
  target: Target,
  fields: Fields,
  options?: CallOptions,
): Promise<Target> {
  if (Object.keys(fields).length === 0) return target;
  const { ref, kind, resourceVersion } = target;
  const body = patchOf({ ...fields, "/metadata/resourceVersion": resourceVersion });
  const object = await kube.patch<TargetObject>(targetPath(ref), body, options);
  const scale = needsScaleRead(kind)
    ? { ...object, spec: { replicas: target.fields[SCALE_COUNT] } }
    : undefined;
  const written = readTarget(kind, { ...object, scale });
  const dropped = Object.keys(changedFields(written.fields, fields)).filter(
    (pointer) => fields[pointer] !== null,
  );
  if (dropped.length > 0)
    throw new Error(
      `the API server did not keep ${dropped.join(", ")}; its CRD lacks the field, or a webhook resets it`,
    );
  return written;
}

async function writeScale(
  kube: KubeClient,
  target: Target,
  replicas: number,
  options?: CallOptions,
): Promise<Target> {
  const { kind, declared } = target;
  const body = { metadata: { resourceVersion: target.resourceVersion }, spec: { replicas } };
  const { metadata } = await kube.patch(`${targetPath(target.ref)}/scale`, body, options);
  const fields = { ...target.fields, [kind.count ?? ""]: replicas };
  return {
    ...target,
    fields,
    level: kind.levelOf(fields),
    resourceVersion: metadata.resourceVersion,
    // A Scale carries no generation, but a change of spec always adds one.
    generation: target.generation && target.generation + 1,
    countAt: undefined,
    levelManagers: [FIELD_MANAGER],
    declared: { ...declared, owns: declared.owns.filter((pointer) => pointer !== kind.count) },
    stopped: false,
    ready: false,
  };
}

/** Like `writeFields`, and it also takes away the parents that the hold added, unless something else is in them by now. */
export async function restoreFields(kube: KubeClient, target: Target, to: Baseline, options?: CallOptions) {
  const { fields, missing = [] } = to;
  const { count = "", entry } = target.kind;
  const losesCount = entry.writeDefaultFirst && fields[count] === null && target.fields[count] !== null;
  const current = losesCount ? await showDefaultCount(kube, target, count) : target;
  // The wait for an operator is not part of the time that a write may take.
  const limits = losesCount ? undefined : options;
  if (missing.length === 0) return writeFields(kube, current, fields, limits);

  const object = await kube.get(targetPath(target.ref), limits);
  const emptied = missing.filter((parent) => leavesOf(object, parent).every((leaf) => fields[leaf] === null));
  const present = { ...current.fields, ...Object.fromEntries(emptied.map((parent) => [parent, {}])) };
  return writeFields(kube, { ...current, fields: present }, { ...fields, ...nullsFor(emptied) }, limits);
}

/** Such an operator reads an absent count as "leave the pods as they are", so it has to see the default first. */
async function showDefaultCount(kube: KubeClient, target: Target, count: Pointer): Promise<Target> {
  const { ref, kind } = target;
  const { generation } = await writeFields(kube, target, { [count]: kind.entry.defaultCount ?? 1 });
  for (const isInTime = forTheNext(OPERATOR_WAIT_MS); ; await sleep(LOOK_AGAIN_MS)) {
    const object = await kube.get<TargetObject>(targetPath(ref));
    const [current, observed] = [readTarget(kind, object), isObserved(object)];
    if (current.uid !== target.uid || current.generation !== generation)
      throw new Superseded("its spec keeps changing");
    // One that never says what it has seen has had its time.
    if (observed ?? !isInTime()) return current;
    if (!isInTime())
      throw new Error(`its count is back, but its operator has yet to see that, so ${count} stays for now`);
  }
}
