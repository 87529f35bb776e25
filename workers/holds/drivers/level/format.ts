import type { Claim } from "../../../../domain/holds/claim.ts";
import { isEnabledRef } from "../../../../domain/holds/kinds/ref.ts";
import { PROTECTED_REASON } from "../../../../domain/holds/kinds/target.ts";
import type { LevelOutcome } from "../../../../domain/holds/outcome.ts";
import type { OutcomeFormat } from "../../../../infra/redis/outcomes.ts";

type StoredClaim = Omit<Claim, "level"> & { claim?: number };

/** The first release stored no cause, since each reason had only one. */
function causeInV1(claim: StoredClaim): string | undefined {
  if (claim.losesData) return "scaling it down would delete its volumes";
  return claim.protected ? PROTECTED_REASON : undefined;
}

/** How the outcomes of levels are stored. */
export const LEVEL_FORMAT: OutcomeFormat<
  LevelOutcome,
  Omit<LevelOutcome, "claims"> & { positions: StoredClaim[] }
> = {
  keyPrefix: "",
  knows: isEnabledRef,
  encode: ({ claims, ...rest }) => ({
    ...rest,
    positions: claims.map(({ level, ...claim }) => ({ ...claim, claim: level })),
  }),
  decode: ({ positions, ...rest }) => ({
    ...rest,
    claims: positions.map(({ claim: level, ...claim }) => ({
      ...claim,
      level,
      why: claim.why ?? causeInV1(claim),
    })),
  }),
};
