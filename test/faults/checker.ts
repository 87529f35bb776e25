import { describeSighting, type Model, type Rule, type Sighting } from "./model.ts";
import type { Violation } from "./reference.ts";

/** What has happened to one Automation's claim on one target since the world last settled. */
interface Claim {
  rule: string;
  keys: string[];
  /** The highest level that its spec has asked for. */
  ceiling: number;
  /** Reports that turned one of its keys off, and that Reactor has not yet been seen to act on. */
  endings: number;
  /** Such a report has been sent, acted on or not. */
  interrupted?: true;
  /** Losses of data since then. Each may bring back a match that was over, which then has to end again. */
  revivals: number;
  revived?: boolean;
  /** An edit ended it, or changed its condition. */
  withdrawn: boolean;
}

/**
 * Judges every version of every target, and every send.
 *
 * Reactor may lag, so a claim that is let go is not compared with the present state. Each report that ends
 * it allows it to be let go once. When Redis has lost data, two more things excuse it: a report
 * of "off" that is no older than `claimed-at`, or that it was taken up after a loss that followed its end.
 * Nothing excuses a wrong baseline or a second send.
 */
export class Checker {
  readonly violations: Violation[] = [];
  readonly latest = new Map<string, Sighting>();
  readonly counts = { versions: 0, holds: 0, endings: 0, excusedByLoss: 0, sends: 0 };
  /** Redis may have lost data since the world last settled. */
  lossy = false;
  readonly #model: Model;
  readonly #claims = new Map<string, Map<string, Claim>>();
  readonly #lastSaidOff = new Map<string, number>();
  readonly #heldSince = new Map<string, number>();
  readonly #sent = new Set<string>();
  /** The endings and losses since the world last settled. */
  #events: ((claim: Claim) => void)[] = [];

  constructor(model: Model) {
    this.#model = model;
    this.settled();
  }

  /** Every target and status agrees with the reference, so earlier endings, edits and losses are spent. */
  settled() {
    this.lossy = false;
    this.#events = [];
    for (const target of this.#model.targets.keys()) this.#claims.set(target, new Map());
    for (const rule of this.#model.rules.values()) this.#admit(rule);
  }

  /** Call it before the edit is sent. */
  edited(before: Rule | undefined, after: Rule | undefined) {
    if (after) this.#admit(after);
    for (const target of Object.keys(before?.levels ?? {})) {
      const claim = this.#claims.get(target).get(before.name);
      const goesOn =
        after && !after.suspend && target in after.levels && `${after.keys}` === `${before.keys}`;
      claim.withdrawn ||= !goesOn;
    }
  }

  turnedOff(key: string) {
    this.#befall((claim) => {
      if (!claim.keys.includes(key)) return;
      claim.endings++;
      claim.interrupted = true;
    });
  }

  /** Call it once the Redis that had the data accepts no more. */
  lostData() {
    this.lossy = true;
    this.#befall((claim) => {
      if (claim.interrupted) claim.revivals++;
    });
  }

  /** Redis may accept a report of "off" for this key as late as this. */
  saidOff(key: string, at: number) {
    this.#lastSaidOff.set(key, at);
  }

  sawTarget(seen: Sighting, now = Date.now()) {
    const before = this.latest.get(seen.name);
    this.latest.set(seen.name, seen);
    this.counts.versions++;
    this.#checkBaseline(seen);
    if (before)
      for (const claim of this.#claims.get(seen.name).values()) this.#checkClaim(claim, before, seen);
    if (seen.claimedAt !== undefined && seen.claimedAt !== before?.claimedAt) {
      this.counts.holds++;
      // Claims that follow each other within a second are dated ahead.
      this.#heldSince.set(seen.name, Math.min(Date.parse(seen.claimedAt), now - (now % 1_000)));
    }
  }

  /** A send's body names its Automation, its direction and the change that caused it. */
  sawSend(body: string) {
    this.counts.sends++;
    if (this.#sent.has(body)) this.fail("no unsafe occurrence is sent twice", [body.split(" ")[0]], body);
    this.#sent.add(body);
  }

  fail(rule: string, about: string[], text: string) {
    this.violations.push({ rule, about, text });
  }

  #befall(event: (claim: Claim) => void) {
    this.#events.push(event);
    for (const claims of this.#claims.values()) claims.forEach(event);
  }

  #admit({ name, keys, levels }: Rule) {
    for (const [target, level] of Object.entries(levels)) {
      const claims = this.#claims.get(target);
      const known = claims.get(name) ?? this.#newClaim(name, keys, level);
      claims.set(name, { ...known, keys, ceiling: Math.max(level, known.ceiling) });
    }
  }

  /** A new Automation is judged on stored state, which reports sent before it existed may not have reached. */
  #newClaim(rule: string, keys: string[], ceiling: number) {
    const claim = { rule, keys, ceiling, endings: 0, revivals: 0, withdrawn: false };
    for (const event of this.#events) event(claim);
    return claim;
  }

  #checkBaseline(seen: Sighting) {
    const { baseline } = this.#model.targets.get(seen.name);
    if ((seen.baseline ?? seen.level) === baseline && seen.level <= baseline) return;
    const text = `${seen.name} had ${baseline}, and is at ${describeSighting(seen)}`;
    this.fail("no baseline is ever wrong", [seen.name], text);
  }

  #checkClaim(claim: Claim, before: Sighting, seen: Sighting) {
    const [was, is] = [before, seen].map(
      ({ holders, level }) => holders.includes(claim.rule) && level <= claim.ceiling,
    );
    if (is && !was) claim.revived = claim.revivals > 0;
    if (is || !was) return;
    this.counts.endings++;
    if (claim.withdrawn) return;
    const mayBeNewer = claim.keys.some((key) => this.#lastSaidOff.get(key) >= this.#heldSince.get(seen.name));
    if (claim.endings > 0) claim.endings--;
    else if (this.lossy && (mayBeNewer || claim.revived)) {
      this.counts.excusedByLoss++;
      if (claim.revived) claim.revivals--;
    } else {
      const change = `from ${describeSighting(before)} to ${describeSighting(seen)}`;
      this.fail(
        "no target rises under a claim",
        [seen.name],
        `nothing ended the claim of ${claim.rule}, yet ${seen.name} went ${change}`,
      );
    }
  }
}
