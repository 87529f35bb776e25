/** `1 error`, `2 errors`. */
export const count = (amount: number, noun: string): string => `${amount} ${noun}${amount === 1 ? "" : "s"}`;

/** The first few of a list that can be a thousand long. */
export function listSome(items: readonly string[], limit = 3, separator = ", "): string {
  const more = items.length > limit ? ` and ${items.length - limit} more` : "";
  return `${items.slice(0, limit).join(separator)}${more}`;
}
