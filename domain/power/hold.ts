import { z } from "zod";
import type { AutomationId } from "../automation/automation.ts";
import { type Claim, IMPLIED } from "../holds/claim.ts";
import { claimedBy, type Target } from "../holds/kinds/target.ts";
import { parseJson } from "../parsed.ts";
import { qualified } from "../resources/names.ts";

export const POWER_SECRET = qualified("power-secret");
export const BASELINE_POWER = qualified("baseline-power");
export const BASELINE_BOOT_ID = qualified("baseline-boot-id");
export const POWER_HOLD = qualified("power-hold");
/** Reactor's own pods tolerate a cordon, so it takes this to keep them away. */
export const POWER_TAINT = { key: qualified("powered-off"), effect: "NoSchedule" };

export const PHASES = ["draining", "shutting down", "off", "booting"] as const;
export type Phase = (typeof PHASES)[number];

/** A machine's power as a level. */
export const POWER_WORDS = ["off", "on"] as const;

const progressSchema = z.object({
  phase: z.enum(PHASES),
  /** The date at which this phase began, or the way back did. */
  since: z.string(),
  holders: z.array(z.string()),
  /** The date at which the last of them joined. */
  claimedAt: z.string(),
  /** No claim counts any more. The holders are still named, because the cordon is theirs until the machine is back. */
  released: z.literal(true).optional(),
  /** So that the way back is known even if the Node loses its `power-secret`. */
  secret: z.string().optional(),
  /** The requests of each sort, counted before they are sent. */
  offs: z.int(),
  ons: z.int(),
  /** The requests to switch it on that surely had no effect. They are not among `ons`. */
  refusals: z.int().optional(),
  /** The last request to shut down is known to have arrived. */
  accepted: z.literal(true).optional(),
});

/** A hold on a machine's power. All of it is on the Node, so the way back needs neither Redis nor an Automation. */
export interface PowerHold extends z.output<typeof progressSchema> {
  baseline: (typeof POWER_WORDS)[number];
  /** The boot that was asked to end. After a restore of etcd, also the earlier one that the Node showed again. */
  bootIds: string[];
}

type Annotated = Pick<Target, "annotations">;

export const carriesPowerHold = (node: Annotated | undefined): boolean =>
  (node?.annotations[BASELINE_POWER] ?? node?.annotations[POWER_HOLD]) !== undefined;

/** The hold that a Node shows. If its progress cannot be read, the machine may have been asked to shut down. */
export function powerHoldOn(node: Annotated | undefined): PowerHold | undefined {
  if (!node || !carriesPowerHold(node)) return undefined;
  const { annotations } = node;
  const progress = progressSchema.safeParse(parseJson(annotations[POWER_HOLD] ?? "")).data;
  return {
    baseline: annotations[BASELINE_POWER]?.trim().toLowerCase() === "off" ? "off" : "on",
    bootIds: annotations[BASELINE_BOOT_ID]?.split(",") ?? [],
    ...(progress ?? {
      phase: "shutting down",
      since: "",
      holders: claimedBy(node),
      claimedAt: "",
      offs: 1,
      ons: 0,
      accepted: true,
    }),
  };
}

/** For a merge patch. Without a hold, it removes them. */
export const powerAnnotationsOf = (hold: PowerHold | undefined): Record<string, string | null> => ({
  [BASELINE_POWER]: hold?.baseline ?? null,
  [BASELINE_BOOT_ID]: hold?.bootIds.join(",") ?? null,
  [POWER_HOLD]: hold ? JSON.stringify(progressSchema.parse(hold)) : null,
});

/** Those whose claims the hold stands for. */
export const powerHoldersOf = (hold: PowerHold | undefined): AutomationId[] =>
  hold && !hold.released ? hold.holders : [];

/** The cordon that goes with a hold on a Node's power. It is arbitrated with every other claim on that Node's level. */
export const cordonClaimsOf = (node: Annotated | undefined): Claim[] =>
  (powerHoldOn(node)?.holders ?? []).map((id) => ({
    id,
    stamp: IMPLIED,
    level: 0,
    active: true,
    offers: false,
  }));

/** The machine is off, or has been asked to be. Until then a hold can simply be dropped. */
export const isPastDrain = (hold: PowerHold | undefined): boolean =>
  hold !== undefined && hold.phase !== "draining";

/**
 * The hold that a machine is really under. Redis's copy stands in when the Node has lost its annotations,
 * and when it `isRestored` to a version from before Redis last saw it.
 */
export function findPowerHold(
  shown: PowerHold | undefined,
  copy: PowerHold | undefined,
  { bootId, isRestored }: { bootId: string; isRestored: boolean },
): PowerHold | undefined {
  // A hold that does not say which boot was to end must not take the present one for a new one.
  const own = shown?.bootIds.length === 0 ? { ...shown, bootIds: copy?.bootIds ?? [bootId] } : shown;
  if (!copy || !isPastDrain(copy)) return own;
  if (isRestored) return { ...copy, bootIds: [...new Set([...copy.bootIds, bootId])] };
  return own ?? copy;
}
