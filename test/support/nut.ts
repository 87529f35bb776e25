import { chownSync, copyFileSync, existsSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { eventually, freePort, ROOT, run, scratchFolder, startServer } from "./index.ts";

const NOBODY = 65_534;
const IS_ROOT = process.getuid() === 0;
// The programs in /sbin are wrappers that exit unless the machine's own NUT is configured.
const FOLDERS = ["/lib/nut", "/usr/libexec/nut"];

function program(name: string) {
  const path = FOLDERS.map((folder) => join(folder, name)).find(existsSync);
  if (!path) throw new Error(`Cannot find NUT's ${name}: apt-get install nut-server nut-client`);
  return path;
}

/** A real upsd on loopback, with a `dummy-ups` driver on mains for each name. */
export async function startNut(names = ["rack"]) {
  const folder = scratchFolder();
  const port = await freePort();
  const server = `127.0.0.1:${port}`;
  const env = { PATH: process.env.PATH, NUT_CONFPATH: folder, NUT_STATEPATH: folder, NUT_ALTPIDPATH: folder };

  function write(files: Record<string, string[]>) {
    for (const [name, lines] of Object.entries(files)) {
      writeFileSync(join(folder, name), `${lines.join("\n")}\n`, { mode: 0o600 });
    }
    if (IS_ROOT)
      for (const name of [".", ...readdirSync(folder)]) chownSync(join(folder, name), NOBODY, NOBODY);
  }

  const asNobody = [`--reuid=${NOBODY}`, `--regid=${NOBODY}`, "--clear-groups"];
  const start = (name: string, args: string[]) =>
    IS_ROOT
      ? startServer("setpriv", [...asNobody, program(name), ...args], { env })
      : startServer(program(name), args, { env });
  const read = async (ups: string, variable: string) =>
    (await run("upsc", [`${ups}@${server}`, variable], { env })).stdout.trim();
  const isServed = async (ups: string) => /^O[LB]/.test(await read(ups, "ups.status"));

  const drivers = new Map();
  async function startDriver(ups: string) {
    const socket = join(folder, `dummy-ups-${ups}`);
    for (const file of [socket, `${socket}.pid`]) rmSync(file, { force: true });
    drivers.set(ups, start("dummy-ups", ["-a", ups, "-F"]));
    await drivers.get(ups).waitUntil(() => existsSync(socket));
  }

  let upsd;
  async function startUpsd() {
    upsd = start("upsd", ["-F"]);
    for (const [ups, driver] of drivers) if (driver.isRunning()) await upsd.waitUntil(() => isServed(ups));
  }

  const onMains = ["ups.status: OL", "battery.charge: 100", "battery.runtime: 1800", "ups.load: 20"];
  write({
    "ups.conf": [
      "pollinterval = 1",
      ...names.flatMap((ups) => [
        `[${ups}]`,
        "driver = dummy-ups",
        `port = ${ups}.dev`,
        'desc = "Rack \\"A\\" \\#1"',
      ]),
    ],
    "upsd.conf": [`LISTEN 127.0.0.1 ${port}`],
    "upsd.users": ["[test]", "password = test", "actions = SET", "upsmon secondary"],
    ...Object.fromEntries(names.map((ups) => [`${ups}.dev`, onMains])),
  });
  await Promise.all(names.map(startDriver));
  await startUpsd();

  return {
    server,
    startUpsd,
    stopUpsd: () => upsd.kill(),
    signalUpsd: (signal) => upsd.signal(signal),
    killDriver: (ups: string) => drivers.get(ups).kill(),

    /** Sets variables in order, and waits until upsd serves them. */
    async set(ups: string, variables: Record<string, string>) {
      for (const [name, value] of Object.entries(variables)) {
        await run("upsrw", ["-s", `${name}=${value}`, "-u", "test", "-p", "test", `${ups}@${server}`], {
          env,
        });
      }
      for (const [name, value] of Object.entries(variables)) {
        await eventually(async () => (await read(ups, name)) === value);
      }
    },

    /** Starts upsmon with the script that we ship as its NOTIFYCMD. */
    startUpsmon(ups: string, url: string, token: string) {
      const script = join(folder, "notify.sh");
      copyFileSync(join(ROOT, "infra/nut/notify.sh"), script);
      write({
        "reactor.conf": [`REACTOR_URL=${url}`, `REACTOR_WEBHOOK_TOKEN=${token}`],
        "upsmon.conf": [
          // A power value of 0 keeps upsmon from shutting down at a low battery.
          `MONITOR ${ups}@${server} 0 test test secondary`,
          "MINSUPPLIES 0",
          "SHUTDOWNCMD /bin/true",
          `POWERDOWNFLAG ${folder}/flag`,
          `NOTIFYCMD ${script}`,
          "POLLFREQ 1",
          "POLLFREQALERT 1",
          ...["ONBATT", "ONLINE", "LOWBATT", "COMMBAD", "COMMOK", "NOCOMM"].map(
            (type) => `NOTIFYFLAG ${type} EXEC`,
          ),
        ],
      });
      const upsmon = start("upsmon", ["-F", "-p"]);
      return {
        stop: () => upsmon.kill(),
        runFromCron: () => run(script, [], { env: { ...env, UPSNAME: `${ups}@${server}` } }),
      };
    },
  };
}
