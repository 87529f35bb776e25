import type { Redis } from "ioredis";

/**
 * Sends the commands of one turn of the event loop in one write, since a system call costs more than a command.
 * Unlike ioredis's own auto-pipelining, it never holds a command back until the last batch is answered.
 */
export function shareWrites(redis: Redis): Redis {
  const sendCommand = redis.sendCommand.bind(redis);
  redis.sendCommand = (command, pipeline) => {
    const { stream } = redis;
    if (redis.status === "ready" && !stream.writableCorked) {
      stream.cork();
      setImmediate(() => stream.uncork());
    }
    return sendCommand(command, pipeline);
  };
  return redis;
}
