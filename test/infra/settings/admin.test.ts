import { expect, test } from "vitest";
import { readAdminSettings, readSettings } from "../../../infra/settings/settings.ts";

const basePathOf = (text: string) =>
  readSettings(readAdminSettings, { REACTOR_ADMIN_BASE_PATH: text }).basePath;

test.each([
  [" reactor/ ", "/reactor"],
  ["/home//reactor/", "/home/reactor"],
  ["/apis", "/apis"],
  ["/", undefined],
])("the base path %j is %s", (text, expected) => {
  expect(basePathOf(text)).toBe(expected);
});

test.each(["https://home.example/reactor", "/reactor(/|$)(.*)", "/a/../b", "/api", "/queues/reactor"])(
  "the base path %s is refused",
  (text) => {
    expect(() => basePathOf(text)).toThrow(`REACTOR_ADMIN_BASE_PATH is "${text}", but`);
  },
);
