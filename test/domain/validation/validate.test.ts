import { describe, expect, test } from "vitest";
import { parse, stringify } from "yaml";
import { decodeText } from "../../../domain/validation/manifests.ts";
import { validateManifests } from "../../../domain/validation/validate.ts";

const SHED = `apiVersion: reactor.robbeverhelst.com/v1alpha1
kind: Automation
metadata:
  name: shed
spec:
  when:
    provider: nut
    state:
      ups: on-battery
  actions:
    - type: kubernetes.scale
      target: {kind: Deployment, name: web}
      replicas: 0
`;
const BROKEN = SHED.replace("replicas: 0", "replicas: -1");

const faultsIn = (text: string) =>
  validateManifests(text).faults.map(({ line, severity, message }) => `${line} ${severity}: ${message}`);
const withCondition = (condition: string) => SHED.replace(/when:.*on-battery/s, `when: {${condition}}`);

describe("files as people save them", () => {
  const utf16 = Buffer.from(`\uFEFF${BROKEN}`, "utf16le");
  const list = { apiVersion: "v1", kind: "List", items: [parse(BROKEN)] };

  test.each([
    ["a byte order mark and CRLF", Buffer.from(`\uFEFF${BROKEN.replaceAll("\n", "\r\n")}`), 13],
    ["UTF-16", utf16, 13],
    ["big-endian UTF-16", Buffer.from(utf16).swap16(), 13],
    ["empty documents and comments", Buffer.from(`---\n# Shed\n---\n${BROKEN}---\n`), 16],
    ["a List", Buffer.from(stringify(list)), 18],
    ["JSON indented with tabs", Buffer.from(JSON.stringify(parse(BROKEN), null, "\t")), 21],
  ])("%s", (_name, bytes, line) => {
    expect(validateManifests(decodeText(bytes))).toMatchObject({
      checked: 1,
      skipped: 0,
      faults: [{ line, field: "spec.actions[0].replicas" }],
    });
  });

  test("other kinds are skipped, also another project's Automation", () => {
    const text = `apiVersion: v1\nkind: Secret\n---\napiVersion: example.com/v1\nkind: Automation\n---\n${SHED}`;
    expect(validateManifests(text)).toEqual({ checked: 1, skipped: 2, faults: [] });
  });

  test("a broken document hides no other", () => {
    expect(faultsIn(`a: b: c\n---\n${BROKEN}`)).toEqual([
      expect.stringMatching(/^1 error: not valid YAML/),
      "15 error: must be at least 0",
    ]);
  });

  test.each([
    ["Markdown", `\`\`\`yaml\n${SHED}\`\`\`\n`],
    ["non-breaking spaces", SHED.replace("kind: ", "kind:\u00A0")],
    ["in quotes", SHED.replace("name: shed", "name: {{ .Values.name }}-shed")],
  ])("a syntax error names its cause: %s", (cause, text) => {
    expect(faultsIn(text)).toEqual([expect.stringContaining(cause)]);
  });

  test.each([
    ["an alias with no anchor", "a: *nothing"],
    ["an anchor inside itself", "a: &loop {b: *loop}"],
    ["prose", "Not a manifest at all."],
  ])("%s is one error", (_name, text) => {
    expect(faultsIn(text)).toEqual([expect.stringMatching(/^1 error: .+$/)]);
  });
});

test.each([
  ["ups: on-battery", "ups: on", '9 error: YAML reads an unquoted on as the boolean true; write "on"'],
  ["replicas: 0", 'replicas: "0"', '13 error: must be a number, not "0"; take the quotes away'],
  [
    "kubernetes.scale",
    "kubernetes.Scale",
    '11 error: "kubernetes.Scale" is not allowed; did you mean kubernetes.scale?',
  ],
  ["  actions:", "  for: 30s\n  actions:", "10 error: unknown field; it belongs under when"],
  ["  actions:", "  dryrun: true\n  actions:", "10 error: unknown field; did you mean dryRun?"],
  ["  actions:", "      wan:\n  actions:", "10 warning: has no value, so the API server drops it"],
  [
    "replicas: 0",
    "replicas: 0\n      replicas: 1",
    "14 warning: replicas is given twice, and only this later one counts",
  ],
  ["      replicas: 0", "", "11 warning: has no replicas, so it scales nothing"],
])("explains %j written as %j", (right, wrong, fault) => {
  expect(faultsIn(SHED.replace(right, wrong))).toEqual([fault]);
});

describe("conditions that will not do what was meant", () => {
  test.each([
    ["provider: nut, state: {ups: onbattery}", 'ups is never "onbattery"; did you mean on-battery?'],
    ["provider: unifi, state: {wan: down}", "use one of primary, backup"],
    ["provider: nut, state: {power: lost}", "nut has no key power"],
    ["provider: nut, state: {UPS: on-battery}", "nut spells this key ups"],
    ["provider: home-assistant, state: {a.b: c}", "did you mean homeassistant?"],
    ["provider: homeassistant, state: {switch.a: unavailable}", "counts as no reading"],
    ["provider: nut, state: {ups.battery: low}", "use match: [{key: ups.battery, in: [low, critical]}]"],
    ["provider: nut, match: [{key: ups.battery, below: 30}]", "ups.battery is not a number"],
    ["provider: solar, match: [{key: watts, above: 5, below: 2}]", "no number is above 5 and below 2"],
    ["provider: solar, state: {a: b}, and: [{provider: nut, state: {ups: ob}}]", 'ups is never "ob"'],
  ])("%s", (condition, advice) => {
    expect(validateManifests(withCondition(condition)).faults).toMatchObject([
      { severity: "warning", message: expect.stringContaining(advice) },
    ]);
  });

  test.each([
    "provider: nut, state: {ups.battery: critical, unit.rack: on-battery}",
    "provider: nut, match: [{key: ups.battery, in: [low, critical]}]",
    "provider: solar, state: {Anything: Goes}",
  ])("but not %s", (condition) => {
    expect(faultsIn(withCondition(condition))).toEqual([]);
  });
});

test("a template may read only the keys of its conditions", () => {
  const notify = (message: string) =>
    `${SHED}    - type: notification.ntfy\n      notification: {secretRef: {name: a}, message: "${message}"}\n`;
  expect(faultsIn(notify("{{ .State.ups }}"))).toEqual([]);
  expect(faultsIn(notify("{{ .State.wan }}"))).toEqual([
    expect.stringMatching(/^15 warning: .*will not render.*wan/),
  ]);
});

test.each([
  ["slack", "high", ["has no priorities"]],
  ["telegram", "urgent", ["knows only low"]],
  ["telegram", "low", []],
  ["pushover", "urgent", []],
])("%s with priority %s warns of %j", (service, priority, warnings) => {
  const action = `{type: notification.${service}, notification: {secretRef: {name: a}, priority: ${priority}}}`;
  expect(faultsIn(`${SHED}    - ${action}\n`)).toEqual(warnings.map((text) => expect.stringContaining(text)));
});

describe("a ladder", () => {
  const withSpec = (fields: string) => `${SHED}${fields.replace(/^/gm, "  ")}\n`;
  const gate = (when: string) =>
    withSpec(
      `  - {type: kubernetes.pause, target: {kind: Deployment, name: db}, stage: 1}\nstages: [{stage: 1, when: {provider: nut, ${when}}}]`,
    );
  const powerOff = (stage) =>
    `  - {type: kubernetes.node.powerOff, stage: ${stage}, target: {kind: Node, name: a}}`;
  const torrents = (verb: string) => `  - {type: qbittorrent.${verb}, qbittorrent: {secretRef: {name: q}}}`;

  test.each([
    [
      gate("match: [{key: ups.charge, below: 80%}]"),
      '15 error: must be a number, not "80%"; write 80, with no unit',
    ],
    [
      gate("match: [{key: ups.runtime.seconds, below: 10m}]"),
      '15 error: must be a number, not "10m"; write 600, in seconds',
    ],
    [withSpec("stageTimeoutSeconds: 2m"), "write 120, in seconds"],
    [withSpec("stages: [{stage: 0, after: 600}]"), "14 error: must be a duration such as 30s"],
    [
      gate('state: {ups.charge: "80%"}'),
      "Write 80, with no unit. Compare it: match: [{key: ups.charge, below: 80}]",
    ],
    [gate("match: [{key: ups.charg, below: 5}]"), "15 warning: can never match: nut has no key ups.charg"],
    [gate("match: [{key: ups.runtime.seconds, below: 600}]"), "15 hint: add for"],
    [
      gate("state: {ups: online}, any: [{provider: nut, match: [{key: ups.runtime.seconds, below: 9}]}]"),
      "hint: add for",
    ],
    [gate("match: [{key: ups.charge, below: 0}]"), "warning: can never match"],
    [withCondition("any: [{provider: ntu, state: {a: b}}]"), "did you mean nut?"],
    [
      withCondition("provider: cron, state: {a: b}"),
      "warning: cron is not a built-in provider; to go by the clock, use during",
    ],
    [
      withCondition("provider: nut, state: {ups: online}, schedule: x"),
      "unknown field; to go by the clock, use during",
    ],
    [
      withSpec(`${torrents("pause")}\nonExit:\n${torrents("resume")}`),
      "16 hint: is not sent if the Automation is suspended",
    ],
    [withSpec(powerOff(1)), "hint: may take longer to drain, shut down or boot"],
    [withSpec(`${powerOff(0)}\nreversal: None`), "warning: does not apply to machines"],
    [
      withSpec(`onExit:\n${torrents("resume").replace("{type", "{stage: 3, type")}`),
      "is never sent: the highest stage in actions is 0",
    ],
    [
      withSpec("restoreAfter: [{name: shed, namespace: m}]").replace(
        "  name: shed",
        "  name: shed\n  namespace: m",
      ),
      "15 error: restoreAfter names",
    ],
  ])("%# is explained", (text, message) => {
    expect(faultsIn(text)).toEqual([expect.stringContaining(message)]);
  });

  test("exitOnRelease, true or false, settles the hint", () => {
    expect(
      faultsIn(withSpec(`${torrents("pause")}\nonExit:\n${torrents("resume")}\nexitOnRelease: false`)),
    ).toEqual([]);
  });
});
