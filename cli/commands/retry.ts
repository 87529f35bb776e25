import { REPLIES } from "../../domain/operator/replies.ts";
import { send } from "../operator/admin-client.ts";
import { print } from "../operator/terminal.ts";

export async function retry(ref: string | undefined): Promise<void> {
  print(...REPLIES.retry(await send("retry", { ref }), { ref }));
}
