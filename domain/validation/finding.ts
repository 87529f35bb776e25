export type Path = readonly (string | number)[];

/** An error is what the API server would refuse, or what is sure to fail. A warning is probably a slip. */
export interface Finding {
  severity: "error" | "warning";
  path: Path;
  message: string;
}

export const error = (path: Path, message: string): Finding => ({ severity: "error", path, message });
export const warning = (path: Path, message: string): Finding => ({ severity: "warning", path, message });

export const isMapping = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value);

/** `spec.actions[0].target`, or `spec.when.state["ups.battery"]`. */
export function formatPath(path: Path): string {
  const steps = path.map((step) =>
    /^[a-z][\w-]*$/i.test(`${step}`) ? `.${step}` : `[${JSON.stringify(step)}]`,
  );
  return steps.join("").replace(/^\./, "");
}
