import { Environment } from "@marcbachmann/cel-js";
import type { KubeObject } from "../../resources/object.ts";

/** A CEL expression over an object. It gives undefined if it reads a field that the object lacks. */
export type Expression = (object: KubeObject) => unknown;

let environment: Environment | undefined;

function createEnvironment(): Environment {
  const created = new Environment({ enableOptionalTypes: true, homogeneousAggregateLiterals: false });
  for (const name of ["metadata", "spec", "status"]) created.registerVariable(name, "dyn");
  // JSON has one sort of number, so a count arrives as a double, which CEL will not add to a literal 1.
  const arithmetic = {
    "+": (a: number, b: number) => a + b,
    "-": (a: number, b: number) => a - b,
    "*": (a: number, b: number) => a * b,
  };
  for (const [operator, apply] of Object.entries(arithmetic))
    for (const signature of [`double ${operator} int: double`, `int ${operator} double: double`])
      created.registerOperator(signature, (a, b) => apply(Number(a), Number(b)));
  return created;
}

function cel(): Environment {
  environment ??= createEnvironment();
  return environment;
}

/** Why this is no expression of that type, if it is not. */
export function faultInExpression(text: string, wanted: "bool" | "string"): string | undefined {
  const { error, type } = cel().check(text);
  if (error) return `does not compile as CEL: ${error.message.split("\n")[0]}`;
  return type === wanted || type === "dyn" ? undefined : `must give a ${wanted}, but gives ${type}`;
}

/** It is parsed when first used, so that a kind of which there is no object costs nothing. */
export function expression(text: string): Expression {
  let evaluate: ((variables: object) => unknown) | undefined;
  return ({ metadata, spec = {}, status = {} }) => {
    evaluate ??= cel().parse(text);
    try {
      return evaluate({ metadata, spec, status });
    } catch {
      return undefined;
    }
  };
}
