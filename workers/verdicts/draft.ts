import type { AutomationId } from "../../domain/automation/automation.ts";
import { isPrivateKey } from "../../domain/reports/draft.ts";
import type { Merge, Readings } from "../../domain/reports/report.ts";
import { type Circumstances, nextVerdict } from "../../domain/verdicts/next-verdict.ts";
import { type Override, stateView } from "../../domain/verdicts/state-view.ts";
import { keyTopic, type Subject } from "../../domain/verdicts/subject.ts";
import type { StateView } from "../../domain/verdicts/verdict.ts";
import type { Entry, Ledger, LedgerChanges, LedgerHead } from "../../infra/redis/ledger.ts";

export interface KeyChange {
  provider: string;
  key: string;
  from?: string;
  to?: string;
}

/** One step's changes to the ledger, gathered over a view that already shows them. */
export class Draft {
  readonly head: LedgerHead;
  readonly now = Date.now();
  readonly changes: LedgerChanges = { overrides: new Map(), entries: new Map(), timeline: [] };
  readonly keyChanges: KeyChange[] = [];
  /** Every entry that the step read, as it now stands. */
  readonly entries = new Map<AutomationId, Entry>();
  readonly state: StateView;
  readonly #ledger: Ledger;
  readonly #lossAt: number;
  readonly #readings = new Map<string, Readings>();

  constructor(ledger: Ledger, head: LedgerHead, lossAt: number) {
    this.#lossAt = lossAt;
    this.#ledger = ledger;
    this.head = head;
    const readingOf = (provider: string, key: string) => {
      const merged = this.changes.provider?.name === provider ? this.changes.provider.readings : undefined;
      return merged?.has(key) ? merged.get(key) : this.#readings.get(provider)?.get(key);
    };
    this.state = stateView(readingOf, head.overrides, this.now);
  }

  get isEmpty(): boolean {
    return !this.changes.provider && this.changes.overrides.size === 0 && this.changes.entries.size === 0;
  }

  async readings(provider: string): Promise<Readings> {
    const readings =
      this.#readings.get(provider) ?? (await this.#ledger.readings(provider, this.head.providers));
    this.#readings.set(provider, readings);
    return readings;
  }

  /** Makes `state` ready to answer for these subjects. */
  async prepare(subjects: Iterable<Subject>): Promise<void> {
    for (const { when, until } of subjects) {
      for (const { provider } of [...when, ...until]) {
        if (!this.#readings.has(provider)) await this.readings(provider);
      }
    }
  }

  async load(ids: readonly AutomationId[]): Promise<Entry[]> {
    return this.#admit([...(await this.#ledger.entries(ids)).values()]);
  }

  /** The watchers of these keys, with any that came with the head. */
  async loadWatchers(keys: readonly { provider: string; key: string }[]): Promise<Entry[]> {
    const { topics, entries } = this.head.watchers;
    const others = keys
      .map(({ provider, key }) => keyTopic(provider, key))
      .filter((topic) => !topics.has(topic));
    const all = [...entries, ...(await this.#ledger.watchers(others))];
    return this.#admit([...new Map(all.map((entry) => [entry.subject.id, entry])).values()]);
  }

  async #admit(entries: Entry[]): Promise<Entry[]> {
    for (const entry of entries) this.entries.set(entry.subject.id, entry);
    await this.prepare(entries.map(({ subject }) => subject));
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

  judge({ subject, verdict }: Entry, report?: Circumstances["report"]): void {
    this.put(subject.id, {
      subject,
      verdict: nextVerdict(subject, verdict, {
        state: this.state,
        now: this.now,
        report,
        lossAt: this.#lossAt,
      }),
    });
  }

  put(id: AutomationId, after: Entry | undefined): void {
    const before = this.changes.entries.has(id) ? this.changes.entries.get(id)?.before : this.entries.get(id);
    const sameSubject = before?.subject === after?.subject;
    if (sameSubject && JSON.stringify(before?.verdict) === JSON.stringify(after?.verdict)) return;
    this.changes.entries.set(id, { before, after });
    if (after) this.entries.set(id, after);
    else this.entries.delete(id);
  }
}
