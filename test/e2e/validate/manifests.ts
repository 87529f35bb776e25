import { API_VERSION } from "../../support/fixtures.ts";

const WHEN = "when: {provider: nut, state: {ups: on-battery}}";
const WEB = "target: {kind: Deployment, name: web}";
const SCALE = `{type: kubernetes.scale, ${WEB}, replicas: 0}`;
const SECRET = "secretRef: {name: secret}";
const MAC = "device: aa:bb:cc:00:11:22";

const object = (kind: string, metadata: string, rest = "") =>
  `apiVersion: ${API_VERSION}\nkind: ${kind}\nmetadata: {${metadata}}\n${rest}\n`;
const spec = (fields: string) => object("Automation", "name: NAME", `spec: {${fields}}`);
const plain = (more: string) => spec(`${WHEN}, actions: [${SCALE}], ${more}`);
const action = (fields: string) => spec(`${WHEN}, actions: [{${fields}}]`);
const when = (fields: string) => spec(`when: {provider: custom, ${fields}}, actions: [${SCALE}]`);
const bare = (fields: string) => spec(`when: {${fields}}, actions: [${SCALE}]`);
const target = (fields: string) => action(`type: kubernetes.scale, replicas: 0, target: {${fields}}`);
const named = (metadata: string) => object("Automation", metadata, `spec: {${WHEN}, actions: [${SCALE}]}`);
const strategy = (fields: string) => object("AutomationStrategy", "name: NAME", `spec: {${fields}}`);

export const ACCEPTED = {
  "a scale": plain(""),
  "a suspension": action("type: kubernetes.cronjob.suspend, target: {kind: CronJob, name: backup}"),
  "a cordon, with a YAML 1.1 boolean": action(
    "type: kubernetes.cordon, target: {kind: Node, name: a}, cordoned: yes",
  ),
  "a power-off": action(
    "type: kubernetes.node.powerOff, target: {kind: Node, selector: {}}, drainTimeoutSeconds: 5",
  ),
  "a restart": action(`type: kubernetes.restart, ${WEB}, timeoutSeconds: 600`),
  "a resize": action(
    `type: kubernetes.resize, ${WEB}, resize: {containers: [{name: a, limits: {cpu: 250m}}]}`,
  ),
  "a request": action("type: http.request, request: {url: 'https://example.com', method: PUT}"),
  "a notification": action(`type: notification.ntfy, notification: {${SECRET}, message: hello}`),
  "a notification with no message": action(
    `type: notification.pushover, notification: {${SECRET}, priority: urgent}`,
  ),
  "a MAC of digits alone": action(
    "type: unifi.poe.cycle, poe: {device: 10:11:22:33:44:55, port: 1, portName: a}",
  ),
  "a declared reversal": plain(`reversal: Declared, onExit: [${SCALE}]`),
  "a null, which is dropped": plain("onExit: null, reversal: ~"),
  "a quoted on": when('state: {switch: "on"}'),
  "values that only look like numbers": when("state: {a: e1, b: 2024-01-01, c: 1.2.3, d: 22:00}"),
  "comparisons and waits": when(
    "match: [{key: a, above: 1.5}, {key: b, in: [x]}], for: 30s, clearFor: 1m30s",
  ),
  "a gate for a stage of edge actions": spec(
    `${WHEN}, actions: [${SCALE}, {type: kubernetes.restart, ${WEB}, stage: 1}], stages: [{stage: 1, after: 1m}]`,
  ),
  "during alone, with a zone in any case": bare(
    "during: [{timezone: europe/brussels}, {timezone: UTC}, {timezone: Asia/Tokyo}]",
  ),
  "an empty and beside a provider": when("state: {a: b}, and: []"),
  "any alone": bare("any: [{provider: a, state: {b: c}, and: [{during: [{start: 9:00}]}]}]"),
  "the highest charges": bare("provider: nut, match: [{key: ups.charge, above: 99.5, below: 100}]"),
  "a namesake in another namespace": plain("restoreAfter: [{name: NAME, namespace: other}]"),
  selectors: target("kind: Deployment, selector: {}, namespaceSelector: {matchLabels: {shed: 'true'}}"),
  "an anchor and a merge key": spec(`${WHEN}, actions: [&shed ${SCALE}], onExit: [{<<: *shed, replicas: 2}]`),
  "a key given twice": plain("suspend: true, suspend: false"),
  "labels and annotations": named(
    "name: NAME, labels: {app.kubernetes.io/name: a_b}, annotations: {a: 'b c'}",
  ),
  "a strategy with a window": strategy("scheduling: {inclusionWindows: [{start: 22:00, weekdays: [Mon]}]}"),
  "the global configuration": object("GlobalConfiguration", "name: global-config"),
};

/** Each with the field that `reactor validate` points at. */
export const REJECTED = {
  "no spec": [object("Automation", "name: NAME"), "spec"],
  "no condition": [spec(`actions: [${SCALE}]`), "spec.when"],
  "no actions": [spec(`${WHEN}, actions: []`), "spec.actions"],
  "a null action": [spec(`${WHEN}, actions: [null]`), "spec.actions[0]"],
  "an empty state": [when("state: {}"), "spec.when.state"],
  "neither state nor match": [when("for: 1m"), "spec.when"],
  "an unquoted on": [when("state: {switch: on}"), "spec.when.state.switch"],
  "an unquoted number": [when("state: {level: 1_000}"), "spec.when.state.level"],
  "in beside below": [when("match: [{key: a, in: [x], below: 1}]"), "spec.when.match[0]"],
  "a wait in words": [when("state: {a: b}, for: 5 minutes"), "spec.when.for"],
  "an unknown field": [plain("onexit: []"), "spec.onexit"],
  "an unknown reversal": [plain("reversal: baseline"), "spec.reversal"],
  "Declared without onExit": [plain("reversal: Declared"), "spec.reversal"],
  "a quoted boolean": [plain("suspend: 'true'"), "spec.suspend"],
  "an unknown type": [action(`type: kubernetes.scal, ${WEB}`), "spec.actions[0].type"],
  "no target": [action("type: kubernetes.scale, replicas: 0"), "spec.actions[0]"],
  "negative replicas": [action(`type: kubernetes.scale, ${WEB}, replicas: -1`), "spec.actions[0].replicas"],
  "half a replica": [action(`type: kubernetes.scale, ${WEB}, replicas: 0.5`), "spec.actions[0].replicas"],
  "a misplaced level": [action(`type: kubernetes.scale, ${WEB}, cordoned: true`), "spec.actions[0].cordoned"],
  "a gate for a stage that no action has": [plain("stages: [{stage: 1, after: 1m}]"), "spec.stages[0].stage"],
  "a gate for edge actions that have no stage": [
    spec(`${WHEN}, actions: [{type: kubernetes.restart, ${WEB}}], stages: [{stage: 0, after: 1m}]`),
    "spec.stages[0].stage",
  ],
  "two gates for one stage": [
    plain("stages: [{stage: 0, after: 1m}, {stage: 0, after: 2m}]"),
    "spec.stages[1].stage",
  ],
  "a gate with neither when nor after": [plain("stages: [{stage: 0}]"), "spec.stages[0]"],
  "an after without a unit": [plain("stages: [{stage: 0, after: 600}]"), "spec.stages[0].after"],
  "an empty any": [when("state: {a: b}, any: []"), "spec.when.any"],
  "an empty and, alone": [bare("and: []"), "spec.when"],
  "a time zone in the wrong case": [
    bare("during: [{timezone: America/New_york}]"),
    "spec.when.during[0].timezone",
  ],
  "a restoreAfter with its namespace in its name": [
    plain("restoreAfter: [{name: storage/db}]"),
    "spec.restoreAfter[0].name",
  ],
  "an empty alternative": [bare("any: [{}]"), "spec.when.any[0]"],
  "only a wait": [bare("for: 1m"), "spec.when"],
  "state without a provider": [bare("state: {a: b}"), "spec.when.provider"],
  "an unknown time zone": [bare("during: [{timezone: Europe/Brusels}]"), "spec.when.during[0].timezone"],
  "an unknown time zone in a gate's alternative": [
    plain("stages: [{stage: 0, when: {any: [{during: [{timezone: Brussels}]}]}}]"),
    "spec.stages[0].when.any[0].during[0].timezone",
  ],
  "a window of no length": [bare("during: [{start: '17:00', end: '17:00'}]"), "spec.when.during[0]"],
  "a charge above 100": [
    plain("until: {provider: nut, match: [{key: ups.charge, above: 100}]}"),
    "spec.until.match[0]",
  ],
  "a unit's charge below 120": [
    bare("provider: nut, match: [{key: unit.a.charge, below: 120}]"),
    "spec.when.match[0]",
  ],
  "a percent sign": [when("match: [{key: a, below: 80%}]"), "spec.when.match[0].below"],
  "a restoreAfter that names itself": [plain("restoreAfter: [{name: NAME}]"), "spec.restoreAfter[0]"],
  "an unknown onTargetFailure": [plain("onTargetFailure: continue"), "spec.onTargetFailure"],
  "too long a timeout": [
    action(`type: kubernetes.restart, ${WEB}, timeoutSeconds: 601`),
    "spec.actions[0].timeoutSeconds",
  ],
  "another type's block": [
    action(`type: kubernetes.restart, ${WEB}, wlan: {name: a}`),
    "spec.actions[0].wlan",
  ],
  "a wrong kind of target": [target("kind: CronJob, name: a"), "spec.actions[0].target"],
  "a name and a selector": [
    target("kind: Deployment, name: a, selector: {}"),
    "spec.actions[0].target.selector",
  ],
  "a namespace on a Node": [
    action("type: kubernetes.cordon, target: {kind: Node, name: a, namespace: b}"),
    "spec.actions[0].target.namespace",
  ],
  "a selector on a restart": [
    action("type: kubernetes.restart, target: {kind: Deployment, selector: {}}"),
    "spec.actions[0].target",
  ],
  "a resize on exit": [
    plain(`onExit: [{type: kubernetes.resize, ${WEB}, resize: {fromVPA: a}}]`),
    "spec.onExit",
  ],
  "a power-off on exit": [
    plain("onExit: [{type: kubernetes.node.powerOff, target: {kind: Node, name: a}}]"),
    "spec.onExit",
  ],
  "a power-off of a workload": [action(`type: kubernetes.node.powerOff, ${WEB}`), "spec.actions[0].target"],
  "a drain on a cordon": [
    action("type: kubernetes.cordon, target: {kind: Node, name: a}, drainTimeoutSeconds: 5"),
    "spec.actions[0].drainTimeoutSeconds",
  ],
  "a placeholder outlet": [
    action(`type: unifi.outlet.cut, outlet: {${MAC}, index: 1, name: Outlet 1}`),
    "spec.actions[0].outlet.name",
  ],
  "a name in capitals": [named("name: Shed"), "metadata.name"],
  "no name": [named("labels: {a: b}"), "metadata.name"],
  "a label with a space": [named("name: NAME, labels: {a: b c}"), "metadata.labels.a"],
  "a label's key with a space": [named("name: NAME, labels: {a b: c}"), 'metadata.labels["a b"]'],
  "unknown metadata": [named("name: NAME, lables: {a: b}"), "metadata.lables"],
  "a mistyped group": [plain("").replace("robbe", "robe"), "apiVersion"],
  "another version": [plain("").replace("v1alpha1", "v1"), "apiVersion"],
  "a mistyped kind": [plain("").replace("Automation", "Automaton"), "kind"],
  "a strategy's percentage over 100": [
    strategy("safetyChecks: {minCpuChangePercent: 101}"),
    "spec.safetyChecks.minCpuChangePercent",
  ],
  "a second global configuration": [object("GlobalConfiguration", "name: other"), "metadata.name"],
};
