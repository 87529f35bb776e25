import { findProgram, freePort, scratchFolder, startServer } from "./index.ts";
import { startReceiver } from "./receiver.ts";

export const NTFY_TOKEN = "tk_0123456789abcdefghijklmnopqrs";
/** A token needs a user, and a user needs a password. This one was random, and is not kept. */
const NTFY_PASSWORD_HASH = "$2a$10$Hkj6hdtsmo4q.l9qJO1p9udjmghq4lnC39jcYZ8swQfq6u/XBeJU6";

/** Real ntfy, on loopback. Anyone may use a topic, but one named `private` needs the token. */
export async function startNtfy() {
  const [folder, address] = [scratchFolder(), `127.0.0.1:${await freePort()}`];
  const env = {
    NTFY_LISTEN_HTTP: address,
    // A test that polls would use up the 60 requests that a visitor gets.
    NTFY_VISITOR_REQUEST_LIMIT_EXEMPT_HOSTS: "127.0.0.1",
    NTFY_AUTH_FILE: `${folder}/auth.db`,
    NTFY_AUTH_USERS: `reactor:${NTFY_PASSWORD_HASH}:user`,
    NTFY_AUTH_ACCESS: "everyone:private:deny,reactor:private:rw",
    NTFY_AUTH_TOKENS: `reactor:${NTFY_TOKEN}`,
  };
  const server = startServer(await findProgram("ntfy"), ["serve", "--config", "/dev/null"], { env });
  const url = `http://${address}`;
  await server.waitUntil(async () => (await fetch(`${url}/v1/health`)).ok);
  return {
    url,
    /** What a subscriber to the topic gets. */
    async messages(topic: string) {
      const headers = { authorization: `Bearer ${NTFY_TOKEN}` };
      const lines = await (await fetch(`${url}/${topic}/json?poll=1`, { headers })).text();
      return lines.split("\n").flatMap((line) => (line ? JSON.parse(line) : []));
    },
  };
}

/** A stand-in for a service. `handle` gives a status and a body, and lists what it accepts in `messages`. */
async function startStandIn(handle) {
  const messages = [];
  /** Answers to give first, each `[status, body]` or a promise of that, whatever is sent. */
  const script = [];
  const receiver = await startReceiver(async (request, response) => {
    const [status, body] = (await script.shift()) ?? handle(request, messages);
    response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
  });
  return { ...receiver, messages, script };
}

export const PUSHOVER = { token: "application-token", user: "user-key" };

export const startPushover = () =>
  startStandIn(({ method, path, headers, body }, messages) => {
    if (`${method} ${path}` !== "POST /1/messages.json") return [404, "not found"];
    const isForm = headers["content-type"] === "application/x-www-form-urlencoded";
    const form = Object.fromEntries(new URLSearchParams(isForm ? body : ""));
    const { token, user, message = "", title = "", priority = "0", retry, expire } = form;
    const faults = {
      token: token !== PUSHOVER.token,
      user: user !== PUSHOVER.user,
      message: message.trim() === "" || [...message].length > 1024,
      title: [...title].length > 250,
      priority: !/^(-[12]|[012])$/.test(priority),
      retry: priority === "2" && !(Number(retry) >= 30),
      expire: priority === "2" && !(Number(expire) <= 10_800),
    };
    const wrong = Object.keys(faults).find((name) => faults[name]);
    if (wrong) return [400, { [wrong]: "invalid", errors: [`${form[wrong]} is invalid`], status: 0 }];
    messages.push(form);
    return [200, { status: 1, request: "1" }];
  });

export const TELEGRAM = { token: "123456:the-Bot_token", chat_id: "-1001234567890" };
export const BLOCKED_CHAT = "403403";

export const startTelegram = () =>
  startStandIn(({ path, headers, body }, messages) => {
    const refuse = (code, description) => [code, { ok: false, error_code: code, description }];
    const token = /^\/bot(\d+:[^/]+)\/sendMessage$/.exec(path)?.[1];
    if (!token) return refuse(404, "Not Found");
    if (token !== TELEGRAM.token) return refuse(401, `Unauthorized: ${token}`);
    const message = headers["content-type"] === "application/json" ? JSON.parse(body) : {};
    const { chat_id: chat, text = "", message_thread_id: thread = 7 } = message;
    if (String(chat) === BLOCKED_CHAT) return refuse(403, "Forbidden: bot was blocked by the user");
    if (![TELEGRAM.chat_id, "@homelab"].includes(String(chat)))
      return refuse(400, "Bad Request: chat not found");
    if (thread !== 7) return refuse(400, "Bad Request: message thread not found");
    if (text.trim() === "") return refuse(400, "Bad Request: message text is empty");
    if (text.length > 4096) return refuse(400, "Bad Request: message is too long");
    messages.push(message);
    return [200, { ok: true, result: { message_id: messages.length, text } }];
  });

export const GOTIFY = { token: "AKq3.Zx-8fW_1mB" };

/** It is behind a proxy, under `/gotify`. */
export const startGotify = () =>
  startStandIn(({ method, path, headers, body }, messages) => {
    if (`${method} ${path}` !== "POST /gotify/message") return [404, { error: "Not Found", errorCode: 404 }];
    const token = headers["x-gotify-key"] ?? headers.authorization?.replace("Bearer ", "");
    if (token !== GOTIFY.token) return [401, { error: "Unauthorized", errorCode: 401 }];
    const message = headers["content-type"] === "application/json" ? JSON.parse(body) : {};
    if (!message.message || !Number.isInteger(message.priority ?? 0)) return [400, { errorCode: 400 }];
    messages.push(message);
    return [200, { id: messages.length, ...message }];
  });
