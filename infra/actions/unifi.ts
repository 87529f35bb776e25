import { ActionFailure } from "../../domain/actions/failure.ts";
import { ConsoleError } from "../unifi/errors.ts";
import type { UnifiWriter } from "../unifi/writes.ts";
import type { Sender } from "./sender.ts";

export const unifiSender = (writer: UnifiWriter): Sender => ({
  verb: "delivered to",
  destinationOf: (action) => writer.destinationOf(action),
  async prepare(action) {
    const destination = writer.destinationOf(action);
    return {
      destination,
      repeatable: false,
      async attempt() {
        try {
          await writer.write(action, action.timeoutSeconds && action.timeoutSeconds * 1_000);
        } catch (error) {
          if (!(error instanceof ConsoleError)) throw error;
          throw new ActionFailure(
            `${destination}: ${error.message}`,
            error.neverConnected ? "unreached" : "final",
          );
        }
      },
    };
  },
});
