import type { Automation } from "../automation/automation.ts";
import { providersOf } from "../automation/conditions.ts";
import type { Occurrence } from "../automation/status.ts";
import type { Parsed } from "../parsed.ts";
import { valueIn } from "../state/evaluate.ts";
import type { TemplateData } from "../templates/data.ts";
import { type RenderOptions, renderTemplate } from "../templates/render.ts";
import { keyReader } from "../templates/state-keys.ts";
import { parseTime } from "../time.ts";
import { defaultMessage } from "./story/message.ts";
import { type Surroundings, sayDuration, storyOf } from "./story/story.ts";

/** The transition that an action is sent for. */
export interface Occasion {
  namespace: string;
  /** When it happened. */
  date?: number;
  render(template: string, options?: RenderOptions): Parsed<string>;
  defaultMessage(): string;
}

/** `around.current` answers for the keys that the occurrence does not have. */
export function occasionOf(automation: Automation, occurrence: Occurrence, around: Surroundings): Occasion {
  const { namespace, name, spec } = automation;
  const { matching, key = "", from = "", to = "", time, state = {} } = occurrence;
  const valueOfKey = (from: string, name: string) =>
    valueIn(state, `${from}:${name}`) ?? around.current?.(from, name)?.value;
  const story = storyOf(automation, occurrence, around);
  const { targets, targetCount, failed, stage, durationMs, readings } = story;
  const data: TemplateData = {
    namespace,
    name,
    provider: (spec && (spec.when.provider ?? providersOf(spec)[0])) ?? "",
    matching,
    key,
    from,
    to,
    time,
    state,
    readKey: spec && keyReader(spec, valueOfKey),
    targets,
    targetCount,
    failed,
    stage,
    duration: durationMs === undefined ? "" : sayDuration(durationMs),
    readings,
  };
  return {
    namespace,
    date: parseTime(time),
    render: (template, options) => renderTemplate(template, data, options),
    defaultMessage: () => defaultMessage(story, around),
  };
}
