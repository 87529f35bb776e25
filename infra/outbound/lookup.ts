import type { LookupAddress } from "node:dns";
import { lookup } from "node:dns/promises";
import type { LookupFunction } from "node:net";
import { floorRefusal } from "../../domain/actions/address-floor.ts";
import { ActionFailure } from "../../domain/actions/failure.ts";

export type Resolver = (host: string) => Promise<LookupAddress[]>;

const systemResolver: Resolver = (host) => lookup(host, { all: true });

/**
 * Node runs two system look-ups at a time and cannot cancel one. With the WAN down, each attempt at one
 * name would add to that queue, ahead of the names that still resolve.
 */
function oneAtATimePerName(resolve: Resolver): Resolver {
  const underWay = new Map<string, Promise<LookupAddress[]>>();
  return (host) => {
    const addresses = underWay.get(host) ?? resolve(host).finally(() => underWay.delete(host));
    underWay.set(host, addresses);
    return addresses;
  };
}

/** The socket dials only what this returns, so a name cannot change its address after the check. */
export function lookupAboveFloor(resolver = systemResolver): LookupFunction {
  const resolve = oneAtATimePerName(resolver);
  return (host, { all }, answer) => {
    resolve(host).then(
      (found) => {
        const allowed = found.filter(({ address }) => !floorRefusal(address));
        const [first] = allowed;
        if (!first) answer(new ActionFailure(floorRefusal(found[0]?.address ?? "") ?? "no address"), []);
        else if (all) answer(null, allowed);
        else answer(null, first.address, first.family);
      },
      (error) => answer(error, []),
    );
  };
}
