import { defineConfig } from "vitest/config";

const homeAssistant = "test/homeassistant/**/*.test.ts";
const redfish = "test/redfish/**/*.test.ts";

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
    // Most files spend their time waiting for a server, so even two cores carry three of them.
    maxWorkers: 3,
    projects: [
      { name: "main", include: ["test/**/*.test.ts"], exclude: [homeAssistant, redfish] },
      { name: "quick", include: quick },
      { name: "homeassistant", include: [homeAssistant] },
      { name: "redfish", include: [redfish] },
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
