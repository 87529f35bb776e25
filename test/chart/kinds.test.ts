import { describe, expect, test } from "vitest";
import { CHART, helm, parseObjects, render } from "../support/helm.ts";
import { runReactor } from "../support/index.ts";
import { kindsFile } from "../support/operators.ts";

const custom = [
  { apiVersion: "example.com/v1", kind: "Cluster", plural: "clusters", scale: "subresource" },
  {
    apiVersion: "apps.kruise.io/v1beta1",
    kind: "StatefulSet",
    plural: "statefulsets",
    scale: "/spec/replicas",
  },
  {
    apiVersion: "example.com/v1",
    kind: "Fleet",
    plural: "fleets",
    clusterScoped: true,
    pause: { "/metadata/labels/off": "yes" },
  },
  { apiVersion: "velero.io/v2", kind: "Schedule", plural: "schedules", scale: "/spec/size", foundBy: "name" },
];

describe.concurrent("the chart's kinds", () => {
  test.for([
    ["none", {}],
    ["some", { enabled: ["daemonsets.apps", "HelmRelease.helm.toolkit.fluxcd.io"] }],
    ["all, and the user's own", { enabled: ["*"], custom }],
  ])("with %s, its CRD is the one that reactor crds prints", async ([_, kinds], { expect }) => {
    const env = {
      REACTOR_KINDS: kinds.enabled?.join(),
      REACTOR_KINDS_FILE: kinds.custom && kindsFile(kinds.custom),
    };
    const specOf = (yaml: string) =>
      parseObjects(yaml.split(/^---$/m).find((text) => text.includes("plural: automations")))[0].spec;
    const [charted, printed] = await Promise.all([
      helm(["template", "reactor", CHART, "-s", "templates/crds.yaml"], { values: { kinds } }),
      runReactor(["crds"], { env }),
    ]);
    expect(specOf(charted)).toEqual(specOf(printed.stdout));
  });

  test.for([
    [{ kinds: { enabled: ["daemonset"] } }, "not in the catalogue"],
    [{ kinds: { enabled: ["kafkas.kafka.strimzi.io"] } }, "refused: Strimzi"],
    [
      {
        kinds: {
          custom: [{ apiVersion: "ceph.rook.io/v1", kind: "CephNFS", plural: "cephnfses", scale: "/spec/n" }],
        },
      },
      "refused: Ceph",
    ],
    [{ kinds: { custom: [{ ...custom[0], puase: {} }] } }, "puase"],
    [{ keepers: ["argo"] }, "argocd"],
  ])("%j is refused", async ([values, cause], { expect }) => {
    await expect(render(values)).rejects.toThrow(cause);
  });
});

test("a change to the user's own kinds restarts the workers, and not ingest", async () => {
  const annotations = async (entries) => {
    const { find } = await render({ kinds: { custom: entries } });
    return ["reactor", "reactor-ingest"].map(
      (name) => find(`Deployment/${name}`).spec.template.metadata.annotations,
    );
  };
  const [before, after] = await Promise.all([annotations(custom), annotations(custom.slice(1))]);
  expect(after[0]).not.toEqual(before[0]);
  expect(after[1]).toEqual(before[1]);
});

test("an upgrade with --reuse-values, which has no defaults for these values, renders as before", async () => {
  expect((await render({ kinds: null, keepers: null, admin: null })).objects).toEqual(
    (await render()).objects,
  );
});
