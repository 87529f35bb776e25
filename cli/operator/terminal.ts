import { styleText } from "node:util";

export type Tone = "bold" | "dim" | "red" | "yellow" | "green";
export type Cell = string | { text: string; tone?: Tone };

/** A row's cells, and lines of detail to go beneath it. */
export interface Row {
  cells: Cell[];
  notes?: Cell[];
}

/** Line breaks, escape sequences and marks that reverse the direction of text. */
const UNPRINTABLE = /[\p{Cc}\p{Zl}\p{Zp}\p{Bidi_Control}]/gu;

const escaped = (character: string) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;

/** Whoever can send a webhook chooses values, and must not be able to drive the operator's terminal. */
export const printable = (text: string): string => text.replace(UNPRINTABLE, escaped);

const textOf = (cell: Cell) => printable(typeof cell === "string" ? cell : cell.text);

function paint(cell: Cell): string {
  const isColoured = process.stdout.isTTY && process.stdout.hasColors();
  return typeof cell !== "string" && cell.tone && isColoured
    ? styleText(cell.tone, textOf(cell))
    : textOf(cell);
}

export function print(...lines: Cell[]): void {
  process.stdout.write(lines.map((line) => `${paint(line)}\n`).join(""));
}

/** JSON escapes some of what a terminal obeys; the rest gets the same escapes here. */
export function printJson(value: unknown): void {
  print(...JSON.stringify(value, undefined, 2).split("\n"));
}

/** A cell wider than this pushes its own row along, and not the whole column. */
const MAX_COLUMN = 60;

/** After a blank line, and without the columns that are empty. No rows print nothing. */
export function printTable(headings: readonly string[], rows: readonly Row[]): void {
  if (rows.length === 0) return;
  const columns = headings.flatMap((heading, index) => {
    const lengths = rows.map(({ cells }) => textOf(cells[index] ?? "").length);
    const width = lengths.reduce(
      (widest, length) => (length > MAX_COLUMN ? widest : Math.max(widest, length)),
      heading.length,
    );
    return lengths.some(Boolean) ? [{ index, width }] : [];
  });
  const line = (cells: readonly Cell[]) =>
    columns
      .map(({ index, width }) => {
        const cell = cells[index] ?? "";
        return paint(cell) + " ".repeat(Math.max(0, width - textOf(cell).length));
      })
      .join("   ")
      .trimEnd();
  const lines = [
    line(headings.map((text) => ({ text, tone: "dim" }))),
    ...rows.flatMap(({ cells, notes = [] }) => [line(cells), ...notes.map((note) => `  └ ${paint(note)}`)]),
  ];
  process.stdout.write(`\n${lines.join("\n")}\n`);
}
