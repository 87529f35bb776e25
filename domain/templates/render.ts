import { type Parsed, parsed, refused } from "../parsed.ts";
import { readFields, rootOf, type TemplateData } from "./data.ts";
import { FUNCTIONS, STOPS_AT } from "./functions.ts";
import { parseTemplate } from "./parse.ts";
import type { Block, Command, Node, Operand, Pipeline, Term } from "./syntax.ts";
import { bytesOf, isTrue, show, sortedEntries, TemplateError, typeOf, type Value } from "./values.ts";

export const MAX_OUTPUT_BYTES = 8192;

/** Time is bounded by counting work: a character that a function handles costs 1, and a step this much. */
const STEP = 20;
const MAX_WORK = 1_000_000;

type Jump = "break" | "continue" | undefined;

export interface RenderOptions {
  /** The text is cut to fit afterwards, so the output limit ends the rendering and does not fail it. */
  mayBeCut?: boolean;
}

/** Thrown to end a rendering that has all the text that can be used. */
class Full extends Error {}

export function renderTemplate(
  source: string,
  data: TemplateData,
  { mayBeCut = false }: RenderOptions = {},
): Parsed<string> {
  try {
    return parsed(new Rendering(rootOf(data), mayBeCut).run(parseTemplate(source)));
  } catch (error) {
    if (error instanceof TemplateError) return refused(error.message);
    throw error;
  }
}

class Rendering {
  readonly #root: Value;
  readonly #variables: { name: string; value: Value }[];
  readonly #mayBeCut: boolean;
  #output = "";
  #outputBytes = 0;
  #work = 0;
  #line = 1;

  constructor(root: Value, mayBeCut: boolean) {
    this.#mayBeCut = mayBeCut;
    this.#root = root;
    this.#variables = [{ name: "$", value: root }];
  }

  run(nodes: Node[]): string {
    try {
      this.#walk(nodes, this.#root);
    } catch (error) {
      if (error instanceof Full) return this.#output;
      throw error instanceof TemplateError
        ? new TemplateError(`line ${this.#line}: ${error.message}`)
        : error;
    }
    return this.#output;
  }

  #walk(nodes: Node[], dot: Value): Jump {
    for (const node of nodes) {
      this.#spend(STEP);
      if (node.kind === "break" || node.kind === "continue") return node.kind;
      if (node.kind === "text") this.#write(node.text);
      else if (node.kind === "action") {
        const value = this.#pipeline(node.pipeline, dot);
        if (node.pipeline.variables.length === 0) this.#write(show(value));
      } else {
        const jump = this.#scoped(() => this.#block(node, dot));
        if (jump) return jump;
      }
    }
    return undefined;
  }

  #block({ kind, pipeline, body, otherwise }: Block, dot: Value): Jump {
    const value = this.#pipeline(pipeline, dot);
    if (kind !== "range") {
      return isTrue(value) ? this.#walk(body, kind === "with" ? value : dot) : this.#walk(otherwise, dot);
    }
    let empty = true;
    for (const [key, element] of elementsOf(value)) {
      empty = false;
      this.#spend(STEP);
      const { variables } = pipeline;
      for (const [at, name] of variables.entries()) {
        this.#variable(name).value = at === variables.length - 1 ? element : key;
      }
      if (this.#scoped(() => this.#walk(body, element)) === "break") break;
    }
    return empty ? this.#walk(otherwise, dot) : undefined;
  }

  #pipeline({ line, commands, variables, assigns }: Pipeline, dot: Value): Value {
    this.#line = line;
    const [value = null] = commands.reduce(
      (piped: Value[], command) => [this.#command(command, dot, piped)],
      [],
    );
    for (const name of variables) {
      if (assigns) this.#variable(name).value = value;
      else this.#variables.push({ name, value });
    }
    return value;
  }

  #command([head, ...operands]: Command, dot: Value, piped: Value[]): Value {
    if (head.kind === "function") return readFields(this.#call(head.name, operands, dot, piped), head.fields);
    if (operands.length > 0) throw new TemplateError("only a function takes arguments");
    if (head.kind === "literal" && head.value === null) throw new TemplateError("nil is only an argument");
    return this.#operand(head, dot);
  }

  #operand(operand: Operand, dot: Value): Value {
    this.#spend(STEP);
    return readFields(this.#term(operand, dot), operand.fields);
  }

  #term(term: Term, dot: Value): Value {
    if (term.kind === "dot") return dot;
    if (term.kind === "literal") return term.value;
    if (term.kind === "variable") return this.#variable(term.name).value;
    return term.kind === "group" ? this.#pipeline(term.pipeline, dot) : this.#call(term.name, [], dot, []);
  }

  #call(name: string, operands: Operand[], dot: Value, piped: Value[]): Value {
    const { takes: [fewest, most] = [1, Infinity], call, skimsLists } = FUNCTIONS.get(name) ?? {};
    const count = operands.length + piped.length;
    if (count < fewest || count > most) {
      const limit = count < fewest ? `at least ${fewest}` : `at most ${most}`;
      throw new TemplateError(`${name} takes ${limit} argument(s), not ${count}`);
    }
    const values: Value[] = [];
    for (const operand of operands) {
      const value = this.#operand(operand, dot);
      if (isTrue(value) === STOPS_AT.get(name)) return value;
      values.push(value);
    }
    values.push(...piped);
    if (!call) return values.at(-1) ?? null;
    for (const value of values)
      this.#spend(STEP + (skimsLists && Array.isArray(value) ? 0 : show(value).length));
    try {
      return call(values, (size) => this.#spend(size));
    } catch (error) {
      throw error instanceof TemplateError ? new TemplateError(`${name}: ${error.message}`) : error;
    }
  }

  #variable(name: string) {
    const variable = this.#variables.findLast((candidate) => candidate.name === name);
    if (!variable) throw new TemplateError(`variable ${name} is not defined`);
    return variable;
  }

  #scoped(walk: () => Jump): Jump {
    const outerVariables = this.#variables.length;
    const jump = walk();
    this.#variables.length = outerVariables;
    return jump;
  }

  #write(text: string): void {
    this.#output += text;
    this.#outputBytes += bytesOf(text).length;
    if (this.#outputBytes <= MAX_OUTPUT_BYTES) return;
    if (this.#mayBeCut) throw new Full();
    throw new TemplateError(`the output is over ${MAX_OUTPUT_BYTES} bytes`);
  }

  #spend(work: number): void {
    this.#work += work;
    if (this.#work > MAX_WORK) throw new TemplateError("the template takes too many steps");
  }
}

function* elementsOf(value: Value): Iterable<[Value, Value]> {
  if (value instanceof Map) yield* sortedEntries(value);
  else if (Array.isArray(value)) for (const [at, element] of value.entries()) yield [BigInt(at), element];
  else if (typeof value === "bigint") for (let count = 0n; count < value; count++) yield [count, count];
  else throw new TemplateError(`cannot range over a ${typeOf(value)}`);
}
