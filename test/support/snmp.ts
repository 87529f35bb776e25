import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import snmp from "net-snmp";
import { cacheFolder } from "../../infra/sandbox/programs.ts";
import { findOnPath, freePort, onCleanup, scratchFolder, startServer } from "./index.ts";

/** `freePort` keeps the UDP port on 127.0.0.1 for itself. */
const HOST = "127.0.0.2";

export const COMMUNITY = "fake-community";
export const V3_USER = {
  SNMP_USERNAME: "reactor",
  SNMP_AUTH_KEY: "fake-auth-key",
  SNMP_PRIV_KEY: "fake-priv-key",
};

const TYPES = {
  integer: snmp.ObjectType.Integer,
  uinteger: snmp.ObjectType.Gauge,
  timeticks: snmp.ObjectType.TimeTicks,
};

/** Each family's OIDs, with their types and their values on mains: 100 %, 30 minutes left, a load of 20 %. */
export const CARDS = {
  rfc: oidsUnder("1.3.6.1.2.1.33.1", {
    source: [".4.1.0", "integer", 3],
    battery: [".2.1.0", "integer", 2],
    charge: [".2.4.0", "integer", 100],
    runtime: [".2.3.0", "integer", 30],
    load: [".4.4.1.5.1", "integer", 20],
    watts: [".4.4.1.4.1", "integer", 180],
    test: [".7.3.0", "integer", 1],
  }),
  apc: oidsUnder("1.3.6.1.4.1.318.1.1.1", {
    source: [".4.1.1.0", "integer", 2],
    battery: [".2.1.1.0", "integer", 2],
    charge: [".2.2.1.0", "uinteger", 100],
    runtime: [".2.2.3.0", "timeticks", 180_000],
    load: [".4.2.3.0", "uinteger", 20],
    watts: [".4.2.8.0", "integer", 180],
    test: [".7.2.3.0", "integer", 1],
    calibration: [".7.2.6.0", "integer", 1],
    // Only apcupsd reads these two.
    model: [".1.1.1.0", "octet_str", "Smart-UPS"],
    lastTransfer: [".3.2.5.0", "integer", 1],
  }),
  cyberpower: oidsUnder("1.3.6.1.4.1.3808.1.1.1", {
    source: [".4.1.1.0", "integer", 2],
    battery: [".2.1.1.0", "integer", 2],
    charge: [".2.2.1.0", "uinteger", 100],
    runtime: [".2.2.4.0", "timeticks", 180_000],
    load: [".4.2.3.0", "uinteger", 20],
    watts: [".4.2.5.0", "uinteger", 180],
    test: [".7.2.3.0", "integer", 1],
    calibration: [".7.2.7.0", "integer", 1],
  }),
};

function oidsUnder(prefix: string, rows) {
  return Object.fromEntries(
    Object.entries(rows).map(([name, [oid, type, value]]) => [name, { oid: prefix + oid, type, value }]),
  );
}

/** A program of Debian's, installed or else unpacked by `.ci/run`. */
export function daemon(name: string, packageName = name) {
  const unpacked = cacheFolder(packageName);
  const folders = ["", unpacked].flatMap((root) => [`${root}/usr/sbin`, `${root}/sbin`]);
  const path = findOnPath(name, [process.env.PATH, ...folders].join(":"));
  if (!path) throw new Error(`Cannot find ${name}: bash .ci/run fetches it`);
  return path;
}

/** A real snmpd on loopback that serves one family's OIDs. `v1Only` makes it ignore v2c, as old cards do. */
export async function startCard(family = "apc", { without = [], v1Only = false } = {}) {
  const [folder, port, oids] = [scratchFolder(), await freePort(), CARDS[family]];
  const served = Object.entries(oids).filter(([name]) => !without.includes(name));
  const config = [
    `rwcommunity ${COMMUNITY} 127.0.0.0/8`,
    `createUser reactor SHA ${V3_USER.SNMP_AUTH_KEY} AES ${V3_USER.SNMP_PRIV_KEY}`,
    "rouser reactor priv",
    "dontLogTCPWrappersConnects yes",
    v1Only ? "[snmp] disableSNMPv2c yes" : "",
    ...served.map(([, { oid, type, value }]) => `override -rw .${oid} ${type} ${value}`),
  ];
  writeFileSync(join(folder, "card.conf"), `${config.join("\n")}\n`);
  // Only the modules that serve these lines: another would listen on a port of its own.
  const flags = ["-f", "-Lo", "-C", "-I", "override,vacm_conf,usmConf", "-c", join(folder, "card.conf")];
  const snmpd = startServer(daemon("snmpd"), [...flags, `udp:${HOST}:${port}`], {
    env: { PATH: process.env.PATH, MIBS: "", SNMP_PERSISTENT_DIR: folder },
  });
  await snmpd.waitUntil(() => snmpd.tail().includes("NET-SNMP version"));

  const session = snmp.createSession(HOST, COMMUNITY, { port, timeout: 1_000, retries: 20 });
  onCleanup(() => session.close());
  return {
    host: HOST,
    port,
    address: `${HOST}:${port}`,
    signal: snmpd.signal,
    /** Sets values by their names in `CARDS`, all at once. */
    set: (values) =>
      promisify(session.set).call(
        session,
        Object.entries(values).map(([name, value]) => ({
          oid: oids[name].oid,
          type: TYPES[oids[name].type],
          value,
        })),
      ),
  };
}
