import type { ResizeInputs } from "../../infra/kubernetes/resize-inputs.ts";
import type { ResizeOutcomes } from "../../infra/redis/resize-outcomes.ts";
import type { WorkerContext } from "../context.ts";

export interface ResizeContext extends WorkerContext {
  inputs: ResizeInputs;
  resizeOutcomes: ResizeOutcomes;
}
