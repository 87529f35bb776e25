import { z } from "zod";
import { ANY_KIND } from "../holds/kinds/registry.ts";
import { atLeastOneOf, notBoth, positiveQuantity, stringMap, withRules } from "../resources/schema.ts";

const requirement = withRules(
  z.object({
    key: z.string().min(1),
    operator: z.enum(["In", "NotIn", "Exists", "DoesNotExist"]),
    values: z.array(z.string()).optional(),
  }),
  [
    {
      cel: "(self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values) > 0)",
      holds: ({ operator, values = [] }) => operator.endsWith("In") === values.length > 0,
      message: "In and NotIn need values; Exists and DoesNotExist take none",
    },
  ],
);

const labelSelector = z.object({
  matchLabels: stringMap().optional(),
  matchExpressions: z.array(requirement).max(16).optional(),
});

export type LabelSelector = z.output<typeof labelSelector>;

export const targetBlock = withRules(
  z.object({
    // The CRD takes only the enabled kinds. A worker takes any, so that one which was turned off fails by itself.
    kind: z
      .string()
      .min(1)
      .max(63)
      .describe('A built-in or enabled kind; or, with a selector, `"*"` for all that can be found.'),
    apiVersion: z
      .string()
      .min(1)
      .max(320)
      .optional()
      .describe("Needed only when two enabled kinds share a name."),
    name: z.string().min(1).optional(),
    namespace: z.string().optional().describe("Default: the Automation's."),
    selector: labelSelector.optional().describe("Instead of `name`, for level actions. `{}` finds all."),
    namespaceSelector: labelSelector.optional().describe("Instead of `namespace`, for level actions."),
  }),
  [
    atLeastOneOf(["name", "selector"], "a target needs a name or a selector"),
    notBoth("name", "selector", "a target has a name or a selector, not both"),
    notBoth("namespace", "namespaceSelector", "a target has a namespace or a namespaceSelector, not both"),
    {
      cel: `self.kind != '${ANY_KIND}' || has(self.selector) && !has(self.apiVersion)`,
      holds: ({ kind, selector, apiVersion }) => kind !== ANY_KIND || (selector !== undefined && !apiVersion),
      message: `kind "${ANY_KIND}" needs a selector, and takes no apiVersion`,
      field: "kind",
    },
  ],
);

export type TargetSpec = z.output<typeof targetBlock>;

const resources = z.object({
  cpu: positiveQuantity().optional(),
  memory: positiveQuantity().optional(),
  gpu: z
    .union([z.int().min(0), z.string().regex(/^[0-9]+(\.[0-9]+)?m?$/, "must be a number of GPUs")])
    .optional()
    .describe("Stands for `nvidia.com/gpu`."),
});

const containerSize = withRules(
  z.object({ name: z.string().min(1), requests: resources.optional(), limits: resources.optional() }),
  [atLeastOneOf(["requests", "limits"], "a container needs requests or limits")],
);

export const resizeBlock = withRules(
  z.object({
    containers: z.array(containerSize).min(1).max(32).optional().describe("Sizes given outright."),
    fromVPA: z
      .string()
      .min(1)
      .optional()
      .describe("A VerticalPodAutoscaler in mode `Off` whose recommendation supplies the requests."),
  }),
  [atLeastOneOf(["containers", "fromVPA"], "resize needs containers, fromVPA or both")],
);

export type ResizeSpec = z.output<typeof resizeBlock>;
