import { isUtf8 } from "node:buffer";

const MAX_BYTES = 1024 * 1024;
const DEADLINE_MS = 5_000;

export type BodyText = { text: string } | { status: 400 | 408 | 413; error: string };

const TOO_LARGE: BodyText = { status: 413, error: "The body is larger than 1 MiB." };
const TOO_SLOW: BodyText = { status: 408, error: `The body did not arrive within ${DEADLINE_MS / 1_000}s.` };
const CUT_OFF: BodyText = { status: 400, error: "The connection ended before the body was complete." };

/** Reads a body within the size limit and the deadline. */
export async function readBody(request: Request): Promise<BodyText> {
  const length = request.headers.get("content-length");
  if (Number(length) > MAX_BYTES) return TOO_LARGE;

  let timer: NodeJS.Timeout | undefined;
  const deadline = new Promise<BodyText>((resolve) => {
    timer = setTimeout(resolve, DEADLINE_MS, TOO_SLOW);
  });
  try {
    // A web stream costs more than the rest of the request, so it is kept for bodies of unknown length.
    return await Promise.race([length === null ? readStream(request) : readWhole(request), deadline]);
  } catch {
    return CUT_OFF;
  } finally {
    clearTimeout(timer);
  }
}

const readWhole = async (request: Request) => decode(Buffer.from(await request.arrayBuffer()));

async function readStream({ body }: Request): Promise<BodyText> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  // Cancelling the stream would drop the connection before the answer is sent.
  for await (const chunk of body?.values({ preventCancel: true }) ?? []) {
    size += chunk.length;
    if (size > MAX_BYTES) return TOO_LARGE;
    chunks.push(chunk);
  }
  return decode(Buffer.concat(chunks));
}

/** UTF-8, unless it is UTF-16 with a byte order mark or Latin-1, both of which Windows PowerShell sends. */
function decode(bytes: Buffer): BodyText {
  if (bytes.length > MAX_BYTES) return TOO_LARGE;
  const mark = bytes.length >= 2 && bytes.length % 2 === 0 ? bytes.readUInt16BE() : 0;
  if (mark === 0xfffe) return { text: bytes.toString("utf16le") };
  if (mark === 0xfeff) return { text: bytes.swap16().toString("utf16le") };
  if (isUtf8(bytes)) return { text: bytes.toString() };
  return { text: bytes.toString("latin1") };
}
