import {
  describeTerms,
  isTest,
  type Leaf,
  leavesIn,
  passes,
  type Term,
  truthOf,
} from "../../automation/conditions.ts";
import { parseUnitKey } from "../../providers/ups/keys.ts";
import { valueIn } from "../../state/evaluate.ts";

type State = Record<string, string>;

/** A part of a condition in words. Everyday words can open a sentence; a key's name keeps its case. */
export interface Phrase {
  text: string;
  isEveryday: boolean;
}

/** By `<key>=<value>`: what it means that a condition holds with this value. */
const TROUBLES = new Map([
  ["ups=on-battery", "on battery"],
  ["ups.battery=low", "battery low"],
  ["ups.battery=critical", "battery critical"],
  ["ups.runtime=short", "battery runtime short"],
  ["ups.runtime=critical", "battery runtime critical"],
  ["ups.load=high", "UPS load high"],
  ["ups.comms=lost", "no contact with the UPS"],
  ["wan=backup", "on the backup link"],
  ["wan.quality=degraded", "WAN degraded"],
  ["internet=degraded", "internet degraded"],
  ["internet=down", "internet down"],
]);

/** Likewise, that a condition has ended with it. */
const RECOVERIES = new Map([
  ["ups=online", "power is back"],
  ["ups.battery=normal", "the battery has recovered"],
  ["ups.runtime=ample", "battery runtime is ample"],
  ["ups.load=normal", "UPS load is back to normal"],
  ["ups.comms=ok", "contact with the UPS is back"],
  ["wan=primary", "back on the primary link"],
  ["wan.quality=good", "the WAN is good again"],
  ["internet=ok", "the internet is back"],
]);

const truthIn = (state: State) => (leaf: Leaf) => passes(leaf, valueIn(state, leaf.label));

export const holdsIn = (when: readonly Term[], state: State): boolean =>
  truthOf(when, truthIn(state)) === true;

/** Why the condition holds in this state. Of the options of an `any`, only those that hold count. */
export function troublesIn(when: readonly Term[], state: State): Phrase[] {
  return when.flatMap((term) => {
    if ("any" in term)
      return term.any.flatMap((option) => (holdsIn(option, state) ? troublesIn(option, state) : []));
    // A number moves, so only its bound has been true all along.
    if (!isTest(term) || !term.in)
      return { text: describeTerms([term], ({ key }) => key), isEveryday: false };
    return phraseOf(term, state, TROUBLES);
  });
}

/** Why it no longer does. `changed` is the key behind the flip: other options of an `any` may never have held. */
export function recoveriesIn(when: readonly Term[], state: State, changed: string | undefined): Phrase[] {
  const failing = leavesIn(when).filter((leaf) => truthIn(state)(leaf) === false);
  const decisive = failing.find(({ label }) => label === changed);
  return (decisive ? [decisive] : failing).map((leaf) => phraseOf(leaf, state, RECOVERIES));
}

function phraseOf(leaf: Leaf, state: State, everyday: ReadonlyMap<string, string>): Phrase {
  if (!isTest(leaf)) return { text: "its time is over", isEveryday: false };
  const value = valueIn(state, leaf.label);
  const unit = parseUnitKey(leaf.key);
  const words = everyday.get(`${unit?.key ?? leaf.key}=${value}`);
  if (words) return { text: unit ? `${words} (${unit.name})` : words, isEveryday: true };
  const name = leaf.provider === "alertmanager" ? leaf.key.replace(/^alert\./, "alert ") : leaf.key;
  return { text: `${name} is ${value}`, isEveryday: false };
}
