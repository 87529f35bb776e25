import { parsed, refused } from "../parsed.ts";
import type { Change, UnifiAction } from "./action.ts";
import { unlisted } from "./allowlists.ts";
import { idOf, theOnly } from "./lookup.ts";

export function switchWlan({ name }: NonNullable<UnifiAction["wlan"]>, enabled: boolean): Change {
  return {
    destination: `unifi/wlan/${name}`,
    forbiddenBy: (allowlists) => unlisted(allowlists, "wlans", name),
    reads: "wlans",
    plan(wlans) {
      const wlan = theOnly(
        wlans.filter((record) => record.name === name),
        `WLAN named "${name}"`,
      );
      if (!wlan.ok) return wlan;
      const id = idOf(wlan.value);
      if (id === undefined) return refused("the WLAN has no usable _id");
      if (typeof wlan.value.enabled !== "boolean")
        return refused("the WLAN does not say whether it is enabled");
      if (wlan.value.enabled === enabled) return parsed(undefined);
      return parsed({ kind: "wlan", id, fields: { ...wlan.value, enabled } });
    },
    wasIgnored: (answer) => answer.enabled === !enabled,
  };
}
