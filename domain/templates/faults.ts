import { readFields, rootOf, SAMPLE_DATA } from "./data.ts";
import { parseTemplate } from "./parse.ts";
import type { Block, Command, Node, Pipeline } from "./syntax.ts";
import { type ReadKey, Struct, TemplateError, type Value } from "./values.ts";

export interface TemplateFault {
  /** From the top of the manifest: `["spec", "actions", 0, "notification", "message"]`. */
  path: (string | number)[];
  message: string;
}

interface TemplatedAction {
  type: string;
  notification?: { title?: string; message?: string };
  request?: { body?: string };
  homeAssistant?: { data?: string };
}

interface TemplatedSpec {
  actions?: readonly TemplatedAction[];
  onExit?: readonly TemplatedAction[];
}

const FAULTS_LISTED = 5;

/** What is sure to fail when these actions fire, found without any state. */
export function templateFaults(spec: TemplatedSpec, readKey: ReadKey): TemplateFault[] {
  return templatesIn(spec).flatMap(({ path, source }) =>
    faultsOf(source, readKey).map((message) => ({ path, message })),
  );
}

/** The names that templates give to `index`, for a provider that reads only the keys that are asked for. */
export function namesIndexedIn(spec: TemplatedSpec): string[] {
  const names: string[] = [];
  for (const { source } of templatesIn(spec)) {
    faultIn(() =>
      visitCommands(parseTemplate(source), undefined, ([first, , key]) => {
        if (first.kind === "function" && first.name === "index" && key?.kind === "literal")
          names.push(`${key.value}`);
      }),
    );
  }
  return names;
}

const templatesIn = (spec: TemplatedSpec) =>
  (["actions", "onExit"] as const).flatMap((list) =>
    (spec[list] ?? []).flatMap((action, index) =>
      templatesOf(action).flatMap(([block, field, source]) =>
        source ? { path: ["spec", list, index, block, field], source } : [],
      ),
    ),
  );

/** The message of `Ready=False`, `TemplateWillNotRender`. */
export function describeTemplateFaults(faults: readonly TemplateFault[]): string {
  const listed = faults.slice(0, FAULTS_LISTED).map(({ path, message }) => {
    const steps = path.map((step) => (typeof step === "number" ? `[${step}]` : `.${step}`));
    return `${steps.join("").slice(1)}: ${message}`;
  });
  const more = faults.length - listed.length;
  return [...listed, ...(more > 0 ? [`and ${more} more like it`] : [])].join("; ");
}

const templatesOf = ({ notification, request, homeAssistant }: TemplatedAction) =>
  [
    ["notification", "title", notification?.title],
    ["notification", "message", notification?.message],
    ["request", "body", request?.body],
    ["homeAssistant", "data", homeAssistant?.data],
  ] as const;

function faultsOf(source: string, readKey: ReadKey): string[] {
  const faults = new Set<string>();
  const root = rootOf({ ...SAMPLE_DATA, readKey });
  const check: Visit = (command, line, dot) => {
    for (const operand of command) {
      const isRoot = operand.kind === "variable" && operand.name === "$";
      const start = operand.kind === "dot" ? dot : isRoot ? root : undefined;
      const fault = start !== undefined && faultIn(() => readFields(start, operand.fields));
      if (fault) faults.add(`line ${line}: ${fault}`);
    }
  };
  const unparsed = faultIn(() => visitCommands(parseTemplate(source), root, check));
  return unparsed ? [unparsed] : [...faults];
}

function faultIn(work: () => unknown): string | undefined {
  try {
    work();
    return undefined;
  } catch (error) {
    if (error instanceof TemplateError) return error.message;
    throw error;
  }
}

/** `dot` has the shape that `.` will have there. It is undefined where only a rendering can tell. */
type Visit = (command: Command, line: number, dot: Value | undefined) => void;

function visitCommands(nodes: readonly Node[], dot: Value | undefined, visit: Visit): void {
  function visitPipeline({ line, commands }: Pipeline): void {
    for (const command of commands) {
      for (const operand of command) if (operand.kind === "group") visitPipeline(operand.pipeline);
      visit(command, line, dot);
    }
  }
  for (const node of nodes) {
    if ("pipeline" in node) visitPipeline(node.pipeline);
    if (!("body" in node)) continue;
    visitCommands(node.body, dotInside(node, dot), visit);
    visitCommands(node.otherwise, dot, visit);
  }
}

/** `if` keeps the dot, and a `range` straight over one of its lists, such as `.Targets`, makes it an element. */
function dotInside({ kind, pipeline }: Block, dot: Value | undefined): Value | undefined {
  if (kind === "if") return dot;
  const [operand, ...more] = pipeline.commands.flat();
  if (kind !== "range" || operand?.kind !== "dot" || more.length > 0 || !(dot instanceof Struct))
    return undefined;
  const list = dot.readable.get(operand.fields.join("."));
  return Array.isArray(list) ? list[0] : undefined;
}
