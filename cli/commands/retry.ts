import { send } from "../operator/admin-client.ts";
import { print } from "../operator/terminal.ts";

export async function retry(ref: string | undefined): Promise<void> {
  const { retried } = await send("retry", { ref });
  print(...retried.map((each) => `${each} is being tried again.`));
  if (retried.length === 0)
    print(`Nothing to retry: ${ref ? `no failure is recorded for ${ref}` : "no target has failed"}.`);
}
