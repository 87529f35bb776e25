import ipaddr from "ipaddr.js";

const REFUSED_RANGES = new Map([
  [
    "loopback",
    "a loopback address (to reach a sidecar, allow and use its IP and port: http://127.0.0.1:8123)",
  ],
  ["linkLocal", "a link-local address"],
  ["unspecified", "an unspecified address"],
  ["multicast", "a multicast address"],
]);

/** `process` unwraps an IPv4-mapped address. A host name has no range. */
const rangeOf = (host: string) => (ipaddr.isValid(host) ? ipaddr.process(host).range() : "");

export const isLoopback = (host: string): boolean => rangeOf(host) === "loopback";

/** Why this IP address is never dialled, whatever the allowlist says. */
export function floorRefusal(address: string): string | undefined {
  const range = REFUSED_RANGES.get(rangeOf(address));
  return range && `refusing to connect to ${range}`;
}
