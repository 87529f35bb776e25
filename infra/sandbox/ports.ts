import { randomInt } from "node:crypto";
import { createSocket } from "node:dgram";
import { once } from "node:events";
import { createServer } from "node:net";

export const LOOPBACK = "127.0.0.1";

// Below the kernel's range for outgoing connections, one of which could take a stopped server's port.
const [LOWEST, HIGHEST] = [12_000, 26_000];
const TRIES = 100;

/**
 * A free loopback TCP port. We hold its UDP twin for as long as this process lives, which keeps every
 * other sandbox off the port, also before its server has started and while that is down.
 */
export async function freePort(): Promise<number> {
  let cause: unknown;
  for (let tries = 0; tries < TRIES; tries++) {
    const port = randomInt(LOWEST, HIGHEST);
    const reservation = createSocket("udp4").unref();
    const probe = createServer();
    try {
      await once(reservation.bind(port, LOOPBACK), "listening");
      await once(probe.listen(port, LOOPBACK), "listening");
      await once(probe.close(), "close");
      return port;
    } catch (error) {
      cause = error;
      reservation.close();
    }
  }
  throw new Error(`Found no free port on ${LOOPBACK}: ${cause}`);
}
