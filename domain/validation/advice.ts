import { providerOf, stateKeysOf } from "../automation/conditions.ts";
import type { AutomationSpec, Condition } from "../automation/spec.ts";
import { isPossibleKey, normalizeState, PROVIDERS, spellKey, valuesOf } from "../providers/providers.ts";
import { templateFaults } from "../templates/faults.ts";
import { type Finding, nearest, type Path, suggest, warning } from "./finding.ts";

const BUILT_IN_PROVIDERS = [...PROVIDERS.keys()];

type Comparison = NonNullable<Condition["match"]>[number];

/** What the API server accepts in an Automation, but will not do what its author meant. */
export function adviseOnAutomation(spec: AutomationSpec): Finding[] {
  const { when, until, actions, onExit = [] } = spec;
  const others: [Condition, Path][] = (when.and ?? []).map((condition, index) => [
    condition,
    ["spec", "when", "and", index],
  ]);
  if (until) others.push([until, ["spec", "until"]]);

  const withoutLevel = Object.entries({ actions, onExit }).flatMap(([list, entries]) =>
    entries.flatMap(({ type, replicas }, index) =>
      type === "kubernetes.scale" && replicas === undefined
        ? [warning(["spec", list, index], "has no replicas, so it scales nothing")]
        : [],
    ),
  );
  return [
    ...adviseOnCondition(when, ["spec", "when"]),
    ...others.flatMap(([condition, path]) => adviseOnCondition(condition, path)),
    ...withoutLevel,
    ...templateFaults(spec, stateKeysOf(spec)).map(({ path, message }) =>
      warning(path, `this template will not render: ${message}`),
    ),
  ];
}

function adviseOnCondition(condition: Condition, path: Path): Finding[] {
  const { state = {}, match = [] } = condition;
  const provider = providerOf(condition);
  const advice: [Path, string | undefined][] = [
    [["provider"], doubtProvider(provider)],
    ...Object.entries(state).map(([key, value]): [Path, string | undefined] => [
      ["state", key],
      doubtKey(provider, key) ?? doubtValues(provider, key, [value]),
    ]),
    ...match.map((comparison, index): [Path, string | undefined] => [
      ["match", index],
      doubtKey(provider, comparison.key) ?? doubtComparison(provider, comparison),
    ]),
  ];
  return advice.flatMap(([field, message]) => (message ? [warning([...path, ...field], message)] : []));
}

function doubtProvider(provider: string): string | undefined {
  if (BUILT_IN_PROVIDERS.includes(provider)) return undefined;
  const likely = nearest(provider, BUILT_IN_PROVIDERS);
  if (likely) return `${provider} is not a built-in provider; did you mean ${likely}?`;
  if (/^[a-z0-9-]+$/.test(provider)) return undefined;
  return "can never match: a provider's name is letters, digits and dashes";
}

function doubtKey(provider: string, key: string): string | undefined {
  const spelt = spellKey(provider, key);
  if (spelt !== key) return `can never match: ${provider} spells this key ${spelt}`;
  return isPossibleKey(provider, key) ? undefined : `can never match: ${provider} has no key ${key}`;
}

function doubtValues(provider: string, key: string, wanted: readonly string[]): string | undefined {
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
  return above < below ? undefined : `can never match: no number is above ${above} and below ${below}`;
}
