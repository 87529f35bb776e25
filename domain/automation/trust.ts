import type { Action } from "./action-schema.ts";

export const isTrusted = (namespace: string, trustedNamespaces: readonly string[]): boolean =>
  trustedNamespaces.includes("*") || trustedNamespaces.includes(namespace);

/** Whether an action reaches beyond its Automation's namespace, which only a trusted one may. */
export function needsTrust({ type, target }: Action, ownNamespace: string): boolean {
  if (!target) return type.startsWith("unifi.");
  const elsewhere = (target.namespace || ownNamespace) !== ownNamespace;
  return elsewhere || target.kind === "Node" || target.namespaceSelector !== undefined;
}

export const mayAct = (action: Action, namespace: string, trustedNamespaces: readonly string[]): boolean =>
  isTrusted(namespace, trustedNamespaces) || !needsTrust(action, namespace);
