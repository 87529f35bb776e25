import { pbkdf2Sync, randomBytes } from "node:crypto";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { findOnPath, freePort, scratchFolder, startServer } from "./index.ts";

/** Real qBittorrent, on loopback and with all that would reach further turned off. It has one torrent, with no tracker. */
export async function startQbittorrent(username: string, password: string) {
  const program = findOnPath("qbittorrent-nox");
  if (!program)
    throw new Error("qbittorrent-nox is missing: install it with apt-get install qbittorrent-nox");
  const [profile, port, peerPort] = [scratchFolder(), await freePort(), await freePort()];
  const salt = randomBytes(16);
  const hash = pbkdf2Sync(password, salt, 100_000, 64, "sha512");
  const folder = join(profile, "qBittorrent/config");
  mkdirSync(folder, { recursive: true });
  writeFileSync(
    join(folder, "qBittorrent.conf"),
    String.raw`[LegalNotice]
Accepted=true
[Meta]
MigrationVersion=4
[BitTorrent]
Session\DHTEnabled=false
Session\PeXEnabled=false
Session\LSDEnabled=false
Session\InterfaceAddress=127.0.0.1
Session\Port=${peerPort}
[Network]
PortForwardingEnabled=false
[Preferences]
Connection\ResolvePeerCountries=false
WebUI\Address=127.0.0.1
WebUI\Port=${port}
WebUI\UseUPnP=false
WebUI\Username=${username}
WebUI\Password_PBKDF2="@ByteArray(${salt.toString("base64")}:${hash.toString("base64")})"
`,
  );
  const url = `http://127.0.0.1:${port}`;
  const server = startServer(program, [`--profile=${profile}`], { env: { HOME: profile, LANG: "C.UTF-8" } });
  let cookie = "";
  const api = (call, body?) =>
    fetch(`${url}/api/v2/${call}`, { method: body ? "POST" : "GET", body, headers: { cookie } });
  await server.waitUntil(async () => {
    const login = await api("auth/login", new URLSearchParams({ username, password }));
    cookie = login.headers.get("set-cookie")?.split(";")[0] ?? "";
    return cookie !== "";
  });

  const torrent = `d4:infod6:lengthi1e4:name4:file12:piece lengthi16384e6:pieces20:${"x".repeat(20)}7:privatei1eee`;
  const upload = new FormData();
  upload.set("torrents", new Blob([torrent]), "file.torrent");
  await api("torrents/add", upload);
  return {
    url,
    preferences: async () => (await api("app/preferences")).json(),
    torrentState: async () => (await (await api("torrents/info")).json())[0]?.state,
  };
}
