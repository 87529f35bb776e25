/** A Kubernetes quantity as it was written, such as `250m` or `1.5Gi`. Compare two through `amountOf`. */
export type Quantity = string;

const SYNTAX = /^([+-]?)(?=\.?\d)(\d*)\.?(\d*)(?:([KMGTPE])i|[eE]([+-]?\d{1,2})|([numkMGTPE]))?$/;
const DECIMAL_EXPONENTS = { n: -9, u: -6, m: -3, k: 3, M: 6, G: 9, T: 12, P: 15, E: 18 };

/** Thousandths of the unit, rounded up: the precision at which the API server stores a pod's resources. */
export function parseQuantity(quantity: Quantity): bigint | undefined {
  const match = SYNTAX.exec(quantity);
  if (!match) return undefined;
  const [, sign, whole, fraction = "", binary, written, decimal] = match;
  const scale = decimal ? DECIMAL_EXPONENTS[decimal as keyof typeof DECIMAL_EXPONENTS] : Number(written ?? 0);
  const digits = BigInt(`${whole}${fraction}`) * 1024n ** BigInt(binary ? "KMGTPE".indexOf(binary) + 1 : 0);
  const exponent = scale + 3 - fraction.length;
  const factor = 10n ** BigInt(Math.abs(exponent));
  const amount = exponent >= 0 ? digits * factor : (digits + factor - 1n) / factor;
  return sign === "-" ? -amount : amount;
}

/** For quantities that a schema or the API server has already checked. An unset one is zero. */
export function amountOf(quantity: Quantity | undefined): bigint {
  const amount = quantity === undefined ? 0n : parseQuantity(quantity);
  if (amount === undefined) throw new Error(`"${quantity}" is not a quantity, such as 250m or 128Mi`);
  return amount;
}

/** The amount of the quantity `1`. */
export const WHOLE_UNIT = 1_000n;

export const sameQuantity = (a: Quantity | undefined, b: Quantity | undefined): boolean =>
  a === undefined || b === undefined ? a === b : amountOf(a) === amountOf(b);

export const sum = (amounts: readonly bigint[]): bigint => amounts.reduce((a, b) => a + b, 0n);

export function largest(amounts: readonly bigint[]): bigint {
  let most = 0n;
  for (const amount of amounts) if (amount > most) most = amount;
  return most;
}
