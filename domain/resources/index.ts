import { automationResource } from "../automation/resource.ts";
import { automationStrategyResource, globalConfigurationResource } from "../guards/resources.ts";
import type { ResourceDefinition } from "./definition.ts";

/** Every kind that Reactor defines. */
export const RESOURCES: readonly ResourceDefinition[] = [
  automationResource,
  automationStrategyResource,
  globalConfigurationResource,
];
