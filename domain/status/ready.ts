import { providersOf, stateKeysOf, testsOf } from "../automation/conditions.ts";
import type { AutomationSpec } from "../automation/spec.ts";
import { mayAct } from "../automation/trust.ts";
import { describeTemplateFaults, templateFaults } from "../templates/faults.ts";
import { formatDuration } from "../time.ts";
import { type Facts, type Finding, failuresOf, firstFinding, joinSome, type Row, timeOf } from "./facts.ts";

/** `Ready`: whether the Automation can do its job. The first row that applies wins. */
const READY: Row[] = [
  ["ActionFailed", "False", failed],
  ["NamespaceNotTrusted", "False", untrusted],
  ["TemplateWillNotRender", "False", ({ automation }) => templateMessage(automation.spec)],
  ["DryRun", "True", ({ automation }) => automation.spec.dryRun && "spec.dryRun is set: it only reports"],
  [
    "Suspended",
    "True",
    ({ automation }) => automation.spec.suspend && "spec.suspend is set: it claims nothing",
  ],
  ["ProviderStateUnavailable", "False", neverObserved],
  ["StateKeyUnavailable", "False", missingKeys],
  ["ObservationStale", "False", stale],
];

export function readiness(facts: Facts): Finding {
  const { missing } = facts.verdict;
  const unheard = missing.length > 0 ? `; until needs ${missing.join(", ")}, which nothing reports yet` : "";
  const message = `evaluated against the current state${unheard}`;
  return firstFinding(READY, facts) ?? { status: "True", reason: "Reconciled", message };
}

function failed(facts: Facts) {
  const { blindSpot = "" } = facts;
  const hint = blindSpot.includes("forbidden") ? " with current RBAC" : "";
  const blind = blindSpot ? [`a selector cannot be resolved${hint}: ${blindSpot}`] : [];
  return joinSome([...failuresOf(facts).map(({ error }) => error), ...blind]);
}

function untrusted({ automation: { spec, namespace }, install }: Facts) {
  const refused = [...spec.actions, ...(spec.onExit ?? [])].find(
    (action) => !mayAct(action, namespace, install.trustedNamespaces),
  );
  const setting = "REACTOR_TRUSTED_NAMESPACES (rbac.trustedNamespaces in the chart)";
  return refused && `${refused.type} reaches beyond the namespace ${namespace}, which is not in ${setting}`;
}

const templateMessages = new WeakMap<AutomationSpec, string>();

function templateMessage(spec: AutomationSpec): string {
  let message = templateMessages.get(spec);
  if (message === undefined) {
    const faults = templateFaults(spec, stateKeysOf(spec));
    message = faults.length > 0 ? describeTemplateFaults(faults) : "";
    templateMessages.set(spec, message);
  }
  return message;
}

const HOLDING = "whatever it holds stays held";

function neverObserved({ automation, verdict, provider }: Facts) {
  const silent = testsOf(automation.spec).when.find(
    (test) => verdict.missing.includes(test.label) && provider(test.provider).observedAt === undefined,
  );
  return silent && `provider ${silent.provider} has not reported yet; ${HOLDING}`;
}

function missingKeys({ automation, verdict }: Facts) {
  const { when } = testsOf(automation.spec);
  // `until` has no say before the condition has ended.
  const needed = verdict.missing.filter(
    (label) => verdict.pending?.waitingFor || when.some((test) => test.label === label),
  );
  return needed.length > 0 && `no usable value is reported for ${needed.join(", ")}; ${HOLDING}`;
}

export function staleProviders({ automation, provider, now }: Facts) {
  return providersOf(automation.spec).flatMap((name) => {
    const { observedAt, maxAgeMs } = provider(name);
    const tooOld = observedAt !== undefined && maxAgeMs !== undefined && now - observedAt > maxAgeMs;
    return tooOld ? [{ name, observedAt, maxAgeMs }] : [];
  });
}

function stale(facts: Facts) {
  const messages = staleProviders(facts).map(({ name, observedAt, maxAgeMs }) => {
    const age = `over ${formatDuration(maxAgeMs)} ago`;
    return `provider ${name} last reported at ${timeOf(observedAt, facts)}, ${age}, and that reading stays in effect`;
  });
  return joinSome(messages);
}
