export const USAGES = ["requests", "limits"] as const;
export const RESOURCES = ["cpu", "memory", "gpu"] as const;

export type Usage = (typeof USAGES)[number];
export type Resource = (typeof RESOURCES)[number];

/** What Kubernetes calls each resource. */
export const RESOURCE_NAMES = { cpu: "cpu", memory: "memory", gpu: "nvidia.com/gpu" } as const;

/** The unit in which a resize is claimed, recorded and filtered. */
export interface Cell {
  container: string;
  usage: Usage;
  resource: Resource;
}

export const cellOf = ({ container, usage, resource }: Cell): Cell => ({ container, usage, resource });

const sameCell = (a: Cell, b: Cell): boolean =>
  a.container === b.container && a.usage === b.usage && a.resource === b.resource;

export const findCell = <T extends Cell>(cells: readonly T[], cell: Cell): T | undefined =>
  cells.find((other) => sameCell(other, cell));

export const cellsOfContainer = (container: string): Cell[] =>
  USAGES.flatMap((usage) => RESOURCES.map((resource) => ({ container, usage, resource })));

export const describeCell = ({ container, usage, resource }: Cell): string =>
  `${container} ${usage}.${resource}`;
