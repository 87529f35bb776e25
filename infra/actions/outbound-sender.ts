import {
  ALLOWLIST_SETTING,
  destinationRefusal,
  originOf,
  parseDestination,
} from "../../domain/actions/allowlist.ts";
import { type ActionSecret, NO_SECRET, urlOf } from "../../domain/actions/endpoint.ts";
import { ActionFailure } from "../../domain/actions/failure.ts";
import type { Occasion } from "../../domain/actions/occasion.ts";
import type { Action } from "../../domain/automation/action-schema.ts";
import type { Answer } from "../outbound/answer.ts";
import type { OutboundRequest } from "../outbound/client.ts";
import { blockOf, type OutboundServices, type Send, type Sender } from "./sender.ts";

type BlockName = "request" | "notification" | "homeAssistant" | "qbittorrent";

/** What a family composes its requests from. The URL has passed the allowlist. */
export interface Endpoint<Name extends BlockName> {
  block: NonNullable<Action[Name]>;
  url: URL;
  secret: ActionSecret;
  occasion: Occasion;
  render(field: string, template: string | undefined): string;
  /** By default a POST, within the action's timeout. */
  send(
    request: Pick<OutboundRequest, "url" | "headers" | "body"> & Partial<OutboundRequest>,
  ): Promise<Answer>;
}

const DEFAULT_TIMEOUT_SECONDS = 10;

/** The steps that every action with a URL shares: allowlist, Secret, destination, templates. */
export function outboundSender<Name extends BlockName>(
  name: Name,
  verb: Sender["verb"],
  compose: (endpoint: Endpoint<Name>) => Send,
  defaultUrl?: string,
): (services: OutboundServices) => Sender {
  const placeOf = (action: Action): { url?: string; secretRef?: { name: string } } => blockOf(action, name);

  function destinationOf(action: Action): string | undefined {
    const url = parseDestination(placeOf(action).url ?? "");
    return url.ok ? originOf(url.value) : undefined;
  }

  return ({ allowlist, outbound, readSecret }) => ({
    verb,
    destinationOf,
    async prepare(action, occasion) {
      let destination = destinationOf(action);
      if (allowlist.length === 0) {
        return {
          destination,
          refusal: `no destination is allowed by this install: set ${ALLOWLIST_SETTING}`,
        };
      }
      try {
        const { url: inline, secretRef } = placeOf(action);
        const secret = secretRef
          ? { name: secretRef.name, values: await readSecret(occasion.namespace, secretRef.name) }
          : NO_SECRET;
        const url = urlOf(inline, secret, defaultUrl);
        destination = originOf(url);
        const refusal = destinationRefusal(allowlist, url);
        if (refusal) return { destination, refusal };

        const timeoutMs = (action.timeoutSeconds ?? DEFAULT_TIMEOUT_SECONDS) * 1_000;
        const send = compose({
          block: blockOf(action, name),
          url,
          secret,
          occasion,
          send: (request) => outbound({ method: "POST", timeoutMs, ...request }),
          render(field, template = "") {
            const text = occasion.render(template, { mayBeCut: name === "notification" });
            if (!text.ok) throw new ActionFailure(`${name}.${field} did not render: ${text.error}`);
            return text.value;
          },
        });
        return { destination, ...send };
      } catch (error) {
        if (error instanceof ActionFailure) return { destination, refusal: error.message };
        throw error;
      }
    },
  });
}
