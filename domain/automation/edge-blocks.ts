import { z } from "zod";
import { PLACEHOLDER_OUTLET_NAME } from "../providers/unifi/devices.ts";
import { int32, withRules } from "../resources/schema.ts";

const secretRef = (keys: string) =>
  z.object({ name: z.string().min(1) }).describe(`A Secret in the Automation's namespace, with ${keys}.`);

const url = (what: string) =>
  z.string().max(2048).optional().describe(`${what} Set it here or in the Secret's \`url\` key, not both.`);

const idempotent = (fallback: string) =>
  z.boolean().optional().describe(`Whether a failed send may be repeated. Default: ${fallback}.`);

const header = z.object({
  name: z
    .string()
    .min(1)
    .max(128)
    .regex(/^[A-Za-z0-9!#$%&'*+.^_|~-]+$/, "must be an HTTP header name"),
  value: z.string().max(1024).optional(),
});

export const requestBlock = z.object({
  method: z.enum(["GET", "POST", "PUT", "PATCH"]).optional().describe("Default: POST."),
  url: url("Where to send it."),
  secretRef: secretRef("any of `url`, `authorization` and `header-<Name>`").optional(),
  headers: z
    .array(header)
    .max(16)
    .optional()
    .describe("Literal headers. `Authorization` goes in the Secret."),
  body: z.string().max(4096).optional().describe("A template."),
  idempotent: idempotent("true for GET and PUT"),
});

const priority = z.enum(["low", "normal", "high", "urgent"]);

export type Priority = z.output<typeof priority>;

export const notificationBlock = z.object({
  secretRef: secretRef(
    "`url` for ntfy, Discord and Slack, `token` and `user` for Pushover, `token` and `chat_id` for Telegram, or `url` and `token` for Gotify",
  ),
  title: z.string().max(256).optional().describe("A template."),
  message: z
    .string()
    .min(1)
    .max(2048)
    .optional()
    .describe("A template. Default: the cause, and what became of the targets."),
  priority: priority
    .optional()
    .describe(
      "How loudly it arrives. Telegram knows only `low`, and Discord and Slack none. Default: the service's own.",
    ),
});

const homeAssistantName = () =>
  z
    .string()
    .min(1)
    .max(64)
    .regex(/^[a-z0-9_]+$/, "must be lowercase letters, digits and underscores");

export const homeAssistantBlock = z.object({
  url: url("Home Assistant's address."),
  secretRef: secretRef("`authorization` set to `Bearer <token>`"),
  domain: homeAssistantName().describe("Such as `switch`."),
  service: homeAssistantName().describe("Such as `turn_off`."),
  data: z.string().max(4096).optional().describe("A template that renders a JSON object."),
  idempotent: idempotent("false"),
});

export const qbittorrentBlock = z.object({
  url: url("The address of qBittorrent's web interface."),
  secretRef: secretRef("`username` and `password`"),
});

const device = () =>
  z
    .string()
    .regex(/^([0-9a-f]{2}:){5}[0-9a-f]{2}$/, "must be a lowercase MAC address, such as aa:bb:cc:00:11:22")
    .describe("The device's MAC address, lowercase and with colons.");

export const wlanBlock = z.object({ name: z.string().min(1).max(64).describe("The WLAN's exact name.") });

export const poeBlock = z.object({
  device: device(),
  port: int32().min(1).max(64).describe("The port's number."),
  portName: z.string().min(1).max(128).describe("The port's name. Nothing is written if it differs."),
});

export const outletBlock = withRules(
  z.object({
    device: device(),
    index: int32().min(1).max(64).describe("The outlet's number."),
    name: z.string().min(1).max(32).describe("The outlet's name. Nothing is written if it differs."),
  }),
  [
    {
      cel: `!self.name.matches('${PLACEHOLDER_OUTLET_NAME.source}')`,
      holds: ({ name }) => !PLACEHOLDER_OUTLET_NAME.test(name),
      message: "name is the console's placeholder; name the outlet after what is plugged into it",
      field: "name",
    },
  ],
);
