import { beforeAll, expect, test } from "vitest";
import { parse } from "yaml";
import { standInCrd } from "../../../infra/sandbox/stand-in-crd.ts";
import { startApiProxy } from "../../support/api-proxy.ts";
import { render } from "../../support/helm.ts";
import {
  autoscaler,
  cronJob,
  daemonSet,
  deployment,
  job,
  node,
  runReactor,
  startCluster,
  startStack,
  statefulSet,
} from "../../support/index.ts";
import {
  installCrdsFor,
  installKinds,
  ownedBy,
  resource,
  startApplication,
} from "../../support/operators.ts";

const sized = (workload, cpu: string, memory: string) => {
  workload.spec.template.spec.containers[0].resources = { requests: { cpu, memory } };
  return workload;
};
const pod = (name: string, cpu: string, metadata = {}) => ({
  apiVersion: "v1",
  kind: "Pod",
  metadata: { name, ...metadata },
  spec: sized(job(name), cpu, "1Gi").spec.template.spec,
});

let cluster;
let media;
const survey = (...args: string[]) =>
  runReactor(["survey", ...args], { env: { KUBECONFIG: cluster.kubeconfig } });

// No CRD of Reactor's is installed: this is the first thing that a new user runs.
beforeAll(async () => {
  cluster = await startCluster({
    crds: false,
    audit: true,
    users: [{ name: "guest", token: "guest-token" }],
  });
  const kafka = { apiVersion: "kafka.strimzi.io/v1beta2", kind: "Kafka", plural: "kafkas" };
  await installKinds(cluster.kube, [
    "Cluster",
    "Prometheus",
    "ScheduledBackup",
    "ScaledObject",
    "Application",
  ]);
  await cluster.kube.apply(JSON.stringify(standInCrd(kafka)));
  const [system, argocd] = [await cluster.namespace("kube-system"), await cluster.namespace("argocd")];
  media = await cluster.namespace("media");
  const labels = {
    tier: "optional",
    "helm.toolkit.fluxcd.io/name": "web",
    "helm.toolkit.fluxcd.io/namespace": "media",
  };
  const [database, prometheus, nightly, web] = await media.createAll(
    resource("Cluster", "db"),
    resource("Prometheus", "main", { replicas: 2 }),
    cronJob("nightly"),
    sized(deployment("web", 3, { labels }), "100m", "64Mi"),
  );
  const set = await media.create({
    ...deployment("web-1", 3, { ownerReferences: ownedBy(web) }),
    kind: "ReplicaSet",
  });
  const mariadb = {
    apiVersion: "k8s.mariadb.com/v1alpha1",
    kind: "MariaDB",
    metadata: { name: "maria", uid: "1" },
  };
  await media.createAll(
    autoscaler("web", 2, 5),
    pod("web-1-a", "250m", { ownerReferences: ownedBy(set) }),
    pod("db-1", "1", { ownerReferences: ownedBy(database) }),
    pod("debug", "50m"),
    sized(statefulSet("prometheus-main", 2, { ownerReferences: ownedBy(prometheus) }), "200m", "512Mi"),
    statefulSet("maria", 1, { ownerReferences: ownedBy(mariadb) }),
    statefulSet("cache", 1, { spec: { persistentVolumeClaimRetentionPolicy: { whenScaled: "Delete" } } }),
    job("nightly-1", { ownerReferences: ownedBy(nightly) }),
    resource("ScheduledBackup", "db"),
    resource("ScaledObject", "worker", { scaleTargetRef: { name: "worker" } }),
    { apiVersion: kafka.apiVersion, kind: "Kafka", metadata: { name: "events" } },
  );
  (await startApplication(media, argocd, "worker", [deployment("worker", 1)])).stop();
  await system.createAll(
    daemonSet("cni", { priorityClassName: "system-node-critical" }),
    deployment("metrics-server"),
  );
  await cluster.kube.create(node("spare"));
});

test("it lists all that runs, with its requests, why it cannot be held, and its keepers; and it writes nothing", async () => {
  const { loads, values } = JSON.parse((await survey("-o", "json")).stdout);
  const rows = loads.map(({ ref, requests, holdable, why, keepers }) => [
    ref.replace("/media/", " "),
    requests.millicores,
    holdable
      ? keepers
          .map(({ keeper }) => keeper)
          .sort()
          .join()
      : why,
  ]);
  const because = (text: string) => expect.stringContaining(text);
  expect(rows).toEqual([
    ["DaemonSet.apps/kube-system/cni", 0, because("system-critical")],
    ["Deployment/kube-system/metrics-server", 0, ""],
    ["Cluster.postgresql.cnpg.io db", 1_000, ""],
    ["CronJob nightly", 0, ""],
    ["Deployment web", 250, "flux,hpa"],
    ["Deployment worker", 0, "argocd,keda"],
    ["Kafka.kafka.strimzi.io events", 0, because("refused: Strimzi")],
    ["MariaDB.k8s.mariadb.com maria", 0, because("not in the catalogue")],
    ["Pod debug", 50, because("no controller")],
    ["Prometheus.monitoring.coreos.com main", 400, ""],
    ["ScheduledBackup.postgresql.cnpg.io db", 0, ""],
    ["StatefulSet cache", 0, because("would delete its volumes")],
    ["StatefulSet maria", 0, because("MariaDB.k8s.mariadb.com/media/maria owns it")],
    ["StatefulSet prometheus-main", 400, because("Prometheus.monitoring.coreos.com/media/main owns it")],
  ]);
  expect(values).toEqual({
    kinds: {
      enabled: [
        "clusters.postgresql.cnpg.io",
        "prometheuses.monitoring.coreos.com",
        "scheduledbackups.postgresql.cnpg.io",
      ],
    },
    keepers: ["hpa", "keda", "flux", "argocd"],
  });
  const verbs = cluster
    .auditLog()
    .flatMap(({ verb, userAgent }) => (userAgent?.includes("reactor") ? verb : []));
  expect(new Set(verbs)).toEqual(new Set(["list"]));
});

test("-n and -l narrow what is shown, and the table ends with the values", async () => {
  const { stdout } = await survey("-n", "media", "-l", "tier in (optional)");
  expect(stdout).toMatch(
    /Deployment\/media\/web +250m +1024Mi +yes +hpa, flux\n\nReactor can hold 1 of 1 load/,
  );
  expect(parse(stdout.split("\n\n").at(-1))).toEqual({ kinds: { enabled: [] }, keepers: ["hpa", "flux"] });
  expect((await survey("-n", "media")).stdout).toMatch(/Deployment\/media\/worker .* keda, argocd/);
});

test.for([
  [["-l", "tier in optional"], 2, "is not a label selector"],
  [["-n", "nowhere", "--automation"], 1, "Nothing here can be paused"],
])("%j is answered with the cause", async ([args, code, cause]) => {
  expect(await survey(...args)).toMatchObject({ code, stderr: expect.stringContaining(cause) });
});

test.for([
  ["scheduledbackups.postgresql.cnpg.io", true],
  ["nodes", false],
  ["pods", false],
])("if %s cannot be listed it is named, and spoils no other kind", async ([resource, showsMachines]) => {
  const proxy = await startApiProxy(cluster.access, {});
  proxy.fail(new RegExp(`/${resource.split(".")[0]}`), 500);
  const { code, stdout } = await runReactor(["survey"], { env: { KUBECONFIG: proxy.kubeconfig } });
  expect(code).toBe(0);
  expect(stdout).toMatch(new RegExp(`Deployment/media/web.*${resource} cannot be listed`, "s"));
  expect(stdout.includes("Node/spare")).toBe(showsMachines);
});

test("it lists each resource once", async () => {
  const paths = [];
  const proxy = await startApiProxy(cluster.access, { onRequest: (line) => paths.push(line.split("?")[0]) });
  await runReactor(["survey"], { env: { KUBECONFIG: proxy.kubeconfig } });
  expect(paths).toEqual(expect.arrayContaining(["GET /api/v1/nodes", "GET /api/v1/pods"]));
  expect(paths).toEqual([...new Set(paths)]);
});

test("an account that may list nothing is told so", async () => {
  const env = { KUBECONFIG: cluster.kube.withToken("guest-token").kubeconfig };
  expect(await runReactor(["survey"], { env })).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("may not list Deployments"),
  });
});

test("its values and its Automation work as they are printed, and hold nothing until dryRun goes", async () => {
  const values = parse((await survey()).stdout.split("\n\n").at(-1));
  const { REACTOR_KINDS, REACTOR_KEEPERS } = (await render(values)).envOf("Deployment/reactor");
  const env = { REACTOR_KINDS, REACTOR_KEEPERS };
  const { stdout: input } = await survey("--automation");
  expect((await runReactor(["validate", "--strict", "-"], { env, input })).code).toBe(0);

  await installCrdsFor(cluster.kube, env);
  const stack = await startStack({ cluster, env });
  await stack.kube.kubectl(["apply", "-f", "-"], { input });
  await expect
    .poll(async () =>
      (await stack.kube.status("shed-on-battery")).targets?.map(
        ({ ref, preview }) => `${ref.split("/").at(-1)} ${preview?.level}`,
      ),
    )
    .toEqual([
      "db paused",
      "nightly suspended",
      "web 0 replicas",
      "worker 0 replicas",
      "main 0 replicas",
      "db paused",
    ]);
  expect(await media.replicas("web")).toBe(3);
});
