import { gotify } from "../../domain/actions/chat/gotify.ts";
import { pushover } from "../../domain/actions/chat/pushover.ts";
import { telegram } from "../../domain/actions/chat/telegram.ts";
import { discord, ntfy, slack } from "../../domain/actions/chat/webhooks.ts";
import { ActionFailure } from "../../domain/actions/failure.ts";
import { ConsoleError } from "../unifi/errors.ts";
import type { UnifiWriter } from "../unifi/writes.ts";
import { type RestartWorkload, restartSender } from "./cluster.ts";
import { notificationSender } from "./notifications.ts";
import { qbittorrentSender } from "./qbittorrent.ts";
import type { OutboundServices, Sender } from "./sender.ts";
import { homeAssistantSender, httpSender } from "./web.ts";

export interface SenderServices extends OutboundServices {
  restart: RestartWorkload;
  unifi: UnifiWriter;
}

/** By action type. */
export type Senders = Readonly<Record<string, Sender>>;

/** Those of the actions that call a URL. */
export const outboundSenders = (services: OutboundServices): Senders => ({
  "http.request": httpSender(services),
  "notification.ntfy": notificationSender(ntfy)(services),
  "notification.discord": notificationSender(discord)(services),
  "notification.slack": notificationSender(slack)(services),
  "notification.pushover": notificationSender(pushover)(services),
  "notification.telegram": notificationSender(telegram)(services),
  "notification.gotify": notificationSender(gotify)(services),
  "homeassistant.service": homeAssistantSender(services),
  "qbittorrent.pause": qbittorrentSender("pause", "stop")(services),
  "qbittorrent.resume": qbittorrentSender("resume", "start")(services),
});

export const createSenders = (services: SenderServices): Senders => ({
  "kubernetes.restart": restartSender(services.restart),
  ...outboundSenders(services),
  "unifi.wlan.enable": unifiSender(services.unifi),
  "unifi.wlan.disable": unifiSender(services.unifi),
  "unifi.poe.cycle": unifiSender(services.unifi),
  "unifi.outlet.cut": unifiSender(services.unifi),
  "unifi.outlet.restore": unifiSender(services.unifi),
});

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
