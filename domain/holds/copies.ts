import type { ObjectMeta } from "../resources/object.ts";
import { BASELINE_ANNOTATIONS, BASELINE_FIELDS, HOLD_ANNOTATIONS } from "./annotations.ts";
import { parseFieldsAnnotation } from "./baseline.ts";
import { keeperOfKind } from "./keepers/keepers.ts";
import { marksIn } from "./keepers/marks.ts";
import { annotationAt } from "./kinds/fields.ts";
import { kindNameOf, type TargetKind } from "./kinds/kind.ts";
import { refOf, type TargetRef } from "./kinds/ref.ts";

/** The annotations of another object's hold. Operators copy theirs to their children, and some never remove them. */
export interface Copy {
  /** Absent if they are to be left: nothing says whose they are, or they are on KEDA's HPA, which is never written. */
  of?: TargetRef;
  /** Reactor's own, and those that the hold added. */
  annotations: string[];
}

export function findCopy(kind: TargetKind, metadata: ObjectMeta, controller?: TargetRef): Copy | undefined {
  const { annotations = {}, namespace } = metadata;
  const baselines = BASELINE_ANNOTATIONS.filter((name) => annotations[name] !== undefined);
  if (baselines.length === 0) return undefined;
  const recorded = parseFieldsAnnotation(annotations[BASELINE_FIELDS]);
  const original = recorded && {
    kind: kindNameOf({ kind: recorded.kind, apiVersion: `${recorded.group}/` }),
    namespace,
    name: recorded.name,
  };
  const namesAnother = original && (original.kind !== kind.name || original.name !== metadata.name);
  if (baselines.includes(kind.baselineAnnotation) && (kind.isBuiltIn || !namesAnother)) return undefined;

  const added = Object.entries({ ...recorded?.fields, ...marksIn(annotations) }).flatMap(([key, before]) =>
    before === null ? (annotationAt(key) ?? key) : [],
  );
  const of = original ? refOf(original) : controller;
  return {
    of: keeperOfKind(kind) && controller ? undefined : of,
    annotations: [...HOLD_ANNOTATIONS, ...added].filter((name) => annotations[name] !== undefined),
  };
}
