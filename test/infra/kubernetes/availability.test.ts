import { expect, test } from "vitest";
import { Availability } from "../../../infra/kubernetes/availability.ts";
import { KubeError } from "../../../infra/kubernetes/errors.ts";
import { createLog } from "../../../infra/log.ts";

const forbidden = new KubeError("forbidden", { status: 403 });

// Until it has read its RBAC rules, a server that is starting forbids everything, /readyz included.
test.each([
  ["a server that let us ask before and now forbids it is starting", false, true],
  ["a server that never let us ask is up, so its refusal counts", true, false],
])("%s", async (_name, forbidsAtFirst, isOutage) => {
  const answers = [forbidsAtFirst, true, false];
  const kube = { stream: async () => (answers.shift() ? Promise.reject(forbidden) : undefined) };
  const log = createLog({ level: "silent", format: "json" });
  const availability = new Availability(kube, log, new AbortController().signal);
  await new Promise(setImmediate);

  expect(await availability.waitIfOutage(forbidden)).toBe(isOutage);
});
