import {
  type Document,
  type DocumentOptions,
  isAlias,
  isMap,
  isNode,
  isScalar,
  isSeq,
  LineCounter,
  type ParseOptions,
  parseAllDocuments,
  type ScalarTag,
  type SchemaOptions,
  type Tags,
  visit,
  type YAMLError,
} from "yaml";
import { isRecord } from "../parsed.ts";
import type { Path } from "./finding.ts";

export interface Place {
  line: number;
  column: number;
}

/** One object of a file, as kubectl would send it. */
export interface Manifest {
  value: unknown;
  /** Where a field is written, or else the nearest field around it. */
  locate(path: Path): Place;
  /** A scalar as it was typed, such as `on`. */
  sourceOf(path: Path): string | undefined;
}

export interface SyntaxFault extends Place {
  severity: "error" | "warning";
  message: string;
}

/** UTF-8, or the UTF-16 that Windows PowerShell writes. */
export function decodeText(bytes: Uint8Array): string {
  const mark = bytes.subarray(0, 2).join();
  return new TextDecoder({ "255,254": "utf-16le", "254,255": "utf-16be" }[mark] ?? "utf-8").decode(bytes);
}

/** Every object in YAML or JSON text, those in Lists included. A broken document hides no other. */
export function readManifests(text: string): { manifests: Manifest[]; faults: SyntaxFault[] } {
  const lineCounter = new LineCounter();
  // Files that were joined with `cat` can each bring a byte order mark.
  const source = text.replace(/^\uFEFF/gm, "").replace(/\r\n?/g, "\n");
  const manifests: Manifest[] = [];
  const faults: SyntaxFault[] = [];

  function placeAt(offset = 0): Place {
    const { line, col } = lineCounter.linePos(offset);
    return { line, column: col };
  }
  const fault = (severity: SyntaxFault["severity"], offset: number | undefined, message: string) =>
    faults.push({ ...placeAt(offset), severity, message });

  function collect(document: Document, value: unknown, base: Path): void {
    if (isRecord(value) && Array.isArray(value.items) && `${value.kind}`.endsWith("List")) {
      for (const [index, item] of value.items.entries()) collect(document, item, [...base, "items", index]);
    } else if (value !== null) {
      manifests.push({
        value,
        locate: (path) => placeAt(follow(document, [...base, ...path]).offset),
        sourceOf(path) {
          const { node } = follow(document, [...base, ...path]);
          return isScalar(node) ? node.source : undefined;
        },
      });
    }
  }

  for (const document of parseAllDocuments(source, { ...KUBECTL_YAML, lineCounter })) {
    // Later errors in a document are mostly echoes of the first.
    const [broken] = document.errors;
    if (broken) {
      fault("error", broken.pos[0], explain(broken, source.split("\n")[placeAt(broken.pos[0]).line - 1]));
      continue;
    }
    for (const { offset, key } of repeatedKeys(document)) {
      fault("warning", offset, `${key} is given twice, and only this later one counts`);
    }
    try {
      collect(document, toPlainValue(document), []);
    } catch (error) {
      fault(
        "error",
        document.contents?.range[0],
        `not valid YAML: ${(error as Error).message.split("\n")[0]}`,
      );
    }
  }
  return { manifests, faults };
}

/** The trip through JSON is kubectl's too. It refuses an anchor that contains itself. */
const toPlainValue = (document: Document): unknown =>
  JSON.parse(JSON.stringify(document.toJS({ maxAliasCount: 10_000 })));

function explain({ message }: YAMLError, line = ""): string {
  if (/(^|:|-)\s*\{\{/.test(line)) {
    return "not valid YAML: put a value that starts with {{ in quotes, and render Helm templates first";
  }
  if (line.includes("\u00A0")) return "not valid YAML: this line has non-breaking spaces; type them again";
  if (line.startsWith("```")) return "not valid YAML: take away the ``` lines, which are Markdown";
  if (/^\s*\/\//.test(line)) return "not valid YAML: a comment starts with #, and JSON has none";
  return `not valid YAML: ${message}`;
}

function follow(document: Document, path: Path): { node: unknown; offset?: number } {
  let node: unknown = document.contents;
  let offset = document.contents?.range?.[0];
  for (const step of path) {
    const parent = isAlias(node) ? node.resolve(document) : node;
    const pair = isMap(parent) ? parent.items.findLast(({ key }) => String(key) === step) : undefined;
    node = isSeq(parent) ? parent.items[Number(step)] : pair?.value;
    const anchor = pair?.key ?? node;
    if (isNode(anchor)) offset = anchor.range?.[0];
  }
  return { node, offset };
}

function repeatedKeys(document: Document): { key: string; offset?: number }[] {
  const repeated: { key: string; offset?: number }[] = [];
  visit(document, {
    Map(_, { items }) {
      const seen = new Set<unknown>();
      for (const { key } of items) {
        if (!isScalar(key)) continue;
        if (seen.has(key.value)) repeated.push({ key: String(key.source), offset: key.range?.[0] });
        seen.add(key.value);
      }
    },
  });
  return repeated;
}

const plain = (type: string, test: RegExp, resolve: (text: string) => unknown): ScalarTag => ({
  tag: `tag:yaml.org,2002:${type}`,
  default: true,
  test,
  resolve,
});

function integer(text: string): number {
  const digits = text.replace(/^[-+]|_/g, "").replace(/^0(?=[0-7]+$)/, "0o");
  return text.startsWith("-") ? -Number(digits) : Number(digits);
}

const SCALARS = [
  plain("bool", /^(y|Y|yes|Yes|YES|on|On|ON|true|True|TRUE)$/, () => true),
  plain("bool", /^(n|N|no|No|NO|off|Off|OFF|false|False|FALSE)$/, () => false),
  plain("int", /^[-+]?(\d[\d_]*|0x[\da-f_]+|0o[0-7_]+|0b[01_]+)$/i, integer),
  plain("float", /^[-+]?(\.\d+|\d[\d_]*(\.[\d_]*)?)(e[-+]?\d+)?$/i, (text) =>
    Number(text.replaceAll("_", "")),
  ),
];

const isStructural = (tag: Tags[number]) => typeof tag !== "string" && /:(map|seq|str|null)$/.test(tag.tag);

/** kubectl's dialect: the booleans and octals of YAML 1.1, but `22:00` and dates stay text. */
export const KUBECTL_YAML: ParseOptions & DocumentOptions & SchemaOptions = {
  schema: "core",
  customTags: (tags) => [...tags.filter(isStructural), ...SCALARS],
  merge: true,
  uniqueKeys: false,
  prettyErrors: false,
  logLevel: "error",
};
