import { type Parsed, parsed, refused } from "../parsed.ts";
import { clip } from "../reports/describe.ts";
import type { State } from "../reports/report.ts";
import { ALERT_PREFIX } from "./alertmanager/notification.ts";
import { ENTITY_ID, entityValue } from "./home-assistant/entity.ts";
import { isUpsKey, parseUnitKey, UPS_KEYS, UPS_VALUES, unitKey } from "./nut/keys.ts";

/** A key's values, best first, or "any" when they are not a closed set. */
type Values = readonly string[] | "any";

interface Vocabulary {
  /** The keys, as they are shown to people. */
  keys: readonly string[];
  /** Undefined for a key that the provider never publishes. */
  valuesOf(key: string): Values | undefined;
  /** The provider's own spelling of a key. Lowercase unless given. */
  spell?(key: string): string;
  /** Its spelling of a value outside any closed set. Undefined holds the key. */
  spellValue?(value: string): string | undefined;
}

const UNIFI_KEYS = new Map<string, Values>([
  ["wan", ["primary", "backup"]],
  ["wan.quality", ["good", "degraded"]],
  ["isp", "any"],
  ["internet", ["ok", "degraded", "down"]],
  ["data.usage", ["under", "warning", "over"]],
  ["ups", UPS_VALUES.ups],
  ["ups.battery", UPS_VALUES["ups.battery"]],
  ["ups.runtime", UPS_VALUES["ups.runtime"]],
  ["ups.load", UPS_VALUES["ups.load"]],
  ["devices", ["all-online", "degraded"]],
  ["device.*", ["online", "offline"]],
  ["firmware", ["current", "updates-available"]],
  ["temperature", ["normal", "high"]],
  ["wifi", ["ok", "warning", "error"]],
  ["poe", ["ok", "insufficient"]],
  ["outlet.*", ["on", "off"]],
]);

const VOCABULARIES = new Map<string, Vocabulary>(
  Object.entries<Vocabulary>({
    unifi: {
      keys: [...UNIFI_KEYS.keys()].map((key) => key.replace("*", "<name>")),
      valuesOf: (key) => UNIFI_KEYS.get(key.replace(/^(device|outlet)\.[a-z0-9-]+$/, "$1.*")),
      spellValue: (value) => value.toLowerCase(),
    },
    nut: {
      keys: [...UPS_KEYS, ...UPS_KEYS.map((key) => unitKey("<name>", key))],
      valuesOf(key) {
        const upsKey = isUpsKey(key) ? key : parseUnitKey(key)?.key;
        return upsKey && UPS_VALUES[upsKey];
      },
    },
    homeassistant: {
      keys: ["<domain>.<entity>"],
      valuesOf: (key) => (ENTITY_ID.test(key) ? "any" : undefined),
      spellValue: entityValue,
    },
    alertmanager: {
      keys: [`${ALERT_PREFIX}<alertname>`],
      valuesOf: (key) =>
        key.startsWith(ALERT_PREFIX) && key !== ALERT_PREFIX ? ["resolved", "firing"] : undefined,
      spell: (key) => key.replace(/^alert\./i, ALERT_PREFIX),
    },
  }),
);

export const PROVIDER_NAME = /^[a-z0-9-]{1,63}$/;

/** A built-in provider's keys, for a message. */
export const keysOf = (provider: string): readonly string[] | undefined => VOCABULARIES.get(provider)?.keys;

/** The closed value set of a built-in key, best first. */
export function valuesOf(provider: string, key: string): readonly string[] | undefined {
  const values = VOCABULARIES.get(provider)?.valuesOf(key);
  return values === "any" ? undefined : values;
}

/** False when a built-in provider can never publish this key. */
export function isPossibleKey(provider: string, key: string): boolean {
  const vocabulary = VOCABULARIES.get(provider);
  return !vocabulary || vocabulary.valuesOf(key) !== undefined;
}

/** A built-in key as its provider spells it. Any other key keeps its case. */
export function spellKey(provider: string, name: string): string {
  const vocabulary = VOCABULARIES.get(provider);
  const key = name.trim();
  const spelt = vocabulary?.spell?.(key) ?? key.toLowerCase();
  return vocabulary?.valuesOf(spelt) ? spelt : key;
}

/** Spells built-in keys and values as the provider does. A mistyped value must not end an outage. */
export function normalizeState<Value extends State[string]>(
  provider: string,
  state: Readonly<Record<string, Value>>,
): Parsed<Record<string, Value | string>> {
  const vocabulary = VOCABULARIES.get(provider);
  const entries: [string, Value | string][] = [];
  for (const [name, given] of Object.entries(state)) {
    const key = spellKey(provider, name);
    const values = vocabulary?.valuesOf(key);
    if (given === null || !values) {
      entries.push([key, given?.trim() ?? given]);
    } else if (values === "any") {
      const value = vocabulary?.spellValue?.(given.trim());
      if (value !== undefined) entries.push([key, value]);
    } else {
      const value = given.trim().toLowerCase();
      if (!values.includes(value)) {
        return refused(
          `"${clip(given)}" is not a value of ${provider} ${clip(key)}. Use one of: ${values.join(", ")}.`,
        );
      }
      entries.push([key, value]);
    }
  }
  return parsed(Object.fromEntries(entries));
}
