import { expect, test } from "vitest";
import { readAutomation } from "../../../domain/automation/automation.ts";
import { verdictFromStatus } from "../../../domain/state/recovery.ts";
import { stampOf } from "../../../domain/state/verdict.ts";
import { verdictSpecOf } from "../../../domain/state/verdict-spec.ts";
import { buildStatus } from "../../../domain/status/build.ts";
import { mergePatch } from "../../../domain/status/merge-patch.ts";
import { scaleTo, when } from "../../support/fixtures.ts";

function statusOf({ entries = [], status = {}, observedAt = 0 }) {
  const metadata = { name: "a", namespace: "n", uid: "u", generation: 1, resourceVersion: "1" };
  const automation = readAutomation({
    metadata,
    spec: { when: when("p", { k: "v" }), actions: [scaleTo("t", 0)] },
    status,
  });
  const verdict = verdictFromStatus(
    verdictSpecOf(automation),
    { matching: true },
    { state() {}, now: 0, lossAt: 0 },
  );
  return buildStatus({
    automation,
    verdict,
    targets: entries.map((entry) => ({ entry, stamp: stampOf(verdict), held: true })),
    notices: [],
    install: { dryRun: false, trustedNamespaces: ["*"] },
    provider: () => ({ observedAt }),
    now: observedAt,
  });
}

test("status lists 200 targets, those in trouble first, and counts them all", () => {
  const entries = Array.from({ length: 250 }, (_, at) => ({
    ref: `Deployment/n/t${at}`,
    deferredBy: at === 249 ? ["n/b"] : [],
  }));
  const { targets, targetCount } = statusOf({ entries });
  expect([targets.length, targetCount, targets[0].ref]).toEqual([200, 250, "Deployment/n/t249"]);
  expect(targets[1]).toEqual({ ref: "Deployment/n/t0" });
});

test("a new reading alone is written at most every five minutes", () => {
  const status = statusOf({ observedAt: 1_000_000 });
  expect(mergePatch(status, statusOf({ status, observedAt: 1_299_000 }))).toBeUndefined();
  expect(mergePatch(status, statusOf({ status, observedAt: 1_300_000 }))).toEqual({
    observedAt: "1970-01-01T00:21:40Z",
  });
});
