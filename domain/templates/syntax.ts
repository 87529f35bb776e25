import type { Value } from "./values.ts";

export type Term =
  | { kind: "dot" }
  | { kind: "variable"; name: string }
  | { kind: "function"; name: string }
  | { kind: "literal"; value: Value }
  | { kind: "group"; pipeline: Pipeline };

/** A term and the fields read from it: `.State.wan` is the dot with two fields. */
export type Operand = Term & { fields: string[] };

/** An operand alone, or a function and its arguments. */
export type Command = [Operand, ...Operand[]];

export interface Pipeline {
  line: number;
  /** Declared with `:=`, or set with `=` if `assigns`. */
  variables: string[];
  assigns: boolean;
  commands: Command[];
}

export interface Block {
  kind: "if" | "with" | "range";
  pipeline: Pipeline;
  body: Node[];
  otherwise: Node[];
}

export type Node =
  | { kind: "text"; text: string }
  | { kind: "action"; pipeline: Pipeline }
  | { kind: "break" }
  | { kind: "continue" }
  | Block;
