import type { ChatFormat } from "../../domain/actions/chat.ts";
import { secretHeaders, withQuery } from "../../domain/actions/endpoint.ts";
import { expectSuccess } from "../outbound/answer.ts";
import { outboundSender } from "./outbound-sender.ts";

export const notificationSender = (format: ChatFormat) =>
  outboundSender("notification", "delivered to", ({ block, url, secret, render, send }) => {
    const wire = format({ title: render("title", block.title), message: render("message", block.message) });
    const request = {
      url: withQuery(url, wire.query),
      headers: new Map([...secretHeaders(secret), ...wire.headers]),
      body: wire.body,
    };
    return { repeatable: true, attempt: async () => expectSuccess(await send(request)) };
  });
