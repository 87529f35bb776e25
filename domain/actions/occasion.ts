import type { Automation } from "../automation/automation.ts";
import { stateKeysOf } from "../automation/conditions.ts";
import type { Occurrence } from "../automation/status.ts";
import type { Parsed } from "../parsed.ts";
import { renderTemplate } from "../templates/render.ts";

/** The transition that an action is sent for. */
export interface Occasion {
  namespace: string;
  render(template: string): Parsed<string>;
}

export function occasionOf({ namespace, name, spec }: Automation, occurrence: Occurrence): Occasion {
  const { matching, key = "", from = "", to = "", time, state = {} } = occurrence;
  const data = { namespace, name, provider: spec?.when.provider ?? "", matching, key, from, to, time, state };
  return {
    namespace,
    render(template) {
      const text = renderTemplate(template, data);
      if (text.ok || !spec) return text;
      // A condition can end while another of its keys is missing. A blank beats no message.
      const blanks = Object.fromEntries(stateKeysOf(spec).map((label) => [label, ""]));
      return renderTemplate(template, { ...data, state: { ...blanks, ...state } });
    },
  };
}
