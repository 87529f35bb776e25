import { expect, test } from "vitest";
import { loadKindSettings } from "../../../infra/settings/kinds.ts";
import { kindsFile } from "../../support/operators.ts";

const HEAD = "- apiVersion: example.com/v1\n  kind: Widget\n  plural: widgets\n";
const WIDGET = `${HEAD}  pause: {/spec/paused: true}\n`;
const other = (apiVersion: string, kind: string, plural: string) =>
  `- {apiVersion: ${apiVersion}, kind: ${kind}, plural: ${plural}, scale: /spec/size}\n`;

test.for([
  [`${HEAD}  pause:\n    spec.paused: true`, 5, "is not a JSON pointer"],
  [`${HEAD}  pause:\n    /metadata/annotations/example.com/asleep: "yes"`, 5, "write that as ~1"],
  [`${HEAD}  pause:\n    /metadata/annotations/asleep: yes`, 5, "put it in quotes"],
  [`${HEAD}  pause:\n    /status/paused: true`, 5, "must lead to a field below /spec"],
  [`${HEAD}  pause:\n    /spec/sets/0/count: 0`, 5, "goes through a list"],
  [`${HEAD}  pause:\n    /spec/paused:`, 5, "has no value"],
  [`${HEAD}  scale: replicas`, 4, "must be subresource, or a JSON pointer"],
  [`${WIDGET}  stopped: status.phase ==`, 5, "stopped: does not compile as CEL"],
  [`${WIDGET}  ready: stats.ready`, 5, "Unknown variable: stats"],
  [`${WIDGET}  ready: size(status.pods)`, 5, "must give a bool"],
  [`${WIDGET}  stoped: "true"`, 5, "unknown field; did you mean stopped?"],
  [HEAD, 1, "needs scale, pause or both"],
  [WIDGET + WIDGET, 6, "has an entry already"],
  [
    WIDGET + other("cluster.x-k8s.io/v1beta2", "MachineDeployment", "machinedeployments"),
    5,
    "refused: scaling it down destroys machines",
  ],
  [other("ceph.rook.io/v1", "CephNFS", "cephnfses"), 1, "refused: Ceph"],
  [
    other("autoscaling/v2", "HorizontalPodAutoscaler", "horizontalpodautoscalers"),
    1,
    "add hpa to REACTOR_KEEPERS",
  ],
  [other("apps/v1", "Deployment", "deployments"), 1, "is built in"],
  ["kind: Widget", 1, 'start each entry with "- "'],
  [`${HEAD}\tpause: {}`, 4, "not valid YAML"],
])("%j stops the start at line %i: %s", async ([text, line, cause]) => {
  const path = kindsFile(text);
  const { message } = await loadKindSettings({ REACTOR_KINDS_FILE: path }).catch((error) => error);
  expect(message.split("\n").find((fault) => fault.includes(cause))).toContain(`${path}:${line}: `);
});

test.for([
  [{ REACTOR_KINDS_FILE: "/nowhere/kinds.yaml" }, "/nowhere/kinds.yaml cannot be read (ENOENT)"],
  [{ REACTOR_KINDS: "DaemonSet" }, "did you mean daemonsets.apps?"],
  [
    { REACTOR_KINDS: "elasticsearches.elasticsearch.k8s.elastic.co" },
    "refused: scaling it down deletes its volumes",
  ],
  [{ REACTOR_KEEPERS: "hpa,argo" }, "did you mean argocd?"],
])("%j is refused", async ([environment, cause]) => {
  await expect(loadKindSettings(environment)).rejects.toThrow(cause);
});

test("settings and a file as people write them give the same as clean ones", async () => {
  const clean = await loadKindSettings({
    REACTOR_KINDS: "jobs.batch,daemonsets.apps",
    REACTOR_KEEPERS: "hpa",
    REACTOR_KINDS_FILE: kindsFile(WIDGET),
  });
  expect(clean).toMatchObject({
    enabled: ["jobs.batch", "daemonsets.apps"],
    keepers: ["hpa"],
    custom: [{ kind: "Widget" }],
  });
  for (const encoding of ["utf8", "utf16le"]) {
    const file = kindsFile(
      Buffer.from(`\uFEFF---\r\n# mine\r\n${WIDGET.replaceAll("\n", " \r\n")}---\r\n`, encoding),
    );
    expect(
      await loadKindSettings({
        REACTOR_KINDS: " Job.batch, daemonsets.apps,",
        REACTOR_KEEPERS: "HPA ",
        REACTOR_KINDS_FILE: file,
      }),
    ).toEqual(clean);
  }
  expect((await loadKindSettings({ REACTOR_KINDS_FILE: kindsFile("# none yet\n") })).custom).toEqual([]);
});
