import type { AutomationId } from "../../domain/automation/automation.ts";
import { providersIn, testsIn } from "../../domain/automation/conditions.ts";
import { chooseNumbers, type Numbers, numbersAmong } from "../../domain/history/numbers.ts";
import type { Flipped } from "../../domain/operator/requests.ts";
import type { Merge } from "../../domain/state/draft.ts";
import { type Circumstances, nextVerdict, type Sighted } from "../../domain/state/next-verdict.ts";
import type { Readings } from "../../domain/state/reading.ts";
import { isPrivateKey } from "../../domain/state/reading.ts";
import type { Recovery } from "../../domain/state/recovery.ts";
import { type Override, stateView } from "../../domain/state/state-view.ts";
import type { Backlog } from "../../domain/state/triage.ts";
import type { StateView } from "../../domain/state/verdict.ts";
import { keyTopic, type VerdictSpec } from "../../domain/state/verdict-spec.ts";
import type { Entry, LedgerChanges, LedgerHead } from "../../infra/redis/ledger.ts";
import type { Uses } from "../../infra/services.ts";

export interface KeyChange {
  provider: string;
  key: string;
  from?: string;
  to?: string;
}

export type DraftSources = Uses<"ledger" | "lanes" | "automations" | "lossWatch" | "clock">;

/** One step's changes to the ledger, gathered over a view that already shows them. */
export class LedgerDraft {
  readonly head: LedgerHead;
  readonly now: number;
  readonly date: number;
  readonly changes: LedgerChanges = { overrides: new Map(), entries: new Map(), timeline: [] };
  readonly keyChanges: KeyChange[] = [];
  /** Every entry that the step read, as it now stands. */
  readonly entries = new Map<AutomationId, Entry>();
  readonly state: StateView;
  /** What it takes to rebuild a verdict from the cluster. */
  readonly recovery: Recovery;
  /** The report's job, if this step is for one. */
  readonly jobId?: string;
  readonly #sources: DraftSources;
  readonly #backlogs = new Map<string, Backlog>();
  readonly #readings = new Map<string, Readings>();
  readonly #numbers = new Map<string, Numbers>();

  constructor(sources: DraftSources, head: LedgerHead, jobId?: string) {
    const { clock, lossWatch } = sources;
    this.#sources = sources;
    this.jobId = jobId;
    this.now = clock.now();
    this.date = clock.date();
    this.head = head;
    const readingOf = (provider: string, key: string) => {
      const merged = this.changes.provider?.name === provider ? this.changes.provider.readings : undefined;
      return merged?.has(key) ? merged.get(key) : this.#readings.get(provider)?.get(key);
    };
    this.state = stateView(readingOf, head.overrides, this.now);
    this.recovery = { state: this.state, now: this.now, lossAt: lossWatch.lossAt, calendar: clock };
  }

  get isEmpty(): boolean {
    return !this.changes.provider && this.changes.overrides.size === 0 && this.changes.entries.size === 0;
  }

  get movesAVerdict(): boolean {
    const changed = [...this.changes.entries.values()];
    return changed.some(({ before, after }) => before?.verdict.revision !== after?.verdict.revision);
  }

  /** The Automations whose `matching` this step has flipped. */
  get flips(): Flipped[] {
    return [...this.changes.entries].flatMap(([id, { before, after }]) => {
      const flip = after?.verdict.flips.at(-1);
      return flip && !flip.edit && flip.transition !== before?.verdict.transition
        ? [{ id, matching: flip.matching }]
        : [];
    });
  }

  async readings(provider: string): Promise<Readings> {
    const readings =
      this.#readings.get(provider) ?? (await this.#sources.ledger.readings(provider, this.head.providers));
    this.#readings.set(provider, readings);
    return readings;
  }

  /** Makes `state` ready to answer for these specs. */
  async prepare(specs: Iterable<VerdictSpec>): Promise<void> {
    for (const spec of specs) {
      for (const { provider } of testsIn(spec)) {
        if (!this.#readings.has(provider)) await this.readings(provider);
      }
    }
  }

  /** Lets these specs' waits take account of the reports that are not yet handled. */
  async readBacklogs(specs: readonly VerdictSpec[]): Promise<void> {
    for (const providers of specs.map(providersIn)) {
      if (this.#backlogs.has(providers.join())) continue;
      this.#backlogs.set(providers.join(), await this.#sources.lanes.backlog(providers, this.jobId));
    }
  }

  async load(ids: readonly AutomationId[]): Promise<Entry[]> {
    return this.#admit([...(await this.#sources.ledger.entries(ids)).values()]);
  }

  /** The watchers of these keys, with any that came with the head. */
  async loadWatchers(keys: readonly { provider: string; key: string }[]): Promise<Entry[]> {
    const { topics, entries } = this.head.watchers;
    const others = keys
      .map(({ provider, key }) => keyTopic(provider, key))
      .filter((topic) => !topics.has(topic));
    const all = [...entries, ...(await this.#sources.ledger.watchers(others))];
    return this.#admit([...new Map(all.map((entry) => [entry.spec.id, entry])).values()]);
  }

  async #admit(entries: Entry[]): Promise<Entry[]> {
    for (const entry of entries) this.entries.set(entry.spec.id, entry);
    await this.prepare(entries.map(({ spec }) => spec));
    await this.readBacklogs(
      entries.flatMap(({ spec, verdict }) =>
        verdict.trend || verdict.stage?.gate !== undefined ? spec : [],
      ),
    );
    return entries;
  }

  /** Takes in a merge, and gives the published keys that it touched. */
  merge(name: string, { changes }: Pick<Merge, "changes">, observedAt: number | undefined) {
    const before = this.#readings.get(name);
    const touched = [...changes.keys()]
      .filter((key) => !isPrivateKey(key))
      .map((key) => ({ provider: name, key }));
    for (const { key } of touched) {
      const [from, to] = [before?.get(key)?.value ?? undefined, changes.get(key)?.value ?? undefined];
      if (from !== to) this.keyChanges.push({ provider: name, key, from, to });
    }
    const latest = Math.max(observedAt ?? 0, this.head.providers.get(name)?.observedAt ?? 0);
    this.changes.provider = { name, readings: changes, observedAt: latest || undefined };
    return touched;
  }

  override(name: string, override: Override | undefined): void {
    this.changes.overrides.set(name, override);
    if (override) this.head.overrides.set(name, override);
    else this.head.overrides.delete(name);
  }

  /** Applies the one rule, `nextVerdict`, to an entry. */
  judge({ spec, verdict }: Entry, cause: Sighted & Pick<Circumstances, "report"> = {}): void {
    const cached = this.#sources.automations.get(spec.id);
    const circumstances = {
      ...this.recovery,
      ...cause,
      numbers: () => this.#numbersFor(spec),
      backlog: this.#backlogs.get(providersIn(spec).join()),
      published: cached?.uid === spec.uid ? cached.status.transition : undefined,
    };
    this.put(spec.id, { spec, verdict: nextVerdict(spec, verdict, circumstances) });
  }

  /** A provider's numeric keys, as this step leaves them. */
  numbersOf(provider: string): Numbers {
    const merged = this.changes.provider?.name === provider ? this.changes.provider.readings.keys() : [];
    const numbers =
      this.#numbers.get(provider) ??
      numbersAmong(
        new Set([...(this.#readings.get(provider)?.keys() ?? []), ...merged]),
        (key) => this.state(provider, key)?.value,
      );
    this.#numbers.set(provider, numbers);
    return numbers;
  }

  #numbersFor(spec: VerdictSpec): Numbers | undefined {
    const byProvider = new Map(providersIn(spec).map((provider) => [provider, this.numbersOf(provider)]));
    const numbers = chooseNumbers(byProvider, testsIn(spec));
    return Object.keys(numbers).length > 0 ? numbers : undefined;
  }

  put(id: AutomationId, after: Entry | undefined): void {
    const before = this.changes.entries.has(id) ? this.changes.entries.get(id)?.before : this.entries.get(id);
    const sameSpec = before?.spec === after?.spec;
    if (sameSpec && JSON.stringify(before?.verdict) === JSON.stringify(after?.verdict)) return;
    this.changes.entries.set(id, { before, after });
    if (after) this.entries.set(id, after);
    else this.entries.delete(id);
  }
}
