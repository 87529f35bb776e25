import { discord, ntfy, slack } from "../../domain/actions/chat.ts";
import type { UnifiWriter } from "../unifi/writes.ts";
import { homeAssistantSender } from "./home-assistant.ts";
import { httpSender } from "./http.ts";
import { notificationSender } from "./notification.ts";
import { qbittorrentSender } from "./qbittorrent.ts";
import { type RestartWorkload, restartSender } from "./restart.ts";
import type { OutboundServices, Sender } from "./sender.ts";
import { unifiSender } from "./unifi.ts";

export interface SenderServices extends OutboundServices {
  restart: RestartWorkload;
  unifi: UnifiWriter;
}

/** By action type. */
export type Senders = Readonly<Record<string, Sender>>;

export const createSenders = (services: SenderServices): Senders => ({
  "kubernetes.restart": restartSender(services.restart),
  "http.request": httpSender(services),
  "notification.ntfy": notificationSender(ntfy)(services),
  "notification.discord": notificationSender(discord)(services),
  "notification.slack": notificationSender(slack)(services),
  "homeassistant.service": homeAssistantSender(services),
  "qbittorrent.pause": qbittorrentSender("pause", "stop")(services),
  "qbittorrent.resume": qbittorrentSender("resume", "start")(services),
  "unifi.wlan.enable": unifiSender(services.unifi),
  "unifi.wlan.disable": unifiSender(services.unifi),
  "unifi.poe.cycle": unifiSender(services.unifi),
  "unifi.outlet.cut": unifiSender(services.unifi),
  "unifi.outlet.restore": unifiSender(services.unifi),
});
