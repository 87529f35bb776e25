import { REPLIES } from "../../domain/operator/replies.ts";
import { send } from "../operator/admin-client.ts";
import { print } from "../operator/terminal.ts";

export async function exempt(ref: string, flags: { for?: string; clear?: boolean }): Promise<void> {
  print(...REPLIES.exempt(await send("exempt", { ref, ...flags })));
}
