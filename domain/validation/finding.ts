import { distance as editDistance } from "fastest-levenshtein";

export type Path = readonly (string | number)[];

/** An error is what the API server would refuse, or what is sure to fail. A warning is probably a slip. */
export interface Finding {
  severity: "error" | "warning";
  path: Path;
  message: string;
}

export const error = (path: Path, message: string): Finding => ({ severity: "error", path, message });
export const warning = (path: Path, message: string): Finding => ({ severity: "warning", path, message });

/** `spec.actions[0].target`, or `spec.when.state["ups.battery"]`. */
export function formatPath(path: Path): string {
  const steps = path.map((step) =>
    /^[a-z][\w-]*$/i.test(`${step}`) ? `.${step}` : `[${JSON.stringify(step)}]`,
  );
  return steps.join("").replace(/^\./, "");
}

/** The candidate that a mistyped word most likely meant, if any is close. */
export function nearest(word: string, candidates: readonly string[]): string | undefined {
  const typed = word.trim().toLowerCase();
  const allowed = Math.min(3, Math.ceil(typed.length / 3));
  return candidates
    .filter((candidate) => Math.abs(candidate.length - typed.length) <= allowed)
    .map((candidate) => ({ candidate, distance: editDistance(typed, candidate.toLowerCase()) }))
    .filter(({ distance }) => distance <= allowed)
    .sort((a, b) => a.distance - b.distance)[0]?.candidate;
}

/** The end of a sentence about a wrong word: the likely one, or else all of them. */
export function suggest(word: string, candidates: readonly string[]): string {
  const likely = nearest(word, candidates);
  return likely ? `did you mean ${likely}?` : `use one of ${candidates.join(", ")}`;
}
