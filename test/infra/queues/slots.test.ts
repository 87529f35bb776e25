import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { Slots } from "../../../infra/queues/slots.ts";

beforeEach(() => vi.useFakeTimers());
afterEach(() => vi.useRealTimers());

/** A pass that runs until it is told to end. */
function pass(slots, options = {}) {
  const state = { started: false, slow: false, end: () => {} };
  const work = () =>
    new Promise((resolve) => {
      Object.assign(state, { started: true, end: resolve });
    });
  slots.run(
    work,
    () => {
      state.slow = true;
    },
    options,
  );
  return state;
}

test("lesser work goes ahead once the last pass has ended, a waiting one included", async () => {
  const slots = new Slots(1);
  const [first, second] = [pass(slots), pass(slots)];
  const goesAhead = vi.fn();
  slots.standBack(60_000).then(goesAhead);
  await vi.advanceTimersByTimeAsync(0);
  first.end();
  await vi.advanceTimersByTimeAsync(0);
  expect(goesAhead).not.toHaveBeenCalled();
  second.end();
  await vi.advanceTimersByTimeAsync(0);
  expect(goesAhead).toHaveBeenCalled();
});

test("lesser work is not starved by a pass that goes on", async () => {
  const slots = new Slots(1);
  const endless = pass(slots);
  await slots.standBack(1);
  expect(endless).toMatchObject({ started: true, slow: false });
});

test("a hung pass gives up its slot, and does not free it again when it ends", async () => {
  const slots = new Slots(1);
  const [hung, next, last] = [pass(slots), pass(slots), pass(slots)];
  await vi.advanceTimersByTimeAsync(999);
  expect(next.started).toBe(false);
  await vi.advanceTimersByTimeAsync(1);
  expect([hung.slow, next.started]).toEqual([true, true]);
  hung.end();
  await vi.advanceTimersByTimeAsync(0);
  expect(last.started).toBe(false);
});

test("lesser work stands back for a group that is slow, but not for one that hangs", async () => {
  const slots = new Slots(2);
  const [, quick] = Array.from({ length: 6 }, () => pass(slots));
  const goesAhead = vi.fn();
  slots.standBack(60_000).then(goesAhead);
  await vi.advanceTimersByTimeAsync(500);
  quick.end();
  await vi.advanceTimersByTimeAsync(999);
  expect(goesAhead).not.toHaveBeenCalled();
  await vi.advanceTimersByTimeAsync(1);
  expect(goesAhead).toHaveBeenCalled();
});

test("each group has its own slots, and an urgent job goes before the bulk", async () => {
  const slots = new Slots(1);
  const first = pass(slots, { group: "CronJob" });
  const [bulk, urgent] = [false, true].map((urgent) => pass(slots, { group: "CronJob", urgent }));
  const other = pass(slots, { group: "Deployment" });
  await vi.advanceTimersByTimeAsync(0);
  first.end();
  await vi.advanceTimersByTimeAsync(0);
  expect([bulk.started, urgent.started, other.started]).toEqual([false, true, true]);
});

test("a group that hangs counts as stuck with its whole line, until it moves again", async () => {
  const slots = new Slots(1);
  const stuck = vi.fn();
  slots.onStuck(stuck);
  const passes = [pass(slots), pass(slots), pass(slots)];
  await vi.advanceTimersByTimeAsync(999);
  expect(stuck).toHaveBeenLastCalledWith(0);
  await vi.advanceTimersByTimeAsync(1);
  expect(stuck).toHaveBeenLastCalledWith(3);
  passes[0].end();
  await vi.advanceTimersByTimeAsync(0);
  expect(stuck).toHaveBeenLastCalledWith(0);
});

test("a slow group's line counts as stuck only while a quicker group has work", async () => {
  const slots = new Slots(1);
  const stuck = vi.fn();
  slots.onStuck(stuck);
  const [first] = Array.from({ length: 4 }, () => pass(slots, { group: "CronJob" }));
  await vi.advanceTimersByTimeAsync(500);
  first.end();
  await vi.advanceTimersByTimeAsync(0);
  expect(stuck).toHaveBeenLastCalledWith(0);
  pass(slots, { group: "Deployment" });
  expect(stuck).toHaveBeenLastCalledWith(3);
});
