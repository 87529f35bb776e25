import { writeFileSync } from "node:fs";
import { join } from "node:path";
import ts from "typescript";
import { expect, test } from "vitest";
import { CATALOGUE } from "../../../domain/holds/kinds/catalogue.ts";
import { MODELLED } from "../../../scripts/kinds-reference.ts";
import { run, scratchFolder } from "../../support/index.ts";

// Not among the project's own dependencies: they are 47 MB, and ask for a later Node, though only their types are read.
const PACKAGES = [
  "@kubernetes-models/keda@2.0.0",
  "@kubernetes-models/argo-cd@4.0.0",
  "@kubernetes-models/argo-rollouts@2.0.0",
  "@kubernetes-models/argo-workflows@2.0.0",
  "@kubernetes-models/prometheus-operator@6.0.0",
  "@kubevirt-ui/kubevirt-api@1.4.0",
];

/** What a keeper reads, besides its entry. */
const KEEPERS_READ = {
  Application: ["status.resources", "spec.destination.server", "spec.destination.name"],
  ScaledObject: ["spec.scaleTargetRef.apiVersion"],
};

/** Every field of `spec` or `status` that an entry writes or reads. */
function fieldsOf({
  kind,
  scale,
  pause,
  pauseInstead,
  podSelector,
  stopped,
  ready,
  skip,
  workloads,
  decline = [],
}) {
  const pointers = [scale, podSelector, ...Object.keys({ ...pause, ...pauseInstead })].filter((each) =>
    each?.startsWith("/spec/"),
  );
  const cel = [stopped, ready, skip, workloads, ...decline.map(({ when }) => when)]
    .join(" ")
    .replaceAll(".?", ".");
  const read = cel.match(/(?<![.\w])(spec|status)(\.\w+\b(?!\())+/g) ?? [];
  return [
    ...new Set([
      ...pointers.map((each) => each.slice(1).replaceAll("/", ".")),
      ...read,
      ...(KEEPERS_READ[kind] ?? []),
    ]),
  ];
}

test("the catalogue's field names are those of the projects' published models", async () => {
  const folder = scratchFolder();
  const install = [
    "install",
    "--prefix",
    folder,
    "--no-save",
    "--ignore-scripts",
    "--legacy-peer-deps",
    "--prefer-offline",
    "--no-audit",
  ];
  expect(await run("npm", [...install, ...PACKAGES], { env: process.env })).toMatchObject({ code: 0 });

  const entries = CATALOGUE.filter(({ kind }) => kind in MODELLED);
  const sourceOf = ({ apiVersion, kind }) =>
    kind === "VirtualMachine"
      ? `import("./node_modules/${MODELLED[kind]}/kubevirt/models/V1VirtualMachine.ts").V1VirtualMachine`
      : `import("${MODELLED[kind]}/${apiVersion}/${kind}").I${kind}`;
  const checks = [
    ...entries.flatMap((entry) => fieldsOf(entry).map((field) => [entry, field])),
    [entries[0], "spec.misspelt"],
  ];
  const typeOf = (entry, field) =>
    field.split(".").reduce((type, name) => `NonNullable<${type}["${name}"]>`, sourceOf(entry));
  const path = join(folder, "fields.mts");
  writeFileSync(
    path,
    checks.map(([entry, field], line) => `export type T${line} = ${typeOf(entry, field)};`).join("\n"),
  );

  const options = {
    module: ts.ModuleKind.Preserve,
    allowImportingTsExtensions: true,
    noEmit: true,
    strict: true,
    types: [],
    lib: ["lib.es5.d.ts"],
  };
  const program = ts.createProgram([path], options);
  const unknown = program.getSemanticDiagnostics(program.getSourceFile(path)).map(({ file, start }) => {
    const [{ kind }, field] = checks[file.getLineAndCharacterOfPosition(start).line];
    return `${kind} ${field}`;
  });
  expect(unknown).toEqual(["ScaledObject spec.misspelt"]);
  expect(entries).toHaveLength(Object.keys(MODELLED).length);
});
