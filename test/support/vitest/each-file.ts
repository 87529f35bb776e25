import { afterAll, aroundEach, beforeEach } from "vitest";
import { outputs, stopEverything, withOwnCleanups } from "../cleanup.ts";

const SHOWN_LINES = 40;

aroundEach((runTest) => withOwnCleanups(runTest));

beforeEach(({ onTestFailed, task }) => {
  const before = outputs.map(({ lines }) => lines.length);
  onTestFailed(() => {
    outputs.forEach(({ name, lines }, index) => {
      const during = lines.slice(before[index] ?? 0).slice(-SHOWN_LINES);
      if (during.length > 0) console.error(`── ${name}, during "${task.name}" ──\n${during.join("\n")}`);
    });
  });
});

// The next file runs in this process.
afterAll(async () => {
  await stopEverything();
  outputs.length = 0;
});
