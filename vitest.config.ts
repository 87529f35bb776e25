import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";

const homeAssistant = "test/homeassistant/**/*.test.ts";
const redfish = "test/redfish/**/*.test.ts";
const shortSoak = "test/faults/soak.test.ts";

/** The tests that start no Redis, Kubernetes or other program's server. */
const quick = [
  "test/{domain,handlers}/**/*.test.ts",
  "test/infra/{kubernetes,outbound,queues,settings}/*.test.ts",
  "test/faults/checker.test.ts",
  "test/releases/surface.test.ts",
];

export default defineConfig({
  test: {
    globalSetup: "test/support/vitest/global-setup.ts",
    // A file keeps a core busy with its servers. With more files than cores, those servers time out.
    // The API server that the files share has one thread, so a large machine runs no more than three.
    maxWorkers: Math.min(availableParallelism(), 3),
    projects: [
      { name: "main", include: ["test/**/*.test.ts"], exclude: [homeAssistant, redfish, shortSoak] },
      { name: "quick", include: quick },
      { name: "homeassistant", include: [homeAssistant] },
      { name: "redfish", include: [redfish] },
      { name: "soak", include: [shortSoak] },
    ].map((files) => ({
      test: {
        ...files,
        // A process for each file would cost a tenth of the run. The setup file clears up between them.
        isolate: false,
        setupFiles: "test/support/vitest/each-file.ts",
        testTimeout: 120_000,
        // The first run may install the servers.
        hookTimeout: 300_000,
        expect: { poll: { timeout: 45_000, interval: 100 } },
      },
    })),
  },
});
