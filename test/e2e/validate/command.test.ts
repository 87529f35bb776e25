import { writeFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { stringify } from "yaml";
import { automation, deployment, runReactor, scaleTo, scratchFolder, when } from "../../support/index.ts";

const shed = (ups: string, replicas: number) =>
  stringify(automation("shed", { when: when("nut", { ups }), actions: [scaleTo("web", replicas)] }));

describe.concurrent("reactor validate", () => {
  test("names the file, line and field of each fault, and goes on after a missing file", async () => {
    const cwd = scratchFolder();
    writeFileSync(`${cwd}/shed.yaml`, shed("on-battery", -1));
    writeFileSync(`${cwd}/web.yaml`, stringify(deployment("web")));

    const { code, stdout } = await runReactor(["validate", "gone.yaml", "shed.yaml", "web.yaml"], { cwd });

    expect(stdout.trim().split("\n")).toEqual([
      "gone.yaml: error: there is no such file",
      "shed.yaml:15:7: error: spec.actions[0].replicas: must be at least 0",
      "Checked 1 resource (skipped 1 of other kinds): 2 errors, 0 warnings.",
    ]);
    expect(code).toBe(1);
  });

  test("a manifest's text cannot drive the terminal", async () => {
    const { stdout } = await runReactor(["validate", "-"], { input: shed("\u001b[2J", 0) });
    expect(stdout).toContain('never "\\u001b[2J"');
  });

  test("reads standard input, and fails on a warning only with --strict", async () => {
    const input = shed("onbattery", 0);
    const lenient = await runReactor(["validate", "-"], { input });
    expect(lenient).toMatchObject({ code: 0, stdout: expect.stringContaining("<stdin>:9:7: warning:") });
    expect((await runReactor(["validate", "--strict", "-"], { input })).code).toBe(1);
  });
});
