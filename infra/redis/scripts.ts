import { createHash } from "node:crypto";
import type { Redis } from "ioredis";

export type Command = [name: string, ...args: (string | number)[]];

/** A value as Redis returns it: null where there is none. */
export type Stored = string | null;

/** A Lua script, sent by its digest once Redis knows it. */
export function script<Reply>(source: string) {
  const digest = createHash("sha1").update(source).digest("hex");
  return async (redis: Redis, args: (string | number)[]): Promise<Reply> => {
    try {
      return (await redis.call("evalsha", [digest, 0, ...args])) as Reply;
    } catch (error) {
      if (!(error instanceof Error) || !error.message.startsWith("NOSCRIPT")) throw error;
      return (await redis.call("eval", [source, 0, ...args])) as Reply;
    }
  };
}

/** Lua that runs the commands that `flatten` put in ARGV from position `at`. */
export const RUN_COMMANDS = `
  while at <= #ARGV do
    local length = tonumber(ARGV[at])
    redis.call(unpack(ARGV, at + 1, at + length))
    at = at + length + 1
  end`;

export const flatten = (commands: readonly Command[]) =>
  commands.flatMap((command) => [command.length, ...command]);

export const parseStored = <T>(json: string | null | undefined): T | undefined =>
  json ? (JSON.parse(json) as T) : undefined;

export const parseHash = <T>(hash: Record<string, string>): Map<string, T> =>
  new Map(Object.entries(hash).map(([field, json]) => [field, JSON.parse(json) as T]));

/** A hash as Lua returns it: fields and values in turn. */
export function parsePairs<T>(pairs: readonly string[]): Map<string, T> {
  const map = new Map<string, T>();
  for (let at = 0; at < pairs.length; at += 2) map.set(pairs[at] ?? "", JSON.parse(pairs[at + 1] ?? ""));
  return map;
}

const FIELDS_PER_READ = 1_000;

/** The JSON values of some fields of a hash. Fields that it lacks are left out. */
export async function readFields<T>(
  redis: Redis,
  key: string,
  fields: readonly string[],
): Promise<Map<string, T>> {
  const found = new Map<string, T>();
  for (let from = 0; from < fields.length; from += FIELDS_PER_READ) {
    const some = fields.slice(from, from + FIELDS_PER_READ);
    const values = await redis.hmget(key, ...some);
    some.forEach((field, index) => {
      if (values[index]) found.set(field, JSON.parse(values[index]));
    });
  }
  return found;
}
