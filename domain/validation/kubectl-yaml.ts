import type { DocumentOptions, ParseOptions, ScalarTag, SchemaOptions, Tags } from "yaml";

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
