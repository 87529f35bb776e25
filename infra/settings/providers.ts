import { readHomeAssistantSettings } from "./home-assistant.ts";
import { readNutSettings } from "./nut.ts";
import type { SettingsReader } from "./reader.ts";
import { readUnifiSettings } from "./unifi.ts";

/** The providers that Reactor can read by itself. Each is undefined when it is off. */
export const readProviderSettings = (reader: SettingsReader) => ({
  unifi: readUnifiSettings(reader),
  nut: readNutSettings(reader),
  homeassistant: readHomeAssistantSettings(reader),
});

export type ProviderSettings = ReturnType<typeof readProviderSettings>;
