import { qualified } from "../resources/names.ts";

export const CLAIMED_AT = qualified("claimed-at");
export const CLAIMED_BY = qualified("claimed-by");
/** The baseline of every kind but the built-in four. */
export const BASELINE_FIELDS = qualified("baseline-fields");
/** Which of Flux's marks Reactor has set, and what each was before. */
export const BASELINE_MARKS = qualified("baseline-marks");

export const BASELINE_ANNOTATIONS = [
  ...["replicas", "suspend", "unschedulable"].map((field) => qualified(`baseline-${field}`)),
  BASELINE_FIELDS,
];

/** The annotations that mark a hold. A release removes them all, whatever the kind. */
export const HOLD_ANNOTATIONS = [...BASELINE_ANNOTATIONS, BASELINE_MARKS, CLAIMED_AT, CLAIMED_BY];
