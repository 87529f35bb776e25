import { expect, test } from "vitest";
import { describeTemplateFaults, templateFaults } from "../../../domain/templates/faults.ts";
import { keyReader } from "../../../domain/templates/state-keys.ts";

const notify = (message) => ({ type: "notification.ntfy", notification: { message } });
const when = {
  provider: "unifi",
  state: { wan: "backup" },
  and: [{ provider: "nut", state: { ups: "online" } }],
};
const check = (message) => templateFaults({ actions: [notify(message)] }, keyReader({ when }));

test.each([
  ["a parse error", "{{ if .To }}", "has no {{ end }}"],
  ["an unknown function", "{{ upper .To }}", '"upper" is not defined'],
  ["an unknown field", "{{ .Value }}", "unknown field .Value"],
  ["a key that its providers lack", "{{ .State.wann }}", '"wann" is not in .State'],
  ["a key with a dot", "{{ .State.ups.charge }}", 'index .State "ups.charge"'],
  ["another", "{{ .State.data.usage }}", 'index .State "data.usage"'],
  ["a field of a scalar", "{{ .State.wan.link }}", "has no field link"],
  ["a branch that is not taken", "{{ if false }}{{ print (.Value) }}{{ end }}", ".Value"],
  ["$ inside a body", "{{ range .State }}{{ $.Value }}{{ end }}", ".Value"],
  ["the else of a with", "{{ with .To }}{{ else }}{{ .Value }}{{ end }}", ".Value"],
  ["a field of a list", "{{ .Targets.Ref }}", "with range or index"],
  [
    "a target's unknown field",
    "{{ range .Targets }}{{ .Name }}{{ end }}",
    "(there are .Ref, .Level, .Baseline)",
  ],
  ["a field of a failed ref", "{{ range .Failed }}{{ .Ref }}{{ end }}", "is a string and has no field Ref"],
  ["a reading with a dot", "{{ .Readings.ups.charge }}", 'index .Readings "ups.charge"'],
])("%s is found", (_name, source, message) => {
  expect(check(source)).toEqual([
    { path: ["spec", "actions", 0, "notification", "message"], message: expect.stringContaining(message) },
  ]);
});

test.each([
  "{{ .State.wan }} {{ .State.isp }} {{ .Matching }} {{ .From }} {{ $.Time }}",
  "{{ with .State }}{{ if true }}{{ .anything }}{{ end }}{{ end }}",
  "{{ $s := .State }}{{ $s.anything }}",
  '{{ index .State "anything" }}',
  "{{ range .Targets }}{{ .Ref }} {{ .Level }} {{ .Baseline }} {{ $.Stage }}{{ else }}{{ .Name }}{{ end }}",
  '{{ .TargetCount }} {{ len .Failed }} {{ .Duration }} {{ index .Readings "ups.charge" }}',
  "{{ with .Targets }}{{ range . }}{{ .Ref }}{{ end }}{{ end }}",
])("%s passes", (source) => {
  expect(check(source)).toEqual([]);
});

test("the message lists five faults by path and counts the rest", () => {
  const bad = "{{ .X }}";
  const spec = {
    actions: [{ type: "kubernetes.scale" }, { notification: { title: bad, message: bad } }],
    onExit: [
      { request: { body: bad } },
      { homeAssistant: { data: bad } },
      notify(bad),
      notify(bad),
      notify(bad),
    ],
  };
  const parts = describeTemplateFaults(templateFaults(spec, () => "")).split("; ");
  expect(parts.map((part) => part.split(": ")[0])).toEqual([
    "spec.actions[1].notification.title",
    "spec.actions[1].notification.message",
    "spec.onExit[0].request.body",
    "spec.onExit[1].homeAssistant.data",
    "spec.onExit[2].notification.message",
    "and 2 more like it",
  ]);
});
