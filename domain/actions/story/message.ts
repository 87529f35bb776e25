import { DateTime } from "luxon";
import { isInForce } from "../../automation/automation.ts";
import { conditionsIn } from "../../automation/conditions.ts";
import { parseNumber } from "../../numbers.ts";
import { parseDuration, parseTime } from "../../time.ts";
import { holdsIn, type Phrase, recoveriesIn, troublesIn } from "./causes.ts";
import { type Story, type Surroundings, sayDuration } from "./story.ts";
import { tallyOf } from "./tally.ts";

type Clock = Pick<Surroundings, "date" | "timeZone">;

/** An exit that is older than this says when it was. */
const LATE_MS = 120_000;
/** A time of day that is older than this could be taken for today's. */
const NEEDS_DAY_MS = 18 * 3_600_000;

/** The text of a notification that has no `message`. The cause comes first, since a lock screen cuts the end off. */
export function defaultMessage(story: Story, clock: Clock): string {
  const { occurrence, isOutdated, isDrill } = story;
  const { matching, stage } = occurrence;
  const labels = [isDrill && "Drill", isOutdated && "Delayed"].filter(Boolean);
  const sentences = [
    ...labels,
    matching ? entryHeadline(story, clock) : exitHeadline(story, clock),
    stage !== undefined && `Stage ${stage} ${matching ? "reached" : "released"}`,
    tallyOf(story),
    !isOutdated && batteryOf(story),
    isOutdated && (matching ? "It has ended since" : "It has begun again since"),
  ];
  return sentences.flatMap((sentence) => (sentence ? `${sentence}.` : [])).join(" ");
}

const whenOf = ({ automation: { spec } }: Story) => (spec ? conditionsIn(spec).when : []);
const waitOf = (wait: string | undefined) => parseDuration(wait ?? "0") ?? 0;

/** The phrase as the start of a sentence, if there is just one and it is in everyday words. */
function opening([first, ...others]: Phrase[]): string | undefined {
  if (!first?.isEveryday || others.length > 0) return undefined;
  return first.text.charAt(0).toUpperCase() + first.text.slice(1);
}

const listed = (phrases: Phrase[]) => [...new Set(phrases.map(({ text }) => text))].join(" and ");

function entryHeadline(story: Story, clock: Clock): string {
  const { automation, occurrence, episode, isOutdated } = story;
  const { state = {}, time } = occurrence;
  // An episode starts once `for` has passed, and its cause that much earlier.
  const since = sayTime(
    (parseTime(episode?.startedAt ?? time) ?? clock.date) - waitOf(automation.spec?.when.for),
    clock,
  );
  const troubles = holdsIn(whenOf(story), state) ? troublesIn(whenOf(story), state) : [];
  const start = opening(troubles);
  if (start) return `${start} ${isOutdated ? "at" : "since"} ${since}`;
  const cause = listed(troubles) || episode?.cause || `${automation.id} matches`;
  return `${isOutdated ? "At" : "Since"} ${since}: ${cause}`;
}

function exitHeadline(story: Story, clock: Clock): string {
  const { automation, occurrence, episode, durationMs } = story;
  const { id, spec, deleting } = automation;
  const { state = {}, key, time } = occurrence;
  const endedAt = parseTime(episode?.endedAt ?? time) ?? clock.date;
  const after = (ms?: number) => (ms === undefined ? "" : ` after ${sayDuration(Math.max(0, ms))}`);
  const at = (date: number) => (clock.date - date > LATE_MS ? `, at ${sayTime(date, clock)}` : "");
  const timing = after(durationMs) + at(endedAt);

  const when = whenOf(story);
  const stillHolds = holdsIn(when, state);
  if (!isInForce(automation)) {
    const cause = stillHolds ? `. Still true: ${listed(troublesIn(when, state))}` : "";
    return `${id} was ${deleting ? "deleted" : "suspended"}${timing}${cause}`;
  }
  if (episode?.endedBy === "edit") return `${id} was edited${timing}`;
  // An override that lapses brings no power back.
  if (episode?.drill) return `Ended${timing}`;
  if (stillHolds) return `${id} has let go${timing}`;

  const recoveries = recoveriesIn(when, state, key);
  const start = opening(recoveries);
  if (!start) return `Ended${timing}${recoveries.length > 0 ? `: ${listed(recoveries)}` : ""}`;
  // These can keep an episode open for any time after its cause has gone.
  if (spec?.until || spec?.restoreAfter)
    return durationMs === undefined ? start : `${start}. Released${timing}`;
  const [before, behind] = [waitOf(spec?.when.for), waitOf(spec?.when.clearFor)];
  return (
    start + after(durationMs === undefined ? undefined : durationMs + before - behind) + at(endedAt - behind)
  );
}

function batteryOf({ valueNow }: Story): string | undefined {
  if (valueNow("ups") !== "on-battery") return undefined;
  const [charge, runtime] = ["ups.charge", "ups.runtime.seconds"].map((key) =>
    parseNumber(valueNow(key) ?? ""),
  );
  const left = runtime === undefined ? undefined : `${sayDuration(runtime * 1_000)} left`;
  if (charge === undefined) return left && `${left} on battery`;
  return `Battery ${Math.round(charge)} %${left ? `, ${left}` : ""}`;
}

/** A container is in UTC until it is told otherwise, and its owner seldom is. So that zone is named. */
function sayTime(date: number, { date: today, timeZone }: Clock): string {
  const time = DateTime.fromMillis(date, { zone: timeZone, locale: "en-US" });
  const text = time.toFormat(today - date > NEEDS_DAY_MS ? "d LLL HH:mm" : "HH:mm");
  return time.offset === 0 && /^(Etc\/|UTC|$)/.test(time.zoneName ?? "") ? `${text} UTC` : text;
}
