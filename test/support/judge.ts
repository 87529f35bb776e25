import { readAutomation } from "../../domain/automation/automation.ts";
import { numbersAmong } from "../../domain/history/numbers.ts";
import { nextVerdict } from "../../domain/state/next-verdict.ts";
import { verdictFromStatus } from "../../domain/state/recovery.ts";
import { stampOf } from "../../domain/state/verdict.ts";
import { verdictSpecOf } from "../../domain/state/verdict-spec.ts";
import { buildStatus } from "../../domain/status/build.ts";
import { scaleTo } from "./fixtures.ts";

const asStored = (value) => JSON.parse(JSON.stringify(value));

/**
 * One Automation's verdict and status, under a clock that the test moves, in seconds. By default it matches while
 * `power` is `out`. Every provider has the same keys, and a value of `{ override }` is a drill's.
 */
export function judge(given, firstStatus = {}) {
  let [manifest, generation, status, values, now] = [given, 1, firstStatus, {}, 0];
  function read() {
    const when = { provider: "p", state: { power: "out" }, ...manifest.when };
    const metadata = { name: "a", namespace: "n", uid: "u", generation, resourceVersion: "1" };
    const automation = readAutomation({
      metadata,
      spec: asStored({ actions: [scaleTo("t", 0)], ...manifest, when }),
      status,
    });
    if (automation.fault) throw new Error(automation.fault.message);
    return automation;
  }
  const state = (_provider, key) => {
    const value = values[key]?.override ?? values[key];
    return value === undefined
      ? undefined
      : { value, acceptedAt: now, overriddenUntil: values[key].override && 1e9 };
  };
  const numbers = () => numbersAmong(Object.keys(values), (key) => state("p", key)?.value);
  const recover = () => verdictFromStatus(verdictSpecOf(read()), status, { state, now, lossAt: now });
  let verdict = recover();

  function step(more = {}) {
    verdict = asStored(
      nextVerdict(asStored(verdictSpecOf(read())), verdict, { state, now, numbers, ...more }),
    );
    return verdict;
  }
  function at(seconds: number, report = {}, more = {}) {
    now = seconds * 1_000;
    Object.assign(values, report);
    return step(more);
  }

  return {
    at,
    /** The pods of the present stage have followed. */
    advance: (seconds = now / 1_000) => at(seconds, {}, { isStageDone: true }),
    edit(changes) {
      [manifest, generation] = [{ ...manifest, ...changes }, generation + 1];
      return step();
    },
    /** Writes status. Each target is `{ entry, stage, failure }`, and has had its pass. */
    publish(targets = [], notices = []) {
      const facts = {
        automation: read(),
        verdict,
        targets: targets.map((target) => ({ stamp: stampOf(verdict), held: true, ...target })),
        notices,
        install: { dryRun: false, trustedNamespaces: ["*"] },
        provider: () => ({ observedAt: Object.keys(values).length > 0 ? 0 : undefined }),
        now,
      };
      status = asStored(buildStatus(facts));
      return status;
    },
    /** Only status is left. `edit` is a change of spec that Redis never heard of. */
    emptyRedis(edit?) {
      if (edit) [manifest, generation] = [{ ...manifest, ...edit }, generation + 1];
      values = {};
      verdict = recover();
      return step();
    },
  };
}
