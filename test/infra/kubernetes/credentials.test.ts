import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { loadKubeConfig } from "../../../infra/kubernetes/credentials.ts";
import { scratchFolder } from "../../support/cleanup.ts";

function fileWith(text: string) {
  const path = join(scratchFolder(), "config");
  writeFileSync(path, text);
  return path;
}

test("an empty kubeconfig is called that", () => {
  expect(() => loadKubeConfig(fileWith("\n"))).toThrow("it is empty");
});

test("an empty file in a list of kubeconfigs is passed over", () => {
  const config = {
    clusters: [{ name: "lab", cluster: { server: "https://lab.invalid" } }],
    contexts: [{ name: "lab", context: { cluster: "lab", user: "me" } }],
    "current-context": "lab",
  };
  const loaded = loadKubeConfig(`${fileWith("")}:${fileWith(JSON.stringify(config))}`);
  expect(loaded.getCurrentCluster().server).toBe("https://lab.invalid");
});
