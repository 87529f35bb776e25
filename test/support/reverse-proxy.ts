import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { freePort, LOOPBACK } from "../../infra/sandbox/ports.ts";
import { scratchFolder, startServer } from "./cleanup.ts";
import { daemon } from "./snmp.ts";

/**
 * A real nginx that serves `upstreamUrl` under `prefix`, such as `/reactor`, and nothing outside it. It rewrites
 * Host, and adds no header but those in `headers`. `url` ends with the prefix, without a slash.
 */
export async function startReverseProxy(
  upstreamUrl: string,
  prefix: string,
  { strips = true, headers = {} as Record<string, string> } = {},
) {
  const [folder, port] = [scratchFolder(), await freePort()];
  const path = prefix.replace(/\/$/, "");
  const { origin } = new URL(upstreamUrl);
  const temporaryPaths = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(
    (kind) => `${kind}_temp_path ${kind};`,
  );
  const setHeaders = Object.entries(headers).map(([name, value]) => `proxy_set_header ${name} "${value}";`);
  writeFileSync(
    join(folder, "nginx.conf"),
    `daemon off;
    master_process off;
    pid nginx.pid;
    events {}
    http {
      access_log off;
      ${temporaryPaths.join("\n")}
      server {
        listen ${LOOPBACK}:${port};
        ${setHeaders.join("\n")}
        location = /proxy-is-up { return 204; }
        location / { return 404; }
        location ${strips ? `${path}/ { proxy_pass ${origin}/; }` : `${path} { proxy_pass ${origin}; }`}
      }
    }`,
  );
  const server = startServer(daemon("nginx"), ["-p", folder, "-c", "nginx.conf", "-e", "stderr"]);
  await server.waitUntil(async () => (await fetch(`http://${LOOPBACK}:${port}/proxy-is-up`)).ok);
  return { url: `http://${LOOPBACK}:${port}${path}` };
}
