import { fieldsOf, numberOf, textOf } from "../../domain/providers/unifi/fields.ts";

/** Made of known parts alone and with no `cause`: the library's errors hold the password, key and cookie. */
export class ConsoleError extends Error {
  readonly status?: number;
  /** Nothing was changed, and a later try may work. */
  readonly neverConnected: boolean;

  constructor(
    message: string,
    { status, neverConnected = false }: { status?: number; neverConnected?: boolean } = {},
  ) {
    super(message);
    this.status = status;
    this.neverConnected = neverConnected;
  }
}

const UNREACHABLE = new Set([
  "ECONNREFUSED",
  "ENOTFOUND",
  "EAI_AGAIN",
  "EHOSTUNREACH",
  "EHOSTDOWN",
  "ENETUNREACH",
]);
/** A console that is booting answers so until its Network application is up. */
const NOT_READY = new Set([429, 502, 503]);

export function errorForAnswer(status: number, body: unknown): ConsoleError {
  // Only the console's own error codes are repeated: any other text could echo the request.
  const code = /^api\.err\.[\w.]{1,80}$/.exec(textOf(fieldsOf(fieldsOf(body).meta).msg) ?? "")?.[0];
  const answer = status < 300 ? "reported an error" : `responded ${status}`;
  const detail = status >= 300 && status < 400 ? "a redirect, which is never followed" : code;
  return new ConsoleError(`the console ${answer}${detail ? ` (${detail})` : ""}`, {
    status,
    neverConnected: NOT_READY.has(status),
  });
}

export function toConsoleError(error: unknown): ConsoleError {
  if (error instanceof ConsoleError) return error;
  const response = fieldsOf(fieldsOf(error).response);
  const status = numberOf(response.status);
  if (status !== undefined && status >= 300) return errorForAnswer(status, response.data);

  const code = textOf(fieldsOf(error).code);
  if (code === undefined) return notAConsole();
  if (code === "ERR_CANCELED") return new ConsoleError("timed out");
  if (UNREACHABLE.has(code)) {
    return new ConsoleError(`the console cannot be reached (${code})`, { neverConnected: true });
  }
  if (/CERT|UNABLE_TO_VERIFY/.test(code)) {
    const fix = "trust it with NODE_EXTRA_CA_CERTS, or set UNIFI_INSECURE_SKIP_VERIFY=true";
    return new ConsoleError(`the console's certificate is not trusted (${code}): ${fix}`);
  }
  return new ConsoleError(`the request to the console failed (${code})`);
}

export const notAConsole = () =>
  new ConsoleError("the answer is not that of a UniFi console: check UNIFI_URL");
