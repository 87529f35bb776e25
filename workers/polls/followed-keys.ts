import type { Automation, AutomationId } from "../../domain/automation/automation.ts";
import { testsOf } from "../../domain/automation/conditions.ts";
import { Multimap } from "../../infra/multimap.ts";
import type { WorkerContext } from "../context.ts";

/** The allowed keys of a provider that Automations name, kept current. */
export function followKeys(
  { automations, log }: WorkerContext,
  provider: string,
  allows: (key: string) => boolean,
  onNew: () => void,
) {
  const namers = new Multimap<string, AutomationId>();
  const has = (key: string) => namers.get(key).size > 0;
  let isComplete = false;
  void automations.synced.then(() => {
    isComplete = true;
  });

  function keysIn(automation: Automation | undefined): string[] {
    if (!automation?.spec) return [];
    const { when, until } = testsOf(automation.spec);
    return [...when, ...until].filter((test) => test.provider === provider).map(({ key }) => key);
  }

  function update(current: Automation | undefined, previous?: Automation) {
    const id = (current ?? previous)?.id;
    if (id === undefined || current?.spec === previous?.spec) return;
    const keys = keysIn(current).filter(allows);
    const barred = keysIn(current).filter((key) => !allows(key));
    if (barred.length > 0)
      log.info({ automation: id, provider, keys: barred }, "These keys may not be followed");
    const isNew = !keys.every(has);
    namers.move(id, keysIn(previous), keys);
    if (isNew) onNew();
  }
  for (const automation of automations.all()) update(automation);
  automations.onChange(update);

  return { has, all: () => [...namers.keys()], isComplete: () => isComplete };
}
