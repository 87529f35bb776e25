import { type ReadKey, StateMap, Struct, TemplateError, typeOf, type Value } from "./values.ts";

/** The transition that a template describes. */
export interface TemplateData {
  namespace: string;
  name: string;
  provider: string;
  matching: boolean;
  key: string;
  from: string;
  to: string;
  time: string;
  state: Readonly<Record<string, string>>;
  readKey?: ReadKey;
  targets: readonly { ref: string; level: string; baseline: string }[];
  targetCount: number;
  failed: readonly string[];
  stage: number;
  duration: string;
  readings: Readonly<Record<string, string>>;
}

/** For the check, which has no transition. Each list has an element, so that its fields can be checked too. */
export const SAMPLE_DATA: TemplateData = {
  namespace: "",
  name: "",
  provider: "",
  matching: true,
  key: "",
  from: "",
  to: "",
  time: "",
  state: {},
  targets: [{ ref: "", level: "", baseline: "" }],
  targetCount: 1,
  failed: [""],
  stage: 0,
  duration: "",
  readings: {},
};

/** What `.` and `$` start as. */
export const rootOf = (data: TemplateData): Struct =>
  new Struct(
    {
      Automation: `${data.namespace}/${data.name}`,
      Namespace: data.namespace,
      Name: data.name,
      Provider: data.provider,
      Matching: data.matching,
      Key: data.key,
      From: data.from,
      To: data.to,
      Time: data.time,
      State: new StateMap(data.state, data.readKey),
    },
    // Were these printed too, a body of `{{ json . }}` would outgrow its limit with a hundred targets.
    {
      Targets: data.targets.map(
        ({ ref, level, baseline }) => new Struct({ Ref: ref, Level: level, Baseline: baseline }),
      ),
      TargetCount: BigInt(data.targetCount),
      Failed: [...data.failed],
      Stage: BigInt(data.stage),
      Duration: data.duration,
      Readings: new StateMap(data.readings, data.readKey),
    },
  );

/** Follows `.A.B` from a value. The check and the renderer share it, so that they cannot disagree. */
export function readFields(start: Value, fields: readonly string[]): Value {
  const map = fields[0] === "Readings" ? ".Readings" : ".State";
  return fields.reduce((value: Value, field, at) => {
    if (value instanceof Struct) return value.readable.get(field) ?? unknownField(value, field);
    if (value instanceof Map) return value.get(field) ?? unknownKey(value, map, fields.slice(at).join("."));
    const owner = at > 0 ? `.${fields.slice(0, at).join(".")}` : "this value";
    const advice = Array.isArray(value)
      ? " (read its elements with range or index)"
      : `.${fields[0]}` === map
        ? ` (a key with a dot is read with ${indexing(map, fields.slice(1).join("."))})`
        : "";
    throw new TemplateError(`${owner} is a ${typeOf(value)} and has no field ${field}${advice}`);
  }, start);
}

const indexing = (map: string, key: string) => `index ${map} ${JSON.stringify(key)}`;

function unknownField({ readable }: Struct, field: string): never {
  const known = [...readable.keys()].map((name) => `.${name}`);
  throw new TemplateError(`unknown field .${field} (there are ${known.join(", ")})`);
}

function unknownKey(values: Map<string, string>, map: string, key: string): never {
  if (values.get(key) !== undefined)
    throw new TemplateError(`state key "${key}" holds a dot: read it with ${indexing(map, key)}`);
  throw new TemplateError(
    `state key "${key}" is not in ${map}: no provider that this Automation names has it`,
  );
}
