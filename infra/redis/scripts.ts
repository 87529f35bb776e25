import type { Redis } from "ioredis";

export type Command = [name: string, ...args: (string | number)[]];

/** A value as Redis returns it: null where there is none. */
export type RawValue = string | null;

type Defined = Partial<Record<string, (args: (string | number)[]) => Promise<unknown>>>;

let scriptCount = 0;

/** A Lua script, as a function of the connection to run it on. */
export function script<Reply>(lua: string) {
  const name = `script${scriptCount++}`;
  return (redis: Redis, args: (string | number)[]): Promise<Reply> => {
    if (!(name in redis)) redis.defineCommand(name, { lua, numberOfKeys: 0 });
    return (redis as unknown as Defined)[name]?.(args) as Promise<Reply>;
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
  parse: (json: string, field: string) => T | undefined = (json) => JSON.parse(json),
): Promise<Map<string, T>> {
  const found = new Map<string, T>();
  for (let from = 0; from < fields.length; from += FIELDS_PER_READ) {
    const some = fields.slice(from, from + FIELDS_PER_READ);
    const values = await redis.hmget(key, ...some);
    some.forEach((field, index) => {
      const value = values[index] ? parse(values[index], field) : undefined;
      if (value !== undefined) found.set(field, value);
    });
  }
  return found;
}

/** Stores a value as JSON, or removes the field if there is none. */
export const setField = (key: string, field: string, value: unknown): Command =>
  value === undefined ? ["HDEL", key, field] : ["HSET", key, field, JSON.stringify(value)];
