import { expect, test } from "vitest";
import { EFFECTS_KEPT, timelineLines } from "../../../domain/operator/timeline.ts";

const cause = (at: number, text: string) => ({ at, kind: "state", text });
const effects = (amount: number, at: number, more = {}) =>
  Array.from({ length: amount }, (_, index) => ({
    at: at + index,
    kind: "target",
    text: `app-${index}`,
    subject: `app-${index}`,
    ...more,
  }));
const linesOf = (causes, ...all) => timelineLines(causes.toReversed(), all.flat().toReversed()).toReversed();
const textsOf = (...given) => linesOf(...given).map(({ text }) => text);

test("a step is one line after its cause, and has each target inside", () => {
  const lines = linesOf(
    [cause(0, "on battery"), cause(1_000, "online")],
    effects(300, 0),
    effects(300, 1_000, { onExit: true }),
  );
  expect(lines.map(({ text, details }) => [text, details?.length])).toEqual([
    ["on battery", undefined],
    ["300 targets held", 300],
    ["online", undefined],
    ["300 targets released", 300],
  ]);
});

test("a few targets are named, and a later stage is a step of its own", () => {
  expect(textsOf([], effects(2, 0), effects(9, 60_000))).toEqual(["app-0", "app-1", "9 targets held"]);
});

test("of a target's attempts only the latest is shown", () => {
  const attempt = (at: number, text: string) => effects(1, at, { kind: "failure", text });
  expect(textsOf([], attempt(0, "first"), attempt(16_000, "second"))).toEqual(["second"]);
});

test("a step that was not kept whole does not pass for whole", () => {
  expect(textsOf([], effects(EFFECTS_KEPT, 0))).toEqual([`At least ${EFFECTS_KEPT} targets held`]);
});

test("entries that the first release stored, with no subject and in one list, still show", () => {
  const old = effects(5, 1).map(({ subject, ...entry }) => entry);
  expect(textsOf([cause(0, "on battery"), ...old])).toEqual(["on battery", "5 targets held"]);
});
