import { originOf } from "../../domain/actions/allowlist.ts";
import type { ChatService } from "../../domain/actions/chat/service.ts";
import { secretHeaders } from "../../domain/actions/endpoint.ts";
import { isRecord, parseJson } from "../../domain/parsed.ts";
import { expectSuccess, failureOf } from "../outbound/answer.ts";
import { connectionLimit } from "../outbound/connections.ts";
import { type Endpoint, outboundSender } from "./outbound-sender.ts";
import type { Send } from "./sender.ts";

export function notificationSender(service: ChatService) {
  const inTurn = connectionLimit(service.maxConnections ?? Infinity);

  function compose({ block, url, secret, occasion, render, send }: Endpoint<"notification">): Send {
    const notification = {
      title: render("title", block.title),
      message: block.message === undefined ? occasion.defaultMessage() : render("message", block.message),
      priority: block.priority,
      date: occasion.date,
    };
    const request = service.compose(notification, url, secret);
    const headers = new Map([...secretHeaders(secret), ...request.headers]);
    return {
      repeatable: true,
      async attempt() {
        const answer = await inTurn(originOf(url), () => send({ ...request, headers }));
        const body = parseJson(answer.body);
        const refusal = service.refusalIn?.(
          { status: answer.status, fields: isRecord(body) ? body : {} },
          secret,
        );
        if (refusal) throw failureOf(answer, refusal);
        expectSuccess(answer);
      },
    };
  }

  return outboundSender("notification", "delivered to", compose, service.defaultUrl);
}
