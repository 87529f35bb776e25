import { automation, when } from "./fixtures.ts";

export const secret = (name: string, stringData: Record<string, string>) => ({
  apiVersion: "v1",
  kind: "Secret",
  metadata: { name },
  stringData,
});

export const request = (url: string, more = {}) => ({ type: "http.request", request: { url, ...more } });

export const notify = (secretName: string, message: string) => ({
  type: "notification.ntfy",
  notification: { secretRef: { name: secretName }, message },
});

export const restart = (name: string, namespace?: string) => ({
  type: "kubernetes.restart",
  target: { kind: "Deployment", name, namespace },
});

/** An Automation that matches while the key of its own name is `on`, so that tests can share a stack. */
export const switched = (name: string, actions: object[], more = {}) =>
  automation(name, { when: when("test", { [name]: "on" }), actions, ...more });

/** The results of the last transition, once nothing more is owed. */
export async function settledResults(kube, name: string) {
  const { edgeActions, occurrences } = await kube.status(name);
  return occurrences?.length ? undefined : edgeActions;
}
