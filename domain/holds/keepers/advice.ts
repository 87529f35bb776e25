import type { KeeperStatus } from "../../automation/status.ts";
import { isRecord } from "../../parsed.ts";
import { BASELINE_FIELDS, CLAIMED_AT, CLAIMED_BY } from "../annotations.ts";
import { ARGO_SKIP } from "../kinds/catalogue.ts";
import { valueAt } from "../kinds/fields.ts";
import { resourceOf } from "../kinds/kind.ts";
import { kindNameIn, type TargetRef } from "../kinds/ref.ts";
import { whyKindIsRefused } from "../kinds/refused.ts";
import { findKind, holdsBack, KEEPERS_SETTING, KINDS_SETTING, nameableKinds } from "../kinds/registry.ts";
import type { Target } from "../kinds/target.ts";
import { keeperOfKind } from "./keepers.ts";
import { fluxKeepersOf } from "./marks.ts";
import { keeps, trackerOf } from "./relations.ts";

export type KeeperRef = Pick<KeeperStatus, "keeper" | "ref">;

/** The keepers of a target among these objects, and those that only its own marks tell of. */
export function keepersAmong(target: Target, objects: ReadonlyMap<TargetRef, Target>): KeeperRef[] {
  const found = [...objects.values()].flatMap((object): KeeperRef[] => {
    const keeper = keeperOfKind(object.kind)?.name;
    return keeper && keeps(object, target, (ref) => objects.get(ref)) ? [{ keeper, ref: object.ref }] : [];
  });
  return [
    ...found,
    ...(found.some(({ keeper }) => keeper === "argocd") ? [] : markedApplicationOf(target)),
    ...fluxKeepersOf(target).map(({ ref }): KeeperRef => ({ keeper: "flux", ref })),
  ];
}

/** The Application that a target's tracking id names, for when none is known to list it. */
export function markedApplicationOf(target: Target): KeeperRef[] {
  const tracker = trackerOf(target);
  const ref = ["Application.argoproj.io", tracker?.namespace, tracker?.name].filter(Boolean).join("/");
  return tracker && !target.keeps ? [{ keeper: "argocd", ref }] : [];
}

export interface Advice {
  message: string;
  fix: string;
}

/** For `plan` and `doctor`: what would undo a hold on this target at this level, and what to do about it. */
export function adviseOnHold(
  target: Target,
  level: number,
  keepers: ReadonlyMap<TargetRef, Target>,
): Advice[] {
  const advice = keepersAmong(target, keepers).flatMap(({ keeper, ref }) => {
    const standsAside =
      keeper === "hpa" && level === 0 && keepers.get(ref)?.fields["/spec/minReplicas"] !== 0;
    const isMarked = fluxKeepersOf(target).some((flux) => flux.ref === ref && flux.isMarked);
    if (holdsBack(keeper) || standsAside || isMarked) return [];
    return {
      message: `${ref} may undo a hold on ${target.ref}`,
      fix: `Add ${keeper} to ${KEEPERS_SETTING}.`,
    };
  });
  const { ref, controller } = target;
  return controller && !isApplicationSet(controller) ? [ownerAdvice(ref, controller), ...advice] : advice;
}

function ownerAdvice(ref: TargetRef, owner: TargetRef): Advice {
  const message = `${ref} is owned by ${owner}, which may undo a hold`;
  const refusal = whyKindIsRefused(kindNameIn(owner));
  if (refusal) return { message, fix: `Leave it running: that kind is refused, since ${refusal}.` };
  const kind = findKind(kindNameIn(owner));
  const enable = !kind
    ? ", with an entry for its kind in REACTOR_KINDS_FILE (kinds.custom in the chart)"
    : nameableKinds().includes(kind)
      ? ""
      : `, with ${resourceOf(kind)} in ${KINDS_SETTING}`;
  return {
    message,
    fix: `Hold ${owner} instead${enable}.`,
  };
}

export const UNSEEN_KEEPERS: Advice = {
  message: "this account cannot list autoscalers, so one may undo a hold unseen",
  fix: "Run `reactor survey` with your own kubeconfig.",
};

export const isApplicationSet = (ref: TargetRef | undefined): ref is `ApplicationSet.${string}` =>
  ref?.startsWith("ApplicationSet.argoproj.io/") ?? false;

const WRITTEN_ON_APPLICATION = [ARGO_SKIP, BASELINE_FIELDS, CLAIMED_AT, CLAIMED_BY];

/** What an ApplicationSet lacks, without which it wipes a hold off its Applications. `set` is absent if it cannot be read. */
export function adviseOnApplicationSet(ref: TargetRef, set: unknown): string | undefined {
  const listed = (pointer: string) => [valueAt(set, pointer) ?? []].flat();
  const preserved = listed("/spec/preservedFields/annotations");
  const ignored = listed("/spec/ignoreApplicationDifferences").flatMap((rule) =>
    isRecord(rule) && !rule.name ? rule.jsonPointers : [],
  );
  const isIgnored = (name: string) =>
    ["", `/${name.replace("/", "~1")}`].some((end) => ignored.includes(`/metadata/annotations${end}`));
  const lacking = WRITTEN_ON_APPLICATION.filter((name) => !preserved.includes(name) && !isIgnored(name));
  return lacking.length > 0
    ? `${ref} would wipe its hold; add ${lacking.join(", ")} to that object's spec.preservedFields.annotations`
    : undefined;
}
