import type { Change, UnifiAction } from "./action.ts";
import { switchOutlet } from "./outlet.ts";
import { cyclePort } from "./poe.ts";
import { switchWlan } from "./wlan.ts";

const CHANGES: Record<string, (action: UnifiAction) => Change | undefined> = {
  "unifi.wlan.enable": ({ wlan }) => wlan && switchWlan(wlan, true),
  "unifi.wlan.disable": ({ wlan }) => wlan && switchWlan(wlan, false),
  "unifi.poe.cycle": ({ poe }) => poe && cyclePort(poe),
  "unifi.outlet.cut": ({ outlet }) => outlet && switchOutlet(outlet, false),
  "unifi.outlet.restore": ({ outlet }) => outlet && switchOutlet(outlet, true),
};

/** Undefined when the action lacks the block of its type. */
export const changeFor = (action: UnifiAction): Change | undefined => CHANGES[action.type]?.(action);
