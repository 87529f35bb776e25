import type { Secret } from "../settings/reader.ts";
import type { UnifiSettings } from "../settings/unifi.ts";
import type { ConsoleClient } from "./controller.ts";
import { ConsoleError, toConsoleError } from "./errors.ts";

/** Consoles allow five logins a minute, and lock an account that keeps getting its password wrong. */
const LOGIN_PAUSE_MS = 60_000;
const LOGOUT_TIMEOUT_MS = 3_000;
const LOGIN_REFUSALS = new Map([
  ...[400, 401, 403].map((status) => [status, "check UNIFI_USERNAME and UNIFI_PASSWORD"] as const),
  [429, "too many logins in a minute"],
  [499, "the account needs a second factor; use a local account without one"],
]);

export const hasLogin = ({ username, password }: UnifiSettings) => Boolean(username?.() && password?.());

/** A way into the console, by API key or else by one kept login. It serves one call at a time. */
export class ConsoleSession {
  readonly #settings: UnifiSettings;
  readonly #apiKey?: Secret;
  #client?: ConsoleClient;
  #refusal?: { error: ConsoleError; login: string; until: number };

  constructor(settings: UnifiSettings, apiKey?: Secret) {
    this.#settings = settings;
    this.#apiKey = apiKey;
  }

  /** For requests that change nothing: they are repeated once if the kept login has expired. */
  async read<T>(signal: AbortSignal, request: (client: ConsoleClient) => Promise<T>): Promise<T> {
    const keptLogin = this.#client !== undefined && !this.#apiKey;
    try {
      return await this.once(signal, request);
    } catch (error) {
      if (keptLogin && toConsoleError(error).status === 401) return this.once(signal, request);
      throw error;
    }
  }

  async once<T>(signal: AbortSignal, request: (client: ConsoleClient) => Promise<T>): Promise<T> {
    const isNew = this.#client === undefined;
    const client = this.#client ?? (await this.#open(signal));
    this.#client = client;
    client.signal = signal;
    try {
      return await request(client);
    } catch (thrown) {
      const error = toConsoleError(thrown);
      if (error.status !== 401) throw error;
      // The library logs in only once, so a new login takes a new client.
      this.#client = undefined;
      if (!this.#apiKey && !isNew) throw error;
      // Another login would fare no better, and each counts towards the console's limit.
      if (!this.#apiKey)
        throw this.#pause(error, "after a good login: check UNIFI_SITE and the account's role");
      const fix = client.isClassic
        ? "a classic controller takes no API key, so set only UNIFI_USERNAME and UNIFI_PASSWORD"
        : "check UNIFI_API_KEY and UNIFI_SITE";
      throw new ConsoleError(`${error.message}: ${fix}`, error);
    }
  }

  /** Logs out if it can. The next call logs in again. */
  async end(): Promise<void> {
    const client = this.#client;
    this.#client = undefined;
    if (!client || this.#apiKey) return;
    client.signal = AbortSignal.timeout(LOGOUT_TIMEOUT_MS);
    await client.logout().catch(() => undefined);
  }

  async #open(signal: AbortSignal): Promise<ConsoleClient> {
    // Loaded late: the library costs 20 MB, which an install without a console need not pay.
    const { ConsoleClient } = await import("./controller.ts");
    const client = new ConsoleClient(this.#settings, this.#apiKey);
    client.signal = signal;
    if (!this.#apiKey) await this.#logIn(client);
    return client;
  }

  async #logIn(client: ConsoleClient): Promise<void> {
    const [username, password] = this.#login();
    if (this.#refusal?.login === `${username}\n${password}` && performance.now() < this.#refusal.until) {
      throw this.#refusal.error;
    }
    try {
      await client.login(username, password);
    } catch (thrown) {
      const failure = toConsoleError(thrown);
      const advice = LOGIN_REFUSALS.get(failure.status ?? 0);
      throw advice === undefined
        ? failure
        : this.#pause(failure, `to the login: ${advice}`, [username, password]);
    }
    if (!client.hasSession) throw new ConsoleError("the login gave no session cookie: check UNIFI_URL");
  }

  #login(): [username: string, password: string] {
    return [this.#settings.username?.() ?? "", this.#settings.password?.() ?? ""];
  }

  /** The error that stands in for this login until the pause is over. */
  #pause(failure: ConsoleError, advice: string, login = this.#login()): ConsoleError {
    const error = new ConsoleError(`${failure.message} ${advice}`, failure);
    this.#refusal = { error, login: login.join("\n"), until: performance.now() + LOGIN_PAUSE_MS };
    return error;
  }
}
