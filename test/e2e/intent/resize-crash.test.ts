import { expect, test } from "vitest";
import { startProxiedStack } from "../../support/api-proxy.ts";
import { eventually, when } from "../../support/index.ts";
import { outage, settled } from "../../support/outage.ts";
import { resizeTo, sized } from "../../support/resize.ts";

test("a resize whose worker died just after annotating it is not taken for one that Redis lost", async () => {
  const stack = await startProxiedStack({ workers: 1, env: { REACTOR_RESIZE: "true" } });
  const { kube, proxy } = stack;
  const lab = outage(stack, "web");
  const actions = [resizeTo("web", { requests: { cpu: "100m" } })];
  await lab.automate({ actions, until: when("lab", { battery: "full" }) });
  await stack.report("lab", { web: "out", battery: "low" });
  await settled(kube, "web", { matching: true });
  // So the report that ends the outage is older than the claim, as it is when reports queue up.
  await lab.end();
  await eventually(async () => (await kube.status("web")).pending);

  const hang = proxy.fail(/^GET .*\/pods\?labelSelector=app/, "hang");
  await kube.create(sized("web", 1));
  await eventually(() => hang.hits() > 0);
  expect(await kube.annotations("web")).toHaveProperty("held-resources");
  await stack.worker.kill();
  hang.end();
  await stack.report("lab", { battery: "full" });
  await stack.worker.restart();

  await expect.poll(() => kube.annotations("web")).toEqual({});
  expect(await settled(kube, "web", { matching: false })).toMatchObject({ transition: 2 });
});
