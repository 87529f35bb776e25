import { kindNameIn } from "../holds/kinds/ref.ts";
import { type Surroundings, whyDeclined } from "../power/checks.ts";
import { type Phase, powerHoldOn } from "../power/hold.ts";
import type { NodeObject, PlacedPod, PlacedWorkload } from "../power/objects.ts";
import { PROTECTED_LABEL } from "../resources/names.ts";
import type { KubeObject } from "../resources/object.ts";
import type { Listed } from "./survey.ts";

/** One Node, and whether it could be switched off. */
export interface SurveyedMachine {
  ref: string;
  /** As far as the cluster can tell. Its Secret and its board are for `doctor` to try. */
  switchable: boolean;
  why?: string;
  /** If Reactor holds it now. */
  phase?: Phase;
}

const hasProtectedLabel = ({ metadata }: KubeObject) => metadata.labels?.[PROTECTED_LABEL] !== undefined;

/** Each is judged as if it were the only one to go. No hostname counts, as the survey may run anywhere. */
export function surveyMachines(nodes: readonly NodeObject[], { targets, others }: Listed): SurveyedMachine[] {
  const pods = [...others].flatMap(([ref, pod]) => (kindNameIn(ref) === "Pod" ? (pod as PlacedPod) : []));
  const workloads = targets.flatMap(({ target, object }) =>
    ["Deployment", "StatefulSet"].includes(target.kind.name) ? (object as PlacedWorkload) : [],
  );
  const around = {
    nodes,
    dnsPods: pods.filter(({ metadata }) => metadata.labels?.["k8s-app"] === "kube-dns"),
    protectedPods: pods.filter(hasProtectedLabel),
    protectedWorkloads: workloads.filter(hasProtectedLabel),
  };
  return nodes.map((node) =>
    surveyMachine(node, {
      ...around,
      pods: pods.filter(({ spec }) => spec?.nodeName === node.metadata.name),
    }),
  );
}

function surveyMachine(node: NodeObject, around: Surroundings): SurveyedMachine {
  const { name, annotations = {} } = node.metadata;
  const phase = powerHoldOn({ annotations })?.phase;
  const why = phase ? undefined : whyDeclined(node, around)?.why;
  return { ref: `Node/${name}`, switchable: why === undefined, why, phase };
}
