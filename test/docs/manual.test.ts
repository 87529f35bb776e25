import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { ROOT, runReactor } from "../support/index.ts";
import { clusterWithKinds, kindsFile } from "../support/operators.ts";

const inDocs = (extension) =>
  readdirSync(join(ROOT, "docs"), { recursive: true })
    .filter((name) => name.endsWith(extension))
    .map((name) => join("docs", name));
const read = (path) => readFileSync(join(ROOT, path), "utf8");
const pages = ["README.md", ...inDocs(".md")];

const manifests = [
  ...inDocs(".yaml").map((path) => [path, read(path)]),
  ...pages.flatMap((page) =>
    [...read(page).matchAll(/^```yaml\n(apiVersion: reactor.*?)^```/gms)].map(([, yaml]) => [page, yaml]),
  ),
];

const env = { REACTOR_KINDS: "*" };
let cluster;
beforeAll(async () => {
  cluster = await clusterWithKinds(env, []);
});

test("the manual's own kind is accepted", async () => {
  const [, entry] = /^```yaml\n(- apiVersion: .*?)^```/ms.exec(read("docs/kinds.md"));
  expect((await runReactor(["crds"], { env: { REACTOR_KINDS_FILE: kindsFile(entry) } })).stdout).toContain(
    "- Widget",
  );
});

test.for(manifests)("the manifest in %s passes validate, and the API server", async ([, input]) => {
  expect(await runReactor(["validate", "--strict", "-"], { input, env })).toMatchObject({ code: 0 });
  const kube = await cluster.namespace(/\bnamespace: ([\w-]+)/.exec(input)?.[1]);
  expect(await kube.kubectl(["create", "--dry-run=server", "-f", "-"], { input })).toContain("created");
});

const anchorsOf = (path) =>
  [...read(path).matchAll(/^#+ (.*)/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );

test("every link in the manual leads somewhere", () => {
  const broken = pages.flatMap((page) =>
    [...read(page).matchAll(/\]\((?!https?:)([^)#\s]*)(?:#([^)]+))?\)/g)].flatMap(([link, file, anchor]) => {
      const path = file ? join(dirname(page), file) : page;
      const isGood = existsSync(join(ROOT, path)) && (!anchor || anchorsOf(path).includes(anchor));
      return isGood ? [] : `${page}: ${link}`;
    }),
  );
  expect(broken).toEqual([]);
});

test("every source file that the manual names exists", () => {
  const named = pages.flatMap((page) =>
    [...read(page).matchAll(/`((?:cli|domain|handlers|infra|workers)\/[\w./-]*)`/g)].map(([, path]) => path),
  );
  expect(named).toContain("workers/holds/pass.ts");
  expect(named.filter((path) => !existsSync(join(ROOT, path)))).toEqual([]);
});
