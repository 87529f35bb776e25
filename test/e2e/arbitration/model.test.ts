import fc from "fast-check";
import { beforeAll, expect, test } from "vitest";
import { automation, deployment, eventually, scaleTo, startStack } from "../../support/index.ts";

const SEED = Number(process.env.MODEL_SEED ?? 20_261_225);
const RUNS = Number(process.env.MODEL_RUNS ?? 4);
const [TARGETS, AUTOMATIONS, KEYS] = [
  ["t0", "t1", "t2"],
  ["a0", "a1", "a2", "a3"],
  ["k0", "k1", "k2"],
];
const BASELINE = 6;

let stack;
let kube;
beforeAll(async () => {
  stack = await startStack({ workers: 2 });
  kube = stack.kube;
});

/** The reference: what each target's level is, given the specs, the state and the labels. */
function referenceFold({ specs, matching, labelled }, target) {
  const claims = Object.entries(specs)
    .filter(([name, spec]) => matching[name] && !spec.suspend)
    .flatMap(
      ([, spec]) =>
        spec.claims.find((claim) => claim.target === target || (!claim.target && labelled[target])) ?? [],
    )
    .map(({ level }) => level);
  return claims.length > 0 ? Math.min(...claims) : BASELINE;
}

/** `matching` has a memory: `until` holds it after the condition has ended. */
function judge(model) {
  for (const [name, { key, and, until }] of Object.entries(model.specs)) {
    const holds = [key, and ?? key].every((each) => model.state[each] < 50);
    model.matching[name] = holds || (model.matching[name] && until !== undefined && model.state[until] <= 80);
  }
}

const pick = (values) => fc.constantFrom(...values);
const maybe = (arbitrary) => fc.option(arbitrary, { nil: undefined, freq: 2 });
const specs = fc.record({
  key: pick(KEYS),
  and: maybe(pick(KEYS)),
  until: maybe(pick(KEYS)),
  wait: pick([undefined, undefined, "50ms"]),
  suspend: pick([false, false, false, true]),
  // No target means "whatever is labelled". With no controller here, a stage ends by its timeout.
  claims: fc.array(
    fc.record({ target: maybe(pick(TARGETS)), level: fc.nat(3), stage: pick([0, 0, 0, 0, 1]) }),
    {
      minLength: 1,
      maxLength: 3,
    },
  ),
});
const steps = fc.oneof(
  { weight: 8, arbitrary: fc.record({ report: pick(KEYS), value: pick([10, 10, 60, 90]) }) },
  { weight: 5, arbitrary: fc.record({ apply: pick(AUTOMATIONS), spec: specs }) },
  { weight: 2, arbitrary: fc.record({ relabel: pick(TARGETS) }) },
  { weight: 1, arbitrary: fc.record({ remove: pick(AUTOMATIONS) }) },
  { weight: 1, arbitrary: fc.record({ restart: fc.nat(1) }) },
);

function manifest(run, name, { key, and, until, wait, suspend, claims }) {
  const condition = (each, comparison) => ({ provider: run, match: [{ key: each, ...comparison }] });
  const actions = claims.map(({ target, level, stage }) =>
    scaleTo(
      target ? `${run}-${target}` : { kind: "Deployment", selector: { matchLabels: { [run]: "yes" } } },
      level,
      { stage },
    ),
  );
  return automation(`${run}-${name}`, {
    when: {
      ...condition(key, { below: 50 }),
      and: and && [condition(and, { below: 50 })],
      for: wait,
      clearFor: wait,
    },
    until: until && condition(until, { above: 80 }),
    actions,
    suspend,
    stageTimeoutSeconds: 1,
  });
}

async function take(step, run, model) {
  if (step.report) {
    model.state[step.report] = step.value;
    await stack.report(run, { [step.report]: String(step.value) });
  } else if (step.apply) {
    model.specs[step.apply] = step.spec;
    await kube.apply(JSON.stringify(manifest(run, step.apply, step.spec)));
  } else if (step.relabel) {
    model.labelled[step.relabel] = !model.labelled[step.relabel];
    const labels = { [run]: model.labelled[step.relabel] ? "yes" : null };
    await kube.patch(`Deployment/${run}-${step.relabel}`, { metadata: { labels } });
  } else if (step.remove && model.specs[step.remove]) {
    delete model.specs[step.remove];
    delete model.matching[step.remove];
    await kube.delete(`Automation/${run}-${step.remove}`);
    await eventually(async () => !(await kube.find(`Automation/${run}-${step.remove}`)));
  } else if (step.restart !== undefined) {
    await stack.workers[step.restart].kill("SIGTERM");
    await stack.workers[step.restart].restart();
  }
  judge(model);
}

const levelsOf = (run) => Promise.all(TARGETS.map((target) => kube.replicas(`${run}-${target}`)));

function agrees(run, model) {
  return eventually(async () => {
    for (const name of Object.keys(model.specs)) {
      const { metadata, status } = await kube.get(`Automation/${run}-${name}`);
      expect(status).toMatchObject({ matching: Boolean(model.matching[name]) });
      expect(status.conditions[0].observedGeneration).toBe(metadata.generation);
    }
    expect(await levelsOf(run)).toEqual(TARGETS.map((target) => referenceFold(model, target)));
  });
}

const histories = fc.sample(fc.array(steps, { minLength: 24, maxLength: 24 }), { seed: SEED, numRuns: RUNS });

test.for(histories.map((history, at) => [at, history]))(
  `history %i of seed ${SEED} follows the reference fold`,
  async ([at, history]) => {
    const run = `run${at}`;
    const model = {
      specs: {},
      matching: {},
      labelled: {},
      state: Object.fromEntries(KEYS.map((key) => [key, 90])),
    };
    await kube.createAll(...TARGETS.map((target) => deployment(`${run}-${target}`, BASELINE)));
    await stack.report(run, Object.fromEntries(KEYS.map((key) => [key, "90"])));
    for (const step of [...history, ...KEYS.map((report) => ({ report, value: 90 }))]) {
      await take(step, run, model);
      await agrees(run, model);
    }
    expect(await levelsOf(run)).toEqual(TARGETS.map(() => BASELINE));
    for (const target of TARGETS) await expect.poll(() => kube.annotations(`${run}-${target}`)).toEqual({});
  },
);

test("any order and duplication of reports that ends in the same state gives the same levels", async () => {
  const levels = { k0: 2, k1: 0, k2: 1 };
  await kube.create(deployment("shuffled", BASELINE));
  for (const [key, level] of Object.entries(levels)) {
    const when = { provider: "shuffle", state: { [key]: "out" } };
    await kube.create(automation(`shuffled-${key}`, { when, actions: [scaleTo("shuffled", level)] }));
  }
  const value = pick(["out", "ok"]);
  const noise = fc.array(fc.tuple(pick(KEYS), value), { maxLength: 30 });
  const ending = fc.tuple(value, value, value).chain((values) => {
    const last = KEYS.map((key, at) => [key, values[at]]);
    return fc.shuffledSubarray([...last, ...last], { minLength: 6 });
  });

  const property = fc.asyncProperty(noise, ending, async (early, last) => {
    await Promise.all(early.map(([key, each]) => stack.report("shuffle", { [key]: each })));
    await Promise.all(last.map(([key, each]) => stack.report("shuffle", { [key]: each })));
    const out = [...new Set(last.filter(([, each]) => each === "out").map(([key]) => key))].sort();
    await eventually(async () => {
      expect(await stack.metric("reactor_queue_jobs", { queue: "state-changes", state: "waiting" })).toBe(0);
      const holders = out.map((key) => `${stack.namespace}/shuffled-${key}`).join();
      expect((await kube.annotations("shuffled"))["claimed-by"] ?? "").toBe(holders);
      expect(await kube.replicas("shuffled")).toBe(Math.min(BASELINE, ...out.map((key) => levels[key])));
    });
  });
  await fc.assert(property, { seed: SEED, numRuns: 12, endOnFailure: true });
});
