import fc from "fast-check";
import { expect, test } from "vitest";
import { SAMPLE_DATA } from "../../../domain/templates/data.ts";
import { templateFaults } from "../../../domain/templates/faults.ts";
import { MAX_OUTPUT_BYTES, renderTemplate } from "../../../domain/templates/render.ts";

const data = {
  ...SAMPLE_DATA,
  namespace: "media",
  name: "shed",
  provider: "unifi",
  matching: true,
  key: "wan",
  from: "",
  to: "backup",
  time: "2026-01-02T03:04:05Z",
  state: { wan: "backup", "ups.battery": "low" },
};
const render = (source, overrides = {}) => renderTemplate(source, { ...data, ...overrides });

// Each expected text is what Go's text/template prints.
test.each([
  [
    "{{ .Automation }} {{.Namespace}} {{.Name}} {{.Provider}} {{.Matching}}",
    "media/shed media shed unifi true",
  ],
  ["{{ .Key }}:{{ .From }}>{{ .To }} at {{ .Time }}", "wan:>backup at 2026-01-02T03:04:05Z"],
  ['{{ .State.wan }} {{ index .State "ups.battery" }} [{{ index .State "no" }}]', "backup low []"],
  ["{{ .State }}", "map[ups.battery:low wan:backup]"],
  ["{{ json .State }} {{ json .Matching }}", '{"ups.battery":"low","wan":"backup"} true'],
  ['{{ json "<a> & \\"b\\"\\n" }}', '"\\u003ca\\u003e \\u0026 \\"b\\"\\n"'],
  ['{{ if .From }}a{{ else if eq .To "x" "backup" }}b{{ else }}c{{ end }}', "b"],
  ["{{ with .From }}{{ . }}{{ else with .To }}{{ . }} {{ $.Key }}{{ end }}", "backup wan"],
  ["{{ range $k, $v := .State }}{{ $k }}={{ $v }};{{ end }}", "ups.battery=low;wan=backup;"],
  ['{{ range .State }}{{ if eq . "low" }}{{ continue }}{{ end }}{{ . }}{{ end }}', "backup"],
  ["{{ range $v := .State }}{{ $v }}{{ break }}{{ end }}{{ range 0 }}x{{ else }}!{{ end }}", "low!"],
  ["{{ $x := 1 }}{{ if true }}{{ $x = 2 }}{{ $x := 3 }}{{ end }}{{ $x }}", "2"],
  ['{{ .To | printf "%s-%s" .Key | len }} {{ (.State).wan }}', "10 backup"],
  ["a \n{{- /* gone }} */ -}}\n b {{- .To -}} c {{-3}}", "abbackupc -3"],
  ['{{ or .From "none" }} {{ and .From .Nope }} {{ not .From }} {{ .To | and true }}', "none  true backup"],
  [
    '{{ lt 1 2 }} {{ le "b" "a" }} {{ gt 2.5 1.5 }} {{ ge "a" "a" }} {{ ne 1 1 }}',
    "true false true true false",
  ],
  ['{{ slice .Time 0 10 }} {{ len "é" }} {{ index "a" 0 }} {{ len .State }}', "2026-01-02 2 97 2"],
  ['{{ print 1 2 "a" 3 }}|{{ println "a" "b" }}', "1 2a3|a b\n"],
  [
    '{{ printf "%q %5s|%-5s|%.2s %03d %x %.1f %t %%" .To "a" "b" .To 7 255 1.26 true }}',
    '"backup"     a|b    |ba 007 ff 1.3 true %',
  ],
  [
    '{{ printf "%d %s" .To }} {{ printf "%[2]s" 1 "a" }} {{ printf "" 1 }}',
    "%!d(string=backup) %!s(MISSING) a %!(EXTRA int=1)",
  ],
  [
    '{{ urlquery "a b&é" }} {{ html "<\'>" }} {{ js "<\'\\n" }}',
    "a+b%26%C3%A9 &lt;&#39;&gt; \\u003C\\'\\u000A",
  ],
  [
    "{{ `a\\n}}` }} {{ \"\\u00e9\\x41\" }} {{ 'a' }} {{ 0x1f }} {{ 1_000 }} {{ 1e6 }}",
    "a\\n}} éA 97 31 1000 1e+06",
  ],
  ['{"to":{{json .To}}}', '{"to":"backup"}'],
])("%s", (source, value) => {
  expect(render(source)).toEqual({ ok: true, value });
});

test.each([
  ["a\n{{ .Nope }}", "line 2: unknown field .Nope"],
  ["{{ .State.ups }}", 'state key "ups" is not in .State'],
  ["{{ .State.ups.battery }}", 'index .State "ups.battery"'],
  ["{{ .To.x }}", ".To is a string and has no field x"],
  ["{{ .To | upper }}", 'function "upper" is not defined'],
  ["{{ lt .To 5 }}", "cannot compare string with int (state values are strings)"],
  ["{{ slice .To 2 99 }}", "index 99 is out of range"],
  ["{{ len }}", "len takes at least 1"],
  ["{{ .To", "unclosed action"],
  ["{{ if .To }}", "has no {{ end }}"],
  ["{{ end }}", "has no if, with or range"],
  ["{{ $x }}", "variable $x is not defined"],
  ["{{ eq .To 'low' }}", "a string takes double quotes"],
  ['{{ template "x" }}', "not supported"],
  ["{{ range .To }}{{ end }}", "cannot range over a string"],
])("%j is refused: %s", (source, error) => {
  expect(render(source)).toEqual({ ok: false, error: expect.stringContaining(error) });
});

test.each(["constructor", "__proto__", "toString", "size", "length", "fields"])(
  "%s reaches no prototype",
  (name) => {
    for (const path of ["", ".State", ".To"]) expect(render(`{{ ${path}.${name} }}`).ok).toBe(false);
    expect(render(`{{ ${name} }}`).ok).toBe(false);
    expect(render(`{{ index .State "${name}" }}`)).toEqual({ ok: true, value: "" });
  },
);

test("state that looks like a template stays text", () => {
  expect(render("{{ .To }}", { to: "{{ .Name }} $&" })).toEqual({ ok: true, value: "{{ .Name }} $&" });
});

test("output is bounded in bytes", () => {
  expect(render("{{ .To }}", { to: "é".repeat(4096) }).ok).toBe(true);
  expect(render("{{ .To }}x", { to: "é".repeat(4096) }).error).toContain("over 8192 bytes");
});

test.each([
  ["a silent loop", "{{ range 9000000000000 }}{{ end }}", "too many steps"],
  ["a doubling string", '{{ $s := "a" }}{{ range 64 }}{{ $s = print $s $s }}{{ end }}', "too many steps"],
  ["a repeated argument", `{{ $s := printf "${"%8000[1]s".repeat(400)}" "a" }}`, "too many steps"],
  ["a huge width", '{{ printf "%999999999s" "a" }}', "cannot exceed"],
  ["deep parentheses", `{{ ${"(".repeat(2000)}1${")".repeat(2000)} }}`, "nested more than"],
  ["deep blocks", "{{if 1}}".repeat(500), "nested more than"],
])("%s is stopped", (_name, source, error) => {
  expect(render(source).error).toContain(error);
});

const words =
  `. $ $x .To .State .State.wan .Nope := = , | ( ) if else end with range break json eq lt and or not
  len index slice print printf js "wan" "%5v%d" "\\x" ' 0 2 -1 1.5 nil true /* */ - {{ }}`.split(/\s+/);
const action = fc.array(fc.constantFrom(...words), { minLength: 1, maxLength: 4 });
const piece = fc.oneof(
  action.map((parts) => `{{ ${parts.join(" ")} }}`),
  fc.string({ unit: "binary" }),
);
const template = fc.array(piece, { maxLength: 4 }).map((pieces) => pieces.join(""));

test("any input gives bounded text or an error, and never an exception", () => {
  const property = fc.property(template, (message) => {
    const result = render(message);
    const faults = templateFaults({ actions: [{ notification: { message } }] }, (key) => data.state[key]);
    if (result.ok) expect(Buffer.byteLength(result.value)).toBeLessThanOrEqual(MAX_OUTPUT_BYTES);
    else expect(result.error).toMatch(/^line \d+: ./);
    for (const fault of faults) expect(fault.message).toMatch(/^line \d+: ./);
  });
  fc.assert(property, { seed: 5, numRuns: 3000 });
});

test("json gives back any text", () => {
  const property = fc.property(fc.string({ unit: "binary" }), (to) => {
    expect(JSON.parse(render("{{ json .To }}", { to }).value)).toBe(to);
  });
  fc.assert(property, { seed: 5 });
});

const targets = (size) =>
  Array.from({ length: size }, (_, at) => ({ ref: `Node/n${at}`, level: "off", baseline: "on" }));

test.each([
  ["{{ range $i, $t := .Targets }}{{ $i }}={{ $t.Ref }} {{ end }}", "0=Node/n0 1=Node/n1 "],
  ["{{ len .Targets }} {{ (index .Targets 1).Level }} {{ slice .Targets 1 }}", "2 off [{Node/n1 off on}]"],
  [
    "{{ json (slice .Targets 0 1) }} {{ json .Failed }}",
    '[{"Ref":"Node/n0","Level":"off","Baseline":"on"}] []',
  ],
  ["{{ if .Failed }}some{{ end }}{{ range .Failed }}x{{ else }}none{{ end }}", "none"],
  ["{{ gt .TargetCount 1 }} {{ eq .Stage 0 }}", "true true"],
])("lists: %s", (source, value) => {
  expect(render(source, { targets: targets(2), targetCount: 2, failed: [] })).toEqual({ ok: true, value });
});

test("an index beyond a list is an error", () => {
  expect(render("{{ index .Failed 0 }}", { failed: [] }).error).toContain("index 0 is out of range");
});

test("a body that prints all of its data does not grow with the targets", () => {
  expect(render("{{ json . }}", { targets: targets(1000) })).toEqual(render("{{ json . }}"));
});

test("only a text that is cut anyway may outgrow the limit", () => {
  const long = (mayBeCut) =>
    renderTemplate(
      "{{ range .Targets }}{{ .Ref }}{{ end }}",
      { ...data, targets: targets(2000) },
      { mayBeCut },
    );
  expect(long(false).error).toContain("over 8192 bytes");
  expect(long(true).value).toMatch(/^Node\/n0.{8185,8200}$/);
});
