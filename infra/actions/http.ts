import { inlineHeaders, secretHeaders } from "../../domain/actions/endpoint.ts";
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
