import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { eventually, freePort, run, scratchFolder, startServer } from "./index.ts";
import { COMMUNITY, daemon, startCard } from "./snmp.ts";

/** A real apcupsd on loopback. Its UPS is a real snmpd, read through apcupsd's own SNMP driver. */
export async function startApcupsd() {
  const [card, folder, port] = [await startCard("apc"), scratchFolder(), await freePort()];
  const config = join(folder, "apcupsd.conf");
  const address = `127.0.0.1:${port}`;
  const lines = [
    "## apcupsd.conf v1.1 ##",
    "UPSNAME rack",
    "UPSCABLE ether",
    "UPSTYPE snmp",
    `DEVICE ${card.address}:APC_NOTRAP:${COMMUNITY}`,
    "POLLTIME 1",
    "NETSERVER on",
    "NISIP 127.0.0.1",
    `NISPORT ${port}`,
    "NOLOGON disable",
    // The machine's own apccontrol would shut it down at a low battery. This folder has none.
    ...["SCRIPTDIR", "PWRFAILDIR", "NOLOGINDIR", "LOCKFILE"].map((name) => `${name} ${folder}`),
  ];
  writeFileSync(config, `${lines.join("\n")}\n`);
  const apcupsd = startServer(daemon("apcupsd"), ["-b", "-f", config, "-P", join(folder, "pid")]);
  const apcaccess = daemon("apcaccess", "apcupsd");
  const report = async () => (await run(apcaccess, ["-f", config, "-h", address])).stdout;
  await apcupsd.waitUntil(async () => /^STATUS +: ONLINE/m.test(await report()));

  return {
    host: "127.0.0.1",
    port,
    address,
    /** What `apcaccess` prints. */
    report,
    signal: apcupsd.signal,
    /** Sets the UPS's values, and waits until apcupsd's status has this word. */
    async set(values, word: string) {
      await card.set(values);
      await eventually(async () => new RegExp(`^STATUS +:.*${word}`, "m").test(await report()));
    },
  };
}
