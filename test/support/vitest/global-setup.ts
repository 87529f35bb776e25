import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { LOOPBACK } from "../../../infra/sandbox/ports.ts";
import { stopEverything } from "../cleanup.ts";
import { SHARED_CLUSTER_URL, startSharedCluster } from "../cluster.ts";
import { ROOT } from "../commands.ts";
import { cachedProgram } from "./cached-program.ts";

/** Builds the program, and offers one cluster to all files. It starts only if one of them asks. */
export default async function setup() {
  execFileSync(process.execPath, ["scripts/build.mjs"], { cwd: ROOT, stdio: "inherit" });
  process.env.REACTOR_TEST_PROGRAM ??= await cachedProgram();
  // The tests are short of CPU and not of memory, so Go programs collect their garbage less often, and keep
  // no second thread spinning in search of work.
  Object.assign(process.env, { GOGC: "500", GOMEMLIMIT: "1GiB", GOMAXPROCS: "1" });

  let cluster;
  const server = createServer((_request, response) => {
    cluster ??= startSharedCluster();
    cluster.then(
      (offer) => response.end(JSON.stringify(offer)),
      (error) => response.writeHead(500).end(error.message),
    );
  });
  await once(server.listen(0, LOOPBACK), "listening");
  process.env[SHARED_CLUSTER_URL] = `http://${LOOPBACK}:${server.address().port}`;

  return async () => {
    server.close();
    await stopEverything();
  };
}
