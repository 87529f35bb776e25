import { inlineHeaders, requiredKey, secretHeaders, under } from "../../domain/actions/endpoint.ts";
import { ActionFailure } from "../../domain/actions/failure.ts";
import { expectSuccess } from "../outbound/answer.ts";
import { outboundSender } from "./outbound-sender.ts";

export const httpSender = outboundSender(
  "request",
  "delivered to",
  ({ block, url, secret, render, send }) => {
    const { method = "POST" } = block;
    const headers = new Map([...secretHeaders(secret), ...inlineHeaders(block.headers)]);
    const body = render("body", block.body);
    return {
      repeatable: block.idempotent ?? (method === "GET" || method === "PUT"),
      attempt: async () => expectSuccess(await send({ url, method, headers, body })),
    };
  },
);

const ADVICE = {
  400: "check the domain, the service and its data",
  401: 'the Secret\'s key "authorization" must be "Bearer <long-lived access token>"',
};

export const homeAssistantSender = outboundSender(
  "homeAssistant",
  "applied at",
  ({ block, url: base, secret, render, send }) => {
    requiredKey(secret, "authorization");
    const url = under(base, `api/services/${block.domain}/${block.service}`);
    const headers = new Map([...secretHeaders(secret), ["content-type", "application/json"]]);
    const body = render("data", block.data).trim() || "{}";
    if (!isJsonObject(body)) {
      throw new ActionFailure(
        "homeAssistant.data must render a JSON object; write values with {{ json .To }}",
      );
    }
    return {
      repeatable: block.idempotent ?? false,
      async attempt() {
        const answer = await send({ url, headers, body });
        // A service that returns data refuses to run until it is asked for that data.
        const wantsAsking = answer.status === 400 && answer.body.includes("return_response");
        const last = wantsAsking
          ? await send({ url: new URL("?return_response", url), headers, body })
          : answer;
        expectSuccess(last, ADVICE);
      },
    };
  },
);

function isJsonObject(text: string): boolean {
  try {
    JSON.parse(text);
    return text.startsWith("{");
  } catch {
    return false;
  }
}
