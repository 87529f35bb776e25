import { FUNCTION_NAMES } from "./functions.ts";
import { lex, type Token } from "./lex.ts";
import type { Block, Command, Node, Operand, Pipeline, Term } from "./syntax.ts";
import { TemplateError } from "./values.ts";

const MAX_DEPTH = 100;
const BLOCKS = ["if", "with", "range"] as const;
const JUMPS = ["break", "continue"] as const;

/** Reads Go `text/template` syntax. Throws a `TemplateError` that starts with the line. */
export const parseTemplate = (source: string): Node[] => new Parser(lex(source)).template();

class Parser {
  readonly #tokens: Token[];
  readonly #variables = ["$"];
  #at = 0;
  #depth = 0;
  #loops = 0;

  constructor(tokens: Token[]) {
    this.#tokens = tokens;
  }

  template(): Node[] {
    const nodes = this.#list();
    if (this.#peek()) this.#fail(`{{ ${this.#peek()?.text} }} has no if, with or range before it`);
    return nodes;
  }

  /** Stops on the word `else` or `end`, or at the end of the input. */
  #list(): Node[] {
    const nodes: Node[] = [];
    for (let token = this.#next(); token; token = this.#next()) {
      if (token.kind === "text") nodes.push({ kind: "text", text: token.text });
      else if (this.#sees("else") || this.#sees("end")) break;
      else nodes.push(this.#action());
    }
    return nodes;
  }

  #action(): Node {
    const block = BLOCKS.find((word) => this.#accept(word));
    if (block) return this.#nested(() => this.#block(block));
    if (["define", "template", "block"].some((word) => this.#sees(word))) {
      this.#fail(`{{ ${this.#peek()?.text} }} is not supported`);
    }
    const jump = JUMPS.find((word) => this.#accept(word));
    if (!jump) return { kind: "action", pipeline: this.#pipeline("}}") };
    if (this.#loops === 0) this.#fail(`{{ ${jump} }} is outside a range`);
    this.#expect("}}");
    return { kind: jump };
  }

  #block(kind: Block["kind"]): Block {
    const outerVariables = this.#variables.length;
    const pipeline = this.#pipeline("}}", kind === "range");
    if (kind === "range") this.#loops++;
    const body = this.#list();
    if (kind === "range") this.#loops--;
    const otherwise = this.#otherwise(kind);
    this.#variables.length = outerVariables;
    return { kind, pipeline, body, otherwise };
  }

  #otherwise(kind: Block["kind"]): Node[] {
    let nodes: Node[] = [];
    if (this.#accept("else")) {
      // `else if` opens a block that shares its `end` with this one.
      if (kind !== "range" && this.#accept(kind)) return [this.#nested(() => this.#block(kind))];
      this.#expect("}}");
      nodes = this.#list();
    }
    if (!this.#peek()) this.#fail(`{{ ${kind} }} has no {{ end }}`);
    this.#expect("end");
    this.#expect("}}");
    return nodes;
  }

  #pipeline(closer: string, takesPair = false): Pipeline {
    const line = this.#line();
    const { variables, assigns } = this.#declaration(takesPair);
    const commands = [this.#command(closer)];
    while (this.#accept("|")) {
      const command = this.#command(closer);
      if (command[0].kind !== "function") this.#fail("only a function can follow |");
      commands.push(command);
    }
    this.#expect(closer);
    if (!assigns) this.#variables.push(...variables);
    return { line, variables, assigns, commands };
  }

  #declaration(takesPair: boolean): Pick<Pipeline, "variables" | "assigns"> {
    const start = this.#at;
    const variables: string[] = [];
    while (this.#peek()?.kind === "variable") {
      variables.push(this.#next()?.text ?? "");
      if (this.#accept(":=")) return { variables, assigns: false };
      if (this.#accept("="))
        return { variables: variables.map((name) => this.#declared(name)), assigns: true };
      if (!takesPair || variables.length > 1 || !this.#accept(",")) break;
    }
    this.#at = start;
    return { variables: [], assigns: false };
  }

  #command(closer: string): Command {
    const command: Command = [this.#operand()];
    while (!this.#sees("|") && !this.#sees(closer)) {
      if (this.#sees("}}")) this.#fail("a ( is not closed");
      if (!this.#peek()?.spaced) this.#unexpected();
      command.push(this.#operand());
    }
    return command;
  }

  #operand(): Operand {
    const fields: string[] = [];
    const startsWithField = this.#peek()?.kind === "field";
    const term: Term = startsWithField ? { kind: "dot" } : this.#term();
    if (term.kind === "literal" || (term.kind === "dot" && !startsWithField)) return { ...term, fields };
    if (startsWithField) fields.push(this.#next()?.text.slice(1) ?? "");
    while (this.#peek()?.kind === "field" && !this.#peek()?.spaced) {
      fields.push(this.#next()?.text.slice(1) ?? "");
    }
    return { ...term, fields };
  }

  #term(): Term {
    if (this.#accept(".")) return { kind: "dot" };
    if (this.#accept("(")) return { kind: "group", pipeline: this.#nested(() => this.#pipeline(")")) };
    if (this.#sees("}}")) this.#fail("a value is missing before }}");
    const token = this.#peek();
    if (!token || token.kind === "symbol") this.#unexpected();
    this.#at++;
    if (token.kind === "literal") return { kind: "literal", value: token.value };
    if (token.kind === "variable") return { kind: "variable", name: this.#declared(token.text) };
    if (!FUNCTION_NAMES.includes(token.text)) {
      this.#fail(`function "${token.text}" is not defined (there are ${FUNCTION_NAMES.join(", ")})`);
    }
    return { kind: "function", name: token.text };
  }

  #declared(variable: string): string {
    if (!this.#variables.includes(variable)) this.#fail(`variable ${variable} is not defined`);
    return variable;
  }

  #nested<T>(read: () => T): T {
    if (++this.#depth > MAX_DEPTH) this.#fail(`nested more than ${MAX_DEPTH} deep`);
    const result = read();
    this.#depth--;
    return result;
  }

  #peek(): Token | undefined {
    return this.#tokens[this.#at];
  }

  #next(): Token | undefined {
    return this.#tokens[this.#at++];
  }

  #sees(text: string): boolean {
    return this.#peek()?.text === text;
  }

  #accept(text: string): boolean {
    return this.#sees(text) && this.#next() !== undefined;
  }

  #expect(text: string): void {
    if (!this.#accept(text)) this.#unexpected();
  }

  #line(): number {
    return (this.#peek() ?? this.#tokens.at(-1))?.line ?? 1;
  }

  #unexpected(): never {
    this.#fail(`unexpected ${JSON.stringify(this.#peek()?.text ?? "")}`);
  }

  #fail(problem: string): never {
    throw new TemplateError(`line ${this.#line()}: ${problem}`);
  }
}
