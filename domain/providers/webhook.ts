import type { Parsed } from "../parsed.ts";
import type { Report } from "../reports/report.ts";
import type { Body } from "./body.ts";
import type { NutServer } from "./nut/servers.ts";
import type { UpsThresholds } from "./nut/status.ts";

/** A request to an ingest route, with its token taken out. */
export interface Delivery {
  body: Body;
  /** The query's parameters by lowercase name, but for the token and `state.*`. */
  query: ReadonlyMap<string, string>;
}

/** What a delivery says. The note tells the sender why any of it changes nothing. */
export type Understood = Omit<Report, "provider" | "source"> & { note?: string };

/** The settings on which the meaning of a delivery depends. */
export interface DeliverySettings {
  nut: UpsThresholds;
  /** They give the aliases by which a setting may name a UPS. */
  nutServers: readonly NutServer[];
  /** Whether a UniFi console is configured, so that a bare delivery has something to prompt. */
  unifiIsPolled: boolean;
}

export interface WebhookFormat {
  read(delivery: Delivery, settings: DeliverySettings): Parsed<Understood>;
  /** An accepted body, shown to a sender whose own was refused. */
  form: string;
  takesAnyBody?: true;
}
