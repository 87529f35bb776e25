import type { Action } from "../automation/action-schema.ts";
import { isEdgeAction } from "../automation/action-types.ts";
import { type Comparison, type Condition, providerOf } from "../automation/condition-schema.ts";
import { type AutomationSpec, stagesOf } from "../automation/spec.ts";
import {
  isForeignKey,
  measureOf,
  normalizeState,
  numberFault,
  PROVIDERS,
  spellKey,
  takesOwnKeys,
  valuesOf,
} from "../providers/providers.ts";
import { templateFaults } from "../templates/faults.ts";
import { keyReader } from "../templates/state-keys.ts";
import { type Finding, hint, nearest, type Path, pointToDuring, suggest, warning } from "./finding.ts";

const BUILT_IN_PROVIDERS = [...PROVIDERS.keys()];

/** What the API server accepts in an Automation, but will not do what its author meant. */
export function adviseOnAutomation(spec: AutomationSpec): Finding[] {
  const { when, until, stages = [], actions, onExit = [] } = spec;
  const withoutLevel = Object.entries({ actions, onExit }).flatMap(([list, entries]) =>
    entries.flatMap(({ type, replicas }, index) =>
      type === "kubernetes.scale" && replicas === undefined
        ? [warning(["spec", list, index], "has no replicas, so it scales nothing")]
        : [],
    ),
  );
  return [
    ...adviseOnCondition(when, ["spec", "when"]),
    ...adviseOnCondition(until, ["spec", "until"]),
    ...stages.flatMap((gate, index) => adviseOnCondition(gate.when, ["spec", "stages", index, "when"])),
    ...adviseOnStages(spec),
    ...adviseOnMachines(spec),
    ...suggestExitOnRelease(spec),
    ...withoutLevel,
    ...adviseOnPriorities(spec),
    ...templateFaults(spec, keyReader(spec)).map(({ path, message }) =>
      warning(path, `this template will not render: ${message}`),
    ),
  ];
}

function adviseOnPriorities({ actions, onExit = [] }: AutomationSpec): Finding[] {
  return Object.entries({ actions, onExit }).flatMap(([list, entries]) =>
    entries.flatMap(({ type, notification }, index) => {
      const { priority = "normal" } = notification ?? {};
      const path = ["spec", list, index, "notification", "priority"];
      if (priority === "normal") return [];
      if (type === "notification.discord" || type === "notification.slack")
        return warning(path, `has no effect: ${type} has no priorities`);
      return type === "notification.telegram" && priority !== "low"
        ? warning(path, "has no effect: Telegram knows only low, which arrives silently")
        : [];
    }),
  );
}

function adviseOnStages({ stages: gates = [], actions, onExit = [] }: AutomationSpec): Finding[] {
  const stages = stagesOf(actions);
  const highest = stages.at(-1) ?? 0;
  const unreached = onExit.flatMap((action, index) =>
    isEdgeAction(action) && (action.stage ?? 0) > highest
      ? warning(
          ["spec", "onExit", index, "stage"],
          `is never sent: the highest stage in actions is ${highest}`,
        )
      : [],
  );
  const hasty = gates.flatMap(({ stage, when }, index) =>
    stage !== stages[0] && when && !when.for && comparesRuntime(when)
      ? hint(
          ["spec", "stages", index, "when"],
          "add for, such as 30s, so that the UPS can measure what the stage before has saved",
        )
      : [],
  );
  return [...unreached, ...hasty];
}

function adviseOnMachines({
  actions,
  onExit = [],
  reversal,
  stageTimeoutSeconds,
}: AutomationSpec): Finding[] {
  const index = actions.findIndex(({ type }) => type === "kubernetes.node.powerOff");
  if (index < 0) return [];
  const isAwaited =
    stagesOf(actions).length > 1 ||
    [...actions, ...onExit].some((each) => isEdgeAction(each) && each.stage !== undefined);
  const hasty =
    "may take longer to drain, shut down or boot than the 120 s that a stage waits by default; set stageTimeoutSeconds, such as 600";
  return [
    ...(isAwaited && stageTimeoutSeconds === undefined ? [hint(["spec", "actions", index], hasty)] : []),
    ...(reversal === "None"
      ? [warning(["spec", "reversal"], "does not apply to machines: one that was on always comes back")]
      : []),
  ];
}

const comparesRuntime = ({ match = [], and = [], any = [] }: Condition): boolean =>
  match.some(({ key }) => key.endsWith(".runtime.seconds")) || [...and, ...any].some(comparesRuntime);

const OPPOSITES = [
  ["qbittorrent.pause", "qbittorrent.resume"],
  ["unifi.wlan.disable", "unifi.wlan.enable"],
  ["unifi.outlet.cut", "unifi.outlet.restore"],
  ["turn_off", "turn_on"],
];

function suggestExitOnRelease({ exitOnRelease, actions, onExit = [] }: AutomationSpec): Finding[] {
  const verbOf = ({ type, homeAssistant }: Action) => homeAssistant?.service ?? type;
  const entered = new Set(actions.map(verbOf));
  const index = onExit
    .map(verbOf)
    .findIndex((verb) =>
      OPPOSITES.some(
        (pair) => pair.includes(verb) && pair.some((other) => other !== verb && entered.has(other)),
      ),
    );
  if (exitOnRelease !== undefined || index < 0) return [];
  const advice =
    "is not sent if the Automation is suspended or deleted while it matches; set exitOnRelease: true, or false to say that this is meant";
  return [hint(["spec", "onExit", index], advice)];
}

function adviseOnCondition(condition: Condition | undefined, path: Path): Finding[] {
  if (!condition) return [];
  const { state = {}, match = [] } = condition;
  const provider = providerOf(condition);
  const advice: [Path, string | undefined][] = [
    [["provider"], condition.provider && doubtProvider(provider)],
    ...Object.entries(state).map(([key, value]): [Path, string | undefined] => [
      ["state", key],
      doubtKey(provider, key) ?? doubtValues(provider, key, [value]),
    ]),
    ...match.map((comparison, index): [Path, string | undefined] => [
      ["match", index],
      doubtKey(provider, comparison.key) ?? doubtComparison(provider, comparison),
    ]),
  ];
  return [
    ...advice.flatMap(([field, message]) => (message ? [warning([...path, ...field], message)] : [])),
    ...(["and", "any"] as const).flatMap((list) =>
      (condition[list] ?? []).flatMap((inner, index) => adviseOnCondition(inner, [...path, list, index])),
    ),
  ];
}

function doubtProvider(provider: string): string | undefined {
  if (BUILT_IN_PROVIDERS.includes(provider)) return undefined;
  const during = pointToDuring(provider);
  if (during) return `${provider} is not a built-in provider; ${during}`;
  const likely = nearest(provider, BUILT_IN_PROVIDERS);
  if (likely) return `${provider} is not a built-in provider; did you mean ${likely}?`;
  if (/^[a-z0-9-]+$/.test(provider)) return undefined;
  return "can never match: a provider's name is letters, digits and dashes";
}

function doubtKey(provider: string, key: string): string | undefined {
  const spelt = spellKey(provider, key);
  if (spelt !== key) return `can never match: ${provider} spells this key ${spelt}`;
  if (!isForeignKey(provider, key)) return undefined;
  const unless = takesOwnKeys(provider) ? ", unless a webhook of yours states it" : "";
  return `can never match: ${provider} has no key ${key}${unless}`;
}

function doubtValues(provider: string, key: string, wanted: readonly string[]): string | undefined {
  const measure = measureOf(provider, key);
  if (measure) {
    const fault = wanted.map((value) => numberFault(key, measure, value)).find(Boolean);
    return `${fault ?? `${key} is a number, and seldom exactly this.`} Compare it: match: [{key: ${key}, below: ${measure.example}}]`;
  }
  const values = valuesOf(provider, key);
  if (!values) return wanted.map((value) => doubtOpenValue(provider, key, value)).find(Boolean);

  const stranger = wanted.find((value) => !values.includes(value));
  if (stranger !== undefined) return `${key} is never "${stranger}"; ${suggest(stranger, values)}`;

  // Values run from best to worst, so a middle one ends its condition just as things get worse.
  const [only = ""] = wanted;
  const andWorse = values.slice(values.indexOf(only));
  if (wanted.length > 1 || only === values[0] || andWorse.length === 1) return undefined;
  return `stops matching when ${key} goes from ${only} to ${andWorse[1]}; use match: [{key: ${key}, in: [${andWorse.join(", ")}]}]`;
}

function doubtOpenValue(provider: string, key: string, value: string): string | undefined {
  const stored = normalizeState(provider, { [key]: value });
  const spelt = stored.ok ? stored.value[key] : value;
  if (spelt === undefined) return `can never match: "${value}" counts as no reading, and the last one stands`;
  return spelt === value ? undefined : `can never match: ${provider} reports this value as "${spelt}"`;
}

function doubtComparison(provider: string, comparison: Comparison): string | undefined {
  const { key, above = -Infinity, below = Infinity } = comparison;
  if (comparison.in) return doubtValues(provider, key, comparison.in);
  const values = valuesOf(provider, key);
  if (values) return `can never match: ${key} is not a number, but one of ${values.join(", ")}`;
  if (below <= 0 && measureOf(provider, key)) return `can never match: ${key} is never below 0`;
  return above < below ? undefined : `can never match: no number is above ${above} and below ${below}`;
}
