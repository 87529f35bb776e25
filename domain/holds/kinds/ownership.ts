import { isRecord } from "../../parsed.ts";
import { FIELD_MANAGER, qualified } from "../../resources/names.ts";
import type { ManagedFields, ObjectMeta } from "../../resources/object.ts";
import { CLAIMED_AT } from "../annotations.ts";
import { FLUX_MARKS } from "../keepers/marks.ts";
import { annotationPointer, type Fields, type Pointer, pointerTo, readFields, stepsOf } from "./fields.ts";
import { SCALE_COUNT, type TargetKind } from "./kind.ts";

/** What the owner's manifest says of the held fields, as far as the object shows it. */
export interface Declared {
  /** The fields that an apply has set, and that nobody has changed since. */
  owns: Pointer[];
  /** The fields in the last client-side apply. One that equals the present value leaves no other trace. */
  applied?: Fields;
  /** By a tool that may just repeat the live level: Argo CD for an ignored field, Helm through `lookup`. */
  mayEcho?: boolean;
}

/** A field manager, with what it owned of the held fields. Reactor's write takes those, and a release hands them back. */
export interface FieldOwner extends Omit<ManagedFields, "fieldsV1"> {
  pointers: Pointer[];
}

/** What the API server's record of field managers says of a target. */
export interface Ownership {
  /** The managers that own a held field, the latest last. */
  levelManagers: string[];
  /** All but Reactor. */
  owners: FieldOwner[];
  declared: Declared;
  /** Those of Reactor's annotations that someone else wrote, each with that manager. */
  foreignAnnotations: Readonly<Record<string, string>>;
  /** `claimed-at` is Reactor's own, or was put back in one write with the level, as from a backup. */
  annotatedWithLevel: boolean;
}

export const LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration";
/** Every server-side apply declares. These managers declare too, though they update. */
const APPLYING_MANAGERS = /^(kubectl-client-side-apply|helm|argocd-.*|(kustomize|helm)-controller)$/;
/** The field manager of `kubectl rollout undo`. */
export const UNDO = "kubectl";
const ECHOING_MANAGERS = /^(argocd|helm)/;

type FieldSet = Record<string, unknown>;

/** The pointer itself if the entry owns it, or else an atomic map around it that the entry owns whole. */
function ownedPart({ fieldsV1 }: ManagedFields, pointer: Pointer): Pointer | undefined {
  const steps = stepsOf(pointer);
  let set: unknown = fieldsV1;
  for (const [depth, step] of steps.entries()) {
    if (!isRecord(set)) return undefined;
    if (depth > 0 && Object.keys(set).length === 0) return pointerTo(...steps.slice(0, depth));
    set = set[`f:${step}`];
  }
  return set === undefined ? undefined : pointer;
}

const owns = (entry: ManagedFields, pointer: Pointer) => ownedPart(entry, pointer) === pointer;

const annotationsOwnedBy = ({ fieldsV1 }: ManagedFields): string[] =>
  Object.keys(fieldsV1?.["f:metadata"]?.["f:annotations"] ?? {}).map((key) => key.slice("f:".length));

/** `countAt`: for a count that only the scale subresource shows, every field of the spec that could be it. */
export function readOwnership(
  kind: TargetKind,
  { managedFields = [], annotations = {} }: ObjectMeta,
  countAt: readonly Pointer[] = [],
): Ownership {
  const placesOf = (pointer: Pointer) => (pointer === SCALE_COUNT ? countAt : [pointer]);
  const places = kind.pointers.flatMap(placesOf);
  // A mark of Flux's that says otherwise is overwritten too.
  const written = [...places, ...FLUX_MARKS.filter((name) => name in annotations).map(annotationPointer)];
  const levelOwners = managedFields.filter((entry) => places.some((place) => owns(entry, place)));
  const others = managedFields.filter(({ manager }) => manager !== FIELD_MANAGER);
  const foreign = others.flatMap((entry) =>
    annotationsOwnedBy(entry).flatMap((name) => (name.startsWith(qualified("")) ? { name, entry } : [])),
  );
  const revivers = foreign.flatMap(({ name, entry }) => (name === CLAIMED_AT ? entry : []));
  // Applying a copy of a held target restores a backup. Its level is Reactor's, and declares nothing.
  const declaring = managedFields.filter((entry) => declares(entry, kind) && !revivers.includes(entry));
  const appliers = declaring.filter((entry) => annotationsOwnedBy(entry).includes(LAST_APPLIED));
  const declarers = declaring.filter((entry) => levelOwners.includes(entry));
  const isDeclared = (place: Pointer) => declarers.some((entry) => owns(entry, place));
  return {
    levelManagers: levelOwners
      .toSorted((a, b) => (a.time ?? "~").localeCompare(b.time ?? "~"))
      .map(({ manager }) => manager ?? "unknown"),
    owners: others.flatMap((entry) => {
      const { manager, operation, apiVersion, subresource, time } = entry;
      const pointers = [...new Set(written.flatMap((place) => ownedPart(entry, place) ?? []))];
      return pointers.length > 0 ? { manager, operation, apiVersion, subresource, time, pointers } : [];
    }),
    declared: {
      owns: kind.pointers.filter(
        (pointer) => placesOf(pointer).length > 0 && placesOf(pointer).every(isDeclared),
      ),
      applied: appliers.length > 0 ? fieldsInManifest(kind, annotations[LAST_APPLIED]) : undefined,
      mayEcho: (declarers.length > 0 ? declarers : appliers).some(({ manager = "" }) =>
        ECHOING_MANAGERS.test(manager),
      ),
    },
    foreignAnnotations: Object.fromEntries(
      foreign.map(({ name, entry }) => [name, entry.manager ?? "unknown"]),
    ),
    annotatedWithLevel: revivers.every((entry) => levelOwners.includes(entry)),
  };
}

/** A write through `/scale` does not take the field from an entry of an older API version, so that proves nothing. */
const declares = ({ manager = "", operation, subresource, apiVersion }: ManagedFields, kind: TargetKind) =>
  !subresource &&
  (apiVersion === kind.apiVersion || !kind.usesScale) &&
  (operation === "Apply" || APPLYING_MANAGERS.test(manager));

/** The held fields that a manifest states. A copy of a held target states none. */
export function fieldsInManifest({ pointers }: TargetKind, json = ""): Fields | undefined {
  try {
    const manifest = JSON.parse(json);
    if (manifest.metadata?.annotations?.[CLAIMED_AT] !== undefined) return undefined;
    return Object.fromEntries(
      Object.entries(readFields(manifest, pointers)).filter(([, value]) => value !== null),
    );
  } catch {
    return undefined;
  }
}

/** The owners after an apply during a hold: the present ones, and the former ones of what the apply left alone. */
export function ownersAfterApply(
  former: readonly FieldOwner[],
  present: readonly FieldOwner[],
): FieldOwner[] {
  const taken = present.flatMap(({ pointers }) => pointers);
  const rest = former.map((owner) => ({
    ...owner,
    pointers: owner.pointers.filter((each) => !taken.includes(each)),
  }));
  return [...present, ...rest.filter(({ pointers }) => pointers.length > 0)];
}

/** For a patch that leaves Reactor owning no field, and gives each that nobody else has taken to its former owners. */
export function withoutReactor(
  { managedFields = [] }: ObjectMeta,
  former: readonly FieldOwner[] = [],
): ManagedFields[] {
  const others = managedFields.filter(({ manager }) => manager !== FIELD_MANAGER);
  const entries = structuredClone(others);
  for (const { pointers, ...owner } of former) {
    for (const pointer of pointers.filter((each) => !others.some((entry) => owns(entry, each)))) {
      const known = entries.find((entry) => isSameManager(entry, owner));
      const entry = known ?? { ...owner, fieldsType: "FieldsV1", fieldsV1: {} };
      if (!known) entries.push(entry);
      addTo(entry.fieldsV1 ?? {}, stepsOf(pointer));
    }
  }
  // The API server ignores an empty list, but not this one.
  return entries.length > 0 ? entries : [{}];
}

const isSameManager = (a: ManagedFields, b: ManagedFields) =>
  a.manager === b.manager &&
  a.operation === b.operation &&
  a.subresource === b.subresource &&
  (a.operation === "Apply" || a.apiVersion === b.apiVersion);

function addTo(set: FieldSet, [step, ...rest]: readonly string[]): void {
  if (step === undefined) return;
  const known = set[`f:${step}`] as FieldSet | undefined;
  // An empty set says that the map itself is owned. Beside members, that is written as ".".
  if (known && rest.length > 0 && Object.keys(known).length === 0) known["."] = {};
  set[`f:${step}`] = known ?? {};
  addTo(set[`f:${step}`] as FieldSet, rest);
}
