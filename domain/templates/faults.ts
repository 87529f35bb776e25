import { readFields, rootOf } from "./data.ts";
import { parseTemplate } from "./parse.ts";
import type { Node, Pipeline } from "./syntax.ts";
import { TemplateError, type Value } from "./values.ts";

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
export function templateFaults(spec: TemplatedSpec, stateKeys: readonly string[]): TemplateFault[] {
  return (["actions", "onExit"] as const).flatMap((list) =>
    (spec[list] ?? []).flatMap((action, index) =>
      templatesOf(action).flatMap(([block, field, source]) =>
        (source ? faultsOf(source, stateKeys) : []).map((message) => ({
          path: ["spec", list, index, block, field],
          message,
        })),
      ),
    ),
  );
}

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

function faultsOf(source: string, stateKeys: readonly string[]): string[] {
  const faults = new Set<string>();
  const root = blankRoot(stateKeys);

  function gather(prefix: string, check: () => void): void {
    try {
      check();
    } catch (error) {
      if (!(error instanceof TemplateError)) throw error;
      faults.add(prefix + error.message);
    }
  }

  function checkPipeline({ line, commands }: Pipeline, dotIsRoot: boolean): void {
    for (const operand of commands.flat()) {
      if (operand.kind === "group") checkPipeline(operand.pipeline, dotIsRoot);
      const fromRoot =
        operand.kind === "dot" ? dotIsRoot : operand.kind === "variable" && operand.name === "$";
      if (fromRoot) gather(`line ${line}: `, () => readFields(root, operand.fields));
    }
  }

  function checkNodes(nodes: Node[], dotIsRoot: boolean): void {
    for (const node of nodes) {
      if ("pipeline" in node) checkPipeline(node.pipeline, dotIsRoot);
      if (!("body" in node)) continue;
      checkNodes(node.body, dotIsRoot && node.kind === "if");
      checkNodes(node.otherwise, dotIsRoot);
    }
  }

  gather("", () => checkNodes(parseTemplate(source), true));
  return [...faults];
}

function blankRoot(stateKeys: readonly string[]): Value {
  const state = Object.fromEntries(stateKeys.map((key) => [key, ""]));
  return rootOf({
    namespace: "",
    name: "",
    provider: "",
    matching: true,
    key: "",
    from: "",
    to: "",
    time: "",
    state,
  });
}
