import { stripVTControlCharacters, styleText } from "node:util";
import { formatDuration } from "../../domain/time.ts";

const colours = process.stdout.isTTY && process.stdout.hasColors();
const style = (name: Parameters<typeof styleText>[0]) => (text: string) =>
  colours ? styleText(name, text) : text;

export const bold = style("bold");
export const dim = style("dim");
export const green = style("green");
export const yellow = style("yellow");

const widthOf = (cell = "") => stripVTControlCharacters(cell).length;

export function printRow(cells: string[], widths: readonly number[]): void {
  const pad = (cell: string, column: number) =>
    cell + " ".repeat(Math.max(0, (widths[column] ?? 0) - widthOf(cell)));
  console.log(`   ${cells.map(pad).join("  ").trimEnd()}`);
}

export function printTable(rows: string[][]): void {
  const widthsOf = (row: string[]) =>
    row.map((_, column) => Math.max(...rows.map((each) => widthOf(each[column]))));
  for (const row of rows) printRow(row, widthsOf(row));
}

/** Does one part of the start, and ticks it off. */
export async function timed<T>(label: string, work: () => Promise<T>): Promise<T> {
  const startedAt = performance.now();
  const result = await work();
  console.log(`  ${green("✓")} ${label} ${dim(formatDuration(performance.now() - startedAt))}`);
  return result;
}
